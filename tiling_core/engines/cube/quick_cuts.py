"""The quick routes' choice of cuts and block, by a model of cycles and traffic. In elements."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from tiling_core.declare.scope import unbuilt
from tiling_core.engines.cube.divisors import aligned_share, divisors
from tiling_core.engines.cube.introsort import SortAstrayError, introsort
from tiling_core.engines.cube.job import FRACTAL_SIDE, Job, line_elements
from tiling_core.engines.cube.settings import UNSET, Axes
from tiling_core.model.arith import KIB, f32, round_down, round_up
from tiling_core.model.dtypes import BITS

_BLOCK_M, _BLOCK_N, _BLOCK_K_BITS = 128, 256, 1024
_L0_BUFFER_BITS = 8 * 32 * KIB
_K_GRAINS = {"float32": 8, "int8": 32, "int4": 64}
# On the small route, a length is aligned if one of these divides it.
_ALIGNABLE = (128, 192, 320, 448)
# How much slower a ragged share is fetched, by its length.
_RAGGED_PENALTIES = {128: 2, 192: 2.7, 256: 1, 320: 2, 384: 1.5, 448: 1.7, 512: 1}
_WORST_PENALTY = 4
# More cores than this on tiny tiles contend for memory.
_UNCONTENDED_CORES, _TINY_SHARE = 20, 32
_LEVEL_CYCLES, _LEVEL_TRAFFIC, _LEVEL_DENSITY = np.float32(0.01), np.float32(0.05), f32(1e-4)


class _Cut(NamedTuple):
    """The penalties multiply all of the traffic, that of A, and that of B."""

    m_cut: int
    n_cut: int
    share_m: int
    share_n: int
    block_m: int
    block_n: int
    penalty: float = 1
    a_penalty: float = 1
    b_penalty: float = 1


class _Score(NamedTuple):
    """`density` is cycles a byte fetched. `reuse` is higher where fewer cuts part the block."""

    cut: _Cut
    cycles: float
    traffic: float
    density: float
    reuse: float
    cycles_margin: float
    traffic_margin: float


def cut_large(job: Job) -> tuple[Axes, Axes]:
    """Give the cuts, which use every core, and the block, which is fixed beforehand."""
    settings, (m, n, _) = job.settings, job.settings.matrices
    a, b, block = settings.a, settings.b, _large_block(job)
    a_line, b_line = line_elements(a.dtype), line_elements(b.dtype)
    m_alignment = a_line if a.transposed and m % a_line == 0 else 0
    n_alignment = b_line if not b.transposed and n % b_line == 0 else 0
    cuts = []
    for m_cut in divisors(job.cores, job.cores):
        n_cut = job.cores // m_cut
        share_m, m_is_ragged = aligned_share(m, m_cut, m_alignment)
        share_n, n_is_ragged = aligned_share(n, n_cut, n_alignment)
        penalty = 2 if m_is_ragged or n_is_ragged else 1
        cuts.append(_Cut(m_cut, n_cut, share_m, share_n, block.m, block.n, penalty))
    best = _first(job, _scores(job, cuts, block.k), _denser)
    return Axes(best.m_cut, best.n_cut, 1), block


def _large_block(job: Job) -> Axes:
    settings, fixed = job.settings, job.settings.fix_split
    if settings.a.transposed and settings.b.transposed:
        m, n = _BLOCK_N, _BLOCK_M
    else:
        m, n = (2 * _BLOCK_M if settings.buffers.l0c == 256 * KIB else _BLOCK_M), _BLOCK_N
    return Axes(
        m if fixed.m == UNSET else fixed.m,
        n if fixed.n == UNSET else fixed.n,
        _BLOCK_K_BITS // BITS[settings.a.dtype],
    )


def cut_small(job: Job) -> tuple[Axes, Axes]:
    """Give the cuts, which may leave cores out, and the block that fits their tile."""
    (m, n, k), cores, dtype = job.settings.matrices, job.cores, job.settings.a.dtype
    trial_k = min(_BLOCK_K_BITS // BITS[dtype], round_up(k, 32))
    if m <= _BLOCK_M and n >= _BLOCK_M * cores:
        best = _Cut(1, cores, m, n // cores, *_small_block(m, n // cores, trial_k))
    elif n <= _BLOCK_N and m >= _BLOCK_M * cores:
        best = _Cut(cores, 1, m // cores, n, *_small_block(m // cores, n, trial_k))
    else:
        best = _first(job, _scores(job, _small_cuts(job, trial_k), trial_k), _lighter)
    grain = _K_GRAINS.get(dtype, FRACTAL_SIDE)
    room = _L0_BUFFER_BITS // BITS[dtype] // max(best.block_m, best.block_n)
    block_k = min(round_down(room, grain), round_up(k, grain))
    return Axes(best.m_cut, best.n_cut, 1), Axes(best.block_m, best.block_n, block_k)


def _small_block(share_m: int, share_n: int, k: int) -> tuple[int, int]:
    m = min(round_up(share_m, FRACTAL_SIDE), _BLOCK_M)
    return m, min(round_up(share_n, FRACTAL_SIDE), 384 if k <= 32 and m <= 64 else _BLOCK_N)


def _small_cuts(job: Job, trial_k: int) -> list[_Cut]:
    settings = job.settings
    rows = _shares(settings.matrices.m, job.cores, settings.a.dtype, settings.a.transposed)
    columns = _shares(settings.matrices.n, job.cores, settings.b.dtype, not settings.b.transposed)
    cuts = []
    for cores in range(job.cores, 0, -1):
        for m_cut in divisors(cores, cores):
            n_cut = cores // m_cut
            (m, a_penalty), (n, b_penalty) = rows[m_cut], columns[n_cut]
            contends = cores > _UNCONTENDED_CORES and m < _TINY_SHARE and n < _TINY_SHARE
            penalty = cores / _UNCONTENDED_CORES if contends else 1
            block = _small_block(m, n, trial_k)
            cuts.append(_Cut(m_cut, n_cut, m, n, *block, penalty, a_penalty, b_penalty))
    return cuts


def _shares(length: int, cores: int, dtype: str, is_inner: bool) -> dict[int, tuple[int, float]]:
    """Give the share and its penalty for each number of parts."""
    aligns = is_inner and any(length % size == 0 for size in _ALIGNABLE)
    alignment, shares = line_elements(dtype) if aligns else 0, {}
    for parts in range(1, cores + 1):
        share, is_ragged = aligned_share(length, parts, alignment)
        shares[parts] = share, _RAGGED_PENALTIES.get(share, _WORST_PENALTY) if is_ragged else 1
    return shares


def _scores(job: Job, cuts: Sequence[_Cut], k: int) -> list[_Score]:
    """Score all cuts at once. Each operation rounds to binary32, so their order is upstream's."""
    table = np.array(cuts, dtype=np.float64).T
    m_cut, n_cut, share_m, share_n, block_m, block_n = table[:6]
    penalty, a_penalty, b_penalty = table[6:].astype(np.float32)
    whole_m, rest_m = np.divmod(share_m, block_m)
    whole_n, rest_n = np.divmod(share_n, block_n)
    has_m, has_n = rest_m > 0, rest_n > 0
    # A row for each kind of piece: whole, cut short along N, along M, and along both.
    m = np.array([block_m, block_m, rest_m, rest_m], dtype=np.float32)
    n = np.array([block_n, rest_n, block_n, rest_n], dtype=np.float32)
    count = np.array(
        [whole_m * whole_n, whole_m * has_n, has_m * whole_n, has_m & has_n], dtype=np.float32
    )
    a_bytes = a_penalty * m * k * (BITS[job.settings.a.dtype] / 8)
    b_bytes = b_penalty * n * k * (BITS[job.settings.b.dtype] / 8)
    cycles = (m * n * k / (FRACTAL_SIDE**2 * job.fractal_k) * count).cumsum(axis=0)[-1]
    traffic = (penalty * (a_bytes + b_bytes) * count).cumsum(axis=0)[-1]
    unshared = (job.cores - m_cut) * block_m + (job.cores - n_cut) * block_n
    reuse = (unshared / ((block_m + block_n) * job.cores)).astype(np.float32)
    margins = _LEVEL_CYCLES * cycles, _LEVEL_TRAFFIC * traffic
    figures = np.array([cycles, traffic, cycles / traffic, reuse, *margins]).tolist()
    return [*map(_Score, cuts, *figures)]


# A difference near one of the relative margins is exact in binary32, so it needs no rounding.
def _are_level(one: _Score, other: _Score) -> bool:
    return abs(one.cycles - other.cycles) < other.cycles_margin


def _denser(one: _Score, other: _Score) -> bool:
    if abs(f32(one.density - other.density)) > _LEVEL_DENSITY:
        return one.density > other.density
    return one.reuse > other.reuse if _are_level(one, other) else one.cycles < other.cycles


def _lighter(one: _Score, other: _Score) -> bool:
    if abs(one.traffic - other.traffic) > one.traffic_margin:
        return one.traffic < other.traffic
    return one.reuse > other.reuse if _are_level(one, other) else one.density > other.density


def _first(job: Job, scores: list[_Score], before: Callable[[_Score, _Score], bool]) -> _Cut:
    """Quirk: upstream sorts by comparisons that are not consistent, and takes the first."""
    try:
        return introsort(scores, before)[0].cut
    except SortAstrayError:
        what = (
            f"with {job.cores} cores and these shapes, the library's sort of its candidates strays "
            "from their list, so its result depends on other memory (set shape, or change dim)"
        )
        raise unbuilt("/attrs/dim", what) from None
