"""What a plan for Ascend950 means, and each core's share of it as the kernel reads it."""

from typing import Any

from tiling_core.declare.grid import Grid
from tiling_core.declare.template import Readback, Shares
from tiling_core.engines.blocks import Blocks, deal, describe_waves
from tiling_core.model.arith import ceil_div, cut
from tiling_core.model.hazards import WarningItem
from tiling_core.model.wording import counted
from tiling_core.ops.matmul._a5.plan import DIRECT, FULL_SIDE, Plan, held_by
from tiling_core.ops.matmul._a5.residency import resident_bytes
from tiling_core.ops.matmul._a5.wire import Batched
from tiling_core.ops.matmul._product.account import Account, dealt_blocks
from tiling_core.ops.matmul._product.buffers import (
    L1_BYTES,
    X1_RESIDENT,
    X2_RESIDENT,
    overflow_warnings,
)
from tiling_core.ops.matmul._product.problem import Product
from tiling_core.ops.matmul._product.words import (
    describe_block,
    describe_loads,
    describe_product,
    show_bytes,
)
from tiling_core.wire.structs import Decoded


def l1_bytes(product: Product, plan: Plan) -> int:
    held = held_by(product, plan)
    row_bytes = plan.l1_buffers * held.k * product.element_bytes
    if plan.residency == X1_RESIDENT:
        return resident_bytes(product, product.m) + held.n * row_bytes
    if plan.residency == X2_RESIDENT:
        return resident_bytes(product, product.n) + held.m * row_bytes
    return (held.m + held.n) * row_bytes


def basic_warnings(product: Product, plan: Plan) -> list[WarningItem]:
    return overflow_warnings(product, plan.block, l1_bytes(product, plan))


def _basic_steps(product: Product, plan: Plan) -> list[str]:
    held = held_by(product, plan)
    blocks = Blocks(product.m, product.n, held.m, held.n, product.batch.y)
    steps = [
        describe_product(product),
        _describe_choice(product, plan),
        describe_block(product, plan.block),
        _describe_l1(product, plan),
        blocks.describe_cut(),
    ]
    if plan.way_out != DIRECT:
        steps.append("Rows of y are not aligned, so vector cores take the results and write them.")
    return [*steps, *_describe_dealing(product, plan, blocks.total)]


def _describe_choice(product: Product, plan: Plan) -> str:
    if not (score := plan.score):
        return (
            f"The block starts from {FULL_SIDE} x {FULL_SIDE}, which fills L0C, and is not "
            "searched for."
        )
    verdict = (
        "That is more than L2 and memory deliver, so they are the bound"
        if score.is_starved
        else f"L2 and memory deliver that, so the bound is the {counted(product.cores, 'core')}"
    )
    return (
        "Blocks that fit L0 and L1 are scored by their traffic, 1/rows + 1/columns, and by how "
        f"busy they keep the cores. The best is {score.m} x {score.n}: the cores are "
        f"{score.use:.0%} busy, and the traffic is {score.traffic:.4f}. {verdict}."
    )


def _describe_l1(product: Product, plan: Plan) -> str:
    kept = {
        X1_RESIDENT: "x1 stays in L1, which narrows the block, and x2 streams",
        X2_RESIDENT: "x2 stays in L1, which shortens the block, and x1 streams",
    }.get(plan.residency, "Both inputs stream")
    return (
        f"{kept} through {plan.l1_buffers} buffers, {held_by(product, plan).k} of K at a time: "
        f"{show_bytes(l1_bytes(product, plan))} of L1's {show_bytes(L1_BYTES)}."
    )


def _describe_dealing(product: Product, plan: Plan, blocks: int) -> list[str]:
    cores, (row_cuts, column_cuts) = product.cores, plan.tail_cuts
    waves, tail = describe_waves(blocks, cores), blocks % cores
    if plan.share_k < product.k:
        slices, last = cut(product.k, plan.share_k)
        return [
            waves,
            f"So each block of that wave is cut along K into {slices} slices of {plan.share_k} "
            f"(the last has {last}), and vector cores add up the partial sums in the workspace. "
            "Work is counted in slices.",
            describe_waves(tail * slices, cores, "slice"),
        ]
    if row_cuts * column_cuts > 1 and product.batch.y == 1:
        parts = row_cuts * column_cuts
        return [
            waves,
            f"So each block of the last wave is cut into {row_cuts} x {column_cuts} parts, which "
            f"occupy up to {counted(tail * parts, 'core')}. Work is counted in parts, {parts} to a "
            "block.",
        ]
    return [waves]


def _basic_blocks(tiling: Readback) -> tuple[Decoded, Blocks]:
    members = tiling.decoded.get("matMulTilingData", tiling.decoded)
    matrices = tiling.decoded.get("batchDimAll", 1)
    return members, Blocks(members["m"], members["n"], members["mL1"], members["nL1"], matrices)


def _basic_shares(_: Product, tiling: Readback) -> Shares:
    members, blocks = _basic_blocks(tiling)
    cores, slices = members["usedCoreNum"], ceil_div(members["k"], members["skSingleCoreK"])
    parts = members["mTailCnt"] * members["nTailCnt"] if blocks.matrices == 1 else 1
    if slices == parts == 1:
        return blocks.shares(cores)
    pieces, unit = (slices, "block slices") if slices > 1 else (parts, "block parts")
    waves, tail = divmod(blocks.total, cores)
    each = [waves * pieces + more for more in deal(tail * pieces, cores)]
    return Shares(each, blocks.total * pieces, unit)


def _basic_grid(_: Product, tiling: Readback) -> Grid:
    members, blocks = _basic_blocks(tiling)
    cores = members["usedCoreNum"]
    if members["skSingleCoreK"] < members["k"]:
        return blocks.grid(cores, split_from=blocks.total - blocks.total % cores)
    return blocks.grid(cores)


# For a struct that is, or starts with, the basic one.
BASIC = Account(_basic_steps, _basic_shares, _basic_grid)


def _full_steps(_: object, batched: Batched) -> list[str]:
    product, block = batched.product, batched.plan.block
    blocks = Blocks(product.m, product.n, block.m, block.n, product.batch.y)
    return [
        describe_product(product),
        _describe_choice(product, batched.plan),
        describe_block(product, block),
        describe_loads(product, block, batched.plan.loads),
        *blocks.describe(product.cores),
    ]


def _full_blocks(tiling: Readback) -> tuple[Blocks, int]:
    cube = tiling.decoded["matMulTilingData"]["tCubeTiling"]
    sides = cube["M"], cube["N"], cube["singleCoreM"], cube["singleCoreN"]
    return Blocks(*sides, tiling.decoded["cBatchDimAll"]), cube["usedCoreNum"]


# For the full struct, where a batch is dealt block by block.
FULL: Account[Any, Batched] = dealt_blocks(_full_steps, _full_blocks)
