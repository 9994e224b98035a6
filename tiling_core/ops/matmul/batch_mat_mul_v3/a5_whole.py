"""Ascend950's two templates that load several whole pairs of matrices into L1 at a time."""

from dataclasses import dataclass

from tiling_core.declare.grid import Grid
from tiling_core.declare.template import Declined, Launch, Readback, Shares
from tiling_core.engines.blocks import deal, describe_waves
from tiling_core.engines.cube.job import LINE_BYTES
from tiling_core.model.arith import KIB, ceil_div, cut, round_down
from tiling_core.model.platforms import Platform
from tiling_core.model.wording import counted
from tiling_core.ops.matmul._a5 import wire
from tiling_core.ops.matmul._a5.plan import (
    BASIC_API,
    BY_TWO_VECTORS,
    DIRECT,
    FULL_SIDE,
    HIGH_LEVEL_API,
    WIDEST_BIAS,
    Plan,
    full_block,
    l2_bypass,
)
from tiling_core.ops.matmul._product.account import Account, dealt_matrices, matrices_grid
from tiling_core.ops.matmul._product.buffers import (
    L0_HALF_BYTES,
    L1_BYTES,
    Block,
    Loads,
    longest_k,
    overflow_warnings,
)
from tiling_core.ops.matmul._product.problem import FRACTAL, SYSTEM_WORKSPACE, Product, pad
from tiling_core.ops.matmul._product.words import describe_block, describe_product, show_bytes
from tiling_core.ops.matmul.batch_mat_mul_v3.a5_key import WHOLE_MATRICES, key_for
from tiling_core.ops.matmul.batch_mat_mul_v3.problem import (
    pair_and_bias_bytes,
    why_not_plain_pairs,
)
from tiling_core.wire.scalars import UINT32
from tiling_core.wire.structs import Member, Struct

_L1_HALF_BYTES = L1_BYTES // 2
_HALF_AREA = FULL_SIDE * FULL_SIDE // 2
_GOOD_USE = 0.8
_UNEVEN = Declined("a pair does not fit L0, and loads of whole pairs would leave many cores idle")

STRUCT = Struct(
    "BatchMatMulV3IterBatchBasicTilingData",
    wire.M,
    wire.N,
    wire.K,
    wire.MATRICES,
    Member(UINT32, "iterBatchL1", "pairs in one load of L1", "plan.l1_pairs"),
    Member(UINT32, "iterBatchL0", "pairs in one load of L0", "plan.l0_pairs"),
    wire.HF32,
    *wire.BASE_BLOCK,
    wire.INNER_BATCH,
    Member(UINT32, "batchX3", "matrices in a fused third input; 1 here", 1),
    Member(UINT32, "needNdDma", "1 if a fused third input is broadcast; 0 here", 0),
    wire.PLANNED_BYPASS,
)


@dataclass(slots=True)
class _Plan:
    l1_pairs: int
    l0_pairs: int
    block: Block
    bypass: int


def _why_not(product: Product) -> str:
    if product.batch.y <= product.cores:
        return "there are no more matrices than cores"
    if product.batch.biases > 1:
        return "each matrix has its own bias"
    if (size := pair_and_bias_bytes(product)) > _L1_HALF_BYTES:
        return f"a pair of matrices takes {show_bytes(size)}, more than half of L1"
    return why_not_plain_pairs(product)


def _whole_pair(product: Product) -> Block:
    return Block(pad(product.m), pad(product.n), pad(product.k))


