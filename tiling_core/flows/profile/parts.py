"""Which parts a recording could come from, as the file does not name its chip."""

from collections import Counter
from collections.abc import Iterable

from tiling_core.flows.profile.reader import CUBE_TASKS, Group, Recording
from tiling_core.model.errors import TilingError, refuse
from tiling_core.model.platforms import all_platforms
from tiling_core.model.wording import listed

_NEEDS_PART = "a profile does not name its chip, so give the platform"


def ask_for_platform(recording: Recording) -> TilingError:
    parts, groups = all_platforms().values(), recording.groups
    on_cubes = (group for group in groups if group.task in CUBE_TASKS)
    on_vectors = (group for group in groups if group.task not in CUBE_TASKS)
    cubes = _full_launch(on_cubes, max(part.aic_cores for part in parts))
    vectors = _full_launch(on_vectors, max(part.aiv_cores for part in parts))
    if not (cubes or vectors):
        return refuse("/platform", f"{_NEEDS_PART}; GET /platforms lists them all")
    # Where one core does both jobs, no task is a vector core's.
    large = [p for p in parts if p.aic_cores >= cubes and p.aiv_cores >= vectors]
    large = [part for part in large if part.split_cores or not vectors]
    exact = [p for p in large if cubes in (0, p.aic_cores) and vectors in (0, p.aiv_cores)]
    names = [part.name for part in exact]
    counts = (f"{n} {kind}" for n, kind in ((cubes, "cube"), (vectors, "vector")) if n)
    fitting = (
        f"as {listed(names, 'and')} {'has' if len(names) == 1 else 'have'}"
        if exact
        else "and no part has just that many, so those with more are allowed"
    )
    message = (
        f"{_NEEDS_PART}. Its large launches mostly use {listed(counts, 'and')} cores, {fitting}. "
        "A run that never fills its cores can come from a larger part; npu-smi info names yours"
    )
    # Shapes give powers of two by themselves, so such a count is no sign that a part was full.
    if not exact or max(cubes.bit_count(), vectors.bit_count()) == 1:
        names += [part.name for part in large if part not in exact]
    return refuse("/platform", message, names)


def _full_launch(groups: Iterable[Group], most_cores: int) -> int:
    """Give the commonest large block dim, or 0. The largest will not do: it may pass the cores."""
    launches: Counter[int] = Counter()
    for group in groups:
        if group.block_dim and group.block_dim <= most_cores:
            launches[group.block_dim] += group.launches
    largest = max(launches, default=0)
    large = [block_dim for block_dim in launches if 2 * block_dim > largest]
    return max(large, key=lambda block_dim: (launches[block_dim], block_dim), default=0)
