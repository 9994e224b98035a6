"""The grid route: into how many parts each axis is cut, so that each core gets one tile.

Lengths here count fractals.
"""

import math
from dataclasses import dataclass
from functools import cache, lru_cache
from operator import itemgetter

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
# No block that the search counts with has more fractals than 11 x 11 x 5.
_LARGEST_VOLUME = 605
_MOST_LOOPS = INT32.high
_UNCUT = (1, 1, 1)


# Plain tuples, as the search makes dozens a request. An option is a cut of one axis and the length
# that it leaves; a candidate is the cuts of M, N and K, and then the tile that they give.
Triple = tuple[int, int, int]
_Options = list[tuple[int, int]]
_Candidate = tuple[int, int, int, int, int, int]
_BY_N_THEN_M = itemgetter(1, 0)


@dataclass(slots=True)
class Division:
    """The parts of each axis, a core's tile, and the bytes of L1 that are left to plan with."""

    cuts: Triple
    tile: Triple
    l1: int


def one_core(job: Job) -> Division:
    m, n, k = job.fractals
    tile = smoothed(m, round_goal(m)), smoothed(n, round_goal(n)), smoothed(k, round_goal(k))
    return Division(_UNCUT, tile, job.settings.buffers.l1)


def divide_among_cores(job: Job) -> Division:
    goals, l1 = _goals(job), job.settings.buffers.l1
    if is_tiny(job):
        tile = _tiny_tile(job, goals)
        division = Division(_divided(job.fractals, tile), tile, l1)
    else:
        division = _padded(job, goals, _best_cuts(job, goals))
    if job.settings.b.held:
        _, n, k = division.tile
        division.l1 = signed(l1 - 2 * FRACTAL_BYTES * k * round_up(n, _held_grain(job)), 32)
    return division


def _divided(whole: Axes, divisor: Triple) -> Triple:
    (m, n, k), (by_m, by_n, by_k) = whole, divisor
    return ceil_div(m, by_m), ceil_div(n, by_n), ceil_div(k, by_k)


def _goals(job: Job) -> Triple:
    """Give the padded lengths, whose divisors are candidates too."""
    m, n, k = job.fractals
    if not job.settings.split_k:
        return round_goal(m), round_goal(n), k
    is_awkward = (k > 64 and len(divisors(k, 64)) <= 2) or (k > 128 and len(divisors(k, 128)) <= 4)
    return m, n, round_goal(k) // 2 if is_awkward else k


def is_tiny(job: Job) -> bool:
    """Say whether the output has no more fractals than there are cores, and L0 holds the inputs."""
    (m, n, k), buffers = job.fractals, job.settings.buffers
    if m * n > job.cores or m * n > buffers.l0c // C_FRACTAL_BYTES:
        return False
    if job.settings.split_k and any(side > _TINY_SIDE and side % _TINY_SIDE for side in (m, n)):
        return False
    return max(m, n) * k <= buffers.l0a // FRACTAL_BYTES


def _tiny_tile(job: Job, goals: Triple) -> Triple:
    (m, n, k), (_, _, goal_k) = job.fractals, goals
    if job.settings.split_k and k > _TINY_SIDE and (parts := divisors(k, job.cores)[1:]):
        k = ceil_div(goal_k, parts[0])
    return min(m, _TINY_SIDE), min(n, _TINY_SIDE), k


def _padded(job: Job, goals: Triple, candidate: _Candidate) -> Division:
    """Pad the tile toward its goals, unless that would need more cores than there are."""
    (m_cut, n_cut, k_cut, m, n, _), (goal_m, goal_n, goal_k) = candidate, goals
    whole = job.fractals
    tile = (
        smoothed(m, ceil_div(goal_m, m_cut)),
        smoothed(n, ceil_div(goal_n, n_cut)),
        ceil_div(goal_k if whole.k % k_cut else whole.k, k_cut),
    )
    cuts = _divided(whole, tile)
    if math.prod(cuts) > job.cores:
        tile = m, n, ceil_div(whole.k, k_cut)
        cuts = _divided(whole, tile)
    return Division(cuts, tile, job.settings.buffers.l1)


