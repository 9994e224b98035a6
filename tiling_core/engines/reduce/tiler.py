"""A reduction's plan: the cuts, and how their tiles are shared among cores."""

from dataclasses import dataclass

from tiling_core.engines.reduce.cuts import NO_CUT, Cut, cut_kept, cut_reduced, grow_kept
from tiling_core.engines.reduce.geometry import LINE_BYTES, Budget, Geometry, budget, measure
from tiling_core.engines.reduce.problem import Reduction
from tiling_core.model.arith import ceil_div, round_down, round_up
from tiling_core.model.platforms import Platform


@dataclass(slots=True)
class Sharing:
    """A core takes `kept_per_core` kept tiles, and of each `reduced_per_core` reduced tiles.

    `groups` cores share one kept tile; if more than one, they add up through the workspace.
    """

    kept_tiles: int
    reduced_tiles: int
    kept_per_core: int
    reduced_per_core: int
    groups: int
    cores: int


@dataclass(slots=True)
class Plan:
    """For an empty input, `geometry` is that of the output, which the kernel only fills."""

    platform: Platform
    budget: Budget
    geometry: Geometry
    kept: Cut
    reduced: Cut
    sharing: Sharing

    @property
    def tile_elements(self) -> int:
        geometry, kept, reduced = self.geometry, self.kept, self.reduced
        inner = (
            geometry.reduced
            if reduced is NO_CUT
            else reduced.step * geometry.after[reduced.position]
        )
        return kept.step * geometry.after[kept.position] * inner


def plan(problem: Reduction, platform: Platform) -> Plan:
    cores, kernel = platform.aiv_cores, problem.kernel
    geometry = measure(problem, problem.dims)
    ub = budget(problem, geometry, platform)
    if 0 in problem.dims:
        return _plan_fill(problem, platform, ub)
    kept = cut_kept(geometry, kernel, ub.capacity, cores)
    reduced = cut_reduced(geometry, kept, ub.capacity, cores)
    if reduced is NO_CUT:
        kept, reduced_tiles = grow_kept(geometry, kernel, kept, ub, cores), 1
    else:
        reduced_tiles = geometry.tiles(reduced.position, reduced.step)
    sharing = _share(geometry.tiles(kept.position, kept.step), reduced_tiles, cores)
    return Plan(platform, ub, geometry, kept, reduced, sharing)


def _plan_fill(problem: Reduction, platform: Platform, ub: Budget) -> Plan:
    cores, outputs = platform.aiv_cores, problem.outputs
    geometry = measure(problem, [outputs])
    if outputs == 0:
        return Plan(platform, ub, geometry, NO_CUT, NO_CUT, Sharing(0, 0, 0, 0, 0, cores))
    line_elements = LINE_BYTES // problem.element_bytes
    # Quirk: the cache line is still counted in whole runs of the input's first position.
    if outputs > line_elements > problem.dims[0]:
        geometry.line_step = round_down(line_elements, problem.dims[0])
    kept = cut_kept(geometry, problem.kernel, ub.capacity, cores)
    return Plan(
        platform, ub, geometry, kept, NO_CUT, _share(geometry.tiles(0, kept.step), 1, cores)
    )


def _share(kept_tiles: int, reduced_tiles: int, cores: int) -> Sharing:
    total = kept_tiles * reduced_tiles
    blocks = ceil_div(total, ceil_div(total, cores))
    if blocks > kept_tiles:
        rounded = round_up(blocks, kept_tiles)
        blocks = rounded if rounded <= cores else round_down(blocks, kept_tiles)
    kept_per_core = ceil_div(kept_tiles, blocks)
    reduced_per_core = ceil_div(reduced_tiles, ceil_div(blocks, kept_tiles))
    groups = ceil_div(reduced_tiles, reduced_per_core)
    used = ceil_div(kept_tiles, kept_per_core) * groups
    return Sharing(kept_tiles, reduced_tiles, kept_per_core, reduced_per_core, groups, used)
