"""Cutting the blocks of the last wave into pieces, so that the idle cores get one each."""

from typing import NamedTuple

from tiling_core.model.arith import ceil_div
from tiling_core.ops.matmul._product.buffers import Block
from tiling_core.ops.matmul._product.problem import FRACTAL, FRACTAL_ROW_BYTES, Product
from tiling_core.ops.matmul.quant_batch_matmul_v3.problem import Problem

# Pieces of a transposed x1 beside an NZ x2 have at least this many rows.
_WHOLE_FETCH = 128


class Cuts(NamedTuple):
    rows: int = 1
    columns: int = 1


def _column_cuts(product: Product, block: Block, most: int) -> list[int]:
    """A weight in fractals can be cut only between them."""
    cuts = range(2, most + 1)
    return [cut for cut in cuts if not product.x2_nz or block.n // cut % FRACTAL_ROW_BYTES == 0]


def cuts_beside_resident_x1(product: Product, block: Block, ways: int) -> Cuts:
    return Cuts(1, max(_column_cuts(product, block, min(ways, block.n // FRACTAL)), default=1))


def cuts_of(problem: Problem, block: Block, height: int, blocks: int, *, rows_first: bool) -> Cuts:
    """`height` is that of the bottom blocks, and `blocks` counts those of all waves."""
    product, is_only_wave = problem.product, blocks < problem.product.cores
    rows, columns = min(product.m, height), min(product.n, block.n)
    row_grain = problem.row_grain
    if product.x2_nz and product.x1_transposed and is_only_wave:
        row_grain = _WHOLE_FETCH
    most_rows, most_columns = ceil_div(rows, row_grain), ceil_div(columns, problem.column_grain)
    ways = product.cores // (blocks % product.cores)
    if rows_first:
        most_rows, most_columns = _grown_in_turns(most_rows, most_columns, ways)
    else:
        most_columns, most_rows = _grown_in_turns(most_columns, most_rows, ways)
    row_cuts, column_cuts = [*range(2, most_rows + 1)], _column_cuts(product, block, most_columns)
    return Cuts(
        _choose(row_cuts, rows, aligns=is_only_wave and product.x1_transposed),
        _choose(column_cuts, columns, aligns=is_only_wave and not product.x2_transposed),
    )


def _grown_in_turns(first_limit: int, second_limit: int, ways: int) -> tuple[int, int]:
    first = second = 1
    while True:
        before = first, second
        if first < first_limit and (first + 1) * second <= ways:
            first += 1
        if second < second_limit and first * (second + 1) <= ways:
            second += 1
        if (first, second) == before:
            return before


def _choose(cuts: list[int], length: int, *, aligns: bool) -> int:
    """Take the finest cut; on a contiguous axis, the finest into aligned pieces if there is one."""
    aligned = [cut for cut in cuts if aligns and ceil_div(length, cut) % FRACTAL_ROW_BYTES == 0]
    return max(aligned or cuts, default=1)
