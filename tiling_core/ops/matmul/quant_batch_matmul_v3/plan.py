"""The plan, in order: the block, its edges, whether x1 stays in L1, the last wave, the buffers."""

from typing import NamedTuple

from tiling_core.engines.cube.steps import nested
from tiling_core.model.arith import KIB, ceil_div, last_piece, round_up
from tiling_core.ops.matmul._a5.plan import FULL_SIDE
from tiling_core.ops.matmul._product.buffers import (
    L1_BYTES,
    Block,
    Loads,
    block_count,
    double_buffered,
    longest_k,
)
from tiling_core.ops.matmul._product.problem import FRACTAL, Product
from tiling_core.ops.matmul._product.spread import axis_of, spread
from tiling_core.ops.matmul.quant_batch_matmul_v3 import last_wave
from tiling_core.ops.matmul.quant_batch_matmul_v3.edges import Edge, bottom_edge, right_edge
from tiling_core.ops.matmul.quant_batch_matmul_v3.problem import Problem

_STEP = 128
# A smaller block keeps this many elements along an axis that is contiguous in memory.
_CONTIGUOUS = 128
# A load of x2 beside a resident x1 has at least this many bytes.
_FULL_LOAD = 32 * KIB


class Plan(NamedTuple):
    """`is_spread` says that the block was made smaller to occupy the cores."""

    block: Block
    is_spread: bool
    bottom: Edge
    right: Edge
    keeps_x1: bool
    cuts: last_wave.Cuts
    cores: int
    loads: Loads


def make_plan(problem: Problem) -> Plan:
    product, (block, is_spread) = problem.product, _block(problem)
    bottom, right = bottom_edge(product, block), right_edge(product, block)
    height = bottom.side or block.m
    blocks = problem.matrices_together * block_count(product, block.m, block.n)
    keeps_x1, tail = _keeps_x1(problem, block, height), blocks % product.cores
    if not tail or is_spread:
        cuts = last_wave.Cuts()
    elif keeps_x1:
        cuts = last_wave.cuts_beside_resident_x1(product, block, product.cores // tail)
    else:
        rows_first = last_piece(product.m, block.m) >= last_piece(product.n, block.n)
        cuts = last_wave.cuts_of(problem, block, height, blocks, rows_first=rows_first)
    cores = min(blocks * cuts.rows * cuts.columns, product.cores)
    # Quirk: the blocks are not counted again.
    if keeps_x1 and height != block.m:
        block, bottom = block.with_m(height), Edge()
    loads = _resident_loads(product, block) if keeps_x1 else _streamed_loads(problem, block)
    return Plan(block, is_spread, bottom, right, keeps_x1, cuts, cores, loads)


def _block(problem: Problem) -> tuple[Block, bool]:
    product = problem.product
    full = Block(
        round_up(min(product.m, FULL_SIDE), problem.row_grain),
        round_up(min(product.n, FULL_SIDE), problem.column_grain),
        round_up(min(product.k, _STEP), product.fractal_width),
    )
    if problem.matrices_together * block_count(product, full.m, full.n) >= product.cores:
        return full, False
    smaller = _spread_block(product, full, product.cores // problem.matrices_together)
    return smaller or full, smaller is not None


def _spread_block(product: Product, full: Block, cores: int) -> Block | None:
    rows = axis_of(product.m, _CONTIGUOUS if product.x1_transposed else FRACTAL, full.m)
    columns = axis_of(product.n, FRACTAL if product.x2_transposed else _CONTIGUOUS, full.n)
    row_grains, column_grains = ceil_div(product.m, rows.grain), ceil_div(product.n, columns.grain)
    if row_grains * column_grains < cores and not product.only_x2_transposed:
        return None
    is_tied = row_grains == column_grains and product.x2_transposed
    m, n = spread(rows, columns, cores, keeps_rows=row_grains < column_grains or is_tied)
    k_grain = product.fractal_width if product.only_x1_transposed else _CONTIGUOUS
    k = min(round_up(product.k, k_grain), longest_k(product, m, n, k_grain))
    return Block(m, n, k) if k else None


def padded_k(product: Product) -> int:
    return round_up(product.k, FRACTAL if product.x1_transposed else product.fractal_width)


def _keeps_x1(problem: Problem, block: Block, height: int) -> bool:
    """A core can keep its rows in half of L1 if each of its blocks has the same rows."""
    product, cores = problem.product, problem.product.cores
    down, across = ceil_div(product.m, block.m), ceil_div(product.n, block.n)
    if problem.uses_vectors:
        has_same_rows = down * across <= cores or (down in (1, 2, 4) and cores % down == 0)
        fits = height * padded_k(product) <= L1_BYTES // 2
        return product.batch.x1 == 1 and fits and down <= across and has_same_rows
    fits, has_same_rows = height * product.k <= L1_BYTES // 2, down < 4 and cores % down == 0
    return product.batch.y == 1 and fits and down * across > cores and has_same_rows


def _resident_loads(product: Product, block: Block) -> Loads:
    steps = ceil_div(product.k, block.k)
    grain = ceil_div(_CONTIGUOUS, block.k) if product.x2_transposed else 1
    x2_steps = max(round_up(ceil_div(_FULL_LOAD, block.n * block.k), grain), min(steps, 2))
    return Loads(steps, x2_steps, steps, 2 * x2_steps)


def _streamed_loads(problem: Problem, block: Block) -> Loads:
    """Each input gets half of what the bias and the scales leave, in two buffers."""
    product, steps = problem.product, ceil_div(problem.product.k, block.k)
    scale_bytes = 0 if product.y_dtype == "int32" else problem.column_scale_bytes
    buffer = (L1_BYTES - block.n * (product.bias_bytes + scale_bytes)) // 4
    x1_steps, x2_steps = (min(buffer // (side * block.k), steps) for side in (block.m, block.n))
    return double_buffered(*nested(x1_steps, x2_steps))
