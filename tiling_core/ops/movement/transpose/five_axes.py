"""The arrays of five that end Transpose's struct: the shapes and tiles as one DMA sees them."""

from collections.abc import Sequence
from dataclasses import dataclass

from tiling_core.ops.movement._axes import DMA_AXES
from tiling_core.ops.movement.transpose.problem import Problem

# Where some of the arrays start, if all are seen as one run of slots.
_ORDER, _INPUTS, _OUTPUTS, _MAIN_TILE, _TAIL_TILE, _SLOTS = 0, 5, 10, 15, 45, 55


@dataclass(slots=True, eq=False)
class TileShape:
    """A tile's extents in the input's order, and in the output's. An unused one is all zeros."""

    loaded: Sequence[int] | None = None
    stored: Sequence[int] | None = None


_UNUSED = TileShape()


@dataclass(slots=True)
class FiveAxes:
    """Axes of length 1 are added in front. A `tail` is a tile that is short on a cut axis."""

    order: Sequence[int]
    inputs: Sequence[int]
    outputs: Sequence[int]
    main: TileShape = _UNUSED
    input_tail: TileShape = _UNUSED
    output_tail: TileShape = _UNUSED
    tail: TileShape = _UNUSED


def without_tiles(problem: Problem) -> FiveAxes:
    if problem.rank > DMA_AXES:
        return _from_slots(_overflowed_slots(problem))
    added = DMA_AXES - problem.rank
    order, ones = [*range(added)], [1] * added
    for axis in problem.order:
        order.append(axis + added)
    return FiveAxes(order, ones + problem.inputs, ones + problem.outputs)


def with_piece(problem: Problem, tile: TileShape, axis: int, piece: int) -> TileShape:
    """Give a tile another extent on an axis of the input."""
    loaded, stored = [*(tile.loaded or ())], [*(tile.stored or ())]
    loaded[axis - problem.rank] = stored[problem.places[axis] - problem.rank] = piece
    return TileShape(loaded, stored)


def for_threads(problem: Problem) -> FiveAxes:
    """Threads use no tiles, but are given the output with a first length of 0 as two of them."""
    if problem.rank > DMA_AXES:
        return _from_slots(_overflowed_thread_slots(problem))
    arrays = without_tiles(problem)
    whole = TileShape(arrays.inputs, arrays.outputs)
    arrays.main = arrays.tail = with_piece(problem, whole, problem.order[0], 0)
    return arrays


def _overflowed_slots(problem: Problem) -> list[int]:
    """Quirk: with more than five axes, each array overflows into the next."""
    slots = [0] * _SLOTS
    slots[_OUTPUTS : _OUTPUTS + problem.rank] = problem.outputs
    slots[_INPUTS : _INPUTS + problem.rank] = problem.inputs
    slots[_ORDER : _ORDER + problem.rank] = problem.order
    return slots


def _overflowed_thread_slots(problem: Problem) -> list[int]:
    slots = _overflowed_slots(problem)
    lengths = slots[_OUTPUTS:_MAIN_TILE]
    for loaded in (_MAIN_TILE, _TAIL_TILE):
        stored = loaded + DMA_AXES
        slots[stored : stored + DMA_AXES] = lengths
        # Quirk: this overwrites lengths that it has yet to read.
        for place in range(DMA_AXES):
            slots[loaded + slots[_ORDER + place]] = slots[stored + place]
    return slots


def _from_slots(slots: list[int]) -> FiveAxes:
    def tile(start: int) -> TileShape:
        stored = start + DMA_AXES
        return TileShape(slots[start:stored], slots[stored : stored + DMA_AXES])

    order, inputs, outputs = slots[:_INPUTS], slots[_INPUTS:_OUTPUTS], slots[_OUTPUTS:_MAIN_TILE]
    return FiveAxes(order, inputs, outputs, main=tile(_MAIN_TILE), tail=tile(_TAIL_TILE))
