"""The quick routes' choice of cuts and block, by a model of cycles and traffic. In elements."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tiling_core.declare.scope import unbuilt
from tiling_core.engines.cube.divisors import aligned_share, divisors
from tiling_core.engines.cube.introsort import SortAstrayError, first_sorted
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


_Column = NDArray[np.intp]
_Penalty = NDArray[np.float32] | np.float32
_NO_PENALTY = np.float32(1)
_Figures: TypeAlias = "memoryview[float]"
# Whether one candidate goes before another, given their places in the list.
_Order = Callable[[int, int], bool]


class _Cuts(NamedTuple):
    """One axis of all candidates: its parts, a core's share, the block, and a traffic penalty."""

    parts: _Column
    share: _Column
    block: _Column
    penalty: _Penalty = _NO_PENALTY


class _Scores(NamedTuple):
    """The figures of all candidates. Another's figure is level from the least to the most.

    `density` is cycles a byte fetched. `reuse` is higher where fewer cuts part the block.
    """

    cycles: _Figures
    least_cycles: _Figures
    most_cycles: _Figures
    traffic: _Figures
    least_traffic: _Figures
    most_traffic: _Figures
    density: _Figures
    reuse: _Figures


def cut_large(job: Job) -> tuple[Axes, Axes]:
    """Give the cuts, which use every core, and the block, which is fixed beforehand."""
    settings, (m, n, _) = job.settings, job.settings.matrices
    a, b, block = settings.a, settings.b, _large_block(job)
    a_line, b_line = line_elements(a.dtype), line_elements(b.dtype)
    m_alignment = a_line if a.transposed and m % a_line == 0 else 0
    n_alignment = b_line if not b.transposed and n % b_line == 0 else 0
    m_cuts, rows, columns, penalties = divisors(job.cores, job.cores), [], [], []
    for m_cut in m_cuts:
        n_cut = job.cores // m_cut
        share_m, m_is_ragged = aligned_share(m, m_cut, m_alignment)
        share_n, n_is_ragged = aligned_share(n, n_cut, n_alignment)
        rows.append((m_cut, share_m, block.m))
        columns.append((n_cut, share_n, block.n))
        penalties.append(2 if m_is_ragged or n_is_ragged else 1)
    down, across = (_Cuts(*np.array(axis).T) for axis in (rows, columns))
    scores = _scores(job, down, across, penalties, block.k)
    m_cut = m_cuts[_first(job, len(m_cuts), _denser(scores))]
    return Axes(m_cut, job.cores // m_cut, 1), block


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
        m_cut, n_cut, share_m, share_n = 1, cores, m, n // cores
    elif n <= _BLOCK_N and m >= _BLOCK_M * cores:
        m_cut, n_cut, share_m, share_n = cores, 1, m // cores, n
    else:
        m_cut, n_cut, share_m, share_n = _lightest_cut(job, trial_k)
    block_m = min(round_up(share_m, FRACTAL_SIDE), _BLOCK_M)
    block_n = min(round_up(share_n, FRACTAL_SIDE), _widest_block(block_m, trial_k))
    grain = _K_GRAINS.get(dtype, FRACTAL_SIDE)
    room = _L0_BUFFER_BITS // BITS[dtype] // max(block_m, block_n)
    block_k = min(round_down(room, grain), round_up(k, grain))
    return Axes(m_cut, n_cut, 1), Axes(block_m, block_n, block_k)


def _widest_block(m: Any, k: int) -> Any:
    """`m` is that of one candidate, or of all. A low and shallow block may be wider."""
    return _BLOCK_N + (m <= 64) * (_BLOCK_N // 2) if k <= 32 else _BLOCK_N


@cache
def _cuts_up_to(most: int) -> tuple[_Column, ...]:
    """Give M's parts, N's and the cores of all cuts among `most` cores, then one less, and on."""
    counts = range(most, 0, -1)
    cuts = [(cut, cores // cut, cores) for cores in counts for cut in divisors(cores, cores)]
    return tuple(map(np.array, zip(*cuts, strict=True)))


def _lightest_cut(job: Job, trial_k: int) -> tuple[int, int, int, int]:
    """Give the parts of M and of N, and a core's share of each."""
    a, b, (m, n, _) = job.settings.a, job.settings.b, job.settings.matrices
    m_cut, n_cut, cores = _cuts_up_to(job.cores)
    share_m, a_penalty = _shares(m, m_cut, job.cores, a.dtype, a.transposed)
    share_n, b_penalty = _shares(n, n_cut, job.cores, b.dtype, not b.transposed)
    block_m = np.minimum(_padded(share_m), _BLOCK_M)
    block_n = np.minimum(_padded(share_n), _widest_block(block_m, trial_k))
    rows = _Cuts(m_cut, share_m, block_m, a_penalty)
    columns = _Cuts(n_cut, share_n, block_n, b_penalty)
    scores = _scores(job, rows, columns, _contention(job, cores, share_m, share_n), trial_k)
    best = _first(job, len(cores), _lighter(scores))
    return int(m_cut[best]), int(n_cut[best]), int(share_m[best]), int(share_n[best])


def _contention(job: Job, cores: _Column, share_m: _Column, share_n: _Column) -> ArrayLike:
    if job.cores <= _UNCONTENDED_CORES:
        return _NO_PENALTY
    contends = (cores > _UNCONTENDED_CORES) & (np.maximum(share_m, share_n) < _TINY_SHARE)
    return np.where(contends, cores / _UNCONTENDED_CORES, 1)


def _padded(shares: _Column) -> _Column:
    return (shares + (FRACTAL_SIDE - 1)) & -FRACTAL_SIDE


def _shares(
    length: int, cuts: _Column, cores: int, dtype: str, is_inner: bool
) -> tuple[_Column, _Penalty]:
    """Give each cut's share, and its penalty."""
    if not (is_inner and any(length % size == 0 for size in _ALIGNABLE)):
        return (cuts + (length - 1)) // cuts, _NO_PENALTY
    alignment, shares, penalties = line_elements(dtype), [0], [0.0]
    for parts in range(1, cores + 1):
        share, is_ragged = aligned_share(length, parts, alignment)
        shares.append(share)
        penalties.append(_RAGGED_PENALTIES.get(share, _WORST_PENALTY) if is_ragged else 1)
    return np.array(shares)[cuts], np.array(penalties, np.float32)[cuts]


def _scores(job: Job, rows: _Cuts, columns: _Cuts, penalty: ArrayLike, k: int) -> _Scores:
    """Score all cuts at once. Each operation rounds to binary32, so their order is upstream's.

    Only powers of two, which round nothing, have been moved.
    """
    whole_m, rest_m = np.divmod(rows.share, rows.block)
    whole_n, rest_n = np.divmod(columns.share, columns.block)
    has_m, has_n = rest_m > 0, rest_n > 0
    # A row for each kind of piece: whole, cut short along N, along M, and along both.
    m = np.array([rows.block, rows.block, rest_m, rest_m], np.float32)
    n = np.array([columns.block, rest_n, columns.block, rest_n], np.float32)
    count = np.array(
        [whole_m * whole_n, whole_m * has_n, has_m * whole_n, has_m & has_n], np.float32
    )
    a_bytes = rows.penalty * m * (k * BITS[job.settings.a.dtype] / 8)
    b_bytes = columns.penalty * n * (k * BITS[job.settings.b.dtype] / 8)
    cycles = _summed(m * n * (k / (FRACTAL_SIDE**2 * job.fractal_k)) * count)
    traffic = _summed(np.asarray(penalty, np.float32) * (a_bytes + b_bytes) * count)
    unshared = (job.cores - rows.parts) * rows.block + (job.cores - columns.parts) * columns.block
    reuse = (unshared / ((rows.block + columns.block) * job.cores)).astype(np.float32)
    figures = (*_ranged(cycles, _LEVEL_CYCLES), *_ranged(traffic, _LEVEL_TRAFFIC))
    views: list[Any] = [figure.data for figure in (*figures, cycles / traffic, reuse)]
    return _Scores(*views)


def _summed(pieces: NDArray[Any]) -> NDArray[np.float32]:
    total: NDArray[np.float32] = pieces[0] + pieces[1] + pieces[2] + pieces[3]
    return total


def _ranged(figure: NDArray[np.float32], share: np.float32) -> tuple[NDArray[np.float64], ...]:
    """A difference near the margin is exact in binary32, as these bounds are in binary64."""
    exact, margin = figure.astype(np.float64), (share * figure).astype(np.float64)
    return exact, exact - margin, exact + margin


def _denser(scores: _Scores) -> _Order:
    cycles, least_cycles, most_cycles, _, _, _, density, reuse = scores

    def before(one: int, other: int) -> bool:
        if abs(f32(density[one] - density[other])) > _LEVEL_DENSITY:
            return density[one] > density[other]
        if least_cycles[other] < cycles[one] < most_cycles[other]:
            return reuse[one] > reuse[other]
        return cycles[one] < cycles[other]

    return before


def _lighter(scores: _Scores) -> _Order:
    cycles, least_cycles, most_cycles, _, _, _, density, reuse = scores
    # Most comparisons read only these, and lists are the quicker to read.
    traffic = scores.traffic.tolist()
    least_traffic, most_traffic = scores.least_traffic.tolist(), scores.most_traffic.tolist()

    def before(one: int, other: int) -> bool:
        if traffic[other] > most_traffic[one]:
            return True
        if traffic[other] < least_traffic[one]:
            return False
        if least_cycles[other] < cycles[one] < most_cycles[other]:
            return reuse[one] > reuse[other]
        return density[one] > density[other]

    return before


def _first(job: Job, count: int, before: _Order) -> int:
    """Quirk: upstream sorts by comparisons that are not consistent, and takes the first."""
    try:
        return first_sorted(range(count), before)
    except SortAstrayError:
        what = (
            f"with {job.cores} cores and these shapes, the library's sort of its candidates strays "
            "from their list, so its result depends on other memory (set shape, or change dim)"
        )
        raise unbuilt("/attrs/dim", what) from None
