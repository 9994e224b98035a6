"""SwiGluGrad on Ascend950: the cores form a grid over the plane, and each takes one cell."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from tiling_core.declare.grid import Grid, GridRow
from tiling_core.declare.template import Launch, Readback, Shares, Template
from tiling_core.model.arith import ceil_div
from tiling_core.model.hardware import WORKSPACE_BYTES
from tiling_core.model.platforms import Platform
from tiling_core.model.wording import counted
from tiling_core.ops.activation._swi_glu.plane import Plane
from tiling_core.wire.keys import PlainKey
from tiling_core.wire.scalars import INT64
from tiling_core.wire.structs import Member, Struct
from tiling_core.wire.wires import Wire

# With more, upstream's order among equal grids would depend on its C++ library's sort.
MOST_CORES = 72
_ELEMENTS_PER_CORE = 8192
_WIDE_ROW_BYTES = 1024
_SYNC_BYTES_PER_CORE = 32

_DTYPE_KEYS = {"float16": 1000000, "float32": 1000010, "bfloat16": 1000020}
_KEYS = PlainKey(
    {
        dtype_key + is_wide: f"a grid of cores, {dtype}, {rows} rows"
        for dtype, dtype_key in _DTYPE_KEYS.items()
        for is_wide, rows in enumerate(("narrow", "wide"))
    }
)
_STRUCT = Struct(
    "GluBaseTilingData",
    Member(INT64, "rowTotal", "rows", "problem.rows"),
    Member(INT64, "colTotal", "elements in half a row", "problem.columns"),
    Member(INT64, "rowBase", "rows of a core", "plan.down.each"),
    Member(INT64, "colBase", "columns of a core", "plan.across.each"),
    Member(INT64, "rowTail", "rows of a core in the last band", "plan.down.last"),
    Member(INT64, "colTail", "columns of a band's last core", "plan.across.last"),
    Member(INT64, "ubSize", "bytes of UB", "platform.ub_bytes"),
    Member(INT64, "rowTileNum", "bands of cores", "plan.down.cores"),
    Member(INT64, "colTileNum", "cores in a band", "plan.across.cores"),
    Member(INT64, "usedCoreNum", "cores launched", "plan.cores"),
)
WIRE = Wire(_KEYS, [_STRUCT])


class _Side(NamedTuple):
    """Along one side of the grid `cores` take `each`, but the last takes the remainder too."""

    cores: int
    each: int
    last: int


class _Plan(NamedTuple):
    """The grid is to have `aim` cores, for rows that are `lines` cache lines long."""

    key: int
    lines: int
    aim: int
    cores: int
    down: _Side
    across: _Side


def _side(length: int, cores: int) -> _Side:
    each, remainder = divmod(length, cores)
    return _Side(cores, each, each + remainder)


def _is_wide(plane: Plane) -> bool:
    return plane.columns * plane.element_bytes >= _WIDE_ROW_BYTES


def _grids(plane: Plane, lines: int, aim: int) -> Iterator[tuple[int, int]]:
    """List the cores down and across of each grid that the plane allows, fewest bands first."""
    factors = range(1, math.ceil(math.sqrt(aim)) + 1)
    most_across = lines if _is_wide(plane) else 1
    for down in sorted({*factors, *(aim // factor for factor in factors)}):
        if down <= plane.rows and aim // down <= most_across:
            yield down, aim // down


def _unevenness(rows: int, lines: int, aim: int, down: int, across: int) -> int:
    """Give a full cell's lines, less upstream's figure for the smallest cell's."""
    cell_rows, cell_lines = ceil_div(rows, down), ceil_div(lines, across)
    if down * across != aim:
        smallest = 0
    elif rows % down == 0:
        smallest = cell_rows * (lines % cell_lines)
    elif lines % across == 0:
        # Quirk: upstream multiplies by the cores across, where it means a cell's lines.
        smallest = rows % cell_rows * across
    else:
        smallest = (rows % cell_rows) * (lines % cell_lines)
    return cell_rows * cell_lines - smallest


def _choose_grid(plane: Plane, lines: int, aim: int) -> tuple[int, int]:
    ranked = []
    for down, across in _grids(plane, lines, aim):
        if down * across == aim and plane.rows % down == 0 and lines % across == 0:
            return down, across
        ranked.append((_unevenness(plane.rows, lines, aim, down, across), across, down))
    _, across, down = min(ranked)
    return down, across


def _plan(plane: Plane, platform: Platform) -> _Plan:
    lines = ceil_div(plane.columns, plane.line)
    aim = max(1, min(platform.aiv_cores, plane.rows * lines * plane.line // _ELEMENTS_PER_CORE))
    down, across = _choose_grid(plane, lines, aim)
    return _Plan(
        key=_DTYPE_KEYS[plane.dtype] + _is_wide(plane),
        lines=lines,
        aim=aim,
        cores=down * across,
        down=_side(plane.rows, down),
        across=_side(plane.columns, across),
    )


def _launch(_: Plane, plan: _Plan) -> Launch:
    return Launch(
        key=_KEYS.pack(plan.key),
        block_dim=plan.cores,
        workspaces=[WORKSPACE_BYTES + _SYNC_BYTES_PER_CORE * plan.cores],
        struct=_STRUCT,
    )


def _steps(plane: Plane, plan: _Plan) -> list[str]:
    down, across = plan.down, plan.across
    steps = [
        plane.describe(),
        f"A row is {counted(plan.lines, 'cache line')} of {plane.line} elements. A core should get "
        f"{_ELEMENTS_PER_CORE} or more, so the aim is {counted(plan.aim, 'core')}.",
        f"Cores may share a row only from {_WIDE_ROW_BYTES} bytes on. The most even grid is "
        f"{down.cores} down by {across.cores} across, so a core takes {counted(down.each, 'row')} "
        f"of {across.each} columns; the last band and a band's last core take any remainder too.",
    ]
    if down.last > down.each:
        steps.append(
            f"The last core of the second-last band also takes {down.last} rows, and so repeats "
            f"{down.last - down.each} of its neighbour's, which does no harm."
        )
    return [*steps, f"The key is {plan.key}: {_KEYS.meanings[plan.key]}."]


def _shares(plane: Plane, tiling: Readback) -> Shares:
    members, each = tiling.decoded, []
    for core in range(members["usedCoreNum"]):
        # Quirk: the kernel counts from 1 here, so the last band seems to begin one core early.
        band, place = divmod(core + 1, members["colTileNum"])
        rows = members["rowBase"] if band < members["rowTileNum"] - 1 else members["rowTail"]
        each.append(rows * (members["colBase"] if place else members["colTail"]))
    return Shares(each, plane.rows * plane.columns, overlap=True)


def _grid(_: Plane, tiling: Readback) -> Grid:
    members = tiling.decoded
    down, across = members["rowTileNum"], members["colTileNum"]
    rows = [
        GridRow(
            f"row {band * members['rowBase']}",
            [(cell, cell + 1, band * across + cell) for cell in range(across)],
        )
        for band in range(down)
    ]
    caption = f"Cells of {members['rowBase']} by {members['colBase']}, one for each core"
    return Grid(caption, "cell", across, rows, down)


TEMPLATE = Template(
    name="core-grid", plan=_plan, launch=_launch, steps=_steps, shares=_shares, grid=_grid
)
