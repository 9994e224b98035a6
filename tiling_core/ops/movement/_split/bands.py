"""Outputs of different sizes: rows and columns are dealt into bands, a core to each crossing."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from tiling_core.declare.template import Declined, Readback, Shares, Template
from tiling_core.engines.movement import MAX_CORES, spread_clause
from tiling_core.engines.rows import spread_rows
from tiling_core.model.arith import KIB, ceil_div
from tiling_core.model.platforms import Platform
from tiling_core.model.wording import counted
from tiling_core.ops.movement._matrix import Rectangles, band_counts, strips_between
from tiling_core.ops.movement._split import wire
from tiling_core.ops.movement._split.problem import Problem, describe
from tiling_core.ops.movement._split.wire import Cuts, Side, Spans

_BYTES_PER_CORE = 8 * KIB
_BYTES_PER_BAND = 512
_WIDE_STRIP_BYTES = 128


class _Threshold(NamedTuple):
    """Straight copies need more than this `share` to be wide, and to be above `copy_bytes`."""

    share: float
    copy_bytes: int


_ONE_ROW, _SEVERAL_ROWS = _Threshold(0.8, 24 * KIB), _Threshold(0.9, 48 * KIB)


class _Copies(NamedTuple):
    """A strip is the columns that one output and one band share; a copy, a strip in one core."""

    strips: int
    wide_strips: int
    copies: int
    large_copies: int


def _bands_of(length: int, number: int) -> Side:
    dealt = spread_rows(length, number)
    return Side(length, number, size=dealt.most, short=dealt.least, full=dealt.fullest)


def _lengths(number: int, size: int, short: int, full: int) -> list[int]:
    return [size] * full + [short] * (number - full)


def _plan_one_output(problem: Problem, platform: Platform) -> Cuts | Declined:
    if (filled := problem.outputs - problem.lengths.count(0)) > 1:
        return Declined(f"{filled} outputs have elements")
    worthwhile = ceil_div(problem.elements * problem.element_bytes, _BYTES_PER_BAND)
    cores = min(platform.aiv_cores, worthwhile)
    return Cuts(
        key=wire.ONE_OUTPUT_KEY,
        cores=cores,
        rows=_bands_of(1, 1),
        columns=_bands_of(problem.elements, cores),
    )


def _plan_grid(problem: Problem, platform: Platform) -> Cuts:
    down, across = _grid_of_cores(problem, platform)
    rows, columns = _bands_of(problem.rows, down), _bands_of(problem.columns, across)
    output_ends = [*accumulate(problem.widths)]
    band_ends = [*accumulate(spread_rows(problem.columns, across).shares)]
    copies = _count_copies(problem, rows, strips_between(output_ends, band_ends))
    share = _threshold(problem).share
    is_straight = (
        copies.wide_strips > copies.strips * share and copies.large_copies > copies.copies * share
    )
    return Cuts(
        key=wire.GRID_COPY_KEY if is_straight else wire.GRID_IN_UB_KEY,
        cores=down * across,
        rows=rows,
        columns=columns,
        inner=problem.inner,
        spans=_spans(output_ends, band_ends, down),
    )


def _grid_of_cores(problem: Problem, platform: Platform) -> tuple[int, int]:
    """Find the grid whose largest rectangle is smallest, favouring those that use every core."""
    rows, size = problem.rows, problem.element_bytes
    cores = min(platform.aiv_cores, ceil_div(problem.elements * size, _BYTES_PER_CORE))
    spans = ceil_div(problem.columns * size, _BYTES_PER_BAND)

    def cost(down: int) -> tuple[int, int]:
        across = cores // down
        smallest = (rows // down) * (spans // across) if down * across == cores else 0
        return ceil_div(rows, down) * ceil_div(spans, across) - smallest, across

    first, *others = sorted(
        {down for down in band_counts(cores) if down <= rows and cores // down <= spans}
    )
    # Bands of fewer rows than a block has elements are a last resort.
    tall = [down for down in others if not rows // down < problem.block < rows]
    down = min([first, *tall], key=cost)
    return down, cores // down


def _threshold(problem: Problem) -> _Threshold:
    return _ONE_ROW if problem.rows == 1 else _SEVERAL_ROWS


def _count_copies(problem: Problem, rows: Side, strips: Sequence[int]) -> _Copies:
    size, large = problem.element_bytes, _threshold(problem).copy_bytes

    def above(limit: int, height: int) -> int:
        return len([strip for strip in strips if strip * height * size > limit])

    short_bands = rows.number - rows.full
    return _Copies(
        strips=len(strips),
        wide_strips=above(_WIDE_STRIP_BYTES, 1),
        copies=len(strips) * rows.number,
        large_copies=rows.full * above(large, rows.size) + short_bands * above(large, rows.short),
    )


def _spans(output_ends: Sequence[int], band_ends: Sequence[int], row_bands: int) -> Spans:
    lasts = [bisect_left(output_ends, end) for end in band_ends]
    following = [
        last + 1 if output_ends[last] == end else last
        for last, end in zip(lasts, band_ends, strict=True)
    ]
    first, past_last = [0, *following[:-1]], [last + 1 for last in lasts]
    ends = [*output_ends, output_ends[-1]]
    # Quirk: the slots of cores that do not run are filled as well, as if they held output 0.
    spare = [ends[0]] * (MAX_CORES - row_bands * len(band_ends))
    return Spans(
        first=first * row_bands,
        past_last=past_last * row_bands,
        first_ends=[ends[output] for output in first] * row_bands + spare,
        past_last_ends=[ends[output] for output in past_last] * row_bands + spare,
    )


def _one_output_steps(problem: Problem, cuts: Cuts) -> list[str]:
    dealt = spread_clause(spread_rows(problem.elements, cuts.cores), "element")
    return [
        describe(problem),
        f"Only output {problem.sizes.filled_index} has elements, so it is a flat copy of x: key "
        f"{cuts.key}.",
        f"A core is worth starting for {_BYTES_PER_BAND} bytes, so {dealt}.",
    ]


def _grid_steps(problem: Problem, cuts: Cuts) -> list[str]:
    rows, columns = (
        spread_rows(problem.rows, cuts.rows.number),
        spread_rows(problem.columns, cuts.columns.number),
    )
    strips = strips_between(accumulate(problem.widths), accumulate(columns.shares))
    copies, threshold = _count_copies(problem, cuts.rows, strips), _threshold(problem)
    method = "copy straight" if cuts.key == wire.GRID_COPY_KEY else "take their tiles apart in UB"
    return [
        describe(problem),
        f"A core is worth starting for {_BYTES_PER_CORE // KIB} KiB. The most even grid is "
        f"{rows.cores} by {columns.cores}, so block dim is {cuts.cores}.",
        f"Down the grid, {spread_clause(rows, 'row', 'band')}. Across it, "
        f"{spread_clause(columns, 'column', 'band')}.",
        f"Outputs and bands cut the columns into {counted(copies.strips, 'strip')}, with "
        f"{copies.wide_strips} wider than {_WIDE_STRIP_BYTES} bytes; of the {copies.copies} "
        f"copies that they make, {copies.large_copies} would be above "
        f"{threshold.copy_bytes // KIB} KiB. Straight copies need more than {threshold.share:.0%} "
        f"of both, so the cores {method}: key {cuts.key}.",
    ]


def _rectangles(tiling: Readback) -> Rectangles:
    def bands(side: str) -> list[int]:
        names = ("BlockCount", "BlockFactor", "BlockFactorTail", "BlockFactorNum")
        return _lengths(*(tiling.decoded[side + name] for name in names))

    return Rectangles(bands("m"), bands("n"))


def _shares(problem: Problem, tiling: Readback) -> Shares:
    return Shares(_rectangles(tiling).areas, problem.elements)


ONE_OUTPUT = Template(
    name="one output",
    when="where only one output has elements",
    plan=_plan_one_output,
    launch=wire.launch,
    steps=_one_output_steps,
    shares=_shares,
)
GRID = Template(
    name="grid",
    when="to whatever the other templates leave",
    plan=_plan_grid,
    launch=wire.launch,
    steps=_grid_steps,
    shares=_shares,
    grid=lambda _, tiling: _rectangles(tiling).picture("x"),
)