def _pairs_in_l0(product: Product) -> int:
    pair = _whole_pair(product)
    by_inputs = product.elements_in(L0_HALF_BYTES) // (max(pair.m, pair.n) * pair.k)
    return min(by_inputs, _HALF_AREA // pair.area)


def _is_even(product: Product, pairs: int) -> bool:
    """Whether loads of so many pairs keep the cores busy."""
    waves = ceil_div(ceil_div(product.batch.y, pairs), product.cores)
    return product.batch.y / product.cores / (waves * pairs) >= _GOOD_USE


def _plan(product: Product, _: Platform) -> _Plan | Declined:
    if reason := _why_not(product):
        return Declined(reason)
    in_l0, in_l1 = _pairs_in_l0(product), _L1_HALF_BYTES // pair_and_bias_bytes(product)
    fits_l0 = in_l0 > 0 and (not product.bias_bytes or pad(product.n) <= WIDEST_BIAS)
    if not fits_l0 and not _is_even(product, in_l1):
        return _UNEVEN
    in_l1 = min(in_l1, ceil_div(product.batch.y, product.cores))
    if product.pair_bytes > 8 * KIB:
        in_l1 = min(in_l1, 8)
    block = _whole_pair(product) if fits_l0 else _cut_to_l0(product)
    load = Block(product.m, product.n, product.k)
    bypass = l2_bypass(product, block, load, load)
    return _Plan(in_l1, max(min(in_l0, in_l1), 1), block, bypass)


def _cut_to_l0(product: Product) -> Block:
    """Keep the shortest of the three sides whole, and cut the others to what L0 then allows."""
    height, width, k = pad(product.m), pad(product.n), pad(product.k)
    room = product.elements_in(L0_HALF_BYTES)
    if k >= min(height, width):
        k = min(k, room // min(height, width))
    height, width = min(height, room // k), min(width, room // k)
    if product.bias_bytes:
        width = min(width, WIDEST_BIAS)
    if height >= width:
        height = min(height, _HALF_AREA // width)
    else:
        width = min(width, _HALF_AREA // height)
    return Block(*(max(round_down(side, FRACTAL), FRACTAL) for side in (height, width, k)))


def _launch(product: Product, plan: _Plan) -> Launch:
    is_ragged = product.n > product.elements_in(LINE_BYTES) and not product.fills_lines(product.n)
    way_out = BY_TWO_VECTORS if is_ragged and product.has_two_vectors_a_cube else DIRECT
    return Launch(
        key=key_for(product, BASIC_API, WHOLE_MATRICES, way_out=way_out),
        block_dim=product.cores,
        workspaces=[SYSTEM_WORKSPACE],
        struct=STRUCT,
        warnings=overflow_warnings(product, plan.block, 2 * plan.l1_pairs * product.pair_bytes),
    )


def _describe_pairs(product: Product, pairs: int) -> str:
    return (
        f"A pair of matrices takes {show_bytes(pair_and_bias_bytes(product))} of L1, and a core "
        f"has up to {ceil_div(product.batch.y, product.cores)}; it loads {pairs} at a time"
    )


def _steps(product: Product, plan: _Plan) -> list[str]:
    return [
        describe_product(product),
        f"{_describe_pairs(product, plan.l1_pairs)}, and L0 takes {plan.l0_pairs}.",
        describe_block(product, plan.block),
        describe_waves(ceil_div(product.batch.y, plan.l1_pairs), product.cores, "load"),
    ]


def _shares(product: Product, tiling: Readback) -> Shares:
    pairs, cores = tiling.decoded["iterBatchL1"], tiling.block_dim or 1
    loads, last = cut(tiling.decoded["b"], pairs)
    each = [count * pairs for count in deal(loads, cores)]
    each[(loads - 1) % cores] -= pairs - last
    return Shares(each, product.batch.y, "matrices")


def _grid(product: Product, tiling: Readback) -> Grid:
    return matrices_grid(product, tiling.block_dim or 1, tiling.decoded["iterBatchL1"])


def _plan_high_level(product: Product, _: Platform) -> wire.Batched | Declined:
    if reason := _why_not(product):
        return Declined(reason)
    if not _pairs_in_l0(product) and not _is_even(product, _L1_HALF_BYTES // product.pair_bytes):
        return _UNEVEN
    m, n, k = product.m, product.n, product.k
    pairs = min(L1_BYTES // pair_and_bias_bytes(product), ceil_div(product.batch.y, product.cores))
    is_one_block = max(m, n) <= FULL_SIDE
    height, width = (pad(m), pad(n)) if is_one_block else (FULL_SIDE, FULL_SIDE)
    most = longest_k(product, height, width)
    step = min(k // 2 if most < k or pairs <= 4 else k, most)
    block = Block(height, width, max(pad(step), full_block(product).k))
    steps, down, across = ceil_div(k, block.k), ceil_div(m, height), ceil_div(n, width)
    loads = Loads(steps, steps, steps * down, steps * across, down, across)
    loaded = round_down(pairs, 2)
    written = min(2 * _HALF_AREA // block.area, loaded) if is_one_block else 1
    plan = Plan(product.cores, block, k, loads)
    if written == loaded:
        written //= 2
    return wire.Batched(product, plan, Block(m, n, k), loaded, written)


def _launch_high_level(product: Product, batched: wire.Batched) -> Launch:
    l1_bytes = batched.loaded_matrices * pair_and_bias_bytes(product)
    return Launch(
        key=key_for(product, HIGH_LEVEL_API, WHOLE_MATRICES),
        block_dim=product.cores,
        workspaces=[SYSTEM_WORKSPACE],
        struct=wire.FULL,
        warnings=overflow_warnings(product, batched.plan.block, l1_bytes),
    )


def _high_level_steps(product: Product, batched: wire.Batched) -> list[str]:
    return [
        describe_product(product),
        f"{_describe_pairs(product, batched.loaded_matrices)}, and writes "
        f"{counted(batched.written_matrices, 'result')} at a time.",
        describe_block(product, batched.plan.block),
        describe_waves(product.batch.y, product.cores, "product"),
    ]


TEMPLATE = Account(_steps, _shares, _grid).template(
    "WholeMatrices", "to more products than cores, each of which fits half of L1", _plan, _launch
)
HIGH_LEVEL_TEMPLATE = dealt_matrices(_high_level_steps, "cBatchDimAll").template(
    "WholeMatricesHighLevel",
    "to such products where only their bias kept WholeMatrices from taking them",
    _plan_high_level,
    _launch_high_level,
)
