"""Keeping one input in L1 while the other streams past it."""

from tiling_core.model.arith import ceil_div, round_down
from tiling_core.ops.matmul._a5.plan import (
    EFFICIENT_LOAD_BYTES,
    MOST_BASIC_STEPS,
    SHORT_ROW_BYTES,
    Cuts,
    Plan,
)
from tiling_core.ops.matmul._a5.search import ub_buffers_for
from tiling_core.ops.matmul._product.buffers import (
    L0_HALF_BYTES,
    L1_BYTES,
    SUM_BYTES,
    X1_RESIDENT,
    X2_RESIDENT,
    Block,
    Loads,
    l0c_buffers_for,
)
from tiling_core.ops.matmul._product.problem import FRACTAL, Product, pad
from tiling_core.ops.matmul._product.spread import ways_to_cut


def resident_bytes(product: Product, length: int) -> int:
    """Of the input that has `length` rows or columns beside K."""
    return pad(length) * pad(product.k) * product.element_bytes


def keep_x1(product: Product, plan: Plan, *, is_batched: bool) -> Plan:
    """Change the plan, and give it back."""
    _keep_rows(product, plan, 2 * product.bias_bytes * plan.block.n, is_batched)
    plan.residency = X1_RESIDENT
    return plan


def keep_x2(product: Product, plan: Plan, *, is_batched: bool) -> Plan:
    """Change the plan, and give it back."""
    plan.block = plan.block.mirrored()
    _keep_rows(product.mirrored(), plan, product.bias_bytes * pad(product.n), is_batched)
    plan.block, plan.loads = plan.block.mirrored(), plan.loads.mirrored()
    plan.tail_cuts, plan.residency = Cuts(plan.tail_cuts.n, 1), X2_RESIDENT
    plan.ub_buffers = ub_buffers_for(product, plan.block)
    return plan


def _keep_rows(product: Product, plan: Plan, bias_bytes: int, is_batched: bool) -> None:
    held = resident_bytes(product, product.m)
    room = L1_BYTES - held - bias_bytes
    block = plan.block.with_n(_streamed_width(product, plan.block, room, is_batched))
    block, steps = _streamed_load(product, block, room)
    load_bytes = steps * block.k * block.n * product.element_bytes
    fits_four = 4 * load_bytes + held + (0 if is_batched else 2 * bias_bytes) <= L1_BYTES
    all_steps, down = ceil_div(pad(product.k), block.k), ceil_div(product.m, block.m)
    across = ceil_div(product.n, block.n)
    column_cuts = most_cuts(product, block.n, is_contiguous=not product.x2_transposed)
    plan.cores, plan.block = min(across * product.batch.y, product.cores), block
    plan.loads = Loads(all_steps, steps, all_steps * down, 2 * steps, step_m=down)
    plan.l0c_buffers, plan.l1_buffers = l0c_buffers_for(product, block), 4 if fits_four else 2
    plan.tail_cuts = Cuts(1, min(ways_to_cut(across, product.cores), column_cuts))


def _streamed_width(product: Product, block: Block, room: int, is_batched: bool) -> int:
    by_l1 = room // (2 * block.k * product.element_bytes)
    by_l0c = product.chip.l0c_bytes // (2 * SUM_BYTES * block.m)
    width = min(block.n, round_down(min(by_l1, by_l0c), FRACTAL))
    if not is_batched:
        width = min(width, pad(ceil_div(product.n, product.cores)))
    grain = product.elements_in(SHORT_ROW_BYTES)
    return round_down(width, grain) if not product.x2_transposed and width > grain else width


def _streamed_load(product: Product, block: Block, room: int) -> tuple[Block, int]:
    """Give the block, whose K may have doubled, and the steps of K in one load of x2."""
    size, is_k_contiguous = product.element_bytes, product.x2_transposed
    fitting = room // (2 * block.k * block.n * size)
    most = min(ceil_div(product.k, block.k), fitting, MOST_BASIC_STEPS)
    is_ragged = is_k_contiguous and most == fitting and most * block.k % 256 != 0
    if is_ragged and 2 * block.k * block.m * size <= L0_HALF_BYTES:
        # Quirk: the steps that fit L1 are not counted again for the longer block.
        k = 2 * block.k
        block = Block(block.m, min(block.n, L0_HALF_BYTES // (k * size)), k)
    for steps in range(1, most):
        k = steps * block.k
        is_large = block.n * k * size >= EFFICIENT_LOAD_BYTES
        if is_large and (not is_k_contiguous or product.fills_lines(k)):
            return block, steps
    return block, max(most, 1)


def most_cuts(product: Product, side: int, *, is_contiguous: bool) -> int:
    """Along an input's contiguous axis, a further cut must not shorten rows that are short."""
    return ceil_div(side, product.elements_in(SHORT_ROW_BYTES)) if is_contiguous else product.cores
