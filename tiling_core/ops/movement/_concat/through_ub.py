"""Any tensors: tiles of the output are put together in UB, and written out whole."""

from dataclasses import dataclass, replace

from tiling_core.declare.template import Readback, Shares, Template
from tiling_core.engines.movement import in_runs
from tiling_core.engines.rows import in_passes
from tiling_core.model.arith import KIB, ceil_div, round_down
from tiling_core.model.errors import refuse
from tiling_core.model.hardware import BLOCK_BYTES
from tiling_core.model.platforms import Platform
from tiling_core.model.wording import counted
from tiling_core.ops.movement._concat import wire
from tiling_core.ops.movement._concat.ends import NO_ENDS, ends_of_runs
from tiling_core.ops.movement._concat.plain_copy import over_ends_left_behind
from tiling_core.ops.movement._concat.problem import Problem, describe
from tiling_core.ops.movement._concat.wire import Tiles
from tiling_core.ops.movement._matrix import Rectangles
from tiling_core.wire.scalars import UINT16

_RESERVED_BYTES = KIB
_AIMED_ROWS = 64
# Rows of one width below this are gathered, and up to it a tile ends on a tensor's edge.
_NARROW_BYTES = 128
# A tile is halved to occupy more cores only while it has rows and a size of at least these.
_HALVED_ROW_BYTES, _HALVED_TILE_BYTES = 256, 4 * KIB


@dataclass(slots=True)
class _Tile:
    buffer: int
    height: int
    width: int
    rows_overflow: bool


