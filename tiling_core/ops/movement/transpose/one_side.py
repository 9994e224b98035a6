"""The templates that cut one axis: of the input for long rows, of the output for many axes."""

import math
from collections.abc import Sequence

from tiling_core.declare.template import Declined, Readback, Shares, Template
from tiling_core.model.arith import ceil_div, round_up
from tiling_core.model.platforms import Platform
from tiling_core.ops.movement._axes import DMA_AXES
from tiling_core.ops.movement.transpose import tiles, wire
from tiling_core.ops.movement.transpose.five_axes import without_tiles
from tiling_core.ops.movement.transpose.problem import Problem, describe
from tiling_core.ops.movement.transpose.wire import Cut, LastAxes, Plan

_LEAST_ROW_LENGTH = 32
_LAST_AXIS_MOVES = Declined("the last axis moves")


def _plan_rows(problem: Problem, platform: Platform) -> Plan | Declined:
    if problem.moves_last_axis:
        return _LAST_AXIS_MOVES
    if problem.inputs[-1] < _LEAST_ROW_LENGTH:
        return Declined(f"a row has {problem.inputs[-1]} elements, fewer than {_LEAST_ROW_LENGTH}")
    cores = platform.aiv_cores
    cut = _cut_input(problem, platform.ub_bytes // 2 // problem.element_bytes, cores)
    dealt = tiles.deal_tiles(_count_tiles(problem.inputs, cut.axis, cut.piece), cores)
    return Plan(wire.ROWS_KEY, *dealt, without_tiles(problem), input_cut=cut)


def _cut_input(problem: Problem, capacity: int, cores: int) -> Cut:
    lengths, axis, room = problem.inputs, problem.rank - 1, capacity
    while room >= lengths[axis] and math.prod(lengths[:axis]) >= cores:
        room //= lengths[axis]
        axis -= 1
    along = tiles.repeated(lengths, axis, cores)
    if along.leaves_cores_idle(room):
        piece = along.spread(min(room, _fitting(problem, axis, capacity)))
        return wire.cut_axis(lengths, axis, piece)
    while not (fitting := _fitting(problem, axis, capacity)):
        axis += 1
        room = lengths[axis]
    piece = tiles.repeated(lengths, axis, cores).levelled(min(room, fitting))
    return wire.cut_axis(lengths, axis, piece)


def _fitting(problem: Problem, axis: int, capacity: int) -> int:
    """Count the indexes of an axis that fit once each row is padded to whole blocks."""
    if axis == problem.rank - 1:
        return capacity
    padded = round_up(problem.inputs[-1], problem.block)
    return capacity // (padded * math.prod(problem.inputs[axis + 1 : -1]))


def _plan_many_axes(problem: Problem, platform: Platform) -> Plan | Declined:
    if problem.rank <= DMA_AXES:
        return Declined(f"{problem.rank} axes remain, which one DMA can span")
    cores = platform.aiv_cores
    cut = _cut_output(problem, platform.ub_bytes // problem.element_bytes, cores)
    return Plan(
        wire.MANY_AXES_KEY,
        *tiles.deal_tiles(_count_tiles(problem.outputs, cut.axis, cut.piece), cores),
        without_tiles(problem),
        output_cut=cut,
        last_axes=_last_axes(problem, cut),
    )


def _cut_output(problem: Problem, room: int, cores: int) -> Cut:
    lengths, axis, outermost = problem.outputs, problem.rank - 1, problem.rank - DMA_AXES
    while room >= lengths[axis] and axis > outermost and math.prod(lengths[:axis]) > cores:
        room //= lengths[axis]
        axis -= 1
    along, piece = tiles.repeated(lengths, axis, cores), min(room, lengths[axis])
    piece = along.spread(piece) if along.leaves_cores_idle(piece) else along.levelled(piece)
    return wire.cut_axis(lengths, axis, piece)


def _last_axes(problem: Problem, cut: Cut) -> LastAxes:
    elements = cut.piece * problem.output_volumes[cut.axis + 1]
    axes = sorted(problem.order[-DMA_AXES:])
    ub_strides = [
        problem.output_stride(axis) if problem.places[axis] >= cut.axis else elements
        for axis in axes
    ]
    return LastAxes(elements, problem.input_volumes[1:], ub_strides, axes)


def _count_tiles(lengths: Sequence[int], axis: int, piece: int) -> int:
    return math.prod(lengths[:axis]) * ceil_div(lengths[axis], piece)


def _steps(problem: Problem, plan: Plan) -> list[str]:
    if plan.key == wire.ROWS_KEY:
        room, cut = "half of the UB", tiles.describe_cut("input", plan.input_cut)
    else:
        room, cut = "the UB", tiles.describe_cut("output", plan.output_cut)
    return [
        describe(problem),
        f"So that a tile fits {room} and the cores are evenly loaded, {cut}. A tile is one such "
        "piece with all of every later axis.",
        tiles.describe_tiles(plan),
    ]


def _shares(problem: Problem, tiling: Readback) -> Shares:
    members = tiles.members_in(tiling)
    if tiling.tiling_key == wire.ROWS_KEY:
        total = _count_tiles(problem.inputs, members["inCutIndex"], members["inUbFactor"])
    else:
        total = _count_tiles(problem.outputs, members["outCutIndex"], members["outUbFactor"])
    return Shares(tiles.dealt_in(tiling).shares, total, "tiles")


ROWS = Template(
    name="rows",
    when=f"where the last axis stays and has {_LEAST_ROW_LENGTH} elements or more",
    plan=_plan_rows,
    launch=wire.launch,
    steps=_steps,
    shares=_shares,
)
MANY_AXES = Template(
    name="many axes",
    when=f"where more than {DMA_AXES} axes remain",
    plan=_plan_many_axes,
    launch=wire.launch,
    steps=_steps,
    shares=_shares,
)
