"""The simplest division of work: one run of elements for each core."""

from dataclasses import dataclass

from tiling_core.model.arith import ceil_div, cut, round_up
from tiling_core.model.wording import counted


@dataclass(slots=True)
class Split:
    """`cores` cores take `per_core` elements each, except that the last takes `last`."""

    cores: int
    per_core: int
    last: int


def split_across_cores(count: int, cores: int, granule: int = 1) -> Split:
    """Give each core an equal run of whole granules; the last takes what remains.

    300 elements, 48 cores, granule 64 -> 5 cores: 64 64 64 64 44. No elements -> all zeros.
    """
    if count == 0:
        return Split(0, 0, 0)
    per_core = round_up(ceil_div(count, cores), granule)
    used, last = cut(count, per_core)
    return Split(used, per_core, last)


def describe_split(
    split: Split, count: int, cores: int, granule: int, unit: str = "element"
) -> str:
    """Say how `split_across_cores` came to `split`, and why any core is idle."""
    if split.cores == 0:
        return "There are no elements, so no core gets work."
    sentence = (
        f"An even share of {counted(count, unit)} over {counted(cores, 'core')} is "
        f"{ceil_div(count, cores)}, and a run is a multiple of {granule}, so it is {split.per_core}"
    )
    if split.cores == 1:
        return f"{sentence}: one core takes all {count}."
    idle = f", and that rounding leaves {cores - split.cores} idle" if split.cores < cores else ""
    return f"{sentence}: {split.cores} cores get work, the last of them {split.last}{idle}."
