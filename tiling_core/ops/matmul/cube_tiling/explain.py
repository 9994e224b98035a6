"""The library's choices in sentences, and each core's tile as the toolkit's samples lay them."""

from tiling_core.declare.grid import Grid
from tiling_core.declare.template import Readback, Shares
from tiling_core.engines.blocks import Blocks, describe_waves
from tiling_core.engines.cube.base_block import hides_loads
from tiling_core.engines.cube.grid import is_tiny
from tiling_core.engines.cube.job import Job, block_bytes, show_axes
from tiling_core.engines.cube.library import LARGE_SHARE, Search, route_of
from tiling_core.engines.cube.members import M_FIRST
from tiling_core.engines.cube.settings import NOT_SET, UNSET, Axes
from tiling_core.model.arith import ceil_div
from tiling_core.model.wording import counted, listed


def steps(job: Job, search: Search) -> list[str]:
    tiling = search.tiling
    tile = Axes(tiling.core_m, tiling.core_n, tiling.core_k)
    base_blocks = Axes(*map(ceil_div, tile, (tiling.base_m, tiling.base_n, tiling.base_k)))
    first = "M" if tiling.iterate_order == M_FIRST else "N"
    return [
        _route(job, search),
        *_division(job, search, tile),
        _base_block(job, search),
        f"The plan for L1 {search.choices.plan.name}: {counted(tiling.depth_a, 'base block')} of "
        f"A, loaded {tiling.step_m} x {tiling.step_ka} at a time, and {tiling.depth_b} of B, "
        f"loaded {tiling.step_kb} x {tiling.step_n}. That is {tiling.l1_bytes} of "
        f"{search.choices.l1} bytes{_held(job)}.",
        f"A core multiplies {show_axes(base_blocks)} base blocks, and {first} advances first.",
    ]


def _route(job: Job, search: Search) -> str:
    product, cuts = f"M x N x K is {show_axes(job.whole)}", show_axes(search.choices.cuts)
    route, cores = route_of(job), counted(job.cores, "core")
    if job.settings.single_shape != NOT_SET:
        return (
            f"{product}, and single_shape sets a core's tile, so the library plans for one core. "
            "Which tiles a core takes is up to the kernel, so no core's work is given."
        )
    if route == "one core":
        return f"{product}, and one core does it all; MultiCoreMatmulTiling shares it by dim."
    if route == "grid" and is_tiny(job):
        return f"{product}, which L0 holds at once, so of {cores} it is cut only {cuts}."
    if route == "grid":
        return (
            f"{product}. Of the ways to share it between up to {cores}, the search prefers wide "
            f"fetches, then few cube instructions a core, then little traffic: it cuts {cuts}."
        )
    size, aim = ("more", "most work a byte") if route == "large" else ("fewer", "least traffic")
    return (
        f"{product}. As shape sets neither m nor n, and each of {cores} would get {size} than "
        f"{LARGE_SHARE} elements of C, the library takes its quick route for {route} outputs, "
        f"which checks no buffer. The cut with the {aim} is {cuts}."
    )


def _division(job: Job, search: Search, tile: Axes) -> list[str]:
    cores, counts = search.tiling.cores, _tile_counts(job, tile)
    tiles = counts.m * counts.n * counts.k
    sentences = [
        f"A core's tile is {show_axes(tile)}, so there are {show_axes(counts)} tiles.",
        describe_waves(tiles, cores, "tile"),
    ]
    if tile.k * counts.k < job.whole.k:
        sentences.append(f"A tile spans {tile.k} of K; the kernel must go on through the rest.")
    return sentences if tiles > 1 or cores > 1 or tile != job.whole else []


def _base_block(job: Job, search: Search) -> str:
    tiling, buffers, fixed = search.tiling, job.settings.buffers, job.settings.fix_split
    base = Axes(tiling.base_m, tiling.base_n, tiling.base_k)
    a_size, b_size = block_bytes(job, *base)
    uses = {
        "L0A": (a_size * tiling.l0a_buffers, buffers.l0a),
        "L0B": (b_size * tiling.l0b_buffers, buffers.l0b),
        "L0C": (tiling.l0c_bytes, buffers.l0c),
    }
    bounds = [name for name, (size, room) in uses.items() if 2 * size > room]
    if base.m >= tiling.core_m or base.n >= tiling.core_n or base.k >= tiling.core_k:
        bounds.append("the core's tile")
    if (fixed.m != UNSET or fixed.n != UNSET) and route_of(job) != "small":
        bounds.append("fix_split")
    taken = listed((f"{size} of {name}'s {room}" for name, (size, room) in uses.items()), "and")
    block = search.choices.block
    pace = "hides" if hides_loads(block.m, block.n, block.k) else "is too short to hide"
    return (
        f"The base block is {show_axes(base)}, bounded by "
        f"{listed(bounds, 'and') or 'L1 and the divisors of the tile'}. Its buffers take {taken} "
        f"bytes, and its product {pace} the loads into L0."
    )


def _held(job: Job) -> str:
    operands = {"A": job.settings.a, "B": job.settings.b}
    held = [name for name, operand in operands.items() if operand.held]
    return f", without {listed(held, 'and')}, which the caller holds" if held else ""


def _tile_counts(job: Job, tile: Axes) -> Axes:
    m, n, k = map(ceil_div, job.whole, tile)
    return Axes(m, n, k if job.settings.split_k else 1)


def _core_tile(tiling: Readback) -> Axes:
    return Axes(*(tiling.decoded[f"singleCore{axis}"] for axis in "MNK"))


def shares(job: Job, tiling: Readback) -> Shares | None:
    """M runs fastest and K slowest. With single_shape the kernel's author lays out the rest."""
    if job.settings.single_shape != NOT_SET:
        return None
    tile, whole = _core_tile(tiling), job.whole
    counts, each = _tile_counts(job, tile), []
    for core in range(min(tiling.decoded["usedCoreNum"], counts.m * counts.n * counts.k)):
        m = min(tile.m, whole.m - core % counts.m * tile.m)
        n = min(tile.n, whole.n - core // counts.m % counts.n * tile.n)
        each.append(m * n * min(tile.k, whole.k - core // (counts.m * counts.n) * tile.k))
    return Shares(each, whole.m * whole.n * whole.k, "multiply-adds")


def grid(job: Job, tiling: Readback) -> Grid:
    tile = _core_tile(tiling)
    tiles = Blocks(job.whole.m, job.whole.n, tile.m, tile.n)
    shared_from = 0 if _tile_counts(job, tile).k > 1 else None
    return tiles.grid(tiling.decoded["usedCoreNum"], down_first=True, split_from=shared_from)
