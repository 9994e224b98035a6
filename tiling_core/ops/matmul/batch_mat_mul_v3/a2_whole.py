"""The templates of A2 and A3 that deal whole matrices, and load several into L1 at a time."""

from tiling_core.declare.grid import Grid
from tiling_core.declare.template import Declined, Readback, Shares
from tiling_core.engines.blocks import dealt_shares, describe_waves
from tiling_core.model.arith import ceil_div, round_down
from tiling_core.ops.matmul._a2.conversion import FAST_ROW_BYTES, is_narrow
from tiling_core.ops.matmul._a2.explain import block_steps, conversion_steps
from tiling_core.ops.matmul._a2.plan import FULL_AREA, WIDEST_BIAS, Input
from tiling_core.ops.matmul._a2.retune import LONGEST_SIDE_BYTES, least_padding, with_longest_k
from tiling_core.ops.matmul._a2.wire import BatchWalk
from tiling_core.ops.matmul._product.account import matrices_grid
from tiling_core.ops.matmul._product.buffers import L0_HALF_BYTES, Block, Loads
from tiling_core.ops.matmul._product.problem import FRACTAL_ROW_BYTES, Product, Stored, pad
from tiling_core.ops.matmul._product.words import show_bytes
from tiling_core.ops.matmul.batch_mat_mul_v3.a2_choice import Choice, Start
from tiling_core.ops.matmul.batch_mat_mul_v3.a2_groups import regrouped
from tiling_core.ops.matmul.batch_mat_mul_v3.problem import (
    pair_and_bias_bytes,
    why_not_plain_pairs,
)

# The one batch, M, K and N with a transposed x2 that upstream tuned for holding several of x1.
_TUNED_SHAPE = (1500, 1, 128, 512)
_TUNED_BLOCK, _TUNED_LOADS = Block(16, 64, 128), Loads(8, 4, 16, 8)


def _why_not(product: Product) -> str:
    if product.batch.y < 2 * product.cores:
        return "there are fewer than 2 matrices a core"
    if product.bias_bytes and not product.batch.has_own_biases:
        return "the matrices share one bias"
    return why_not_plain_pairs(product)


def _pairs_in_l1(product: Product) -> int:
    return product.chip.l1_bytes // pair_and_bias_bytes(product)


def several_pairs(start: Start) -> Choice | Declined:
    product, count = start.product, start.product.batch.y
    if reason := _why_not(product):
        return Declined(reason)
    pairs = round_down(min(_pairs_in_l1(product), count // product.cores), 2)
    if not pairs:
        return Declined(f"two pairs of {show_bytes(pair_and_bias_bytes(product))} do not fit L1")
    plan, block = regrouped(start.retuned), _block_for_pairs(product)
    # Quirk: the loads and the conversion tiles stay as they were for the earlier choices.
    plan.origin = "A core takes whole matrices, so the block is as large as L0 allows."
    plan.block, plan.share = block, Block(product.m, product.n, product.k)
    plan.x1 = _converted_if_narrow(product, plan.x1, product.x1)
    plan.x2 = _converted_if_narrow(product, plan.x2, product.x2)
    plan.loaded_matrices = pairs
    converted, size, l2_bytes = count, count * plan.converted_bytes, product.chip.l2_bytes
    if size > l2_bytes and (in_l2 := l2_bytes // 4 // plan.converted_bytes) > pairs:
        converted, size = in_l2, 2 * in_l2 * plan.converted_bytes
    is_one_block = product.m <= block.m and product.n <= block.n and 2 * block.area <= FULL_AREA
    return Choice(
        plan,
        BatchWalk(converted, pairs),
        size,
        converts=plan.converts,
        writes_several=is_one_block and count > 1000 and product.m * product.n > 1,
    )


def _converted_if_narrow(product: Product, given: Input, matrix: Stored) -> Input:
    row_bytes = matrix.width * product.element_bytes
    is_slow = row_bytes == FRACTAL_ROW_BYTES or row_bytes not in FAST_ROW_BYTES
    is_ragged = is_narrow(product, matrix.width) and not product.fills_lines(matrix.width)
    return Input(matrix.rows > 4 and is_ragged and is_slow, tile=given.tile)


def _block_for_pairs(product: Product) -> Block:
    longest = product.elements_in(LONGEST_SIDE_BYTES)
    pieces = ceil_div(product.m, longest)
    height = pad(ceil_div(product.m, pieces))
    width = least_padding(product.n, longest, ceil_div(product.elements_in(L0_HALF_BYTES), height))
    if product.bias_bytes:
        width = min(width, WIDEST_BIAS)
    while height * width > FULL_AREA:
        pieces += 1
        height = pad(ceil_div(product.m, pieces))
    return with_longest_k(product, height, width)


def several_of_x1(start: Start) -> Choice | Declined:
    product, count = start.product, start.product.batch.y
    if product.is_half or product.bias_bytes:
        return Declined("it is for float32 without a bias")
    if reason := _why_not(product):
        return Declined(reason)
    if product.only_x2_transposed and (count, product.m, product.k, product.n) != _TUNED_SHAPE:
        return Declined("x2 alone is transposed")
    x1_elements, x2_elements = pad(product.m) * pad(product.k), pad(product.n) * pad(product.k)
    room = product.elements_in(product.chip.l1_bytes) - x2_elements
    held = min(room // x1_elements, count // product.cores)
    if held < 2:
        return Declined("two matrices of x1 and one of x2 do not fit L1")
    plan = regrouped(start.retuned)
    depth = max(round_down(x2_elements // (plan.block.n * plan.block.k), 4), 2)
    plan.loads = Loads(plan.loads.x1_steps, depth // 2, plan.loads.x1_depth, depth)
    if product.only_x2_transposed:
        plan.block, plan.loads = _TUNED_BLOCK, _TUNED_LOADS
    plan.share, plan.loaded_matrices = Block(product.m, product.n, product.k), 1
    return Choice(plan, BatchWalk(count, held_x1=held, held_x2=1), plan.converted_bytes)


def held_bytes(product: Product, walk: BatchWalk) -> int:
    """Give the bytes of the whole matrices that L1 holds."""
    lengths = walk.held_x1 * pad(product.m) + walk.held_x2 * pad(product.n)
    unpaired = lengths * pad(product.k) * product.element_bytes
    return walk.pairs * pair_and_bias_bytes(product) + unpaired


def steps(start: Start, choice: Choice) -> list[str]:
    product, walk = start.product, choice.walk
    held = f"{walk.pairs} whole pairs" if walk.pairs else f"{walk.held_x1} of x1 and one of x2"
    return [
        *block_steps(choice.matrix),
        f"A core has at least {product.batch.y // product.cores} products, and L1 holds {held} at "
        f"a time, in {show_bytes(held_bytes(product, walk))}.",
        describe_waves(product.batch.y, product.cores, "product"),
        *(conversion_steps(choice.matrix) if choice.converts else ()),
    ]


def shares(_: Start, tiling: Readback) -> Shares:
    batch = tiling.decoded["multiBatchInfo"]
    return dealt_shares(batch["cBatchDimAll"], batch["batchUsedCoreNum"], "matrices")


def grid(start: Start, tiling: Readback) -> Grid:
    return matrices_grid(start.product, tiling.decoded["multiBatchInfo"]["batchUsedCoreNum"])
