"""A tile that is contiguous along the last axes of both x and y. Axes go by their input number."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from tiling_core.model.arith import ceil_div, round_down, round_up
from tiling_core.model.hardware import BLOCK_BYTES, REGISTER_BYTES
from tiling_core.ops.movement.transpose.problem import Problem

GROUP_AXES = 3
_BANK_BYTES = 8
_LEAST_OUTPUT_ROWS = 4


@dataclass(slots=True)
class Buffers:
    """The bytes of each of four buffers for data, and of the table of indexes."""

    data_bytes: int
    index_bytes: int


@dataclass(slots=True)
class Group:
    """The last axes of x or of y: `whole_axes` of `inner` elements, and the `cut` one before."""

    whole_axes: list[int]
    cut: int
    inner: int

    @property
    def rank(self) -> int:
        return len(self.whole_axes) + 1


@dataclass(slots=True)
class Tile:
    """`extents` has the axes of both groups."""

    loaded: Group
    stored: Group
    extents: dict[int, int]


def size_buffers(ub_bytes: int, element_bytes: int) -> Buffers:
    """An index has the size of an element, but at least 2 bytes and at most 4."""
    index_size = min(max(element_bytes, 2), 4)
    if element_bytes == 8:
        share = ub_bytes // (4 * element_bytes + index_size) * element_bytes
    else:
        share = ub_bytes // (4 + index_size // element_bytes)
    data_bytes = round_down(share, BLOCK_BYTES)
    return Buffers(data_bytes, data_bytes * index_size // element_bytes)


def clashes(elements: int, element_bytes: int) -> bool:
    """Whether a step of this length keeps meeting the same banks of the UB."""
    return ceil_div(elements * element_bytes, _BANK_BYTES) % 2 == 0


def choose_tile(problem: Problem, capacity: int) -> Tile:
    side = _side(problem, capacity)
    loaded = _group(problem, [*range(problem.rank)], side)
    stored = _group(problem, problem.order, side)
    extents, whole = {}, 1
    for axis in loaded.whole_axes + stored.whole_axes:
        if axis not in extents:
            extents[axis] = problem.inputs[axis]
            whole *= problem.inputs[axis]
    room = _Room(capacity, problem.block, whole)
    for axis, bound in _bounds(problem, room, side, loaded, stored).items():
        extents[axis] = min(problem.inputs[axis], bound)
    return Tile(loaded, stored, extents)


def _side(problem: Problem, capacity: int) -> int:
    size = problem.element_bytes
    side = round_down(math.isqrt(capacity), problem.block)
    if side * size > REGISTER_BYTES:
        side = round_down(side, REGISTER_BYTES // size)
    if problem.inputs[-1] > side and clashes(side, size):
        return side - _BANK_BYTES // size
    return side


def _group(problem: Problem, axes: Sequence[int], side: int) -> Group:
    """Take the last of the `axes` until they hold more than `side` elements."""
    whole_axes, inner, cut = [], 1, axes[-1]
    for earlier in axes[-2 : -GROUP_AXES - 1 : -1]:
        if inner * problem.inputs[cut] > side:
            break
        whole_axes.append(cut)
        inner *= problem.inputs[cut]
        cut = earlier
    return Group(whole_axes, cut, inner)


@dataclass(slots=True)
class _Room:
    """Bounds that keep a tile, with its rows padded, within a buffer on its way in and out.

    `whole` is the product of the lengths of the tile's whole axes.
    """

    capacity: int
    block: int
    whole: int

    def in_row(self, group: Group, other_piece: int = 1) -> int:
        """Bound a piece of the group's own cut, which lengthens the group's rows."""
        rows = self.whole // group.inner * other_piece
        return round_down(self.capacity // rows, self.block) // group.inner

    def of_rows(self, group: Group, piece: int, is_whole: bool) -> int:
        """Bound a piece of the other cut, which repeats the rows that `piece` gives the group."""
        row = group.inner * piece
        rows = self.whole // (row if is_whole else group.inner)
        return self.capacity // rows // round_up(row, self.block)

    def for_stores(self, stored: Group) -> int:
        room = round_down(self.capacity // _LEAST_OUTPUT_ROWS, self.block)
        return room // round_up(stored.inner, self.block)


def _bounds(
    problem: Problem, room: _Room, side: int, loaded: Group, stored: Group
) -> dict[int, int]:
    """Bound the pieces of the cut axes. One that is whole in the other group is not cut."""
    lengths = problem.inputs
    if loaded.cut in stored.whole_axes:
        if stored.cut in loaded.whole_axes:
            return {}
        for_loads = room.of_rows(loaded, lengths[loaded.cut], is_whole=True)
        return {stored.cut: min(room.for_stores(stored), room.in_row(stored), for_loads)}
    if stored.cut in loaded.whole_axes:
        for_stores = room.of_rows(stored, lengths[stored.cut], is_whole=True)
        return {loaded.cut: min(room.in_row(loaded), for_stores)}
    if loaded.cut == stored.cut:
        return {loaded.cut: min(room.for_stores(stored), room.in_row(stored), room.in_row(loaded))}
    shared = loaded.inner * stored.inner // room.whole
    if shared == 1:
        return {loaded.cut: side // loaded.inner, stored.cut: side // stored.inner}
    side = math.isqrt(round_down(room.capacity // shared, room.block))
    piece = min(lengths[loaded.cut], side // (loaded.inner // shared))
    stored_piece = min(
        side // (stored.inner // shared),
        room.in_row(stored, piece),
        room.of_rows(loaded, piece, is_whole=False),
    )
    return {loaded.cut: piece, stored.cut: stored_piece}
