"""The base block: what one cube instruction multiplies out of L0. Lengths count fractals."""

import math
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from tiling_core.engines.cube.divisors import sizes_near
from tiling_core.engines.cube.grid import Division, Triple
from tiling_core.engines.cube.job import (
    C_FRACTAL_BYTES,
    FRACTAL_BYTES,
    FRACTAL_SIDE,
    Job,
    block_bytes,
    failure,
    is_narrow,
)
from tiling_core.engines.cube.settings import NZ, UNSET
from tiling_core.model.arith import ceil_div, f32, round_down, round_up
from tiling_core.model.errors import TilingError

# The outer axis is tried near the side of a square block that fills L0C: 11 x 11 of 128 fractals.
_SQUARE_SIDE = 11
_LONGEST_SIDE = 64
_BIAS_TABLE_FRACTAL_BYTES = 64
# No load into L0 takes fewer cycles than this.
_LOAD_LATENCY = 6
_SPARSE_K = 64


@dataclass(slots=True)
class BaseBlock:
    """A block, and the number of buffers for it in L0A and in L0B."""

    m: int
    n: int
    k: int
    a_buffers: int = 2
    b_buffers: int = 2


# An m and an n, with each k that they allow, descending.
_Face = tuple[int, int, Sequence[int]]


@dataclass(slots=True)
class _Axis:
    """M or N. L0 holds `room` fractals of its operand, and the bias table `bias_room` columns."""

    length: int
    fixed: int
    buffers: int
    room: int
    longest: int
    bias_room: int | None = None
    grain: int = 1

    def sizes(self, pivot: int, most: int) -> Iterable[int]:
        """List the sizes to try, of which those above `longest` are to be passed over."""
        if self.fixed != UNSET:
            return (self.fixed // FRACTAL_SIDE,)
        if self.bias_room is not None:
            pivot, most = min(pivot, self.bias_room), min(most, self.bias_room)
        offers = sizes_near(self.length, pivot, most, most)
        if self.grain > 1:
            return dict.fromkeys([round_up(size, self.grain) for size in offers])
        return offers


def _axis(length: int, fixed: int, is_held: bool, l0: int, l1: int) -> _Axis:
    buffers = 1 if fixed * FRACTAL_BYTES // FRACTAL_SIDE > l0 // 2 else 2
    space = l1 if l1 < l0 // buffers else l0 // buffers
    room = _LONGEST_SIDE if is_held else space // FRACTAL_BYTES if space > 0 else 0
    return _Axis(length, fixed, buffers, room, length if length < room else room)


def _axes(job: Job, division: Division) -> tuple[_Axis, _Axis]:
    settings, (m, n, _), l1 = job.settings, division.tile, division.l1
    buffers, fixed, grain = settings.buffers, settings.fix_split, 1 + is_narrow(settings.b.dtype)
    columns = _axis(round_up(n, grain), fixed.n, settings.b.held, buffers.l0b, l1)
    columns.grain = grain
    if settings.bias:
        table = buffers.bias_table // _BIAS_TABLE_FRACTAL_BYTES
        columns.bias_room = table if buffers.is_a2 else _LONGEST_SIDE
        columns.longest = min(columns.longest, _LONGEST_SIDE)
    return _axis(m, fixed.m, settings.a.held, buffers.l0a, l1), columns


def choose_base_block(job: Job, division: Division) -> BaseBlock:
    rows, columns = _axes(job, division)
    for n_is_outer in (True, False):
        if faces := _candidates(job, division, rows, columns, n_is_outer):
            m, n, k = _best(job, division.tile, faces)
            return BaseBlock(m, n, k, rows.buffers, columns.buffers)
    raise _no_block(job, division)


def _candidates(
    job: Job, division: Division, rows: _Axis, columns: _Axis, n_is_outer: bool
) -> list[_Face]:
    outer, inner = (columns, rows) if n_is_outer else (rows, columns)
    c_room = job.settings.buffers.l0c // C_FRACTAL_BYTES
    _, tile_n, tile_k = division.tile
    least_n, faces = _least_n(job, tile_n), []
    is_padded = job.has_float32 or is_narrow(job.settings.a.dtype)
    a_bytes, b_bytes, column_bytes = _l1_rates(job)
    for outer_size in outer.sizes(_SQUARE_SIDE, _LONGEST_SIDE):
        if outer_size > outer.longest or (n_is_outer and outer_size < least_n):
            continue
        beside = c_room // outer_size
        pivot = beside if beside < inner.room else inner.room
        for inner_size in inner.sizes(pivot, pivot):
            m, n = (inner_size, outer_size) if n_is_outer else (outer_size, inner_size)
            # Quirk: the inner axis is held to the outer operand's room too.
            is_too_long = inner_size > inner.longest or inner_size > outer.room
            if is_too_long or inner_size > beside or n < least_n:
                continue
            a_room, b_room = rows.room // m, columns.room // n
            depths = _depths_within(tile_k, a_room if a_room < b_room else b_room)
            if is_padded:
                depths = _padded_depths(job, m, n, depths)
            space, step_bytes = division.l1 - n * column_bytes, m * a_bytes + n * b_bytes
            while depths and depths[0] * step_bytes > space:
                depths = depths[1:]
            if depths:
                faces.append((m, n, depths))
    return faces


def _depths_within(tile_k: int, room: int) -> Sequence[int]:
    depths = sizes_near(tile_k, room, room, _LONGEST_SIDE)
    while depths and depths[0] > room:
        depths = depths[1:]
    return depths


def _least_n(job: Job, tile_n: int) -> int:
    """A block writes whole cache lines of C where the tile is wide enough for them."""
    line = 8 if job.has_float32 else 16
    return line if job.settings.fix_split.n == UNSET and tile_n >= line else 0


def _l1_rates(job: Job) -> tuple[int, int, int]:
    """Give the bytes of L1 for a fractal of A, for one of B, and for 16 biases and scales."""
    settings = job.settings
    loads_bias = settings.bias and settings.buffers.is_a2 and not settings.bias.held
    return (
        0 if settings.a.held else FRACTAL_BYTES,
        0 if settings.b.held else FRACTAL_BYTES,
        job.scale_bytes + (job.bias_bytes if loads_bias else 0),
    )


def _padded_depths(job: Job, m: int, n: int, depths: Sequence[int]) -> Sequence[int]:
    """Keep the depths at which two buffers fit L0, for operands padded to pairs of fractals."""
    a, b, buffers = job.settings.a, job.settings.b, job.settings.buffers
    a_room, b_room = buffers.l0a // (2 * FRACTAL_BYTES), buffers.l0b // (2 * FRACTAL_BYTES)
    if (a.dtype == "float32" and a.format == NZ and a.transposed) or (
        b.dtype == "float32" and b.format == NZ and not b.transposed
    ):
        depths = [max(k, 2) for k in depths if k == 1 or k % 2 == 0]
    if a.dtype == "float32":
        most = min(round_down(a_room // m, job.a_grain), round_down(b_room // n, job.b_grain))
    elif is_narrow(a.dtype):
        most = min(a_room // round_up(m, 1 + a.transposed), b_room // round_up(n, 2 - b.transposed))
    else:
        return depths
    return [k for k in depths if k <= most]


def _best(job: Job, tile: Triple, faces: list[_Face]) -> Triple:
    """Prefer a block whose product hides its loads, then the fewest loads, then the largest."""
    (tile_m, tile_n, tile_k), buffers = tile, job.settings.buffers
    row_bytes = FRACTAL_BYTES * tile_k
    loads_once = tile_m * row_bytes <= buffers.l0a or tile_n * row_bytes <= buffers.l0b
    best, best_rank = (0, 0, 0), (True, math.inf)
    for m, n, depths in faces:
        # A shallower block ranks no better, and is less full.
        for k in depths:
            block = m, n, k
            rank = (not hides_loads(m, n, k), 0 if loads_once else _load(tile, block))
            if rank > best_rank:
                break
            if rank < best_rank or _is_fuller(job, block, best):
                best, best_rank = block, rank
                break
    return best


def hides_loads(m: int, n: int, k: int) -> bool:
    """Say whether multiplying a block takes longer than loading the next into L0."""
    a_load, b_load = 2 * m * k, 4 * n * k
    a_load = a_load if a_load > _LOAD_LATENCY else _LOAD_LATENCY
    b_load = b_load if b_load > _LOAD_LATENCY else _LOAD_LATENCY
    return a_load + b_load < m * n * k


def _load(tile: Triple, block: Triple) -> int:
    """Count the rows of fractals that go from L1 to L0, where that holds neither operand whole."""
    (m, n, k), (block_m, block_n, block_k) = tile, block
    a_again, b_again = ceil_div(n, block_n) * m, ceil_div(m, block_m) * n
    return min(n + a_again, m + b_again) if block_k >= k else a_again + b_again


def _is_fuller(job: Job, block: Triple, best: Triple) -> bool:
    volume, best_volume = math.prod(block), math.prod(best)
    if volume == best_volume:
        return moves(*block) < moves(*best)
    return volume > best_volume and _worth(job, *block) >= _worth(job, *best)


def moves(m: int, n: int, k: int) -> int:
    """Count the instructions that bring one block of A and one of B into L0."""
    return (k if n > 1 else 1) + (m if k > 1 else 1)


def _worth(job: Job, m: int, n: int, k: int) -> float:
    l0c_use = f32(C_FRACTAL_BYTES * m * n / job.settings.buffers.l0c)
    return f32(m * n * k * l0c_use)


def _no_block(job: Job, division: Division) -> TilingError:
    settings, (m, n, _) = job.settings, division.tile
    fixed = settings.fix_split
    advice = "raise buffer_space, or fix a smaller block with fix_split"
    if fixed.m != UNSET or fixed.n != UNSET:
        advice = (
            f"fix_split asks for {fixed.m} x {fixed.n}, and neither side may exceed the tile's or "
            "leave the other no room"
        )
    return failure(
        f"no base block suits a core's tile of {FRACTAL_SIDE * m} x {FRACTAL_SIDE * n} "
        f"with {division.l1} bytes of L1 and {settings.buffers.l0c} of L0C; {advice}"
    )


def for_sparse_b(job: Job, block: BaseBlock) -> BaseBlock:
    """A sparse product takes K in steps of 64 elements, which may cost L0 its second buffer."""
    k = max(round_down(job.fractal_k * block.k, _SPARSE_K), _SPARSE_K) // job.fractal_k
    buffers = job.settings.buffers
    a_size, b_size = block_bytes(
        job, FRACTAL_SIDE * block.m, FRACTAL_SIDE * block.n, job.fractal_k * k
    )
    return replace(
        block,
        k=k,
        a_buffers=1 if 2 * a_size > buffers.l0a else block.a_buffers,
        b_buffers=1 if 2 * b_size > buffers.l0b else block.b_buffers,
    )
