"""The template that cuts the plane into tiles, which the cores take in turn."""

from functools import partial
from typing import NamedTuple

from tiling_core.declare.call import Call
from tiling_core.declare.grid import Grid, GridRow, sample
from tiling_core.declare.rules import empty_faults
from tiling_core.declare.template import Launch, Readback, Shares, Template
from tiling_core.engines.rows import Passes, in_passes
from tiling_core.engines.swi_glu import SWI_GLU_STRUCT, SwiGluData
from tiling_core.model.arith import ceil_div
from tiling_core.model.dtypes import CODES
from tiling_core.model.errors import refusal
from tiling_core.model.hardware import WORKSPACE_BYTES
from tiling_core.model.platforms import Platform
from tiling_core.model.wording import counted
from tiling_core.ops.activation._swi_glu.plane import Plane
from tiling_core.ops.activation._swi_glu.search import (
    Choice,
    Costs,
    choose_tile,
    is_aligned,
    is_out_of_reach,
)
from tiling_core.wire.keys import PlainKey
from tiling_core.wire.wires import Wire

_KEYS = PlainKey(
    {CODES[dtype]: f"tiles of {dtype}" for dtype in ("float32", "float16", "bfloat16")}
)
WIRE = Wire(_KEYS, [SWI_GLU_STRUCT])

_DRAWN_BANDS, _DRAWN_TILES_IN_A_BAND = 48, 128


class _Plan(NamedTuple):
    choice: Choice
    available: int
    cores: int
    data: SwiGluData


def check_has_rows(call: Call, plane: Plane, costs: Costs) -> None:
    """Quirk: upstream notices that there are no rows only where it searches."""
    if plane.rows == 0 and not is_out_of_reach(plane, call.platform, costs):
        raise refusal(*empty_faults(call, [call.inputs["x"]]))


def _plan(costs: Costs, plane: Plane, platform: Platform) -> _Plan:
    choice = choose_tile(plane, platform, costs)
    data = SwiGluData(
        rows=plane.rows,
        columns=plane.columns,
        tile_rows=choice.rows,
        tile_columns=choice.columns,
        is_aligned=is_aligned(plane),
        is_double_buffered=choice.buffers == 2,
    )
    return _Plan(choice, platform.aiv_cores, min(choice.tiles, platform.aiv_cores), data)


def _launch(plane: Plane, plan: _Plan) -> Launch:
    return Launch(
        key=_KEYS.pack(CODES[plane.dtype]),
        block_dim=plan.cores,
        workspaces=[WORKSPACE_BYTES],
        struct=SWI_GLU_STRUCT,
    )


def _steps(plane: Plane, plan: _Plan) -> list[str]:
    choice = plan.choice
    buffers = (
        "With double buffers"
        if choice.buffers == 2
        else "Double buffers would give some cores a second tile. With single ones"
    )
    tile = f"{counted(choice.rows, 'row')} by {counted(choice.columns, 'column')}"
    search = (
        f"Of {choice.tried} widths, in steps of {plane.line}, the tile that busies most cores with "
        f"fewest tiles is {tile}."
        if choice.tried > 1
        else f"The only tile that the search offers is {tile}."
    )
    return [
        plane.describe(),
        f"{buffers} an element takes {choice.element_cost} bytes of UB, so a tile holds up to "
        f"{choice.capacity}.",
        search,
        f"That makes {counted(choice.tiles, 'tile')}, taken in turn by {plan.cores} of "
        f"{counted(plan.available, 'core')}.",
        f"The key is {CODES[plane.dtype]}, the code of {plane.dtype}.",
    ]


def _cuts(tiling: Readback) -> tuple[Passes, Passes]:
    """Give the bands of rows, and the tiles along one band."""
    members = tiling.decoded
    return (
        in_passes(members["rowLen"], members["baseRowLen"]),
        in_passes(members["colLen"], members["baseColLen"]),
    )


def _columns_by_core(band: Passes, first: int, bands: int, cores: int) -> list[int]:
    """Total the widths of the tiles that each core takes in `bands` bands, from band `first` on."""
    start, end = first * band.number, (first + bands) * band.number
    columns = [
        (ceil_div(end - core, cores) - ceil_div(start - core, cores)) * band.each
        for core in range(cores)
    ]
    # A band's last tile is narrower, and falls to the same core again after `cores` bands.
    for offset in range(min(bands, cores)):
        core = (start + (offset + 1) * band.number - 1) % cores
        columns[core] -= ceil_div(bands - offset, cores) * (band.each - band.last)
    return columns


def _shares(plane: Plane, tiling: Readback) -> Shares:
    (bands, band), cores = _cuts(tiling), tiling.block_dim or 0
    in_full_bands = _columns_by_core(band, 0, bands.number - 1, cores)
    in_last_band = _columns_by_core(band, bands.number - 1, 1, cores)
    each = [
        full * bands.each + last * bands.last
        for full, last in zip(in_full_bands, in_last_band, strict=True)
    ]
    return Shares(each, plane.rows * plane.columns)


def _grid(_: Plane, tiling: Readback) -> Grid | None:
    (bands, band), cores = _cuts(tiling), tiling.block_dim
    if not cores or band.number > _DRAWN_TILES_IN_A_BAND:
        return None
    rows = [
        GridRow(
            f"row {index * bands.each}",
            [(tile, tile + 1, (index * band.number + tile) % cores) for tile in range(band.number)],
        )
        for index in sample(bands.number, _DRAWN_BANDS)
    ]
    caption = f"Tiles of {bands.each} by {band.each}, in the colours of their cores"
    return Grid(caption, "tile", band.number, rows, bands.number)


def tiles_template(costs: Costs) -> Template[Plane, _Plan]:
    return Template(
        name="tile-search",
        plan=partial(_plan, costs),
        launch=_launch,
        steps=_steps,
        shares=_shares,
        grid=_grid,
    )