def _resized(problem: Problem) -> Problem:
    """Unaligned rows move 8-byte elements as halves, and bytes as pairs where they can."""
    size = problem.element_bytes
    if problem.unaligned and size == 8:
        moved = 4
    elif problem.unaligned and size == 1 and problem.equal_widths and problem.unit % 2 == 0:
        moved = 2
    else:
        return problem
    return replace(
        problem,
        widths=[width * size // moved for width in problem.widths],
        columns=problem.columns * size // moved,
        inner=problem.inner * size // moved,
        element_bytes=moved,
    )


def _width_step(problem: Problem) -> int:
    if problem.equal_widths and problem.unit * problem.element_bytes <= _NARROW_BYTES:
        return problem.unit
    return BLOCK_BYTES // problem.element_bytes


def _largest_tile(problem: Problem, ub_bytes: int) -> _Tile:
    block = BLOCK_BYTES // problem.element_bytes
    buffer = room = (ub_bytes // 2 - _RESERVED_BYTES) // problem.element_bytes
    if problem.unaligned:
        # Rearranging takes a second buffer and 16-bit indexes, and each such tensor is padded.
        buffer = min(buffer // 2, UINT16.high)
        room = buffer - block * (problem.unaligned + 1)
    aimed_rows = min(_AIMED_ROWS, problem.rows)
    width = round_down(room // aimed_rows, block)
    rows_overflow = problem.columns >= width
    if rows_overflow and problem.unaligned and problem.equal_widths:
        room, width = buffer, round_down(buffer // aimed_rows, _width_step(problem))
    if width <= 0:
        raise refuse(
            "/inputs/x",
            f"the rows of {problem.unaligned} tensors are not whole blocks of {BLOCK_BYTES} bytes, "
            f"and their padding leaves no room for a tile in a buffer of {buffer} elements; join "
            "fewer tensors at once",
        )
    width = min(width, problem.columns)
    return _Tile(buffer, min(room // width, problem.rows), width, rows_overflow)


def _width_for_cores(problem: Problem, tile: _Tile, cores: int) -> int:
    """Halve a tile's width until a band of rows has a tile for each of its `cores`."""
    width, size, step = tile.width, problem.element_bytes, _width_step(problem)
    while (
        ceil_div(problem.columns, width) < cores
        and width * size >= _HALVED_ROW_BYTES
        and width * tile.height * size >= _HALVED_TILE_BYTES
    ):
        width = round_down(width // 2, step)
    return width


def _plan(given: Problem, platform: Platform) -> Tiles:
    problem, available = _resized(given), platform.aiv_cores
    tile = _largest_tile(problem, platform.ub_bytes)
    rows, ends = in_passes(problem.rows, tile.height), NO_ENDS
    if rows.number > available // 2:
        columns = in_passes(problem.columns, tile.width)
        per_core = in_passes(rows.number, ceil_div(rows.number, available))
        cores = per_core.number
    else:
        cores_per_band = available // rows.number
        columns = in_passes(problem.columns, _width_for_cores(problem, tile, cores_per_band))
        per_core = in_passes(columns.number, ceil_div(columns.number, cores_per_band))
        cores = rows.number * per_core.number
        if columns.number > 1:
            ends = ends_of_runs(problem.widths, per_core.each * columns.each, rows.number)
            ends = over_ends_left_behind(ends, given, platform)
    return Tiles(
        key=(wire.COLUMNS_CUT if ends.tensors else wire.WHOLE_ROWS) + _kernel(problem, given),
        cores=cores,
        element_bytes=problem.element_bytes,
        widths=problem.widths,
        unit=problem.unit,
        rows=rows,
        columns=columns,
        per_core=per_core,
        buffer=tile.buffer,
        rows_overflow_tile=tile.rows_overflow,
        ends=ends,
    )


def _kernel(problem: Problem, given: Problem) -> int:
    alignment = wire.UNALIGNED if problem.unaligned else wire.ALIGNED
    if not problem.equal_widths:
        # Quirk: these keys name the size of an element before it was resized.
        return alignment + wire.MIXED_WIDTHS + given.element_bytes
    if problem.unaligned and problem.unit * problem.element_bytes < _NARROW_BYTES:
        alignment = wire.NARROW
    return alignment + wire.EQUAL_WIDTHS + problem.element_bytes


def _steps(problem: Problem, tiles: Tiles) -> list[str]:
    steps, rows, columns = [describe(problem)], tiles.rows, tiles.columns
    if problem.unaligned:
        steps.append(
            f"The rows of {counted(problem.unaligned, 'tensor')} are not whole blocks of "
            f"{BLOCK_BYTES} bytes, so they are rearranged in UB, which halves the buffer."
        )
    if tiles.element_bytes != problem.element_bytes:
        steps.append(
            f"They are moved as elements of {tiles.element_bytes} bytes, which makes "
            f"{counted(sum(tiles.widths), 'column')}; the figures from here on count those."
        )
    steps.append(
        f"A buffer holds {tiles.buffer} elements. A tile is {counted(rows.each, 'row')} by "
        f"{counted(columns.each, 'column')}, so there are {rows.number} down by {columns.number} "
        "across."
    )
    return [*steps, _describe_cores(tiles), wire.describe_key(tiles)]


def _describe_cores(tiles: Tiles) -> str:
    bands, per_core = counted(tiles.rows.number, "band"), tiles.per_core
    if tiles.ends.tensors:
        return (
            f"With {bands} of rows, half of the cores or more would be idle, so the columns are "
            f"cut too: a band has {per_core.number} cores with {counted(per_core.each, 'tile')} "
            f"each (the last has {per_core.last}), and block dim is {tiles.cores}."
        )
    return (
        f"Cores take whole rows: of {bands} of tiles, each takes {per_core.each} and the last "
        f"{per_core.last}, so block dim is {tiles.cores}."
    )


def _rectangles(problem: Problem, tiling: Readback) -> Rectangles:
    members = tiling.decoded
    height, tiles, columns = members["ubFactorDim0"], members["blockFactor"], members["catDim1"]
    if "endTensorIdx" in members["arrays"]:
        widths = in_runs(columns, tiles * members["ubFactorDim1"])
        return Rectangles(in_runs(problem.rows, height), widths)
    return Rectangles(in_runs(problem.rows, tiles * height), [columns])


def _shares(problem: Problem, tiling: Readback) -> Shares:
    total = problem.elements * problem.element_bytes // tiling.decoded["dtypeSize"]
    return Shares(_rectangles(problem, tiling).areas, total)


TEMPLATE = Template(
    name="through UB",
    when="to whatever the other templates leave",
    plan=_plan,
    launch=lambda _, tiles: wire.launch(tiles),
    steps=_steps,
    shares=_shares,
    grid=lambda problem, tiling: _rectangles(problem, tiling).picture("y"),
)
