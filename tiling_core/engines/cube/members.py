"""From the searches' choices to the members of a `TCubeTiling`, and the library's last checks."""

import math
from dataclasses import dataclass, replace

from tiling_core.engines.cube.base_block import BaseBlock
from tiling_core.engines.cube.divisors import aligned_share, ceil_or_zero
from tiling_core.engines.cube.grid import Triple
from tiling_core.engines.cube.job import (
    FRACTAL_SIDE,
    Job,
    block_bytes,
    failure,
    line_elements,
    show_axes,
)
from tiling_core.engines.cube.l1_room import L1Plan, Staging
from tiling_core.engines.cube.settings import NOT_SET, NZ, Axes
from tiling_core.engines.cube.wire import CubeTiling
from tiling_core.model.arith import ceil_div, round_up, signed, trunc_div
from tiling_core.model.dtypes import BITS

M_FIRST, N_FIRST = 0, 1
ACCUMULATOR_BYTES = 4
# Quirk: the 8-bit floats are missing here, so a split K of theirs covers half of the length.
_SPLIT_K_GRAINS = {"float32": 8, "int8": 32, "int4": 64}


@dataclass(slots=True)
class Choices:
    """What a route decides. `l1` is the bytes that it planned with."""

    cuts: Triple
    block: BaseBlock
    plan: L1Plan
    l1: int
    is_quick: bool = False


@dataclass(slots=True)
class _Depth:
    """One operand's base blocks in L1: along K and along M or N in a load, and in all."""

    along_k: int
    across: int
    total: int


@dataclass(slots=True)
class Holding:
    """The base blocks of A and of B that L1 holds, and the bytes taken of L1 and of L0C."""

    a: _Depth
    b: _Depth
    l1_bytes: int
    l0c_bytes: int


def base_of(job: Job, block: BaseBlock) -> Axes:
    """Give a base block in elements."""
    return Axes(FRACTAL_SIDE * block.m, FRACTAL_SIDE * block.n, job.fractal_k * block.k)


def holding_of(job: Job, choices: Choices, base: Axes, plan: L1Plan) -> Holding:
    """The outer product may have changed `base` and `plan`. The quick routes check nothing."""
    a, b = _depth(plan.a, choices.block.k), _depth(plan.b, choices.block.k)
    if job.settings.b.dtype == "float32":
        b = _depth_of_float32(job, choices.l1, base, a, b, plan.b.buffers)
    elif b.across > b.total:
        b.across = b.total
    holding = Holding(a, b, _l1_bytes(job, base, a, b), ACCUMULATOR_BYTES * base.m * base.n)
    if not choices.is_quick:
        _check_holding(job, choices.l1, base, holding)
    return holding


def members_of(job: Job, choices: Choices) -> CubeTiling:
    settings, block, plan = job.settings, choices.block, choices.plan
    tile = job.extent if job.cores == 1 else _core_tile(job, choices)
    base = base_of(job, block)
    order = _iterate_order(job, tile, base, plan)
    if settings.outer_product:
        base, plan = _for_outer_product(job, tile, base, plan, order)
    holding = holding_of(job, choices, base, plan)
    if settings.batch_count > 0 and not (settings.normal_batches or choices.is_quick):
        _check_batch(job, choices.l1, tile)
    cube, a, b = CubeTiling(), holding.a, holding.b
    cube.cores = math.prod(choices.cuts) if settings.single_shape == NOT_SET else settings.cores
    cube.m, cube.n, cube.ka = settings.matrices
    cube.kb = settings.b_depth or cube.ka
    cube.core_m, cube.core_n, cube.core_k = tile
    cube.base_m, cube.base_n, cube.base_k = base
    cube.depth_a, cube.step_m, cube.step_ka = a.total, a.across, a.along_k
    cube.depth_b, cube.step_n, cube.step_kb = b.total, b.across, b.along_k
    cube.has_bias, cube.iterate_order = settings.bias is not None, order
    cube.l1_bytes, cube.l0c_bytes = holding.l1_bytes, holding.l0c_bytes
    cube.l0a_buffers, cube.l0b_buffers, cube.l0c_buffers = block.a_buffers, block.b_buffers, 1
    cube.a_layout, cube.b_layout = settings.a_layout, settings.b_layout
    cube.c_layout, cube.batch_count = settings.c_layout, settings.batch_count
    cube.reserved_batch = 1
    return cube


def _core_tile(job: Job, choices: Choices) -> Axes:
    """Give a core's tile in elements, with its rows in whole lines where they must or can be."""
    settings, (m_cut, n_cut, k_cut) = job.settings, choices.cuts
    a, b, c = settings.a, settings.b, settings.c
    minds_lines = choices.is_quick or NZ in (a.format, b.format)
    aligns_m = c.format == NZ or (minds_lines and a.transposed)
    aligns_n = c.format == NZ or (minds_lines and (not b.transposed or _writes_most(job, choices)))
    rows, columns = FRACTAL_SIDE * job.fractals.m, FRACTAL_SIDE * job.fractals.n
    m, _ = aligned_share(rows, m_cut, line_elements(a.dtype) if aligns_m else 0)
    n, _ = aligned_share(columns, n_cut, line_elements(b.dtype) if aligns_n else 0)
    if not settings.split_k:
        return Axes(m, n, ceil_div(job.whole.k, k_cut))
    grains = (grain for dtype, grain in _SPLIT_K_GRAINS.items() if dtype in (a.dtype, b.dtype))
    return Axes(m, n, ceil_div(job.fractals.k, k_cut) * next(grains, FRACTAL_SIDE))


