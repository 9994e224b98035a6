"""The plan in sentences, and each core's share as the kernel reads it."""

from collections.abc import Iterator

from tiling_core.declare.grid import Grid
from tiling_core.declare.template import Readback, Shares
from tiling_core.engines.blocks import Blocks, deal, describe_waves
from tiling_core.model.wording import counted, listed
from tiling_core.ops.matmul._a5.plan import FULL_SIDE
from tiling_core.ops.matmul._product.buffers import Loads
from tiling_core.ops.matmul._product.words import describe_block, describe_loads, describe_product
from tiling_core.ops.matmul.quant_batch_matmul_v3.plan import Plan
from tiling_core.ops.matmul.quant_batch_matmul_v3.problem import Problem
from tiling_core.ops.matmul.quant_batch_matmul_v3.wire import buffering, rows_in_ub


def loads_of(problem: Problem, plan: Plan) -> Loads:
    return plan.loads if problem.uses_vectors else buffering(problem, plan).loads


def steps(problem: Problem, plan: Plan) -> list[str]:
    product, block = problem.product, plan.block
    blocks = Blocks(product.m, product.n, block.m, block.n, problem.matrices_together)
    choice = f"The block is {FULL_SIDE} x {FULL_SIDE}, or as much as M and N have."
    if plan.is_spread:
        choice = f"Blocks of {FULL_SIDE} x {FULL_SIDE} would leave cores idle, so they are smaller."
    kept = ["A core's rows of x1 fit half of L1, and stay there."] if plan.keeps_x1 else []
    return [
        describe_product(product),
        _describe_scaling(problem, plan),
        choice,
        describe_block(product, block),
        *kept,
        describe_loads(product, block, loads_of(problem, plan)),
        blocks.describe_cut(),
        *_describe_edges(plan),
        *_describe_dealing(problem, plan, blocks.total),
    ]


def _describe_scaling(problem: Problem, plan: Plan) -> str:
    if problem.product.y_dtype == "int32":
        return "y is int32, so the sums are not scaled."
    scaled = ["each column" if problem.scales_columns else "all of x2"]
    if problem.scales_rows or problem.scales_x1:
        scaled.append("each row" if problem.scales_rows else "all of x1")
    scales = f"a scale for {listed(scaled, 'and one for')}"
    if not problem.uses_vectors:
        return f"As it writes out, the cube core applies {scales}."
    rows = rows_in_ub(problem, plan)
    pace = f", {counted(rows, 'row')} at a time" if rows else ""
    return f"Two vector cores for each cube core apply {scales}{pace}."


def _describe_edges(plan: Plan) -> Iterator[str]:
    for edge, unit in ((plan.bottom, "rows"), (plan.right, "columns")):
        if edge.side:
            yield (
                f"To even out that edge, the last {edge.blocks} {unit} of blocks get {edge.side} "
                f"{unit} each, and the very last what remains."
            )


def _describe_dealing(problem: Problem, plan: Plan, blocks: int) -> Iterator[str]:
    product, (rows, columns) = problem.product, plan.cuts
    yield describe_waves(blocks, product.cores)
    if (parts := rows * columns) > 1:
        yield (
            f"So each block of the last wave is cut into {rows} x {columns} parts, which occupy up "
            f"to {counted(blocks % product.cores * parts, 'core')}. Work is counted in parts, "
            f"{parts} to a block."
        )
    if problem.matrices_together < product.batch.y:
        yield f"That is done for each of the {product.batch.y} matrices in turn."


def _read_blocks(tiling: Readback) -> tuple[Blocks, int]:
    """Give the blocks that are dealt together, and how many times that is done."""
    cube, matrices = tiling.decoded["matmulTiling"], tiling.decoded["params"]["batchC"]
    if "m" in cube:
        return Blocks(cube["m"], cube["n"], cube["baseM"], cube["baseN"], matrices), 1
    return Blocks(cube["M"], cube["N"], cube["baseM"], cube["baseN"]), matrices


def _parts(tiling: Readback) -> int:
    window = tiling.decoded["adaptiveSlidingWin"]
    return int(window["mTailTile"] * window["nTailTile"])


def shares(_: Problem, tiling: Readback) -> Shares:
    (blocks, turns), parts, cores = _read_blocks(tiling), _parts(tiling), tiling.block_dim or 1
    waves, tail = divmod(blocks.total, cores)
    each = [turns * (waves * parts + more) for more in deal(tail * parts, cores)]
    return Shares(each, turns * blocks.total * parts, "block parts" if parts > 1 else "blocks")


def grid(_: Problem, tiling: Readback) -> Grid:
    (blocks, _turns), cores = _read_blocks(tiling), tiling.block_dim or 1
    whole = blocks.total - blocks.total % cores
    return blocks.grid(cores, split_from=whole if _parts(tiling) > 1 else None)
