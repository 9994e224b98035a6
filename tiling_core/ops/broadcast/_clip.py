"""ClipByValue and its V2 try two templates of their own before the direct broadcast.

Each is one of the engine's schedules, run with other figures than the row's.
"""

from collections.abc import Sequence
from dataclasses import replace

from tiling_core.declare.operator import Operator
from tiling_core.declare.records import read_record
from tiling_core.declare.template import Declined, Launch, Template
from tiling_core.engines.broadcast import direct, schedules, steps, wire
from tiling_core.engines.broadcast.problem import Broadcast
from tiling_core.engines.broadcast.schedules import Plan
from tiling_core.engines.common import ub_too_small
from tiling_core.model.arith import ceil_div
from tiling_core.model.dtypes import BYTES
from tiling_core.model.hardware import WORKSPACE_BYTES
from tiling_core.model.platforms import Platform
from tiling_core.ops.broadcast import GROUP
from tiling_core.ops.broadcast._table import BroadcastRecord, tiler_of
from tiling_core.wire.keys import Key, PlainKey
from tiling_core.wire.scalars import INT64
from tiling_core.wire.structs import Member, Source, Struct
from tiling_core.wire.wires import Wire

_TENSOR_BOUNDS_KEY, _SINGLE_BOUNDS_KEY = 2_000_100, 2_001_100
_IN_UB_KEY = 3_000_000
_IN_UB_BUFFERS = 11
_IN_UB_CAPACITY_STEP = 32
_ROW_GRANULE = 16
_LARGE_PLANE = 11136


def _launch(struct: Struct, key: Key, plan: Plan) -> Launch:
    return Launch(key=key, block_dim=plan.tiles.cores, workspaces=[WORKSPACE_BYTES], struct=struct)


def _length(index: int) -> Source:
    return lambda figures: figures.problem.axes.operand_dims(index)[0]


_ONE_AXIS_STRUCT = Struct(
    "ClipByValueSigDimTilingData",
    *direct.wide_members("blockNum ubFormer ubTail blockFormer blockTail"),
    Member(INT64, "xDim", "elements of x", _length(0)),
    Member(INT64, "minDim", "elements of the lower bound", _length(1)),
    Member(INT64, "maxDim", "elements of the upper bound", _length(2)),
    Member(INT64, "yDim", "elements of the output", "problem.elements"),
)
_ONE_AXIS_KEY = PlainKey(
    {
        _TENSOR_BOUNDS_KEY: "one axis, with a tensor for a bound",
        _SINGLE_BOUNDS_KEY: "one axis, with a single element for each bound",
    }
)


def _has_single_bounds(problem: Broadcast) -> bool:
    return all(bound.elements == 1 for bound in problem.operands[1:])


def _one_axis_key(problem: Broadcast) -> Key:
    key = _SINGLE_BOUNDS_KEY if _has_single_bounds(problem) else _TENSOR_BOUNDS_KEY
    return _ONE_AXIS_KEY.pack(key)


def _in_half_the_ub(problem: Broadcast, platform: Platform) -> Broadcast:
    """The other half doubles each buffer. A bound of one element needs none."""
    graph = replace(
        problem.variant.graph,
        buffers_nddma=2 if _has_single_bounds(problem) else 4,
        extra_bytes=ceil_div(platform.ub_bytes, 2),
    )
    variant = replace(problem.variant, graph=graph, pack_key=lambda *_: _one_axis_key(problem))
    return replace(problem, variant=variant)


def _plan_one_axis(problem: Broadcast, platform: Platform) -> Plan | Declined:
    if problem.axes.rank > 1:
        return Declined(f"{problem.axes.rank} axes are left after merging")
    halved = _in_half_the_ub(problem, platform)
    doubled = 2 * halved.variant.graph.buffers_nddma
    if platform.ub_bytes < doubled * schedules.ONE_AXIS_GRANULE_BYTES:
        raise ub_too_small(platform, 0, doubled, schedules.ONE_AXIS_GRANULE_BYTES)
    return schedules.one_axis(halved, platform)


