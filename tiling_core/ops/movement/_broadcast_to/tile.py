"""How the copies are made, and the tile that a buffer holds."""

import math
from dataclasses import dataclass

from tiling_core.model.arith import round_up
from tiling_core.model.hardware import BLOCK_BYTES, REGISTER_BYTES
from tiling_core.ops.movement._axes import DMA_AXES
from tiling_core.ops.movement._broadcast_to.buffer import Buffer
from tiling_core.ops.movement._broadcast_to.problem import Problem

DMA, IN_UB, LONG_ROWS, LONG_FILLS, DEEP_DMA, IN_REGISTER = range(11000, 11006)
_OTHER_AXES = 4


@dataclass(slots=True)
class Tile:
    """`steps` of `axis`, with all of the later axes: `axes` in all."""

    key: int
    axis: int
    steps: int
    axes: int


def choose_tile(problem: Problem, buffer: Buffer) -> Tile:
    key = _method(problem, buffer)
    axis, steps = _cut(problem, buffer.elements, key)
    axes = len(problem.lengths) - axis
    if axes == DMA_AXES:
        key = DEEP_DMA
    elif key == IN_UB and not problem.repeats_last and axes > 1:
        row_bytes = round_up(problem.row * problem.element_bytes, BLOCK_BYTES)
        if problem.lengths[-2] * row_bytes <= REGISTER_BYTES:
            key = IN_REGISTER
    return Tile(key, axis, steps, axes)


def _method(problem: Problem, buffer: Buffer) -> int:
    rows_fill_it = problem.row >= buffer.elements
    if rows_fill_it and not problem.repeats_last:
        return LONG_ROWS
    if buffer.elements > buffer.quarter_ub:
        return DMA
    if rows_fill_it:
        return LONG_FILLS
    return IN_UB if buffer.by_vector else DMA


def _cut(problem: Problem, room: int, key: int) -> tuple[int, int]:
    lengths, rank = problem.lengths, len(problem.lengths)
    if problem.row >= room:
        return rank - 1, room
    depth = DMA_AXES if key == DMA else _OTHER_AXES
    block = BLOCK_BYTES // problem.element_bytes
    inner = round_up(problem.row, block) if key == IN_UB else problem.row
    if rank == 1 or (rank <= depth and math.prod(lengths[:-1]) * inner <= room):
        return 0, lengths[0]
    axis = rank - 2
    while inner * lengths[axis] < room and rank - axis < depth:
        inner *= lengths[axis]
        axis -= 1
    # Quirk: a halved buffer may hold a row but not its padding, and a tile then has 0 steps.
    return axis, min(lengths[axis], room // inner)
