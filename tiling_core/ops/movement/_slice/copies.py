"""The parameters of the instruction that loads one pass."""

from collections.abc import Sequence
from dataclasses import dataclass

from tiling_core.model.arith import round_up
from tiling_core.model.hardware import BLOCK_BYTES
from tiling_core.ops.movement._axes import DMA_AXES
from tiling_core.ops.movement._slice.box import Box
from tiling_core.ops.movement._slice.cuts import PADDED, Kind, PassCut
from tiling_core.wire.scalars import UINT16, UINT32


@dataclass(slots=True, eq=False)
class Loop:
    """One level of a block move. Its strides are in bytes."""

    turns: int
    source_stride: int = 0
    ub_stride: int = 0


_ONCE, _NEVER = Loop(1), Loop(0)


@dataclass(slots=True)
class BlockMove:
    """`blocks` repeats a block, `inner` repeats those, and `outer` that."""

    block_bytes: int = 0
    blocks: Loop = _NEVER
    inner: Loop = _ONCE
    outer: Loop = _ONCE
    picked_bytes: int = 0

    @property
    def fits(self) -> bool:
        """Whether the instruction's fields are wide enough."""
        blocks, inner, outer = self.blocks, self.inner, self.outer
        narrow = max(blocks.turns, inner.turns, outer.turns, inner.ub_stride, outer.ub_stride)
        wide = max(blocks.source_stride, inner.source_stride, outer.source_stride)
        return narrow <= UINT16.high and wide <= UINT32.high


@dataclass(slots=True)
class Dma:
    """The axes of a pass fill the last of the five slots. Strides are in elements."""

    lengths: Sequence[int]
    source_strides: Sequence[int]
    ub_strides: Sequence[int]


def _extents(box: Box, passes: PassCut) -> list[int]:
    return [passes.piece, *box.outputs[passes.axis + 1 :]]


def fitting_row_move(box: Box, kind: Kind, passes: PassCut) -> tuple[PassCut, BlockMove]:
    """A pass gives up its outermost axis until one move can describe it."""
    while not (move := _row_move(box, kind, passes)).fits:
        passes = PassCut(passes.axis + 1, box.outputs[passes.axis + 1])
    return passes, move


def _row_move(box: Box, kind: Kind, passes: PassCut) -> BlockMove:
    size, is_padded = box.element_bytes, kind is PADDED
    if passes.axis == box.rank - 1:
        span = (passes.piece - 1) * box.last_step + 1
        return BlockMove(span * size, blocks=_ONCE) if is_padded else BlockMove()
    block_bytes, rows = box.span * size, box.outputs[-2]
    if is_padded:
        row_stride, plane_stride = 0, rows * round_up(block_bytes, BLOCK_BYTES)
    else:
        row_stride, plane_stride = block_bytes, round_up(rows * block_bytes, BLOCK_BYTES)
    ub_strides = (row_stride, plane_stride, box.outputs[-3] * plane_stride if box.rank > 2 else 0)
    loops = [_ONCE, _ONCE, _ONCE]
    for level in range(box.rank - 1 - passes.axis):
        axis = box.rank - 2 - level
        turns = passes.piece if axis == passes.axis else box.outputs[axis]
        loops[level] = Loop(turns, abs(box.input_stride(axis)) * size, ub_strides[level])
    blocks, inner, outer = loops
    return BlockMove(block_bytes, blocks, inner, outer)


def pick_move(box: Box, passes: PassCut) -> BlockMove:
    """A block is the rows of one plane, with the columns that are not wanted."""
    *outer, rows, _ = _extents(box, passes)
    block_bytes, blocks, inner = rows * box.input_row_bytes, _ONCE, _ONCE
    if outer:
        blocks = Loop(outer[-1], (box.inputs[-2] - rows) * box.input_row_bytes)
    if len(outer) > 1:
        # Quirk: nothing holds this stride in UB within its 16 bits.
        ub_stride = round_up(block_bytes, BLOCK_BYTES) * blocks.turns
        inner = Loop(passes.piece, box.input_stride(passes.axis) * box.element_bytes, ub_stride)
    return BlockMove(block_bytes, blocks, inner, picked_bytes=rows * box.row_bytes)


def element_dma(box: Box, passes: PassCut) -> Dma:
    axes = range(passes.axis, box.rank)
    spare = [0] * (DMA_AXES - len(axes))
    source_strides = [*spare, *map(box.input_stride, axes)]
    ub_strides = spare + box.output_volumes[passes.axis + 1 :]
    return Dma(spare + _extents(box, passes), source_strides, ub_strides)
