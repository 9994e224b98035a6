"""What row-wise kernels share: rows are dealt to cores, and go through the UB in passes.

A tiler picks `deal_rows` or `spread_rows`, works out how many rows fit, and cuts each core's share
with `in_passes`. The `describe_` functions say those decisions, and the `_shares` ones read them
back from a struct's members. A "row" is any unit that a core takes whole, such as a tile.
"""

from bisect import bisect_right
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from tiling_core.declare.scope import check_ub_range, unbuilt
from tiling_core.declare.template import Shares
from tiling_core.model.arith import KIB, ceil_div, cut, f32, floor_power_of_two, round_up, runs
from tiling_core.model.hardware import BLOCK_BYTES
from tiling_core.model.platforms import Platform
from tiling_core.model.tensors import Tensor
from tiling_core.model.wording import counted, quote

# Within these limits upstream's 32-bit arithmetic does not wrap.
LEAST_UB_BYTES, MOST_UB_BYTES = 96 * KIB, 256 * KIB
MOST_ROWS, MOST_ROW_LENGTH = 2**31 - 1, 2**26


def check_row_limits(platform: Platform, tensor: Tensor, rows: int, length: int) -> None:
    """Refuse, as not covered, a UB or a tensor of `rows` by `length` outside the limits."""
    check_ub_range(platform, LEAST_UB_BYTES, MOST_UB_BYTES)
    if rows > MOST_ROWS:
        what = f"{tensor.name} has {quote(rows)} rows, above 2^31 - 1"
        raise unbuilt(f"{tensor.pointer}/shape", what)
    if length > MOST_ROW_LENGTH:
        what = f"a row of {tensor.name} has {quote(length)} elements, above 2^26"
        raise unbuilt(f"{tensor.pointer}/shape", what)


