"""What a plan for L1 is, and how much room it takes. Lengths count fractals."""

from dataclasses import dataclass
from typing import NamedTuple

from tiling_core.engines.cube.base_block import BaseBlock, moves
from tiling_core.engines.cube.divisors import largest_divisor
from tiling_core.engines.cube.grid import Division
from tiling_core.engines.cube.job import FRACTAL_BYTES, Job
from tiling_core.model.arith import ceil_div, round_up, trunc_div
from tiling_core.wire.scalars import INT32

# A fetch of this many fractals keeps the memory busy, so a longer one gains nothing.
_FULL_FETCH = 32


@dataclass(slots=True)
class Staging:
    """One operand in L1: `buffers` buffers, each `k` long and `blocks` base blocks wide."""

    k: int
    blocks: int
    buffers: int


class L1Plan(NamedTuple):
    """`load` estimates the rows of fractals that a core fetches under this plan."""

    name: str
    a: Staging
    b: Staging
    load: int = 0


@dataclass(slots=True)
class Side:
    """A or B. The tile has `length` rows of it in `blocks` base blocks of `base` rows.

    `unit` is the bytes of one base block's rows, one fractal long. A plan's size counts them
    `padding` times.
    """

    length: int
    base: int
    blocks: int
    unit: int
    grain: int
    most_steps: int
    is_held: bool
    padding: int

    def size(self, k: int, blocks: int = 1, buffers: int = 1) -> int:
        return blocks * buffers * self.unit * (k if self.grain == 1 else round_up(k, self.grain))

    def rounds(self, blocks: int) -> int:
        """Count the fetches that cover the tile's rows, each of `blocks` base blocks."""
        return ceil_div(self.length, blocks * self.base)


@dataclass(slots=True)
class Room:
    """`l1` bytes for a tile that is `k` long, in `steps` base blocks of `base_k`."""

    job: Job
    l1: int
    a: Side
    b: Side
    k: int
    base_k: int
    steps: int

    def size(self, a: Staging, b: Staging) -> int:
        job, settings = self.job, self.job.settings
        a_size = self.a.size(a.k, a.blocks, a.buffers) * self.a.padding
        b_size = self.b.size(b.k, b.blocks, b.buffers) * self.b.padding
        if settings.sparse:
            b_size = b_size * 5 // 8
        # Quirk: a size that overflows counts as 0.
        if a_size > INT32.high or b_size > INT32.high:
            return 0
        bias = job.bias_bytes * b.buffers if settings.bias and not settings.bias.held else 0
        operands = (0 if self.a.is_held else a_size) + (0 if self.b.is_held else b_size)
        return operands + b.blocks * self.b.base * (bias + job.scale_bytes)

    def fits(self, a: Staging, b: Staging) -> bool:
        return 0 < self.size(a, b) <= self.l1

    def column_bytes(self, buffers: int) -> int:
        """Give the bytes of bias and scales for one base block's columns."""
        return self.b.base * (self.job.bias_bytes * buffers + self.job.scale_bytes)

    def steps_in(self, space: int, unit: int, grain: int, most: int) -> int:
        """Count the base blocks along K that `space` holds; a negative space counts toward 0."""
        length = trunc_div(space, unit * grain) * grain
        return min(trunc_div(min(length, self.k), self.base_k), most)

    def depth(self, steps: int) -> int:
        """Give the longest fetch of at most `steps` base blocks that divides the tile's K."""
        return self.base_k * largest_divisor(self.steps, steps)


def room_for(job: Job, division: Division, block: BaseBlock) -> Room:
    a, b, tile = job.settings.a, job.settings.b, division.tile
    by_moves = _FULL_FETCH // moves(block.m, block.n, block.k)

    def side(length: int, base: int, grain: int, is_held: bool, is_padded: bool) -> Side:
        most_steps = max(by_moves, ceil_div(_FULL_FETCH, base * block.k))
        blocks, unit = ceil_div(length, base), FRACTAL_BYTES * base
        return Side(length, base, blocks, unit, grain, most_steps, is_held, 2 if is_padded else 1)

    # Quirk: these operands count twice, though their fractals are no larger.
    pads_a = a.dtype == "float32" or (a.dtype == "int8" and a.transposed)
    pads_b = b.dtype == "float32" or (b.dtype == "int8" and not b.transposed)
    a_side = side(tile.m, block.m, job.a_grain, a.held, pads_a)
    b_side = side(tile.n, block.n, job.b_grain, b.held, pads_b)
    return Room(job, division.l1, a_side, b_side, tile.k, block.k, ceil_div(tile.k, block.k))
