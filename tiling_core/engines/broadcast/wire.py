"""The broadcast engine's key and structs: writing a plan into them, and reading shares back."""

import math
from collections.abc import Callable, Iterable
from functools import cache, partial
from itertools import pairwise

from tiling_core.declare.template import Figures, Launch, Readback, Shares
from tiling_core.engines.broadcast.problem import MAX_AXES, SCALAR_BYTES, Broadcast, Graph
from tiling_core.engines.broadcast.schedules import ONE_AXIS_MODE, SHORT_MODE, Plan
from tiling_core.engines.common import elements_before, local_memory
from tiling_core.model.arith import ceil_div
from tiling_core.model.errors import refuse
from tiling_core.model.hardware import WORKSPACE_BYTES
from tiling_core.model.hazards import TILE_EXCEEDS_UB, WarningItem
from tiling_core.wire.keys import KEY_POINTER, KeyFields, PackedKey, Param
from tiling_core.wire.scalars import INT16, INT32, INT64, UINT8
from tiling_core.wire.structs import Decoded, Member, Struct

CUSTOM_MODE = 999
_STRIDED_MODES = range(301, 306)
_MODE = Param(
    "schMode",
    16,
    (1, 2, 101, 102, 103, 104, 109, ONE_AXIS_MODE, SHORT_MODE, *_STRIDED_MODES, CUSTOM_MODE),
    "the schedule: 1 and 2 stretch by NDDMA, 101 to 109 in the UB, 201 and 202 have one axis, "
    "301 to 305 are for strided tensors, and 999 is the operator's own",
)

# Some kernels are compiled without the schedules that stretch in the UB.
_SHORT_MODE_LIST = _MODE._replace(
    values=(1, 2, ONE_AXIS_MODE, SHORT_MODE, 301, 303, 304, 305, CUSTOM_MODE),
    meaning="the schedule: 1 and 2 stretch by NDDMA, 201 and 202 have one axis, 301 to 305 are "
    "for strided tensors, and 999 is the operator's own",
)

_CORES = "plan.tiles.cores"
_TILES_PER_CORE = (
    Member(INT64, "blockFormer", "tiles on each core but the last", "plan.tiles.per_core"),
    Member(INT64, "blockTail", "tiles on the last core", "plan.tiles.last_core"),
)
_SCALAR_FLAG = Member(
    INT32,
    "scalarFlag",
    "bit i is set where input i has a single element",
    lambda figures: figures.problem.axes.stretched[0],
)
_SCALAR_DATA = Member(
    UINT8,
    "scalarData",
    "the kernel's 4-byte scalars",
    lambda figures: figures.problem.scalars.ljust(SCALAR_BYTES, b"\0"),
    (SCALAR_BYTES,),
)
_SHORT_STRUCT = Struct(
    "BroadcastOneDimTilingDataAdvance",
    Member(INT64, "dimLen", "elements of the output", "problem.elements"),
    Member(INT32, "tileNum", "elements in a tile", "plan.capacity"),
    Member(INT16, "blockNum", "cores used", _CORES),
    _SCALAR_FLAG._replace(type=INT16),
)
_ONE_AXIS_STRUCT = Struct(
    "BroadcastOneDimTilingData",
    _SCALAR_FLAG,
    Member(INT32, "ubSplitAxis", "never written"),
    Member(INT32, "ubFormer", "elements in a tile", "plan.tiles.step"),
    Member(INT32, "ubTail", "elements in the last tile", "plan.tiles.last_step"),
    Member(INT32, "blockNum", "cores used", _CORES),
    *_TILES_PER_CORE,
    _SCALAR_DATA,
)


@cache
def general_struct(inputs: int, copied: int) -> Struct:
    direct, axes = "for an input that is not stretched as it loads", (MAX_AXES,)
    sizes, shapes = f"elements in a full and a last tile, {direct}", "the others' shapes"
    strides, copied_axes = "the others' strides; 0 stretches", (copied, MAX_AXES)
    return Struct(
        "BroadcastBaseTilingData",
        Member(INT32, "scheMode", "never written"),
        Member(INT32, "shapeLen", "axes after collapsing", "problem.axes.rank"),
        Member(INT32, "ubSplitAxis", "the axis that is cut into tiles", "plan.tiles.axis"),
        Member(INT32, "ubFormer", "steps along that axis in a tile", "plan.tiles.step"),
        Member(INT32, "ubTail", "steps in the last tile of that axis", "plan.tiles.last_step"),
        Member(INT64, "ubOuter", "tiles along that axis", "plan.tiles.per_axis"),
        *_TILES_PER_CORE,
        Member(INT64, "dimProductBeforeUbInner", "tiles in all", "plan.tiles.total"),
        Member(INT64, "elemNum", "elements that one buffer holds", "plan.capacity"),
        Member(INT64, "blockNum", "cores used", _CORES),
        Member(INT64, "outputDims", "the output's collapsed shape", "problem.axes.dims", axes),
        Member(INT64, "outputStrides", "its strides, in elements", "problem.axes.strides", axes),
        Member(INT64, "inputDims", sizes, _direct_tiles, (inputs, 2)),
        Member(INT64, "inputBrcDims", f"{shapes}, in load order", _copied_dims, copied_axes),
        Member(INT64, "inputStrides", f"strides, {direct}", _direct_strides, (inputs, MAX_AXES)),
        Member(INT64, "inputBrcStrides", strides, _copied_strides, copied_axes),
        _SCALAR_DATA,
        generic=True,
    )


def _copied_dims(figures: Figures) -> list[list[int]]:
    problem: Broadcast = figures.problem
    return [problem.axes.operand_dims(index) for index in problem.variant.graph.copy_order]


