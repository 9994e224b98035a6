"""What a plan for L1 is, and how much room it takes. Lengths count fractals."""

from dataclasses import dataclass

from tiling_core.engines.cube.base_block import BaseBlock, moves
from tiling_core.engines.cube.divisors import largest_divisor
from tiling_core.engines.cube.grid import Division
from tiling_core.engines.cube.job import FRACTAL_BYTES, Job
from tiling_core.model.arith import ceil_div, trunc_div
from tiling_core.wire.scalars import INT32

# A fetch of this many fractals keeps the memory busy, so a longer one gains nothing.
_FULL_FETCH = 32
_MOST_BYTES = INT32.high


@dataclass(slots=True)
class Staging:
    """One operand in L1: `buffers` buffers, each `k` long and `blocks` base blocks wide."""

    k: int
    blocks: int
    buffers: int


# The figures of a `Staging` that is only being tried.
Trial = tuple[int, int, int]


@dataclass(slots=True)
class L1Plan:
    """`load` estimates the rows of fractals that a core fetches under this plan."""

    name: str
    a: Staging
    b: Staging
    load: int = 0


@dataclass(slots=True)
class Side:
    """A or B. The tile has `length` rows of it in `blocks` base blocks of `base` rows.

    `unit` is the bytes of one base block's rows, one fractal long. A plan's size counts them
    `padding` times. K is rounded up to a `grain` of 1 or 2.
    """

    length: int
    base: int
    blocks: int
    unit: int
    grain: int
    is_held: bool
    padding: int

    def size(self, k: int, blocks: int = 1, buffers: int = 1) -> int:
        return blocks * buffers * self.unit * (k + k % self.grain)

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

    def size(self, a_trial: Trial, b_trial: Trial) -> int:
        job, settings, a, b = self.job, self.job.settings, self.a, self.b
        (a_k, a_blocks, a_buffers), (b_k, b_blocks, b_buffers) = a_trial, b_trial
        a_size = a.padding * a_blocks * a_buffers * a.unit * (a_k + a_k % a.grain)
        b_size = b.padding * b_blocks * b_buffers * b.unit * (b_k + b_k % b.grain)
        if settings.sparse:
            b_size = b_size * 5 // 8
        # Quirk: a size that overflows counts as 0.
        if a_size > _MOST_BYTES or b_size > _MOST_BYTES:
            return 0
        bias = job.bias_bytes * b_buffers if settings.bias and not settings.bias.held else 0
        operands = (0 if a.is_held else a_size) + (0 if b.is_held else b_size)
        return operands + b_blocks * b.base * (bias + job.scale_bytes)

    def fits(self, a: Trial, b: Trial) -> bool:
        return 0 < self.size(a, b) <= self.l1

    def most_steps(self, side: Side) -> int:
        """Count the base blocks along K beyond which a longer fetch gains nothing."""
        by_moves = _FULL_FETCH // moves(self.a.base, self.b.base, self.base_k)
        return max(by_moves, ceil_div(_FULL_FETCH, side.base * self.base_k))

    def column_bytes(self, buffers: int) -> int:
        """Give the bytes of bias and scales for one base block's columns."""
        return self.b.base * (self.job.bias_bytes * buffers + self.job.scale_bytes)

    def steps_in(self, space: int, unit: int, grain: int, most: int) -> int:
        """Count the base blocks along K that `space` holds; a negative space counts toward 0."""
        length = trunc_div(space, unit * grain) * grain
        steps = trunc_div(length if length < self.k else self.k, self.base_k)
        return steps if steps < most else most

    def depth(self, steps: int) -> int:
        """Give the longest fetch of at most `steps` base blocks that divides the tile's K."""
        return self.base_k * largest_divisor(self.steps, steps)


def room_for(job: Job, division: Division, block: BaseBlock) -> Room:
    a, b, (m, n, k) = job.settings.a, job.settings.b, division.tile
    # Quirk: these operands count twice, though their fractals are no larger.
    a_padding = 2 if a.dtype == "float32" or (a.dtype == "int8" and a.transposed) else 1
    b_padding = 2 if b.dtype == "float32" or (b.dtype == "int8" and not b.transposed) else 1
    a_unit, b_unit = FRACTAL_BYTES * block.m, FRACTAL_BYTES * block.n
    a_side = Side(m, block.m, ceil_div(m, block.m), a_unit, job.a_grain, a.held, a_padding)
    b_side = Side(n, block.n, ceil_div(n, block.n), b_unit, job.b_grain, b.held, b_padding)
    return Room(job, division.l1, a_side, b_side, k, block.k, ceil_div(k, block.k))
