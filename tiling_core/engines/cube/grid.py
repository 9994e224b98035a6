"""The grid route: into how many parts each axis is cut, so that each core gets one tile.

Lengths here count fractals.
"""

import math
from collections.abc import Iterator
from functools import cache, lru_cache
from typing import NamedTuple

from tiling_core.engines.cube.divisors import ceil_or_zero, divisors, round_goal, smoothed
from tiling_core.engines.cube.job import C_FRACTAL_BYTES, FRACTAL_BYTES, FRACTAL_SIDE, Job, failure
from tiling_core.engines.cube.settings import UNSET, Axes
from tiling_core.model.arith import ceil_div, f32, round_up, signed
from tiling_core.model.errors import TilingError
from tiling_core.wire.scalars import INT32

# The search takes L0A, L0B and L0C to hold this many fractals, on any chip.
_L0_FRACTALS, _L0C_FRACTALS = 64, 128
# A row of this many fractals is fetched at full speed.
_WIDE = 16
_TINY_SIDE = 32


class Division(NamedTuple):
    """The parts of each axis, a core's tile, and the bytes of L1 that are left to plan with."""

    cuts: Axes
    tile: Axes
    l1: int


def one_core(job: Job) -> Division:
    tile = Axes(*[smoothed(length, round_goal(length)) for length in job.fractals])
    return Division(Axes(1, 1, 1), tile, job.settings.buffers.l1)


def divide_among_cores(job: Job) -> Division:
    whole, goals, l1 = job.fractals, _goals(job), job.settings.buffers.l1
    tile = _tiny_tile(job, goals) if is_tiny(job) else _tile_of(job, goals, _best_cuts(job, goals))
    if job.settings.b.held:
        l1 = signed(l1 - 2 * FRACTAL_BYTES * tile.k * round_up(tile.n, _held_grain(job)), 32)
    return Division(Axes(*map(ceil_div, whole, tile)), tile, l1)