def _writes_most(job: Job, choices: Choices) -> bool:
    a, b, c = job.settings.a, job.settings.b, job.settings.c
    m, n, k = map(ceil_div, job.whole, choices.cuts)
    # Quirk: each operand is counted in the other's dtype.
    read = signed(n * k * BITS[a.dtype], 32) + signed(m * k * BITS[b.dtype], 32)
    return 2 * BITS[c.dtype] * signed(m * n, 32) > read


def _iterate_order(job: Job, tile: Axes, base: Axes, plan: L1Plan) -> int:
    """Advance along the axis that lets the operand with all of K in L1 stay there."""
    if job.settings.iterate_order is not None:
        return job.settings.iterate_order
    if tile.k > plan.a.k * job.fractal_k:
        return M_FIRST
    if tile.k > plan.b.k * job.fractal_k:
        return N_FIRST
    keeping_a = tile.m + tile.n * ceil_or_zero(tile.m, plan.a.blocks * base.m)
    keeping_b = tile.n + tile.m * ceil_or_zero(tile.n, plan.b.blocks * base.n)
    return N_FIRST if signed(keeping_a, 32) < signed(keeping_b, 32) else M_FIRST


def _for_outer_product(
    job: Job, tile: Axes, base: Axes, plan: L1Plan, order: int
) -> tuple[Axes, L1Plan]:
    """The outer product works on two blocks of C at once, so it may halve the block."""
    settings = job.settings
    if base.k < tile.k and (settings.batch_count or not settings.norm_config):
        raise failure(
            f"OUTER_PRODUCT needs all of a core's K, {tile.k}, in one base block, but that holds "
            f"{base.k}; use INNER_PRODUCT, or mm_config_type 0 without batch_num",
            "schedule_type",
        )
    if 2 * ACCUMULATOR_BYTES * base.m * base.n <= settings.buffers.l0c:
        return base, plan
    if order == M_FIRST:
        b = replace(plan.b, blocks=2 * plan.b.blocks)
        return base._replace(n=round_up(base.n // 2, FRACTAL_SIDE)), replace(plan, b=b)
    a = replace(plan.a, blocks=2 * plan.a.blocks)
    return base._replace(m=round_up(base.m // 2, FRACTAL_SIDE)), replace(plan, a=a)


def _depth(staging: Staging, base_k: int) -> _Depth:
    steps = ceil_or_zero(staging.k, base_k)
    return _Depth(steps, staging.blocks, signed(steps * staging.blocks * staging.buffers, 32))


def _depth_of_float32(job: Job, l1: int, base: Axes, a: _Depth, b: _Depth, buffers: int) -> _Depth:
    """A float32 B is padded to 16 along K, so fewer of its blocks may fit."""
    settings, total = job.settings, b.total
    if settings.buffers.is_a2:
        padded_k = round_up(base.k, FRACTAL_SIDE)
        a_k = padded_k if settings.a.dtype == "float32" and settings.a.transposed else base.k
        if 4 * (a.total * base.m * a_k + total * base.n * padded_k) > l1:
            total = max(total * base.k // padded_k, 1)
    across = min(b.across, total)
    if base.k == 8:
        return _Depth(1, across, across * buffers)
    return _Depth(b.along_k, across, total)


def _l1_bytes(job: Job, base: Axes, a: _Depth, b: _Depth) -> int:
    settings = job.settings
    a_size, b_size = block_bytes(job, a.total * base.m, b.total * base.n, base.k)
    size = (0 if settings.a.held else a_size) + (0 if settings.b.held else b_size)
    if settings.bias and settings.buffers.is_a2 and not settings.bias.held:
        size += base.n * job.bias_bytes // FRACTAL_SIDE
    return size


def _check_holding(job: Job, l1: int, base: Axes, holding: Holding) -> None:
    a, b, l1_bytes, l0c_bytes = holding.a, holding.b, holding.l1_bytes, holding.l0c_bytes
    has_blocks = a.across and a.total and b.across and b.total
    are_steps_sound = has_blocks and a.across <= a.total and b.across <= b.total
    if not are_steps_sound or l1_bytes > l1 or l0c_bytes > job.settings.buffers.l0c:
        raise failure(
            f"it finds no way to keep base blocks of {show_axes(base)} in {l1} bytes of L1 (its "
            f"best plan has {a.total} of A and {b.total} of B, in {l1_bytes} bytes); raise "
            "buffer_space, or fix a smaller block with fix_split"
        )


def _check_batch(job: Job, l1: int, tile: Axes) -> None:
    count = job.settings.batch_count
    # Quirk: B and the bias are counted in A's dtype.
    bits = count * BITS[job.settings.a.dtype]
    operands = (tile.m + tile.n) * tile.k * bits
    bias = tile.n * bits if job.settings.bias else 0
    if signed(trunc_div(signed(operands, 32), 8) + trunc_div(signed(bias, 32), 8), 32) > l1:
        raise failure(
            f"batch_num is {count}, and that many of a core's A and B take "
            f"{(operands + bias) // 8} bytes, but L1 has {l1}; multiply fewer in one call",
            "batch_num",
        )
