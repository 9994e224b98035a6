"""K split across cores: each sums its slices for all of y, and vector cores add up the results."""

from tiling_core.declare.template import Declined, Readback, Shares
from tiling_core.engines.blocks import dealt_shares, describe_waves
from tiling_core.engines.cube.job import LINE_BYTES
from tiling_core.model.arith import ceil_div, f32, round_up
from tiling_core.ops.matmul._a2.explain import block_steps, conversion_steps
from tiling_core.ops.matmul._a2.plan import SHORT_SIDE, Input
from tiling_core.ops.matmul._product.buffers import SUM_BYTES, block_count
from tiling_core.ops.matmul._product.problem import (
    FRACTAL,
    FRACTAL_ROW_BYTES,
    LONGEST_ROW,
    Product,
    Stored,
)
from tiling_core.ops.matmul._product.words import describe_loads
from tiling_core.ops.matmul.mat_mul_v3.a2_choice import (
    DIRECT,
    FROM_NZ,
    K_ACROSS_CORES,
    Choice,
    Start,
    is_tiny_and_deep,
    must_split_k,
)
from tiling_core.ops.matmul.mat_mul_v3.a2_k_in_core import (
    DEEP_K,
    KEEP_X1,
    KEEP_X2,
    KEPT_SIDE,
    split_plan,
)

# One row or column of a slice: three steps of K.
_SLICE_BYTES = 3 * LINE_BYTES
_GOOD_USE = f32(0.8)


def split_k_across_cores(start: Start) -> Choice | Declined:
    product, plan = start.product, start.grouped
    m, n, k = product.m, product.n, product.k
    if not (must_split_k(product) or is_tiny_and_deep(product) or _pays(product)):
        return Declined(f"with K at {k}, sharing out y is expected to be faster than sharing out K")
    busy = ceil_div(k, product.elements_in(_SLICE_BYTES))
    if is_tiny_and_deep(product):
        busy = 8 + (k - 6144) // 1024 + ceil_div(m, FRACTAL) + ceil_div(n, FRACTAL)
    cores = min(product.cores, busy)
    if _keeps_x2(product):
        plan = split_plan(plan, KEEP_X2, _long_share(product, m, n), KEPT_SIDE, cores)
    else:
        plan = split_plan(plan, KEEP_X1, KEPT_SIDE, _long_share(product, n, m), cores)
    plan.x1 = _read_once(product, plan.x1, product.x1)
    plan.x2 = _read_once(product, plan.x2, product.x2)
    is_ragged = min(m, n) > SHORT_SIDE and n % FRACTAL != 0
    return Choice(plan, k_split=K_ACROSS_CORES, way_out=FROM_NZ if is_ragged else DIRECT)


def _pays(product: Product) -> bool:
    m, n, k, cores = product.m, product.n, product.k, product.cores
    blocks = block_count(product, SHORT_SIDE, SHORT_SIDE)
    if k >= 384 * cores and blocks < cores // 2 and not product.only_x2_transposed:
        return True
    if product.only_x1_transposed and 1000 <= k <= 4608 and max(m, n) <= 2 * SHORT_SIDE:
        return True
    if k < DEEP_K:
        return False
    has_ragged_sums = min(m, n) > KEPT_SIDE and not product.fills_lines(n)
    reads_well = product.is_half or (
        product.fills_lines(product.x1.width) and product.fills_lines(product.x2.width)
    )
    use = f32(f32(blocks) / f32(round_up(blocks, cores)))
    return not (has_ragged_sums and reads_well and use > _GOOD_USE)


def _keeps_x2(product: Product) -> bool:
    m, n, row_bytes = product.m, product.n, product.n * product.element_bytes
    if m <= n or m < SHORT_SIDE or row_bytes % FRACTAL_ROW_BYTES or (m >= 2048 and n == FRACTAL):
        return False
    return product.fills_lines(m) or (row_bytes > LINE_BYTES and not product.fills_lines(n))


def _long_share(product: Product, streamed: int, kept: int) -> int:
    """Cut the streamed axis evenly, so that a core's slices and sums fit its part of L2."""
    kept, room = min(kept, KEPT_SIDE), 7 * product.chip.l2_bytes // 10 // product.cores
    longest = (room - _SLICE_BYTES * kept) // (_SLICE_BYTES + SUM_BYTES * kept)
    if streamed <= longest:
        return streamed
    pieces = ceil_div(streamed, round_up(longest, SHORT_SIDE))
    return round_up(ceil_div(streamed, pieces), SHORT_SIDE)


def _read_once(product: Product, given: Input, matrix: Stored) -> Input:
    """An input that is read only once is not worth converting, unless its rows are extreme."""
    is_ordinary = product.elements_in(384) <= matrix.width <= LONGEST_ROW
    is_one_fractal_wide = matrix.width == product.fractal_width and matrix.rows % FRACTAL == 0
    return Input(given.is_converted and not is_ordinary, is_read_as_nz=is_one_fractal_wide)


def steps(start: Start, choice: Choice) -> list[str]:
    product, plan = start.product, choice.matrix
    return [
        *block_steps(plan),
        describe_loads(product, plan.block, plan.loads),
        f"K is cut into slices of {plan.share.k}. A core sums its slices for all of y, in tiles of "
        f"up to {plan.share.m} x {plan.share.n} that fit its part of L2, and vector cores add up "
        "the cores' sums in a fixed order.",
        describe_waves(ceil_div(product.k, plan.share.k), plan.cores, "slice"),
        *conversion_steps(plan),
    ]


def shares(_: Start, tiling: Readback) -> Shares:
    cube = tiling.decoded["matmulTiling"]
    slices = ceil_div(cube["Ka"], cube["singleCoreK"])
    return dealt_shares(slices, cube["usedCoreNum"], "slices of K")