def _goals(job: Job) -> Axes:
    """Give the padded lengths, whose divisors are candidates too."""
    m, n, k = job.fractals
    if not job.settings.split_k:
        return Axes(round_goal(m), round_goal(n), k)
    is_awkward = (k > 64 and len(divisors(k, 64)) <= 2) or (k > 128 and len(divisors(k, 128)) <= 4)
    return Axes(m, n, round_goal(k) // 2 if is_awkward else k)


def is_tiny(job: Job) -> bool:
    """Say whether the output has no more fractals than there are cores, and L0 holds the inputs."""
    (m, n, k), buffers = job.fractals, job.settings.buffers
    if m * n > min(job.cores, buffers.l0c // C_FRACTAL_BYTES):
        return False
    if job.settings.split_k and any(side > _TINY_SIDE and side % _TINY_SIDE for side in (m, n)):
        return False
    return max(m, n) * k <= buffers.l0a // FRACTAL_BYTES


def _tiny_tile(job: Job, goals: Axes) -> Axes:
    m, n, k = job.fractals
    if job.settings.split_k and k > _TINY_SIDE and (parts := divisors(k, job.cores)[1:]):
        k = ceil_div(goals.k, parts[0])
    return Axes(min(m, _TINY_SIDE), min(n, _TINY_SIDE), k)


def _tile_of(job: Job, goals: Axes, cuts: Axes) -> Axes:
    """Pad the tile toward its goals, unless that would need more cores than there are."""
    whole = job.fractals
    plain = Axes(*map(ceil_div, whole, cuts))
    padded = Axes(
        smoothed(plain.m, ceil_div(goals.m, cuts.m)),
        smoothed(plain.n, ceil_div(goals.n, cuts.n)),
        ceil_div(goals.k, cuts.k) if whole.k % cuts.k else plain.k,
    )
    return padded if math.prod(map(ceil_div, whole, padded)) <= job.cores else plain


# Plain tuples, as the search makes dozens a request: the cuts, and the tile that they give.
_Triple = tuple[int, int, int]
_Candidate = tuple[_Triple, _Triple]


def _candidates(job: Job, goals: Axes) -> Iterator[_Candidate]:
    """List the cuts into divisors, and those that make a core's tile about square."""
    (m, n, k), cores = job.fractals, job.cores
    root = f32(math.sqrt(f32(f32(m / n) * cores)))
    square_m, square_n = math.ceil(root), math.ceil(f32(cores / root))
    m_cuts = _dividing(m, goals.m, cores, min(cores, m)) | {square_m, cores // square_n}
    n_cuts = _dividing(n, goals.n, cores, min(cores, n)) | {square_n, cores // square_m}
    k_cuts = _dividing(k, goals.k, cores, cores) if job.settings.split_k else {1}
    m_options = [(cut, ceil_div(m, cut)) for cut in sorted(m_cuts) if cut]
    n_options = [(cut, ceil_div(n, cut)) for cut in sorted(n_cuts) if cut]
    k_options = [(cut, k // cut if goals.k == k else goals.k // cut * 2) for cut in sorted(k_cuts)]
    for n_cut, tile_n in n_options:
        for m_cut, tile_m in m_options:
            if (spare := cores // (m_cut * n_cut)) == 0:
                break
            for k_cut, tile_k in k_options:
                if k_cut > spare:
                    break
                yield (m_cut, n_cut, k_cut), (tile_m, tile_n, tile_k)


@lru_cache(maxsize=4096)
def _dividing(length: int, goal: int, cores: int, most: int) -> frozenset[int]:
    return frozenset((*divisors(length, most), *divisors(goal, most), *divisors(cores, most)))


def _best_cuts(job: Job, goals: Axes) -> Axes:
    """Prefer wide fetches, then few loops, then many cores; between equal cores, a light load.

    Quirk: that is no ordering, as a lighter load wins even with more loops, so the order counts.
    """
    a, b = job.settings.a, job.settings.b
    least_m, least_n = _WIDE if a.transposed else 0, 0 if b.transposed else _WIDE
    wide_m = least_m if job.fractals.m >= _WIDE else 0
    wide_n = least_n if job.fractals.n >= _WIDE else 0
    minds_width, b_is_held = bool(least_m or least_n), b.held
    best = unbeaten = ((1, 1, 1), (0, 0, 0))
    best_loops, best_cores, best_is_wide = INT32.high, 1, False
    best_load: tuple[int, int] | None = (INT32.high, 1)
    for candidate in _candidates(job, goals):
        (m_cut, n_cut, k_cut), (m, n, k) = candidate
        is_wide = m >= wide_m and n >= wide_n
        width_decides = minds_width and is_wide != best_is_wide
        if (width_decides and not is_wide) or (b_is_held and not _holds_b(job, candidate)):
            continue
        loops, cores, load = _loops(m, n, k), m_cut * n_cut * k_cut, None
        wins = width_decides or loops < best_loops or (loops == best_loops and cores > best_cores)
        # Loads are dear to work out, so only a tie asks for them.
        if not wins and cores == best_cores:
            load, best_load = _load(job, candidate), best_load or _load(job, best)
            wins = load < best_load
        if wins:
            best, best_loops, best_cores, best_load = candidate, loops, cores, load
            best_is_wide = cores > 1 and m >= least_m and n >= least_n
    if best is unbeaten and b_is_held:
        raise _no_share_fits(job)
    return Axes(*best[0])


def _no_share_fits(job: Job) -> TilingError:
    return failure(
        f"B is held in L1, but no cut among {job.cores} cores leaves a share of it that fits "
        f"{job.settings.buffers.l1} bytes twice over; use more cores, or leave B in GM",
        "b_position",
    )


def _loops(m: int, n: int, k: int) -> int:
    """Count the cube instructions of a tile, with a block as large as L0 allows."""
    block_m, block_n, block_k = _largest_block(
        m if m < _L0_FRACTALS else _L0_FRACTALS, n if n < _L0_FRACTALS else _L0_FRACTALS
    )
    loops = ceil_div(m, block_m) * ceil_div(n, block_n) * ceil_div(k, block_k)
    return loops if loops <= INT32.high else signed(loops, 32)


@cache
def _largest_block(m: int, n: int) -> _Triple:
    block_m = min(m, _L0C_FRACTALS // min(_WIDE, n))
    block_n = min(n, _L0C_FRACTALS // block_m)
    block_m = min(m, _L0C_FRACTALS // block_n)
    return block_m, block_n, _L0_FRACTALS // max(block_m, block_n)


def _trial_block(m: int, n: int, k: int) -> _Triple:
    block_m, block_n, block_k = _widest_block(m if m < _WIDE else _WIDE, n if n < _WIDE else _WIDE)
    return block_m, block_n, block_k if block_k < k else k


@cache
def _widest_block(m: int, n: int) -> _Triple:
    block_m = min(m, _L0C_FRACTALS // n)
    return block_m, n, _L0_FRACTALS // max(block_m, n)


def _held_grain(job: Job) -> int:
    align_n = job.settings.align_n
    return 1 if align_n == UNSET else ceil_div(align_n, FRACTAL_SIDE)


def _holds_b(job: Job, candidate: _Candidate) -> bool:
    (_, _, k_cut), (m, n, k) = candidate
    block_m, _, block_k = _trial_block(m, n, k)
    grain, column = _held_grain(job), 2 * FRACTAL_BYTES * (job.fractals.k // k_cut) + job.bias_bytes
    size = round_up(n, grain) * column + FRACTAL_BYTES * block_m * block_k
    return n >= grain and signed(size, 32) <= job.settings.buffers.l1


def _load(job: Job, candidate: _Candidate) -> tuple[int, int]:
    """Between equal loads, cutting M and N beats cutting K."""
    load, ((_, _, k_cut), (_, _, k)) = _rows_fetched(job, candidate), candidate
    return signed(load * k, 32) if job.settings.split_k else load, k_cut


def _rows_fetched(job: Job, candidate: _Candidate) -> int:
    """Estimate the rows of fractals, each as long as a tile's K, that all cores fetch into L1."""
    (m_cut, n_cut, k_cut), (m, n, k) = candidate
    (all_m, all_n, all_k), l1 = job.fractals, job.settings.buffers.l1
    block_m, block_n, block_k = _trial_block(m, n, k)
    row = FRACTAL_BYTES * (all_k // k_cut)
    if min(m + n, m + 2 * block_n, n + 2 * block_m) * row <= l1:
        return all_m * n_cut + all_n * m_cut

    def fits(rows: int, streamed: int) -> bool:
        return signed(rows * row + 2 * FRACTAL_BYTES * streamed * block_k, 32) <= l1

    def keeping_a(rows: int) -> int:
        return all_m * n_cut + all_n * ceil_or_zero(all_m, rows)

    def keeping_b(rows: int) -> int:
        return all_n * m_cut + all_m * ceil_or_zero(all_n, rows)

    a_fits, b_fits = fits(2 * block_m, block_n), fits(2 * block_n, block_m)
    b_fetches = all_n * ceil_div(all_m, block_m)
    if not (a_fits or b_fits):
        return all_m * ceil_div(all_n, block_n) + b_fetches
    a_pair, b_pair = 2 * block_m * row, 2 * block_n * row
    if a_pair + b_pair <= l1:
        a_rows = block_m * ceil_div(l1 - b_pair, a_pair)
        return min(keeping_a(a_rows), keeping_b(block_n * ceil_div(l1 - a_pair, b_pair)))
    if not (a_fits or fits(m, block_n)):
        return keeping_b(block_n)
    # Quirk: upstream tests a count of fetches here, where it means the tile's N.
    if b_fits or fits(b_fetches, block_m):
        return min(keeping_a(block_m), keeping_b(block_n))
    return keeping_a(block_m)
