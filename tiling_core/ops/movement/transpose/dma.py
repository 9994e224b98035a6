"""An element DMA permutes a tile as it loads it. The tile is about as long as it is wide."""

import math

from tiling_core.declare.template import Readback, Shares, Template
from tiling_core.model.arith import ceil_div, round_down
from tiling_core.model.platforms import Platform
from tiling_core.model.tensors import show_shape
from tiling_core.ops.movement._axes import DMA_AXES
from tiling_core.ops.movement.transpose import tiles, wire
from tiling_core.ops.movement.transpose.five_axes import TileShape, with_piece, without_tiles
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
    arrays, whole = without_tiles(problem), _whole_axes(problem, loaded.axis, axis)
    arrays.main = with_piece(problem, whole, source, piece)
    arrays.tail = with_piece(problem, whole, source, cut.tail)
    used, each, rest = tiles.deal_tiles(along.tiles(piece), cores)
    return Plan(wire.ONE_CUT_KEY, used, each, rest, arrays, input_cut, cut)


def _with_two_cuts(loaded: _Loaded, axis: int, piece: int, cores: int) -> Plan:
    problem, outer = loaded.problem, _outer(loaded.problem, loaded.axis, axis)
    repeats = outer * ceil_div(problem.outputs[axis], piece)
    along, input_piece = Repeated(problem.inputs[loaded.axis], repeats, cores), loaded.piece
    if along.leaves_cores_idle(input_piece):
        # Quirk: the input axis's number is taken for that of an output axis.
        input_piece = along.spread(min(input_piece, loaded.fitting_pieces(loaded.axis)))
    input_cut = wire.cut_axis(problem.inputs, loaded.axis, input_piece)
    output_cut, source = wire.cut_axis(problem.outputs, axis, piece), problem.order[axis]
    arrays, whole = without_tiles(problem), _whole_axes(problem, loaded.axis, axis)
    full = with_piece(problem, whole, loaded.axis, input_piece)
    arrays.main = with_piece(problem, full, source, piece)
    arrays.output_tail = with_piece(problem, full, source, output_cut.tail)
    arrays.input_tail = with_piece(problem, arrays.main, loaded.axis, input_cut.tail)
    arrays.tail = with_piece(problem, arrays.input_tail, source, output_cut.tail)
    used, each, rest = tiles.deal_tiles(along.tiles(input_piece), cores)
    sorts = _number_sorts(problem, input_cut, output_cut, outer)
    return Plan(wire.TWO_CUTS_KEY, used, each, rest, arrays, input_cut, output_cut, sorts)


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


def _whole_axes(problem: Problem, input_axis: int, output_axis: int) -> TileShape:
    """Give a tile with all of every axis that follows a cut, and 1 on the others."""
    loaded, stored = [1] * DMA_AXES, [1] * DMA_AXES
    for axis, place in enumerate(problem.places):
        if axis > input_axis or place > output_axis:
            loaded[axis - problem.rank] = stored[place - problem.rank] = problem.inputs[axis]
    return TileShape(loaded, stored)


def _steps(problem: Problem, plan: Plan) -> list[str]:
    cuts = tiles.describe_cut("output", plan.output_cut)
    if plan.key == wire.TWO_CUTS_KEY:
        cuts = f"{tiles.describe_cut('input', plan.input_cut)}, and {cuts}"
    extents = plan.five_axes.main.loaded or ()
    return [
        describe(problem),
        "A tile fills the UB with runs of about equal length along the last axes of x and of y, "
        f"and shrinks to load the cores evenly. So {cuts}: key {plan.key}.",
        f"A full tile is {show_shape(extents[-problem.rank :])} of x.",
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