def _one_axis_steps(problem: Broadcast, plan: Plan) -> list[str]:
    bounds = "Both bounds are" if _has_single_bounds(problem) else "Not both bounds are"
    why = (
        f"{bounds} single elements, so the kernel has {plan.buffers} buffers, and half of the UB "
        "is reserved to double them."
    )
    return steps.steps(_in_half_the_ub(problem, plan.platform), plan, why)


_ONE_AXIS: Template[Broadcast, Plan] = Template(
    name="one axis",
    when="where the shapes merge into one axis",
    plan=_plan_one_axis,
    launch=lambda problem, plan: _launch(_ONE_AXIS_STRUCT, _one_axis_key(problem), plan),
    steps=_one_axis_steps,
    shares=wire.shares,
)

_IN_UB_KEYS = PlainKey(
    {_IN_UB_KEY + axes: f"stretched in the UB, in tiles of rank {axes}" for axes in (1, 2, 3, 4)}
    | {_IN_UB_KEY + 9: "stretched in the UB, in tiles of rank 5 or more"}
)


def _tile_axes(problem: Broadcast, plan: Plan) -> int:
    return problem.axes.rank - plan.tiles.axis


def _in_ub_key(problem: Broadcast, plan: Plan) -> Key:
    axes = _tile_axes(problem, plan)
    return _IN_UB_KEYS.pack(_IN_UB_KEY + (axes if axes <= 4 else 9))


def _plan_in_ub(problem: Broadcast, platform: Platform) -> Plan | Declined:
    dtype, (*_, rows, row) = problem.operands[0].dtype, problem.axes.dims
    if BYTES[dtype] != 2:
        return Declined(f"{dtype} is not a 2-byte type")
    if row % _ROW_GRANULE:
        return Declined(f"a row has {row} elements, which is not a multiple of {_ROW_GRANULE}")
    if rows * row <= _LARGE_PLANE:
        return Declined(f"the last two axes hold {rows * row} elements, not over {_LARGE_PLANE}")
    graph = replace(
        problem.variant.graph, buffers_nddma=_IN_UB_BUFFERS, capacity_step=_IN_UB_CAPACITY_STEP
    )
    variant = replace(problem.variant, graph=graph)
    return schedules.several_axes(replace(problem, variant=variant), platform)


def _in_ub_steps(problem: Broadcast, plan: Plan) -> list[str]:
    variant = replace(problem.variant, pack_key=lambda *_: _in_ub_key(problem, plan))
    why = "The vector unit stretches the inputs inside the UB."
    return steps.steps(replace(problem, variant=variant), plan, why)


def _in_ub_struct(arrays: Sequence[Member]) -> Struct:
    return Struct(
        "ClipByValueUbBrcTilingData",
        *direct.wide_members("blockFormer ubFormer ubOuter ubTail blockTail ubSplitAxis"),
        Member(INT64, "buffSize", "elements that one buffer holds", "plan.capacity"),
        *direct.wide_members("dimProductBeforeUbInner shapeLen"),
        Member(
            INT64,
            "runningRank",
            "axes in a tile",
            lambda figures: _tile_axes(figures.problem, figures.plan),
        ),
        *arrays,
        zeroed=True,
    )


def declare_clip(file: str) -> Operator:
    record = read_record(BroadcastRecord, file)
    assert record.direct
    tiler, struct = tiler_of(record), _in_ub_struct(record.direct.array_members([*record.inputs]))
    in_ub: Template[Broadcast, Plan] = Template(
        name="stretch in the UB",
        when="to 2-byte types in rows of whole 32-byte blocks, where the last two axes hold over "
        f"{_LARGE_PLANE} elements",
        plan=_plan_in_ub,
        launch=lambda problem, plan: _launch(struct, _in_ub_key(problem, plan), plan),
        steps=_in_ub_steps,
        shares=wire.shares,
    )
    wires = [Wire(_ONE_AXIS_KEY, [_ONE_AXIS_STRUCT]), Wire(_IN_UB_KEYS, [struct]), *tiler.wires]
    templates = [_ONE_AXIS, in_ub, *tiler.templates]
    return record.operator(GROUP, replace(tiler, templates=templates, wires=wires))
