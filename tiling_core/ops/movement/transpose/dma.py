"""An element DMA permutes a tile as it loads it. The tile is about as long as it is wide."""

import math
from collections.abc import Mapping

from tiling_core.declare.template import Readback, Shares, Template
from tiling_core.model.arith import ceil_div, round_down
from tiling_core.model.platforms import Platform
from tiling_core.model.tensors import show_shape
from tiling_core.ops.movement._axes import DMA_AXES
from tiling_core.ops.movement.transpose import tiles, wire
from tiling_core.ops.movement.transpose.problem import Problem, describe
from tiling_core.ops.movement.transpose.tiles import Repeated
from tiling_core.ops.movement.transpose.wire import Cut, Numbers, Plan, Sorts


class _Loaded:
    """The input's side of a tile: a `piece` of `axis`, and all of every later axis."""

    def __init__(self, problem: Problem, capacity: int, axis: int, piece: int) -> None:
        self.problem, self.capacity, self.axis, self.piece = problem, capacity, axis, piece
        self.extents = [1] * axis + [piece] + problem.inputs[axis + 1 :]

    def fitting(self, output_axis: int) -> int:
        """Count the indexes of an output axis that fit with the tile's output rows padded."""
        problem, rows = self.problem, 1
        for axis in problem.order[:output_axis]:
            rows *= self.extents[axis]
        row_room = round_down(self.capacity // rows, problem.block)
        return row_room // problem.output_volumes[output_axis + 1]

    def fitting_pieces(self, output_axis: int) -> int:
        """The same, but in pieces where the axis is the one that is cut already."""
        is_cut = self.problem.order[output_axis] == self.axis
        return self.fitting(output_axis) // (self.piece if is_cut else 1)


def _plan(problem: Problem, platform: Platform) -> Plan:
    cores, capacity = platform.aiv_cores, platform.ub_bytes // problem.element_bytes
    axis, piece = problem.rank - 1, math.isqrt(capacity)
    while piece >= problem.inputs[axis]:
        piece //= problem.inputs[axis]
        axis -= 1
    loaded = _Loaded(problem, capacity, axis, piece)
    output_axis, output_piece = _cut_output(loaded, cores)
    if output_axis > problem.places[axis]:
        return _with_two_cuts(loaded, output_axis, output_piece, cores)
    return _with_one_cut(loaded, output_axis, output_piece, cores)


def _cut_output(loaded: _Loaded, cores: int) -> tuple[int, int]:
    """Repeat the input's side along the output's last axes until the UB is full."""
    problem = loaded.problem
    left = problem.outputs.copy()
    for axis in range(loaded.axis, problem.rank):
        left[problem.places[axis]] = ceil_div(problem.inputs[axis], loaded.extents[axis])
    room = loaded.capacity // (loaded.piece * problem.input_stride(loaded.axis))
    axis = problem.rank - 1
    while room >= left[axis]:
        room //= left[axis]
        axis -= 1
    along = tiles.repeated(left, axis, cores)
    if along.tiles(room) <= cores:
        return axis, room
    return axis, max(min(along.levelled(room), loaded.fitting_pieces(axis)), 1)


def _outer(problem: Problem, input_axis: int, output_axis: int) -> int:
    """Count the indexes of the axes that lie outside the tile on both sides."""
    count = 1
    for axis in problem.order[:output_axis]:
        if axis < input_axis:
            count *= problem.inputs[axis]
    return count


def _with_one_cut(loaded: _Loaded, axis: int, piece: int, cores: int) -> Plan:
    problem, source = loaded.problem, loaded.problem.order[axis]
    if source == loaded.axis:
        piece *= loaded.piece
    along = Repeated(problem.outputs[axis], _outer(problem, loaded.axis, axis), cores)
    if ceil_div(along.length, piece) < cores:
        piece = along.spread(min(piece, loaded.fitting(axis)))
    input_cut = wire.cut_axis(problem.inputs, loaded.axis, loaded.piece)
    cut = wire.cut_axis(problem.outputs, axis, piece)
    shapes = {wire.MAIN_TILE: {source: piece}, wire.TAIL_TILE: {source: cut.tail}}
    return Plan(
        wire.ONE_CUT_KEY,
        *tiles.deal_tiles(along.tiles(piece), cores),
        _slots(problem, input_cut, cut, shapes),
        input_cut=input_cut,
        output_cut=cut,
    )


def _with_two_cuts(loaded: _Loaded, axis: int, piece: int, cores: int) -> Plan:
    problem, outer = loaded.problem, _outer(loaded.problem, loaded.axis, axis)
    repeats = outer * ceil_div(problem.outputs[axis], piece)
    along, input_piece = Repeated(problem.inputs[loaded.axis], repeats, cores), loaded.piece
    if along.leaves_cores_idle(input_piece):
        # Quirk: the input axis's number is taken for that of an output axis.
        input_piece = along.spread(min(input_piece, loaded.fitting_pieces(loaded.axis)))
    input_cut = wire.cut_axis(problem.inputs, loaded.axis, input_piece)
    output_cut, source = wire.cut_axis(problem.outputs, axis, piece), problem.order[axis]
    shapes = {
        wire.MAIN_TILE: {loaded.axis: input_piece, source: piece},
        wire.INPUT_TAIL_TILE: {loaded.axis: input_cut.tail, source: piece},
        wire.OUTPUT_TAIL_TILE: {loaded.axis: input_piece, source: output_cut.tail},
        wire.TAIL_TILE: {loaded.axis: input_cut.tail, source: output_cut.tail},
    }
    return Plan(
        wire.TWO_CUTS_KEY,
        *tiles.deal_tiles(along.tiles(input_piece), cores),
        _slots(problem, input_cut, output_cut, shapes),
        input_cut=input_cut,
        output_cut=output_cut,
        sorts=_number_sorts(problem, input_cut, output_cut, outer),
    )


def _number_sorts(problem: Problem, input_cut: Cut, output_cut: Cut, outer: int) -> Sorts:
    down = problem.inputs[input_cut.axis] // input_cut.piece
    across = problem.outputs[output_cut.axis] // output_cut.piece
    first = down * across * outer
    sorts = [Numbers(0, first - 1)]
    for occurs, count in (
        (input_cut.tail, across * outer),
        (output_cut.tail, down * outer),
        (input_cut.tail and output_cut.tail, outer),
    ):
        sorts.append(Numbers(first, first + count - 1) if occurs else wire.NO_NUMBERS)
        first += count if occurs else 0
    return Sorts(*sorts)


def _slots(
    problem: Problem, input_cut: Cut, output_cut: Cut, shapes: Mapping[int, Mapping[int, int]]
) -> list[int]:
    """`shapes` has, for the slot of each sort of tile, its extents on the axes that are cut."""
    slots, added = wire.first_slots(problem), DMA_AXES - problem.rank
    # A tile is listed on five axes in the input's order, and then again in the output's.
    uncut = [1] * (2 * DMA_AXES)
    for axis, place in enumerate(problem.places):
        if axis > input_cut.axis or place > output_cut.axis:
            uncut[added + axis] = uncut[DMA_AXES + added + place] = problem.inputs[axis]
    for start, pieces in shapes.items():
        slots[start : start + 2 * DMA_AXES] = uncut
        for axis, piece in pieces.items():
            slots[start + added + axis] = piece
            slots[start + DMA_AXES + added + problem.places[axis]] = piece
    return slots


def _steps(problem: Problem, plan: Plan) -> list[str]:
    cuts = tiles.describe_cut("output", plan.output_cut)
    if plan.key == wire.TWO_CUTS_KEY:
        cuts = f"{tiles.describe_cut('input', plan.input_cut)}, and {cuts}"
    end = wire.MAIN_TILE + DMA_AXES
    return [
        describe(problem),
        "A tile fills the UB with runs of about equal length along the last axes of x and of y, "
        f"and shrinks to load the cores evenly. So {cuts}: key {plan.key}.",
        f"A full tile is {show_shape(plan.slots[end - problem.rank : end])} of x.",
        tiles.describe_tiles(plan),
    ]


def _shares(problem: Problem, tiling: Readback) -> Shares:
    extents = tiles.members_in(tiling)["inUbMainSrcShape"][-problem.rank :]
    total = math.prod(map(ceil_div, problem.inputs, extents))
    return Shares(tiles.dealt_in(tiling).shares, total, "tiles")


TEMPLATE = Template(
    name="element DMA",
    when="to all other permutations",
    plan=_plan,
    launch=wire.launch,
    steps=_steps,
    shares=_shares,
)