def _options(job: Job, goals: Triple) -> tuple[_Options, _Options, _Options]:
    """List the cuts into divisors, and those that make a core's tile about square."""
    (m, n, k), (goal_m, goal_n, goal_k), cores = job.fractals, goals, job.cores
    root = f32(math.sqrt(f32(f32(m / n) * cores)))
    square_m, square_n = math.ceil(root), math.ceil(f32(cores / root))
    m_cuts = _dividing(m, goal_m, cores, m) | {square_m, cores // square_n}
    n_cuts = _dividing(n, goal_n, cores, n) | {square_n, cores // square_m}
    rows = [(cut, (m - 1) // cut + 1) for cut in sorted(m_cuts) if cut]
    columns = [(cut, (n - 1) // cut + 1) for cut in sorted(n_cuts) if cut]
    if not job.settings.split_k:
        return rows, columns, [(1, k)]
    k_cuts = sorted(_dividing(k, goal_k, cores, cores))
    return rows, columns, [(cut, k // cut if goal_k == k else goal_k // cut * 2) for cut in k_cuts]


@lru_cache(maxsize=4096)
def _dividing(length: int, goal: int, cores: int, most: int) -> frozenset[int]:
    most = min(most, cores)
    return frozenset((*divisors(length, most), *divisors(goal, most), *divisors(cores, most)))


def _candidates(job: Job, rows: _Options, columns: _Options, depths: _Options) -> list[_Candidate]:
    """Combine the options for which there are cores enough, and room for a held B."""
    found = []
    for n_cut, n in columns:
        spare = job.cores // n_cut
        for k_cut, k in depths:
            for m_cut, m in rows:
                if m_cut * k_cut > spare:
                    break
                found.append((m_cut, n_cut, k_cut, m, n, k))
    if len(depths) > 1:
        found.sort(key=_BY_N_THEN_M)
    return [each for each in found if _holds_b(job, each)] if job.settings.b.held else found


def _contenders(job: Job, goals: Triple) -> list[_Candidate]:
    """List the candidates, less those that lose to one whose rows are fetched at full speed."""
    a, b, (rows, columns, depths) = job.settings.a, job.settings.b, _options(job, goals)
    if b.transposed and not a.transposed:
        return _candidates(job, rows, columns, depths)
    wide_rows = _wide(rows) if a.transposed else rows
    wide_columns = columns if b.transposed else _wide(columns)
    if wide_rows and wide_columns:
        wide = _candidates(job, wide_rows, wide_columns, depths)
        # One core alone does not count as wide.
        if wide and wide[0][:3] == _UNCUT:
            del wide[0]
        return wide or _candidates(job, rows, columns, depths)
    # Quirk: where an axis is too short, each cut that is wide along the other beats all before it.
    for index in reversed(range(len(wide_columns or columns))):
        if wide := _candidates(job, wide_rows or rows, [columns[index]], depths):
            rest = _candidates(job, rows, columns[index:], depths)
            return rest[rest.index(wide[-1]) :]
    return _candidates(job, rows, columns, depths)


def _wide(options: _Options) -> _Options:
    return [option for option in options if option[1] >= _WIDE]


def _best_cuts(job: Job, goals: Triple) -> _Candidate:
    """Prefer wide fetches, then few loops, then many cores; between equal cores, a light load.

    Quirk: that is no ordering, as a lighter load wins even with more loops, so the order counts.
    """
    candidates = _contenders(job, goals)
    if not candidates:
        raise _no_share_fits(job)
    if len(candidates) == 1:
        return candidates[0]
    best, best_loops, best_cores, best_load = candidates[0], _MOST_LOOPS, 0, None
    for candidate in candidates:
        m_cut, n_cut, k_cut, m, n, k = candidate
        cores = m_cut * n_cut * k_cut
        # Even in the largest blocks this tile has more loops, and too few for them to wrap.
        if cores != best_cores and _LARGEST_VOLUME * best_loops < m * n * k <= _MOST_LOOPS:
            continue
        loops = _loops(m, n, k)
        if loops < best_loops or (loops == best_loops and cores > best_cores):
            best, best_loops, best_cores, best_load = candidate, loops, cores, None
        elif cores == best_cores:
            # Loads are dear to work out, so only a tie asks for them.
            load, best_load = _load(job, candidate), best_load or _load(job, best)
            if load < best_load:
                best, best_loops, best_load = candidate, loops, load
    return best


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
    loops = ((m - 1) // block_m + 1) * ((n - 1) // block_n + 1) * ((k - 1) // block_k + 1)
    return loops if loops <= _MOST_LOOPS else signed(loops, 32)


@cache
def _largest_block(m: int, n: int) -> Triple:
    block_m = min(m, _L0C_FRACTALS // min(_WIDE, n))
    block_n = min(n, _L0C_FRACTALS // block_m)
    block_m = min(m, _L0C_FRACTALS // block_n)
    return block_m, block_n, _L0_FRACTALS // max(block_m, block_n)


def _trial_block(m: int, n: int, k: int) -> Triple:
    block_m, block_n, block_k = _widest_block(m if m < _WIDE else _WIDE, n if n < _WIDE else _WIDE)
    return block_m, block_n, block_k if block_k < k else k


@cache
def _widest_block(m: int, n: int) -> Triple:
    block_m = min(m, _L0C_FRACTALS // n)
    return block_m, n, _L0_FRACTALS // max(block_m, n)


def _held_grain(job: Job) -> int:
    align_n = job.settings.align_n
    return 1 if align_n == UNSET else ceil_div(align_n, FRACTAL_SIDE)


def _holds_b(job: Job, candidate: _Candidate) -> bool:
    _, _, k_cut, m, n, k = candidate
    block_m, _, block_k = _trial_block(m, n, k)
    grain, column = _held_grain(job), 2 * FRACTAL_BYTES * (job.fractals.k // k_cut) + job.bias_bytes
    size = round_up(n, grain) * column + FRACTAL_BYTES * block_m * block_k
    return n >= grain and signed(size, 32) <= job.settings.buffers.l1


def _load(job: Job, candidate: _Candidate) -> tuple[int, int]:
    """Between equal loads, cutting M and N beats cutting K."""
    load, (_, _, k_cut, _, _, k) = _rows_fetched(job, candidate), candidate
    return signed(load * k, 32) if job.settings.split_k else load, k_cut


def _rows_fetched(job: Job, candidate: _Candidate) -> int:
    """Estimate the rows of fractals, each as long as a tile's K, that all cores fetch into L1."""
    m_cut, n_cut, k_cut, m, n, k = candidate
    (all_m, all_n, all_k), l1 = job.fractals, job.settings.buffers.l1
    block_m, block_n, block_k = _trial_block(m, n, k)
    row, a_once, b_once = FRACTAL_BYTES * (all_k // k_cut), all_m * n_cut, all_n * m_cut
    a_pair, b_pair = 2 * block_m * row, 2 * block_n * row
    if (m + n) * row <= l1 or m * row + b_pair <= l1 or n * row + a_pair <= l1:
        return a_once + b_once
    streamed_row = 2 * FRACTAL_BYTES * block_k
    a_stream, b_stream = block_m * streamed_row, block_n * streamed_row
    a_fits, b_fits = signed(a_pair + b_stream, 32) <= l1, signed(b_pair + a_stream, 32) <= l1
    a_fetches, b_fetches = all_m * ceil_div(all_n, block_n), all_n * ceil_div(all_m, block_m)
    if not (a_fits or b_fits):
        return a_fetches + b_fetches
    if a_pair + b_pair <= l1:
        a_rounds = ceil_or_zero(all_m, block_m * ceil_div(l1 - b_pair, a_pair))
        b_rounds = ceil_or_zero(all_n, block_n * ceil_div(l1 - a_pair, b_pair))
        return min(a_once + all_n * a_rounds, b_once + all_m * b_rounds)
    keeping_a, keeping_b = a_once + b_fetches, b_once + a_fetches
    if not (a_fits or signed(m * row + b_stream, 32) <= l1):
        return keeping_b
    # Quirk: upstream tests a count of fetches here, where it means the tile's N.
    if b_fits or signed(b_fetches * row + a_stream, 32) <= l1:
        return min(keeping_a, keeping_b)
    return keeping_a
