"""The broadcast engine's key and structs: writing a plan into them, and reading shares back."""

import math
from collections.abc import Iterable
from functools import cache
from itertools import accumulate, pairwise
from operator import mul

from tiling_core.declare.operator import Launch, Readback
from tiling_core.engines.broadcast.problem import MAX_AXES, SCALAR_BYTES, Broadcast, Graph
from tiling_core.engines.broadcast.schedules import ONE_AXIS_MODE, SHORT_MODE, Plan
from tiling_core.engines.common import elements_before, local_memory
from tiling_core.model.arith import MIB, ceil_div
from tiling_core.model.errors import refuse
from tiling_core.model.hazards import TILE_EXCEEDS_UB, WarningItem
from tiling_core.wire.keys import KEY_POINTER, KeyFields, PackedKey, Param
from tiling_core.wire.structs import INT16, INT32, INT64, UINT8, Member, Members, Struct

CUSTOM_MODE = 999
_STRIDED_MODES = range(301, 306)
_MODE = Param(
    "schMode",
    16,
    (1, 2, 101, 102, 103, 104, 109, ONE_AXIS_MODE, SHORT_MODE, *_STRIDED_MODES, CUSTOM_MODE),
    "the schedule: 1 and 2 stretch by NDDMA, 101 to 109 in the UB, 201 and 202 have one axis, "
    "301 to 305 are for strided tensors, and 999 is the operator's own",
)

_SCALAR_FLAG = "bit i is set where input i has a single element"
_SCALAR_DATA = Member(UINT8, "scalarData", "the kernel's 4-byte scalars", (SCALAR_BYTES,))
_SHORT_STRUCT = Struct(
    "BroadcastOneDimTilingDataAdvance",
    Member(INT64, "dimLen", "elements of the output"),
    Member(INT32, "tileNum", "elements in a tile"),
    Member(INT16, "blockNum", "cores used"),
    Member(INT16, "scalarFlag", _SCALAR_FLAG),
)
_ONE_AXIS_STRUCT = Struct(
    "BroadcastOneDimTilingData",
    Member(INT32, "scalarFlag", _SCALAR_FLAG),
    Member(INT32, "ubSplitAxis", "never written"),
    Member(INT32, "ubFormer", "elements in a tile"),
    Member(INT32, "ubTail", "elements in the last tile"),
    Member(INT32, "blockNum", "cores used"),
    Member(INT64, "blockFormer", "tiles on each core but the last"),
    Member(INT64, "blockTail", "tiles on the last core"),
    _SCALAR_DATA,
)


@cache
def _general_struct(inputs: int, copied: int) -> Struct:
    direct = "for an input that is not stretched as it loads"
    return Struct(
        "BroadcastBaseTilingData",
        Member(INT32, "scheMode", "never written"),
        Member(INT32, "shapeLen", "axes after collapsing"),
        Member(INT32, "ubSplitAxis", "the axis that is cut into tiles"),
        Member(INT32, "ubFormer", "steps along that axis in a tile"),
        Member(INT32, "ubTail", "steps in the last tile of that axis"),
        Member(INT64, "ubOuter", "tiles along that axis"),
        Member(INT64, "blockFormer", "tiles on each core but the last"),
        Member(INT64, "blockTail", "tiles on the last core"),
        Member(INT64, "dimProductBeforeUbInner", "tiles in all"),
        Member(INT64, "elemNum", "elements that one buffer holds"),
        Member(INT64, "blockNum", "cores used"),
        Member(INT64, "outputDims", "the output's collapsed shape", (MAX_AXES,)),
        Member(INT64, "outputStrides", "its strides, in elements", (MAX_AXES,)),
        Member(INT64, "inputDims", f"elements in a full and a last tile, {direct}", (inputs, 2)),
        Member(INT64, "inputBrcDims", "the others' shapes, in load order", (copied, MAX_AXES)),
        Member(INT64, "inputStrides", f"strides, {direct}", (inputs, MAX_AXES)),
        Member(INT64, "inputBrcStrides", "the others' strides; 0 stretches", (copied, MAX_AXES)),
        _SCALAR_DATA,
        generic=True,
    )


def key_with(*params: Param, custom: KeyFields | None = None) -> PackedKey:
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

    return PackedKey(_MODE, *params, compiled=compiled)


def _struct(graph: Graph, mode: int) -> Struct:
    if mode == SHORT_MODE:
        return _SHORT_STRUCT
    if mode == ONE_AXIS_MODE:
        return _ONE_AXIS_STRUCT
    return _general_struct(graph.graph_inputs, len(graph.copy_order))