def _copied_strides(figures: Figures) -> list[list[int]]:
    problem: Broadcast = figures.problem
    return [problem.axes.operand_strides(index) for index in problem.variant.graph.copy_order]


def _direct_strides(figures: Figures) -> list[list[int]] | None:
    axes, graph = figures.problem.axes, figures.problem.variant.graph
    if len(graph.copy_order) == graph.graph_inputs:
        return None
    return _of_direct_inputs(graph, axes.operand_strides)


def _direct_tiles(figures: Figures) -> list[list[int]] | None:
    graph = figures.problem.variant.graph
    if len(graph.copy_order) == graph.graph_inputs:
        return None
    return _of_direct_inputs(graph, partial(_full_and_last_tile, figures))


def _of_direct_inputs(graph: Graph, give: Callable[[int], list[int]]) -> list[list[int]]:
    return [[] if index in graph.copy_order else give(index) for index in range(graph.graph_inputs)]


def _full_and_last_tile(figures: Figures, index: int) -> list[int]:
    dims, tiles = figures.problem.axes.operand_dims(index), figures.plan.tiles
    inner = math.prod(dims[tiles.axis + 1 :])
    if dims[tiles.axis] == 1:
        return [inner, inner]
    return [inner * tiles.step, inner * tiles.last_step]


def key_with(
    *params: Param, custom: KeyFields | None = None, short_mode_list: bool = False
) -> PackedKey:
    """Declare an operator's key. `custom` holds the fields that go with its own template alone."""

    def compiled(fields: KeyFields) -> None:
        mode = fields["schMode"]
        is_custom = custom is not None and custom.items() <= fields.items()
        if (mode == CUSTOM_MODE) != is_custom:
            rule = f"goes with {custom}, and only with it" if custom else "is not this operator's"
            message = f"this key, {fields}, names no kernel: schMode {CUSTOM_MODE} {rule}"
            raise refuse(KEY_POINTER, message)
        if mode in _STRIDED_MODES:
            message = (
                f"this is a real key, of a launch on strided (non-contiguous) tensors: schMode is "
                f"{mode}. This service covers contiguous tensors only"
            )
            raise refuse(KEY_POINTER, message, code="not_covered")

    return PackedKey(_SHORT_MODE_LIST if short_mode_list else _MODE, *params, compiled=compiled)


def _struct(graph: Graph, mode: int) -> Struct:
    if mode == SHORT_MODE:
        return _SHORT_STRUCT
    if mode == ONE_AXIS_MODE:
        return _ONE_AXIS_STRUCT
    return general_struct(graph.graph_inputs, len(graph.copy_order))


def structs_of(graphs: Iterable[Graph], mode: int | None = None) -> list[Struct]:
    """List the layouts that these graphs have: in one mode, or in any that the tiler picks."""
    found = []
    for graph in graphs:
        one_axis = SHORT_MODE if graph.suits_short_struct else ONE_AXIS_MODE
        found += [_struct(graph, each) for each in ((mode,) if mode else (one_axis, 1))]
    return list(dict.fromkeys(found))


def overflow_warnings(problem: Broadcast, plan: Plan) -> list[WarningItem]:
    graph, ub_bytes = problem.variant.graph, plan.platform.ub_bytes
    needed = graph.extra_bytes + plan.buffers * plan.capacity * graph.max_bytes
    if needed <= ub_bytes:
        return []
    message = (
        f"{plan.buffers} buffers of {plan.capacity} elements and {graph.extra_bytes} reserved "
        f"bytes take {needed} bytes, but the UB has {ub_bytes}"
    )
    return [TILE_EXCEEDS_UB.warning(message)]


def launch(problem: Broadcast, plan: Plan) -> Launch:
    variant, warnings = problem.variant, overflow_warnings(problem, plan)
    reserve = variant.local_reserve
    local = 0 if reserve is None else local_memory(plan.platform, reserve, warnings)
    return Launch(
        key=variant.pack_key(plan.mode, *variant.key_values),
        block_dim=plan.tiles.cores,
        workspaces=[WORKSPACE_BYTES],
        struct=_struct(variant.graph, plan.mode),
        warnings=warnings,
        local_memory_size=local,
    )


def shares(problem: Broadcast, tiling: Readback) -> Shares:
    members = tiling.decoded
    cores = members.get("blockNum", tiling.block_dim or 0)
    if "tileNum" not in members:
        return Shares(_dealt_runs(members, cores), problem.elements)
    length, step = members["dimLen"], members["tileNum"]
    if step <= 0:
        return Shares([], problem.elements)
    count = ceil_div(length, step)
    return Shares(_runs(cores, ceil_div(count, cores), count, length, step), problem.elements)


def _dealt_runs(members: Decoded, cores: int) -> list[int]:
    step, per_core, inner = members["ubFormer"], members["blockFormer"], 1
    count = (cores - 1) * per_core + members["blockTail"]
    length = (members.get("ubOuter", count) - 1) * step + members["ubTail"]
    if "outputDims" in members:
        inner = math.prod(members["outputDims"][members["ubSplitAxis"] + 1 : members["shapeLen"]])
    return [inner * run for run in _runs(cores, per_core, count, length, step)]


def _runs(cores: int, per_core: int, count: int, length: int, step: int) -> list[int]:
    """Each core writes one run of tiles, which are numbered in the output's memory order."""
    ends = (min(core * per_core, count) for core in range(cores + 1))
    before = (elements_before(tile, length, step) for tile in ends)
    return [end - start for start, end in pairwise(before)]
