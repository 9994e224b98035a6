"""The einsum template of A2 and A3, which has a kernel and a search of its own."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache

from tiling_core.declare.grid import Grid
from tiling_core.declare.template import Declined, Launch, Readback, Shares, Template
from tiling_core.engines.blocks import Blocks, deal
from tiling_core.model.arith import MIB, ceil_div, ceil_power_of_two, f32, round_down
from tiling_core.model.hazards import NO_PREBUILT_KERNEL
from tiling_core.model.platforms import Platform
from tiling_core.model.wording import counted
from tiling_core.ops.matmul._a2.plan import FULL_AREA
from tiling_core.ops.matmul._product.buffers import L1_BYTES, SUM_BYTES, Block
from tiling_core.ops.matmul._product.problem import FRACTAL, LONGEST_ROW, Product, pad
from tiling_core.ops.matmul._product.words import describe_product, show_bytes
from tiling_core.ops.matmul.transpose_batch_mat_mul.a2_key import KEY, X1_ROWS_FIRST
from tiling_core.ops.matmul.transpose_batch_mat_mul.problem import Problem
from tiling_core.wire.keys import Key
from tiling_core.wire.scalars import UINT32
from tiling_core.wire.structs import Member, Struct

_WORKSPACE = 24 * MIB
_LONGEST_SIDE_BYTES = 512
# L2 is taken to be this many times as fast as memory.
_L2_SPEEDUP = 5

STRUCT = Struct(
    "PpMatmulTilingData",
    Member(UINT32, "batch", "matrices in y", "problem.product.batch.y"),
    Member(UINT32, "m", "rows of one matrix of y", "problem.product.m"),
    Member(UINT32, "k", "length of the summed axis", "problem.product.k"),
    Member(UINT32, "n", "columns of one matrix of y", "problem.product.n"),
    Member(UINT32, "m0", "rows of a block", "plan.block.m"),
    Member(UINT32, "k0", "length along K of one load of L1", "plan.block.k"),
    Member(UINT32, "n0", "columns of a block", "plan.block.n"),
    Member(UINT32, "mLoop", "blocks along M", "plan.blocks.down"),
    Member(UINT32, "kLoop", "loads along K", "plan.loads"),
    Member(UINT32, "nLoop", "blocks along N", "plan.blocks.across"),
    Member(UINT32, "coreLoop", "blocks in all matrices", "plan.blocks.total"),
    Member(UINT32, "swizzleCount", "blocks across a band that the cores sweep", "plan.band"),
    Member(UINT32, "tilingKey", "the tiling key", lambda figures: figures.plan.key[0]),
    Member(UINT32, "blockDim", "cube cores with work", "plan.cores"),
    Member(UINT32, "swizzleDirect", "bands are of: 0 rows, 1 columns", "plan.is_by_columns"),
    Member(UINT32, "splitk", "1 if K is split across cores; 0 here", 0),
    Member(UINT32, "enShuffleK", "1 if cores start at different places along K; 1 here", 1),
    align=8,
)


@dataclass(slots=True)
class _Plan:
    key: Key
    cores: int
    block: Block
    blocks: Blocks
    loads: int
    band: int
    is_by_columns: bool


def _why_not(problem: Problem) -> str:
    product = problem.product
    if not problem.has_rows_first:
        return "x1 is not [M, B, K]"
    if product.bias_bytes or product.has_scale or product.hf32 or problem.batch_pieces > 1:
        return "it takes no bias, scale, HF32 or batch_split_factor"
    has_long_rows = product.batch.y * product.k > LONGEST_ROW
    if product.is_half and not product.x2_transposed and not has_long_rows:
        return f"the inputs are 16-bit, x2 is not transposed, and B x K is at most {LONGEST_ROW}"
    return ""


def _plan(problem: Problem, _: Platform) -> _Plan | Declined:
    if reason := _why_not(problem):
        return Declined(reason)
    product = problem.product
    sides = min(_candidates(product), key=lambda each: _cost(product, *each))
    height, width = _widened(product, *sides)
    most_k = product.elements_in(L1_BYTES // 2) // (height + width)
    k = round_down(most_k, 512) or round_down(most_k, 256) or round_down(most_k, FRACTAL)
    block = Block(height, width, k)
    blocks = Blocks(product.m, product.n, height, width, product.batch.y)
    cores = min(blocks.total, product.cores)
    key = KEY.pack(0, 1, X1_ROWS_FIRST, int(product.x2_transposed))
    return _Plan(key, cores, block, blocks, ceil_div(product.k, k), *_sweep(product, block, cores))


def _candidates(product: Product) -> Iterator[tuple[int, int]]:
    """Give heights and widths that are powers of two, those along the longer axis slowest."""
    longest = product.elements_in(_LONGEST_SIDE_BYTES)
    longer, shorter = max(product.m, product.n), min(product.m, product.n)
    for outer in _powers_up_to(min(pad(longer), longest)):
        for inner in _powers_up_to(min(ceil_power_of_two(pad(shorter)), longest)):
            if outer * inner <= FULL_AREA:
                yield (outer, inner) if product.m >= product.n else (inner, outer)


def _powers_up_to(most: int) -> list[int]:
    return [FRACTAL << power for power in range((most // FRACTAL).bit_length())]


def _cost(product: Product, height: int, width: int) -> float:
    """Score a block by its traffic. Quirk: an input that overfills L2 counts as the faster one."""
    across, cores = ceil_div(product.n, width), product.cores
    busy = min(product.batch.y * ceil_div(product.m, height) * across, cores)
    rows, columns = busy // across * height, product.n
    if busy < across:
        rows, columns = height, cores * width
    return _traffic(_speed(product, rows) * width, _speed(product, columns) * height)


def _speed(product: Product, length: int) -> int:
    size, l2_bytes = length * product.k * product.element_bytes, product.chip.l2_bytes
    return _L2_SPEEDUP if size > l2_bytes // 2 and f32(size) > l2_bytes else 1


@cache
def _traffic(x1_reuse: int, x2_reuse: int) -> float:
    return f32(f32(1 / x1_reuse) + f32(1 / x2_reuse))


def _widened(product: Product, height: int, width: int) -> tuple[int, int]:
    """With one row of blocks and a thin last wave, cut N evenly for the cores instead."""
    last_wave = product.batch.y * ceil_div(product.n, width) % product.cores
    if product.m > height or not product.x2_transposed or last_wave >= 3 * (product.cores // 4):
        return height, width
    height, share = pad(product.m), ceil_div(product.n, product.cores)
    even = pad(ceil_div(share, ceil_div(share, FULL_AREA // height)))
    return height, even if height * even < FULL_AREA and height + even < 512 else width


def _sweep(product: Product, block: Block, cores: int) -> tuple[int, bool]:
    """Give the band with which one wave reads least, and whether bands are of columns."""
    best, least, is_by_columns = 1, product.k * (product.m + product.n), False
    for band in range(1, cores + 1):
        length = ceil_div(cores, band)
        is_by_columns = _is_less(band * block.n + product.m, length * block.m + product.n)
        across, along = (block.n, block.m) if is_by_columns else (block.m, block.n)
        reads = band * across + length * along
        if reads < least or (reads == least and is_by_columns):
            best, least = band, reads
    # Quirk: the direction is that of the last band tried, not of the best.
    return best, is_by_columns


def _is_less(one: int, other: int) -> bool:
    """Compare in binary32, which is exact up to 2^24."""
    return one < other and (other <= 2**24 or f32(one) < f32(other))


def _launch(problem: Problem, plan: _Plan) -> Launch:
    warnings = []
    if problem.product.x2_nz:
        message = "the kernel does nothing for this key where x2 is FRACTAL_NZ; use an ND x2"
        warnings.append(NO_PREBUILT_KERNEL.warning(message))
    return Launch(
        key=plan.key,
        block_dim=plan.cores,
        workspaces=[_WORKSPACE],
        struct=STRUCT,
        warnings=warnings,
    )


def _steps(problem: Problem, plan: _Plan) -> list[str]:
    product, block = problem.product, plan.block
    return [
        describe_product(product),
        f"Blocks that fit L0C are scored by their traffic, and a thin last wave is evened out over "
        f"the cores. The block is {block.m} x {block.n}, and takes "
        f"{show_bytes(block.area * SUM_BYTES)} of L0C's {show_bytes(product.chip.l0c_bytes)}.",
        f"Half of L1 holds {block.k} of K for it, so K takes {counted(plan.loads, 'load')}.",
        *plan.blocks.describe(product.cores),
        f"The cores sweep y in bands of "
        f"{counted(plan.band, 'column' if plan.is_by_columns else 'row')} of blocks.",
    ]


def _read_blocks(tiling: Readback) -> Blocks:
    return Blocks(*(tiling.decoded[name] for name in ("m", "n", "m0", "n0", "batch")))


def _shares(_: Problem, tiling: Readback) -> Shares:
    each = deal(tiling.decoded["coreLoop"], tiling.decoded["blockDim"])
    return Shares(each, _read_blocks(tiling).total, "blocks")


def _grid(_: Problem, tiling: Readback) -> Grid:
    return _read_blocks(tiling).grid(tiling.decoded["blockDim"])


TEMPLATE = Template(
    name="Einsum",
    when="where x1 is [M, B, K], and is float32, has very long rows or meets a transposed x2",
    cores="cube",
    plan=_plan,
    launch=_launch,
    steps=_steps,
    shares=_shares,
    grid=_grid,
)
