"""One axis of the output is cut among the cores, and the same or a later one into passes."""

from dataclasses import dataclass

from tiling_core.model.arith import KIB, ceil_div, round_down, round_up
from tiling_core.model.hardware import BLOCK_BYTES, REGISTER_BYTES
from tiling_core.ops.movement._axes import DMA_AXES
from tiling_core.ops.movement._slice.box import Box

# Less than this is not worth a core.
CORE_BYTES = KIB
_UNCUT_SPAN_BYTES = 4 * KIB
_MOVE_AXES = 4
_RESERVED_BYTES, _PICK_RESERVED_BYTES = 8 * KIB, 768
# Reordering in UB goes through indexes of 16 bits.
_INDEXED_BYTES = 64 * KIB


@dataclass(frozen=True, slots=True)
class Kind:
    """How a pass copies: `method` completes "A pass copies with", and spans up to `depth` axes."""

    name: str
    method: str
    depth: int


ROWS = Kind("whole rows", "strided block moves of whole output rows", _MOVE_AXES)
PADDED = Kind(
    "padded spans",
    "block moves of the stretch that each row spans, and then reorders them in UB",
    _MOVE_AXES,
)
DMA = Kind("element DMA", "one element DMA of up to five axes", DMA_AXES)
PICK = Kind(
    "picked columns",
    "block moves of whole input rows, and picks the wanted columns in UB",
    DMA_AXES,
)


@dataclass(slots=True)
class Buffers:
    """A pass holds `capacity` elements. With no `input_bytes`, `size` is that of the whole UB."""

    size: int
    input_bytes: int
    capacity: int


@dataclass(slots=True)
class CoreCut:
    """Each core takes one index of every earlier axis, and a `piece` of `axis` or its `tail`."""

    axis: int
    piece: int
    tail: int
    launched: int


@dataclass(slots=True)
class PassCut:
    """`tail` is left over on a core with a full piece, and `short_tail` on one with a tail."""

    axis: int
    piece: int
    tail: int = 0
    short_tail: int = 0


def size_buffers(box: Box, kind: Kind, ub_bytes: int) -> Buffers:
    if kind is PADDED:
        return _padded_buffers(box, ub_bytes)
    if kind is PICK:
        return _pick_buffers(box, ub_bytes)
    return Buffers(ub_bytes, 0, (ub_bytes - _RESERVED_BYTES) // box.element_bytes // 2)


def _padded_buffers(box: Box, ub_bytes: int) -> Buffers:
    step = box.last_step
    size = round_down((ub_bytes - _RESERVED_BYTES) // 2 // (step + 1), REGISTER_BYTES)
    if size * step > _INDEXED_BYTES:
        size = round_down(_INDEXED_BYTES // step, REGISTER_BYTES)
    return Buffers(size, size * step, size // box.element_bytes)


def _pick_buffers(box: Box, ub_bytes: int) -> Buffers:
    room, rows = (ub_bytes - _PICK_RESERVED_BYTES) // 2, box.outputs[-2]
    loaded = round_up(rows * box.input_row_bytes, BLOCK_BYTES)
    stored = round_up(rows * box.row_bytes, BLOCK_BYTES)
    if loaded + stored >= room:
        loaded, stored = box.inputs[-1], box.outputs[-1]
    input_bytes = round_down(room * loaded // (loaded + stored), BLOCK_BYTES)
    size = round_down(room * stored // (loaded + stored), BLOCK_BYTES) + REGISTER_BYTES
    return Buffers(size, input_bytes, input_bytes // box.element_bytes)


def cut_box(box: Box, kind: Kind, cores: int, capacity: int) -> tuple[CoreCut, PassCut]:
    if box.output_bytes <= CORE_BYTES and box.rank <= kind.depth:
        length = box.outputs[0]
        return CoreCut(0, length, tail=0, launched=1), PassCut(0, length)
    among = _cut_among_cores(box, kind, cores_wanted(box, kind, cores))
    axis, piece = _fill_pass(box, kind, capacity, max(box.rank - kind.depth, among.axis))
    if axis != among.axis:
        return among, PassCut(axis, piece, box.outputs[axis] % piece)
    piece = min(piece, among.piece)
    return among, PassCut(axis, piece, among.piece % piece, among.tail % piece)


def cores_wanted(box: Box, kind: Kind, cores: int) -> int:
    least = CORE_BYTES
    if box.rank > kind.depth == DMA_AXES:
        least = min(box.output_volumes[box.rank - _MOVE_AXES] * box.element_bytes, least)
    wanted = min(cores, ceil_div(box.output_bytes, least))
    if box.rank == 2 and box.span * box.element_bytes <= _UNCUT_SPAN_BYTES:
        return min(wanted, box.outputs[0])
    return wanted


def _cut_among_cores(box: Box, kind: Kind, wanted: int) -> CoreCut:
    axis, outer = 0, 1
    while wanted // box.outputs[axis] > 1:
        wanted //= box.outputs[axis]
        outer *= box.outputs[axis]
        axis += 1
    length = box.outputs[axis]
    piece, least = ceil_div(length, wanted), CORE_BYTES // box.element_bytes
    if kind.depth == _MOVE_AXES and axis == box.rank - 1 and piece * box.last_step < least:
        piece = min(least // box.last_step, length)
    return CoreCut(axis, piece, length % piece, outer * ceil_div(length, piece))


def _fill_pass(box: Box, kind: Kind, capacity: int, outermost: int) -> tuple[int, int]:
    """Take whole axes from the last one out. Give the axis where that ends, and its piece."""
    last, held = box.rank - 1, 1
    for axis in range(last, outermost - 1, -1):
        length = box.outputs[axis]
        if axis == last and kind is PADDED:
            length = round_up(length, box.block)
        if held * length >= capacity:
            return axis, capacity // held
        held *= length
        if axis == last and kind is PICK:
            held = box.inputs[last]
        elif axis == last - 1 and (kind is ROWS or kind is PICK):
            held = round_up(held, box.block)
    return outermost, box.outputs[outermost]