def structs_of(graphs: Iterable[Graph], mode: int | None = None) -> list[Struct]:
    """List the layouts that these graphs have: in one mode, or in any that the tiler picks."""
    found = []
    for graph in graphs:
        one_axis = SHORT_MODE if graph.graph_inputs <= 3 and not graph.scalars else ONE_AXIS_MODE
        found += [_struct(graph, each) for each in ((mode,) if mode else (one_axis, 1))]
    return list(dict.fromkeys(found))


def launch(problem: Broadcast, plan: Plan) -> Launch:
    graph, key, key_values, local_reserve = problem.variant
    tiles, platform = plan.tiles, plan.platform
    members: Members
    if plan.mode == SHORT_MODE:
        members = {
            "dimLen": problem.elements,
            "tileNum": plan.capacity,
            "blockNum": tiles.cores,
            "scalarFlag": problem.axes.stretched[0],
        }
    elif plan.mode == ONE_AXIS_MODE:
        members = {
            "scalarFlag": problem.axes.stretched[0],
            "ubFormer": tiles.step,
            "ubTail": tiles.last_step,
            "blockNum": tiles.cores,
            "blockFormer": tiles.per_core,
            "blockTail": tiles.last_core,
            "scalarData": problem.scalars.ljust(SCALAR_BYTES, b"\0"),
        }
    else:
        members = _general_members(problem, plan)
    warnings: list[WarningItem] = []
    needed = graph.extra_bytes + plan.buffers * plan.capacity * graph.max_bytes
    if needed > platform.ub_bytes:
        message = (
            f"{plan.buffers} buffers of {plan.capacity} elements and {graph.extra_bytes} reserved "
            f"bytes take {needed} bytes, but the UB has {platform.ub_bytes}"
        )
        warnings.append(TILE_EXCEEDS_UB.warning(message))
    local = 0 if local_reserve is None else local_memory(platform, local_reserve, warnings)
    packed, struct = key.pack(plan.mode, *key_values), _struct(graph, plan.mode)
    return Launch(packed, tiles.cores, [16 * MIB], struct, members, warnings, 0, local)


def _general_members(problem: Broadcast, plan: Plan) -> Members:
    graph, axes, tiles = problem.variant.graph, problem.axes, plan.tiles
    copied_dims, copied_strides = zip(*map(axes.operand, graph.copy_order), strict=True)
    members = {
        "shapeLen": len(axes.dims),
        "ubSplitAxis": tiles.axis,
        "ubFormer": tiles.step,
        "ubTail": tiles.last_step,
        "ubOuter": tiles.per_axis,
        "blockFormer": tiles.per_core,
        "blockTail": tiles.last_core,
        "dimProductBeforeUbInner": tiles.total,
        "elemNum": plan.capacity,
        "blockNum": tiles.cores,
        "outputDims": axes.dims,
        "outputStrides": [*accumulate(axes.dims[:0:-1], mul, initial=1)][::-1],
        "inputBrcDims": copied_dims,
        "inputBrcStrides": copied_strides,
        "scalarData": problem.scalars.ljust(SCALAR_BYTES, b"\0"),
    }
    if len(copied_dims) < graph.graph_inputs:
        direct = [
            ([], []) if index in graph.copy_order else axes.operand(index)
            for index in range(graph.graph_inputs)
        ]
        members["inputDims"] = [dims and _tile_elements(dims, plan) for dims, _ in direct]
        members["inputStrides"] = [strides for _, strides in direct]
    return members


def _tile_elements(dims: list[int], plan: Plan) -> list[int]:
    axis, step, _, last_step, *_ = plan.tiles
    inner = math.prod(dims[axis + 1 :])
    return [inner, inner] if dims[axis] == 1 else [inner * step, inner * last_step]


def shares(_: Broadcast, tiling: Readback) -> list[int]:
    """Each core writes one run of tiles, which are numbered in the output's memory order."""
    members, mode = tiling.decoded, tiling.key_fields["schMode"]
    cores, inner = members["blockNum"], 1
    if mode == SHORT_MODE:
        length, step = members["dimLen"], members["tileNum"]
        if step <= 0:
            return []
        count = ceil_div(length, step)
        per_core = ceil_div(count, cores)
    else:
        step, per_core = members["ubFormer"], members["blockFormer"]
        count = (cores - 1) * per_core + members["blockTail"]
        length = (members.get("ubOuter", count) - 1) * step + members["ubTail"]
        if mode != ONE_AXIS_MODE:
            later = slice(members["ubSplitAxis"] + 1, members["shapeLen"])
            inner = math.prod(members["outputDims"][later])
    ends = (min(core * per_core, count) for core in range(cores + 1))
    return [b - a for a, b in pairwise(inner * elements_before(n, length, step) for n in ends)]
