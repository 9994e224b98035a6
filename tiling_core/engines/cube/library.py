"""The library's GetTiling: a route gives the cuts, the base block and the plan for L1."""

from dataclasses import dataclass
from typing import Literal

from tiling_core.engines.cube.base_block import BaseBlock, choose_base_block, for_sparse_b
from tiling_core.engines.cube.grid import Division, divide_among_cores, one_core
from tiling_core.engines.cube.job import FRACTAL_SIDE, Job, failure, read_job, show_axes
from tiling_core.engines.cube.l1_plan import choose_l1_plan
from tiling_core.engines.cube.members import Choices, Holding, base_of, holding_of, members_of
from tiling_core.engines.cube.quick_cuts import cut_large, cut_small
from tiling_core.engines.cube.quick_l1 import quick_l1_plan
from tiling_core.engines.cube.settings import UNSET, Axes, Settings
from tiling_core.engines.cube.wire import CubeTiling

Route = Literal["one core", "grid", "large", "small"]

# Four fifths of a 128 x 256 block: an output is large if each core gets more elements than this.
LARGE_SHARE = 26214
_LARGE_ROWS = 128


@dataclass(slots=True)
class Search:
    """The library's answer, with the choices that led to it."""

    choices: Choices
    tiling: CubeTiling


def tile_cube(settings: Settings) -> CubeTiling:
    """Give the library's members, or raise `TilingError` where it fails.

    The caller keeps to 128 cores, an M and N of 2^24 and a K of 2^20: beyond, upstream overflows.
    """
    job = read_job(settings)
    return members_of(job, _choose(job))


def hold_cube(settings: Settings) -> Holding:
    """Give only what the library would keep in L1 and L0C, for one inner product."""
    job = read_job(settings)
    choices = _choose(job)
    return holding_of(job, choices, base_of(job, choices.block), choices.plan)


def route_of(job: Job) -> Route:
    settings = job.settings
    if job.cores == 1:
        return "one core"
    shape = settings.shape
    if shape and shape.m == shape.n == UNSET and not settings.split_k:
        m, n, _ = settings.matrices
        if m * n < LARGE_SHARE * job.cores:
            return "small"
        if m * n > LARGE_SHARE * job.cores and m >= _LARGE_ROWS:
            return "large"
    return "grid"


def search(job: Job) -> Search:
    choices = _choose(job)
    return Search(choices, members_of(job, choices))


def _choose(job: Job) -> Choices:
    if min(job.extent) <= 0:
        raise failure(f"the product is {show_axes(job.extent)}, but no axis may be empty")
    route = route_of(job)
    if route in ("large", "small"):
        return _by_formula(job, *(cut_large(job) if route == "large" else cut_small(job)))
    return _by_search(job, one_core(job) if route == "one core" else divide_among_cores(job))


def _by_search(job: Job, division: Division) -> Choices:
    block = choose_base_block(job, division)
    if job.settings.sparse:
        block = for_sparse_b(job, block)
    return Choices(division.cuts, block, choose_l1_plan(job, division, block), division.l1)


def _by_formula(job: Job, cuts: Axes, base: Axes) -> Choices:
    block = BaseBlock(base.m // FRACTAL_SIDE, base.n // FRACTAL_SIDE, base.k // job.fractal_k)
    # Quirk: the plan for L1 does not follow a sparse product's block.
    if job.settings.sparse:
        block = for_sparse_b(job, block)
    return Choices(cuts, block, quick_l1_plan(job, base), job.settings.buffers.l1, is_quick=True)
