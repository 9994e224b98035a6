"""The search for a base block, which trades a block's traffic against the use of the cores.

The floats are binary64, and the order of their operations is upstream's.
"""

import math
from dataclasses import dataclass

from tiling_core.engines.cube.job import LINE_BYTES
from tiling_core.model.arith import KIB, ceil_div, floor_power_of_two, round_down, round_up
from tiling_core.ops.matmul._a5.plan import FULL_SIDE, WIDEST_BIAS, Plan, Score, choose_loads
from tiling_core.ops.matmul._product.buffers import (
    L0_HALF_BYTES,
    SUM_BYTES,
    Block,
    block_count,
    l0c_buffers_for,
    longest_k,
)
from tiling_core.ops.matmul._product.problem import FRACTAL, Product, pad

_FULL_AREA = FULL_SIDE * FULL_SIDE
_L2_RATE = 100
_EDGE_MARGIN = 0.85
_GOOD_USE = 0.9
_TIE = 1e-9
# The least area of a piece for which a block of the last wave is worth cutting.
_LEAST_PIECE = 4096


@dataclass(slots=True)
class _Sides:
    """The sides to try along one axis: from `top` down, in steps of `grain`."""

    top: int
    grain: int


def search_block(product: Product, *, cuts_tail: bool) -> Plan:
    """`cuts_tail` says that the kernel can cut the last wave's blocks to occupy idle cores."""
    edge, is_bound_by_output = _roofline(product)
    rows, columns = _candidates(product, edge, is_bound_by_output, cuts_tail)
    best = _choose(product, rows, columns, edge * _EDGE_MARGIN, cuts_tail)
    block = _with_k(product, min(best.m, pad(product.m)), min(best.n, pad(product.n)))
    cores = min(product.batch.x1 * block_count(product, block.m, block.n), product.cores)
    plan = Plan(cores, block, product.k, choose_loads(product, block), score=best)
    plan.l0c_buffers = l0c_buffers_for(product, block)
    plan.ub_buffers = ub_buffers_for(product, block)
    return plan


def ub_buffers_for(product: Product, block: Block) -> int:
    return 2 if block.area * SUM_BYTES <= product.chip.ub_bytes else 1


def _roofline(product: Product) -> tuple[float, bool]:
    """Give the edge, and whether writing y takes longer than reading the inputs."""
    chip, m, n, k = product.chip, product.m, product.n, product.k
    gigahertz = chip.cube_mhz / 1000
    memory_rate = gigahertz * chip.aic_cores * chip.ddr_rate / 1024
    l2_rate = gigahertz * chip.aic_cores * _L2_RATE / 1024
    power = gigahertz * 8 / (16 if product.is_full_float32 else 1) * chip.aic_cores
    l2_fills = max(product.batch.x1 * (m + n) * k * product.element_bytes / chip.l2_bytes, 1)
    edge = (
        l2_rate / power
        + l2_fills * (1 - l2_rate / memory_rate) * ((m + n) / (m * n))
        - (1 + l2_rate / memory_rate) / k
    )
    return edge, k < m * n * memory_rate / ((m + n) * l2_rate)


def _candidates(
    product: Product, edge: float, is_bound_by_output: bool, cuts_tail: bool
) -> tuple[_Sides, _Sides]:
    height = min(pad(product.m), FULL_SIDE)
    width = min(pad(product.n), round_down(_FULL_AREA // height, FRACTAL))
    is_bound_by_memory = 1 / height + 1 / width > edge
    contiguous_grain = product.elements_in(128 if is_bound_by_memory else 64)
    row_grain = contiguous_grain if product.x1_transposed else FRACTAL
    column_grain = FRACTAL if product.x2_transposed else contiguous_grain
    if is_bound_by_output:
        column_grain = product.elements_in(LINE_BYTES)

    # A side is at most what leaves room for a step of K in L0, and for a load of K in L1.
    step_k = FRACTAL if is_bound_by_memory else product.elements_in(128)
    load_k = product.elements_in(256 if is_bound_by_memory and cuts_tail else 512)
    if product.only_x1_transposed:
        load_k = FRACTAL
    longest = min(
        product.elements_in(L0_HALF_BYTES) // min(step_k, pad(product.k)),
        product.elements_in(128 * KIB) // min(load_k, pad(product.k)),
    )
    widest = min(longest, WIDEST_BIAS) if product.bias_bytes else longest
    return _sides(product.m, row_grain, longest), _sides(product.n, column_grain, widest)


def _sides(length: int, grain: int, longest: int) -> _Sides:
    whole = round_up(length, grain if length >= grain else FRACTAL)
    return _Sides(min(whole, round_down(longest, grain)), grain)


def _use(product: Product, height: int, width: int, cuts_tail: bool) -> float:
    m, n, cores, matrices = product.m, product.n, product.cores, product.batch.x1
    blocks = matrices * ceil_div(m, height) * ceil_div(n, width)
    full_waves = (blocks - 1) // cores
    height, width = m if m <= FRACTAL else height, n if n <= FRACTAL else width
    if cuts_tail and full_waves:
        ways = cores // (blocks - cores * full_waves)
        if height * width >= _LEAST_PIECE * ways:
            row_cuts = math.isqrt(ways)
            waves = full_waves + 1 / (row_cuts * (ways // row_cuts))
            return m * n / cores / (waves * height * width)
    return matrices * m * n / cores / ((full_waves + 1) * height * width)


def _choose(product: Product, rows: _Sides, columns: _Sides, edge: float, cuts_tail: bool) -> Score:
    """Below the edge, the best use wins and lowers the edge; above it, the least traffic by use."""
    height = max(FRACTAL, min(rows.top, FULL_SIDE))
    width = max(FRACTAL, _widest(columns, height))
    use = _use(product, height, width, cuts_tail)
    best = Score(height, width, 1 / height + 1 / width, use, edge)
    cost, most_traffic = best.traffic / best.use, _most_traffic(best)
    for height in range(rows.top, 0, -rows.grain):
        if 1 / height + 1 / columns.top > most_traffic:
            break
        for width in range(_widest(columns, height), 0, -columns.grain):
            traffic = 1 / height + 1 / width
            if traffic > most_traffic:
                break
            use = _use(product, height, width, cuts_tail)
            is_busier = use > best.use
            if is_busier and traffic <= edge:
                edge = traffic
            elif not (traffic / use < cost or (is_busier and abs(traffic / use - cost) < _TIE)):
                continue
            best = Score(height, width, traffic, use, edge)
            cost, most_traffic = traffic / use, _most_traffic(best)
    return best


def _widest(columns: _Sides, height: int) -> int:
    most = round_down(_FULL_AREA // height, columns.grain)
    return most if most < columns.top else columns.top


def _most_traffic(best: Score) -> float:
    """Give the traffic above which no block beats `best`, given that no use is above 1."""
    most = best.traffic / best.use + 2 * _TIE
    if best.use >= _GOOD_USE and best.edge > 0 and best.traffic < most:
        most = best.traffic
    return most if most > best.edge else best.edge


def _with_k(product: Product, height: int, width: int) -> Block:
    most, line = longest_k(product, height, width, 1), product.elements_in(LINE_BYTES)
    if pad(product.k) <= most:
        return Block(height, width, pad(product.k))
    if product.only_x1_transposed:
        return Block(height, width, round_down(most, FRACTAL))
    return Block(height, width, round_down(most, line) or floor_power_of_two(most))
