"""Ascend950's template that multiplies several small pairs as one, and keeps the diagonal."""

import math
from typing import NamedTuple

from tiling_core.declare.template import Declined, Launch
from tiling_core.engines.blocks import describe_waves
from tiling_core.model.arith import ceil_div, round_down, round_up
from tiling_core.model.platforms import Platform
from tiling_core.model.wording import counted
from tiling_core.ops.matmul._a5 import wire
from tiling_core.ops.matmul._a5.plan import BASIC_API, l2_bypass
from tiling_core.ops.matmul._product.account import dealt_matrices
from tiling_core.ops.matmul._product.buffers import (
    L0_HALF_BYTES,
    L1_BYTES,
    SUM_BYTES,
    Block,
    overflow_warnings,
)
from tiling_core.ops.matmul._product.problem import (
    FRACTAL,
    FRACTAL_ROW_BYTES,
    SYSTEM_WORKSPACE,
    Product,
    pad,
)
from tiling_core.ops.matmul._product.words import describe_block, describe_product
from tiling_core.ops.matmul.batch_mat_mul_v3.a5_key import KEY, MERGED
from tiling_core.ops.matmul.batch_mat_mul_v3.problem import why_not_plain_pairs
from tiling_core.wire.scalars import UINT32
from tiling_core.wire.structs import Member, Struct

_LEAST_PAIRS = 4
_LONGEST_STEP = 64

STRUCT = Struct(
    "BatchMatMulV3MergeBatchBasicTilingData",
    wire.M,
    wire.N,
    wire.K,
    wire.MATRICES,
    Member(UINT32, "batchAL1", "matrices of x1 in one load of L1", "plan.pairs"),
    Member(UINT32, "batchBL1", "matrices of x2 in one load of L1", "plan.pairs"),
    Member(UINT32, "batchL0", "pairs that are multiplied as one", "plan.pairs"),
    Member(UINT32, "kL1", "length along K of one load of L1", "plan.load_k"),
    wire.BASE_BLOCK[-1],
    wire.HF32,
    wire.PLANNED_BYPASS,
)


class _Plan(NamedTuple):
    """`block` is that of all the `pairs` together."""

    pairs: int
    block: Block
    load_k: int
    bypass: int


def _has_transposed_rows(product: Product) -> bool:
    return product.x1_transposed and product.m > 1


def _why_not(product: Product) -> str:
    if product.batch.y < _LEAST_PAIRS * product.cores:
        return f"there are fewer than {_LEAST_PAIRS} matrices a core"
    if product.bias_bytes or product.is_full_float32:
        return "it takes no bias, and float32 only as HF32"
    if round_up(product.k, product.fractal_width) < _LONGEST_STEP or product.m > product.n:
        return f"it needs K of about {_LONGEST_STEP} or more, and M no larger than N"
    m, width = product.m, pad(product.n)
    height = _LEAST_PAIRS * pad(m) if _has_transposed_rows(product) else pad(_LEAST_PAIRS * m)
    step_bytes = (
        FRACTAL_ROW_BYTES if product.only_x2_transposed else FRACTAL * product.element_bytes
    )
    fits_l0c = 2 * SUM_BYTES * _LEAST_PAIRS * height * width <= product.chip.l0c_bytes
    if not fits_l0c or max(height, _LEAST_PAIRS * width) * step_bytes > L0_HALF_BYTES:
        return f"{_LEAST_PAIRS} pairs do not fit L0"
    return why_not_plain_pairs(product)


def _pairs_in_l0c(product: Product) -> int:
    """Solve for the pairs whose square fits half of L0C, allowing for the rows' padding."""
    fractal_rows = (pad(product.m) if product.x1_transposed else product.m) / FRACTAL
    area = 2048 / pad(product.n) * fractal_rows
    fractals = math.ceil(math.sqrt(area + 225 / 1024) - 15 / 32)
    return max(math.floor(min(area / fractals / fractal_rows, fractals / fractal_rows)), 1)


def _plan(product: Product, _: Platform) -> _Plan | Declined:
    if reason := _why_not(product):
        return Declined(reason)
    m, n, l0_elements = product.m, product.n, product.elements_in(L0_HALF_BYTES)
    step = round_down(l0_elements // (_LEAST_PAIRS * pad(n)), FRACTAL)
    step = min(max(step, FRACTAL), _LONGEST_STEP)
    per_core = ceil_div(product.batch.y, product.cores)
    pairs = min(_pairs_in_l0c(product), per_core, max(l0_elements // step // pad(n), 1))
    block = Block(pairs * pad(m) if product.x1_transposed else pad(pairs * m), pairs * pad(n), step)
    # Quirk: the steps of K in a load are also limited by the loads of the batch that a core has.
    load_k = step * min(
        ceil_div(per_core, pairs),
        product.elements_in(L1_BYTES // 4) // (max(block.m, block.n) * step),
        ceil_div(round_up(product.k, product.fractal_width), step),
    )
    load = Block(m, n, load_k)
    return _Plan(pairs, block, load_k, l2_bypass(product, block, load, load))


def _launch(product: Product, plan: _Plan) -> Launch:
    transposes = int(_has_transposed_rows(product)), int(product.x2_transposed)
    l1_bytes = 2 * (plan.block.m + plan.block.n) * plan.load_k * product.element_bytes
    return Launch(
        key=KEY.pack(BASIC_API, *transposes, MERGED, 0, 0, 0),
        block_dim=product.cores,
        workspaces=[SYSTEM_WORKSPACE],
        struct=STRUCT,
        warnings=overflow_warnings(product, plan.block, l1_bytes),
    )


def _steps(product: Product, plan: _Plan) -> list[str]:
    per_core = ceil_div(product.batch.y, product.cores)
    return [
        describe_product(product),
        f"A core has up to {per_core} pairs, and multiplies {counted(plan.pairs, 'pair')} as one, "
        f"as many as fit L0; only the diagonal of that product is kept. One load of L1 brings "
        f"{plan.load_k} of K.",
        describe_block(product, plan.block),
        describe_waves(product.batch.y, product.cores, "product"),
    ]


TEMPLATE = dealt_matrices(_steps, "b").template(
    "Merged", "to many products with few rows, of which several fit L0 together", _plan, _launch
)
