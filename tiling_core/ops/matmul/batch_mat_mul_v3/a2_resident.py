"""The templates of A2 and A3 that keep an input in L1 while the other's batch streams past."""

from tiling_core.declare.template import Declined
from tiling_core.model.arith import KIB, ceil_div, round_up
from tiling_core.ops.matmul._a2.plan import Plan
from tiling_core.ops.matmul._product.buffers import (
    L1_BYTES,
    X1_RESIDENT,
    X2_RESIDENT,
    Block,
    Loads,
    l0c_buffers_for,
)
from tiling_core.ops.matmul._product.problem import FRACTAL, Product, pad
from tiling_core.ops.matmul.batch_mat_mul_v3.a2_choice import Choice, Start, choice_of

_MOST_PADDED_BYTES = 448 * KIB


def resident_x1(start: Start) -> Choice | Declined:
    product, plan = start.product, start.retuned
    if reason := _why_not(product, "x1"):
        return Declined(reason)
    block, loads = _keep_rows(product, plan.block, plan.loads.x2_steps, is_bias_kept=False)
    share = _share(product, block, loads)
    return choice_of(_finished(plan, "x1", block, loads, share), X1_RESIDENT)


def resident_x2(start: Start) -> Choice | Declined:
    plan = start.retuned
    if reason := _why_not(start.product, "x2"):
        return Declined(reason)
    mirror = start.product.mirrored()
    block, loads = _keep_rows(mirror, plan.block.mirrored(), plan.loads.x1_steps, is_bias_kept=True)
    share = _share(mirror, block, loads).mirrored()
    return choice_of(_finished(plan, "x2", block.mirrored(), loads.mirrored(), share), X2_RESIDENT)


def _why_not(product: Product, name: str) -> str:
    """`name` is the input to keep."""
    batch = product.batch
    own, others = (batch.x1, batch.x2) if name == "x1" else (batch.x2, batch.x1)
    if own > 1:
        return f"{name} has more than one matrix"
    kept, streamed = (product.x1, product.x2) if name == "x1" else (product.x2, product.x1)
    if others == 1 and product.x1_transposed:
        return "there is only one product, and x1 is transposed"
    if product.nz_bytes(kept) > L1_BYTES // 2:
        return f"{name} takes over half of L1"
    fills_l1 = others * product.nz_bytes(streamed) >= L1_BYTES * product.cores
    if not fills_l1 and others < 4 * product.cores:
        return f"too little would stream past {name} for keeping it to pay"
    return ""


def _keep_rows(
    product: Product, block: Block, steps: int, *, is_bias_kept: bool
) -> tuple[Block, Loads]:
    """Keep x1, and shrink x2's loads to fit beside it: first their `steps` of K, then the block."""
    block, size = _less_padded(product, block), product.element_bytes
    down, all_steps = ceil_div(product.m, block.m), ceil_div(product.k, block.k)
    kept_bytes = down * block.m * all_steps * block.k * size
    bias_bytes = 2 * product.bias_bytes * (down * block.m if is_bias_kept else block.n)
    step_bytes = 2 * block.k * block.n * size
    room = L1_BYTES - kept_bytes - bias_bytes
    steps = max(min(steps, room // step_bytes), 1)
    if (excess := steps * step_bytes - room) > 0 and block.n > FRACTAL:
        column_bytes = 2 * block.k * size + (0 if is_bias_kept else 2 * product.bias_bytes)
        block = block.with_n(max(block.n - pad(ceil_div(excess, column_bytes)), FRACTAL))
    return block, Loads(all_steps, steps, down * all_steps, 2 * steps, step_m=down)


def _less_padded(product: Product, block: Block) -> Block:
    """If padding x1 to whole blocks would crowd L1, shorten the side that pads it more."""
    rows, k = round_up(product.m, block.m), round_up(product.k, block.k)
    if rows * k * product.element_bytes <= _MOST_PADDED_BYTES:
        return block
    if k * product.m >= rows * product.k:
        return block.with_k(FRACTAL)
    return block.with_m(FRACTAL)


def _share(product: Product, block: Block, loads: Loads) -> Block:
    """Where one load takes all of K, the two buffers hold two blocks."""
    blocks = 1 if loads.x2_steps * block.k < product.k else 2
    return Block(product.m, min(product.n, blocks * block.n), product.k)


def _finished(plan: Plan, name: str, block: Block, loads: Loads, share: Block) -> Plan:
    product = plan.product
    tiles = product.batch.y * ceil_div(product.m, share.m) * ceil_div(product.n, share.n)
    plan = plan.copy()
    plan.origin += f" All of {name} stays in L1, and the rest must fit beside it."
    plan.block, plan.share, plan.loads = block, share, loads
    plan.cores, plan.groups = min(tiles, product.cores), plan.groups.only_first()
    plan.l0c_buffers = l0c_buffers_for(product, block)
    return plan
