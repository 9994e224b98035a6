"""Choosing the block and the loads again for a batch, whose matrices keep the cores busy."""

from tiling_core.engines.cube.steps import nested
from tiling_core.model.arith import (
    KIB,
    ceil_div,
    ceil_power_of_two,
    floor_power_of_two,
    round_down,
    round_up,
)
from tiling_core.ops.matmul._a2.plan import FULL_AREA, LONG_SIDE, SHORT_SIDE, WIDEST_BIAS, Plan
from tiling_core.ops.matmul._product.buffers import (
    BIAS_ROOM,
    L0_HALF_BYTES,
    L1_BYTES,
    Block,
    block_count,
    double_buffered,
    longest_k,
    one_block,
)
from tiling_core.ops.matmul._product.problem import FRACTAL, Product, pad

# A side of this many bytes leaves room in L0 for one fractal of K.
LONGEST_SIDE_BYTES = 2 * KIB
_POOR_USE = 0.6
_RETUNED = (
    "The batch is counted on to keep the cores busy, so the block is sized for one matrix: as "
    "large as L0 allows, with little padding."
)


def least_padding(length: int, longest: int, shortest: int) -> int:
    """Halve a power of two to find the side that pads an axis least."""
    best = side = max(min(ceil_power_of_two(length), longest), FRACTAL)
    # Quirk: the halving stops at a side that divides the axis, and does not take it.
    while side >= shortest and length % side:
        if round_up(length, side) < round_up(length, best):
            best = side
        side //= 2
    return best


def with_longest_k(product: Product, height: int, width: int) -> Block:
    return Block(height, width, min(longest_k(product, height, width), pad(product.k)))


def retune(plan: Plan, widest_transposed: int | None = None) -> None:
    """`widest_transposed` replaces the limit on the columns of a transposed x2 with a long K."""
    product, full_sides = plan.product, (SHORT_SIDE, LONG_SIDE)
    is_large = product.m >= LONG_SIDE and product.n > LONG_SIDE
    is_full = plan.block.m in full_sides and plan.block.n in full_sides
    if plan.groups.are_several or (is_large and is_full):
        return
    sides = _sides(product, LONGEST_SIDE_BYTES, widest_transposed)
    if product.is_half:
        halved = _sides(product, LONGEST_SIDE_BYTES // 2, widest_transposed)
        if halved != sides and _is_better(product, halved, sides):
            sides = halved
    # Quirk: the groups still count the earlier blocks.
    plan.block, plan.origin = with_longest_k(product, *sides), _RETUNED


def _sides(product: Product, side_bytes: int, widest_transposed: int | None) -> tuple[int, int]:
    longest, l0_elements = product.elements_in(side_bytes), product.elements_in(L0_HALF_BYTES)
    has_long_k = product.k >= 2 * FRACTAL
    if product.x1_transposed:
        height = least_padding(product.m, longest, max(l0_elements // min(product.n, 512), 32))
    else:
        tallest = longest // 2 if has_long_k else longest
        height = pad(ceil_div(product.m, ceil_div(product.m, tallest)))
    if product.x2_transposed and has_long_k:
        longest = widest_transposed or longest // 2
    narrowest = max(min(l0_elements // height, product.elements_in(512)), 32)
    width = least_padding(product.n, longest, narrowest)
    return height, min(width, floor_power_of_two(FULL_AREA // height))


def _is_better(product: Product, sides: tuple[int, int], other: tuple[int, int]) -> bool:
    use = _use(product, *other)
    is_busier = use < _POOR_USE and _use(product, *sides) > use
    return is_busier or _traffic(*sides) < _traffic(*other)


def _traffic(height: int, width: int) -> float:
    return 1 / height + 1 / width


def _use(product: Product, height: int, width: int) -> float:
    blocks = product.batch.y * block_count(product, height, width)
    return blocks / round_up(blocks, product.cores)


def set_batch_loads(plan: Plan, room: int = L1_BYTES) -> None:
    """Give each input half of the `room` in L1, and each core one block at a time."""
    product, block = plan.product, plan.block
    if product.bias_bytes:
        room, block = room - BIAS_ROOM, block.with_n(min(block.n, WIDEST_BIAS))
    half = product.elements_in(room // 2) // block.k
    x1_steps, x2_steps = nested(_steps_of(half // block.m), _steps_of(half // block.n))
    plan.block, plan.loads = block, double_buffered(x1_steps, x2_steps)
    plan.share = one_block(product, block)


def _steps_of(depth: int) -> int:
    """Give the steps in each of two buffers: an even number, or else one."""
    return round_down(depth, 4) // 2 if depth >= 4 else 1