def padded_length(length: int, element_bytes: int, to_bytes: int = BLOCK_BYTES) -> int:
    """Count the elements of a row that is padded to a multiple of `to_bytes`."""
    return round_up(length, to_bytes // element_bytes)


def reciprocal(length: int) -> float:
    """Give the binary32 factor that turns a row's sum into its mean."""
    return f32(1 / f32(length))


def fold_point(padded: int) -> int:
    """Give where a pairwise sum folds a row: the largest power of two below its padded length."""
    return floor_power_of_two(padded - 1)


def paired_pieces(length: int, piece: int) -> int:
    """Count the pieces of a long row that a pairwise sum takes: a power of two, at least 1."""
    return floor_power_of_two(max(1, length // piece))


@dataclass(slots=True)
class Deal:
    """`cores` of the `available` take `per_core` of the `rows` each, but the last takes `last`."""

    rows: int
    available: int
    cores: int
    per_core: int
    last: int


def deal_rows(rows: int, available: int, granule: int = 1) -> Deal:
    """Give each core an equal run of rows: 100 over 48 -> 34 cores of 3 3 ... 3 1."""
    return deal_runs(rows, available, round_up(ceil_div(rows, available), granule))


def deal_runs(rows: int, available: int, per_core: int) -> Deal:
    """Deal runs whose length the tiler has chosen. No rows give no cores."""
    cores, last = cut(rows, per_core)
    return Deal(rows, available, cores, per_core, last if cores else 0)


class Spread(NamedTuple):
    """Each of the `cores` takes `least` rows, and the first `longer` take one more."""

    cores: int
    least: int
    longer: int

    @property
    def rows(self) -> int:
        return self.cores * self.least + self.longer

    @property
    def most(self) -> int:
        return self.least + (self.longer > 0)

    @property
    def fullest(self) -> int:
        """How many cores take `most`."""
        return self.longer or self.cores

    @property
    def shares(self) -> list[int]:
        return [self.least + 1] * self.longer + [self.least] * (self.cores - self.longer)


def spread_rows(rows: int, cores: int) -> Spread:
    """Share rows as evenly as can be: 100 over 48 -> 4 cores of 3, and 44 of 2."""
    return Spread(cores, rows // cores, rows % cores)


@dataclass(slots=True, eq=False)
class Passes:
    """A `length` goes through the UB in `number` passes of `each`, the last of `last`."""

    length: int
    each: int
    number: int
    last: int

    @property
    def whole(self) -> int:
        """How many passes are full."""
        return self.length // self.each if self.each else 0

    @property
    def rest(self) -> int:
        """What follows the full passes, which may be nothing."""
        return self.length - self.whole * self.each


# For the members of a run that does not exist.
NO_PASSES = Passes(0, 0, 0, 0)


def in_passes(length: int, each: int) -> Passes:
    """Fill every pass but the last: 100 by 64 -> 64 36."""
    number, last = cut(length, each)
    return Passes(length, each, number, last)


def in_capped_passes(length: int, most: int) -> Passes:
    """As `in_passes`, but a pass is never longer than the whole: 40 by 64 -> one of 40."""
    if 0 < length <= most:
        return Passes(length, length, 1, length)
    return in_passes(length, min(length, most))


def in_even_passes(length: int, most: int, granule: int = 1) -> Passes:
    """Take as many passes as `most` needs, but of about one size: 100 by 64 -> 50 50."""
    if granule == 1 and 0 < length <= most:
        return Passes(length, length, 1, length)
    return in_passes(length, round_up(ceil_div(length, ceil_div(length, most)), granule))


class Fit(NamedTuple):
    """`room` bytes of the UB hold `rows` rows, at `row_bytes` each with their working buffers."""

    room: int
    row_bytes: int
    rows: int


def fit_rows(room: int, row_bytes: int) -> Fit:
    return Fit(room, row_bytes, max(room, 0) // row_bytes)


def most_that_fit(cost: Callable[[int], int], room: int, limit: int) -> int:
    """Give the largest count up to `limit` whose `cost`, which only rises, is in `room`; or 0."""
    return bisect_right(range(1, limit + 1), room, key=cost)


def describe_rows(name: str, rows: int, length: int, padded: int | None = None) -> str:
    sentence = f"{name} is {counted(rows, 'row')} of {counted(length, 'element')}"
    if padded is None or padded == length:
        return f"{sentence}."
    return f"{sentence}, or {padded} with padding."


def describe_deal(deal: Deal, unit: str = "row") -> str:
    """Say how long a run is, and why any core is idle."""
    if deal.cores == 0:
        return f"There are no {unit}s, so no core gets work."
    even = ceil_div(deal.rows, deal.available)
    sentence = f"Over {counted(deal.available, 'core')}, an even share is {counted(even, unit)}"
    if deal.per_core != even:
        sentence += f", and this kernel takes runs of {deal.per_core}"
    if deal.cores == 1:
        return f"{sentence}: one core takes all the work."
    last = "" if deal.last == deal.per_core else f", the last of them only {deal.last}"
    spare = deal.available - deal.cores
    idle = f", which leaves {spare} idle" if spare > 0 else ""
    return f"{sentence}: {deal.cores} cores get work{last}{idle}."


def describe_spread(spread: Spread, unit: str = "row") -> str:
    sentence = f"The {unit}s are spread over {counted(spread.cores, 'core')}"
    if spread.longer == 0:
        return f"{sentence}, {spread.least} to each."
    return f"{sentence}: {spread.most} to the first {spread.longer}, {spread.least} to the rest."


def describe_fit(room: int, row_bytes: int, fit: int) -> str:
    """`room` is what is left of the UB for rows, and `fit` what the tiler makes of that."""
    return (
        f"With its working buffers a row takes {row_bytes} of the {room} bytes that the UB has "
        f"for rows, so a pass can hold {counted(fit, 'row')}."
    )


def describe_misfit(fit: Fit) -> str:
    """Give the reason why a template that loads whole rows declines."""
    return f"a row takes {fit.row_bytes} bytes, and the UB has {max(fit.room, 0)} for rows"


def describe_passes(passes: Passes, whose: str = "A core's share", unit: str = "row") -> str:
    """With "A row" and "element", this says how a long row is read in pieces."""
    sentence = f"{whose} of {counted(passes.length, unit)} goes through the UB in"
    if passes.number <= 1:
        return f"{sentence} one pass."
    last = "" if passes.last == passes.each else f", the last of {passes.last}"
    return f"{sentence} {passes.number} passes of {passes.each}{last}."


def dealt_shares(total: int, cores: int, per_core: int, last: int, unit: str = "rows") -> Shares:
    """Read a `Deal` back. `total` is the problem's; the rest comes from the bytes."""
    return Shares(runs(cores, per_core, last), total, unit)


def remainder_shares(total: int, cores: int | None, per_core: int, rows: int) -> Shares:
    """Read a `Deal` back where the kernel's last core takes what remains of the struct's `rows`."""
    cores = cores or 0
    return dealt_shares(total, cores, per_core, rows - (cores - 1) * per_core)


def leading_shares(
    total: int, cores: int, leading: int, each_leading: int, each_other: int, unit: str = "rows"
) -> Shares:
    """Read back a division in which the first `leading` of the `cores` have their own share."""
    each = [each_leading if core < leading else each_other for core in range(cores)]
    return Shares(each, total, unit)


def spread_shares(total: int, cores: int, rows: int) -> Shares:
    """Read a `Spread` back where the kernel itself divides the struct's `rows`."""
    return Shares(spread_rows(rows, cores).shares, total, "rows")
