"""Wide tensors: a grid of cores copies rectangles straight through, with no rearranging in UB."""

import math
from dataclasses import dataclass
from itertools import accumulate

from tiling_core.declare.template import Declined, Launch, Readback, Shares, Template
from tiling_core.engines.rows import Passes
from tiling_core.model.arith import KIB, ceil_div, last_piece, runs
from tiling_core.model.hazards import WORK_NOT_COVERED
from tiling_core.model.platforms import Platform
from tiling_core.model.wording import counted
from tiling_core.ops.movement._concat import wire
from tiling_core.ops.movement._concat.ends import NO_ENDS, Ends, ends_of_runs
from tiling_core.ops.movement._concat.problem import Problem, describe
from tiling_core.ops.movement._concat.wire import Tiles
from tiling_core.ops.movement._matrix import Rectangles, band_counts, strips_between
from tiling_core.wire.scalars import INT32

_ELEMENTS_PER_CORE = 2048
_COLUMNS_PER_BAND = 512
_LINE_BYTES = 128
# The narrowest tensor, by how many of these hold: equal widths, and rows of whole lines.
_LEAST_ROW_BYTES = (2048, 1024, 256)
_LARGE_COPY_BYTES = 48 * KIB
_LARGE_COPIES_IN_TEN = 9


@dataclass(slots=True)
class _Grid:
    cores: int
    rows: Passes
    columns: Passes


def _cores(problem: Problem, platform: Platform) -> int:
    return min(platform.aiv_cores, ceil_div(problem.elements, _ELEMENTS_PER_CORE))


def _grid_of_cores(problem: Problem, platform: Platform) -> _Grid | None:
    """Find the grid whose largest rectangle is smallest, favouring those that use every core."""
    cores = _cores(problem, platform)
    rows, spans = problem.rows, ceil_div(problem.columns, _COLUMNS_PER_BAND)

    def cost(down: int) -> tuple[int, int]:
        across = cores // down
        height, width = ceil_div(rows, down), ceil_div(spans, across)
        corner = (rows - height * (down - 1)) * (spans - width * (across - 1))
        return height * width - (corner if down * across == cores else 0), -across

    fitting = [down for down in band_counts(cores) if down <= rows and cores // down <= spans]
    if not fitting:
        return None
    down = min(fitting, key=cost)
    across = cores // down
    height, width = ceil_div(rows, down), ceil_div(problem.columns, across)
    if (last_height := rows - height * (down - 1)) < 0:
        return None
    columns = Passes(problem.columns, width, across, last_piece(problem.columns, width))
    return _Grid(cores, Passes(rows, height, down, last_height), columns)


def _ends(problem: Problem, grid: _Grid | None) -> Ends:
    if grid is None or grid.columns.number == 1:
        return NO_ENDS
    return ends_of_runs(problem.widths, grid.columns.each, grid.rows.number)


def over_ends_left_behind(ends: Ends, problem: Problem, platform: Platform) -> Ends:
    """Quirk: upstream fills the table before it rejects this template, and never clears it."""
    if len(ends.tensors) >= _cores(problem, platform):
        return ends
    return ends.over(_ends(problem, _grid_of_cores(problem, platform)))


def _plan(problem: Problem, platform: Platform) -> Tiles | Declined:
    narrowest, least = min(problem.widths) * problem.element_bytes, _least_row_bytes(problem)
    if narrowest < least:
        return Declined(f"the narrowest tensor has rows of {narrowest} bytes, fewer than {least}")
    if (grid := _grid_of_cores(problem, platform)) is None:
        return Declined("the rows do not divide into the bands of its best grid of cores")
    large, copies = _count_copies(problem, grid)
    if 10 * large < _LARGE_COPIES_IN_TEN * copies:
        return Declined(
            f"{large} of {copies} copies would move {_LARGE_COPY_BYTES // KIB} KiB or more, and it "
            f"needs {_LARGE_COPIES_IN_TEN} in 10"
        )
    return Tiles(
        key=wire.COPY_GRID_KEY if grid.columns.number > 1 else wire.COPY_ROWS_KEY,
        cores=grid.cores,
        element_bytes=problem.element_bytes,
        widths=problem.widths,
        unit=problem.inner,
        rows=grid.rows,
        columns=grid.columns,
        buffer=platform.ub_bytes // 2 // problem.element_bytes,
        ends=_ends(problem, grid),
    )


def _least_row_bytes(problem: Problem) -> int:
    line = _LINE_BYTES // problem.element_bytes
    whole_lines = not problem.unaligned and math.gcd(*problem.widths) % line == 0
    return _LEAST_ROW_BYTES[problem.equal_widths + whole_lines]


def _count_copies(problem: Problem, grid: _Grid) -> tuple[int, int]:
    """Count the large copies, and all copies. One is a strip of a tensor within one rectangle."""
    band_ends = range(0, problem.columns, grid.columns.each)
    strips = strips_between(accumulate(problem.widths), band_ends)
    # Quirk: where only rows are cut, every core counts as a band, even an idle one.
    bands = grid.rows.number if grid.columns.number > 1 else grid.cores

    def large_at(height: int) -> int:
        column_bytes = height * problem.element_bytes
        return len([strip for strip in strips if strip * column_bytes >= _LARGE_COPY_BYTES])

    return (bands - 1) * large_at(grid.rows.each) + large_at(grid.rows.last), bands * len(strips)


def _launch(_: Problem, tiles: Tiles) -> Launch:
    if max(tiles.rows.each, tiles.columns.each) <= INT32.high:
        return wire.launch(tiles)
    message = (
        f"a core's rectangle is {tiles.rows.each} by {tiles.columns.each}, but the kernel receives "
        "only the low 32 bits of each side"
    )
    return wire.launch(tiles, [WORK_NOT_COVERED.warning(message)])


def _steps(problem: Problem, tiles: Tiles) -> list[str]:
    rows, columns = tiles.rows, tiles.columns
    idle = tiles.cores - rows.number * columns.number
    left_out = f" That leaves {idle} of the launched cores idle." if idle else ""
    return [
        describe(problem),
        f"A core is worth starting for {_ELEMENTS_PER_CORE} elements, so block dim is "
        f"{tiles.cores}. The most even grid has {counted(rows.number, 'band')} of rows by "
        f"{counted(columns.number, 'band')} of columns.{left_out}",
        f"A core's rectangle is {rows.each} by {columns.each}; the last bands have "
        f"{counted(rows.last, 'row')} and {counted(columns.last, 'column')}. It passes through two "
        f"buffers of {tiles.buffer} elements.",
        wire.describe_key(tiles),
    ]


def _rectangles(tiling: Readback) -> Rectangles:
    members = tiling.decoded
    return Rectangles(
        runs(members["uoDim0"], members["ubFactorDim0"], members["tailUbFactorDim0"]),
        runs(members["uoDim1"], members["ubFactorDim1"], members["tailUbFactorDim1"]),
    )


TEMPLATE = Template(
    name="plain copy",
    when=f"where the tensors are wide, and most copies move {_LARGE_COPY_BYTES // KIB} KiB or more",
    plan=_plan,
    launch=_launch,
    steps=_steps,
    shares=lambda problem, tiling: Shares(_rectangles(tiling).areas, problem.elements),
    grid=lambda _, tiling: _rectangles(tiling).picture("y"),
)
