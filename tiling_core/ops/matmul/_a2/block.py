"""The base block: one that fills L0C, or a smaller one where that would leave cores idle."""

from tiling_core.model.arith import ceil_div, round_down, round_up
from tiling_core.ops.matmul._a2.plan import FULL_AREA, LONG_SIDE, SHORT_SIDE, WIDEST_BIAS
from tiling_core.ops.matmul._product.buffers import Block, block_count, longest_k
from tiling_core.ops.matmul._product.problem import FRACTAL, Product, pad

STEP_BYTES = 128


def _by_element_bytes(*sizes: tuple[int, int, int]) -> dict[int, list[Block]]:
    """A size is the most rows, the most columns, and the bytes of K in a step."""
    return {each: [Block(m, n, step // each) for m, n, step in sizes] for each in (2, 4)}


_FOR_PLAIN_X2 = _by_element_bytes((128, 256, 128), (128, 128, 256), (64, 512, 64))
_FOR_TRANSPOSED_X2 = _by_element_bytes((64, 64, 512), (128, 128, 256), (128, 256, 128))

_FULL = "y has full blocks for every core, so the block is one that fills L0C."
_FITTED = (
    "Blocks that fill L0C would overhang y or leave cores idle, so the block is fitted to the "
    "cores, keeping to the axes whose rows are aligned."
)


def choose_block(product: Product) -> tuple[Block, str]:
    """Give the block, and a sentence on its origin."""
    m, n = product.m, product.n
    block = _wide_block(product).mirrored() if _prefers_tall(product) else _wide_block(product)
    full_blocks = (round_up(m, SHORT_SIDE) // block.m) * (round_up(n, LONG_SIDE) // block.n)
    if m >= LONG_SIDE and n >= LONG_SIDE and full_blocks >= product.cores:
        return block, _FULL
    fit = _FITTERS[product.x1_transposed, product.x2_transposed]
    return _clamp(product, fit(product, block)), _FITTED


def _wide_block(product: Product) -> Block:
    return Block(SHORT_SIDE, LONG_SIDE, product.elements_in(STEP_BYTES))


def _prefers_tall(product: Product) -> bool:
    m, n = product.m, product.n
    if product.x1_transposed == product.x2_transposed:
        return product.x1_transposed
    if product.x2_nz:
        return False
    if min(m, n) < LONG_SIDE * (product.cores // 2):
        return m > n
    tall_reads = ceil_div(m, LONG_SIDE) * n + ceil_div(n, SHORT_SIDE) * m
    wide_reads = ceil_div(m, SHORT_SIDE) * n + ceil_div(n, LONG_SIDE) * m
    return tall_reads < wide_reads


def _fit_untransposed(product: Product, block: Block) -> Block:
    has_aligned_n = product.fills_lines(product.n)
    if not product.fills_lines(product.k):
        return _fit_rows(product, block) if has_aligned_n else _spread(product)
    candidates = [
        each.with_m(_share(product, product.m, ceil_div(product.n, each.n), each.m))
        for each in _FOR_PLAIN_X2[product.element_bytes]
    ]
    best = _cheapest(product, candidates)
    return best if has_aligned_n else _fit_one_side(product, best, _wide_block(product))


def _fit_x1_transposed(product: Product, block: Block) -> Block:
    has_aligned_m, has_aligned_n = product.fills_lines(product.m), product.fills_lines(product.n)
    if has_aligned_m:
        return block if has_aligned_n else _fit_columns(product, block)
    return _fit_rows(product, block) if has_aligned_n else _spread(product)


def _fit_x2_transposed(product: Product, _: Block) -> Block:
    if not product.fills_lines(product.k):
        return _spread(product)
    largest = _FOR_TRANSPOSED_X2[product.element_bytes]
    return _cheapest(product, [_fit_one_side(product, each, each) for each in largest])


def _fit_both_transposed(product: Product, block: Block) -> Block:
    block = _fit_columns(product, block)
    if product.fills_lines(product.m):
        return block
    if product.fills_lines(product.k):
        return _spread(product)
    return _fit_one_side(product, block, _wide_block(product))


_FITTERS = {
    (False, False): _fit_untransposed,
    (True, False): _fit_x1_transposed,
    (False, True): _fit_x2_transposed,
    (True, True): _fit_both_transposed,
}


def _cheapest(product: Product, candidates: list[Block]) -> Block:
    """Score a block by what the busiest core reads for each element of K."""

    def reads(block: Block) -> int:
        waves = ceil_div(block_count(product, block.m, block.n), product.cores)
        return (block.m + block.n) * waves

    return min(candidates, key=reads)


def _share(product: Product, length: int, other_pieces: int, most: int) -> int:
    """Divide an axis among the cores that each piece of the other axis has."""
    share = pad(length // (product.cores // other_pieces or 1) or 1)
    return share if share < most else most


def _fit_rows(product: Product, block: Block) -> Block:
    return block.with_m(_share(product, product.m, ceil_div(product.n, block.n), SHORT_SIDE))


def _fit_columns(product: Product, block: Block) -> Block:
    return block.with_n(_share(product, product.n, ceil_div(product.m, block.m), LONG_SIDE))


def _fit_one_side(product: Product, block: Block, largest: Block) -> Block:
    """Fit the side along which the largest block makes more pieces."""
    height, width = block.m, block.n
    down, across = ceil_div(product.m, largest.m), ceil_div(product.n, largest.n)
    if down < across:
        width = _share(product, product.n, down, largest.n)
    else:
        height = _share(product, product.m, across, largest.m)
    return Block(pad(min(product.m, height)), pad(min(product.n, width)), largest.k)


def _spread(product: Product) -> Block:
    """Keep the rows whole, as far as they go, and divide N among the cores."""
    m, n, cores = product.m, product.n, product.cores
    if m >= SHORT_SIDE:
        share = ceil_div(n, max(cores // ceil_div(m, SHORT_SIDE), 1))
        return _wide_block(product).with_n(min(pad(share), LONG_SIDE))
    height = pad(m)
    width = max(pad(n // cores), 1024 if m < 64 else SHORT_SIDE)
    width = min(width, round_down(FULL_AREA // height, FRACTAL))
    if product.bias_bytes:
        width = min(width, WIDEST_BIAS)
    if width > LONG_SIDE and ceil_div(n, width) % cores < ceil_div(n, LONG_SIDE) % cores:
        width = LONG_SIDE
    k = longest_k(product, height, width)
    return Block(height, width, k) if k else _wide_block(product)


def _is_between(length: int) -> bool:
    return SHORT_SIDE < length < LONG_SIDE


def _clamp(product: Product, block: Block) -> Block:
    height, width = block.m, block.n
    if _is_between(product.m) and width > SHORT_SIDE:
        width = SHORT_SIDE
    elif _is_between(product.n) and height > SHORT_SIDE:
        height = SHORT_SIDE
    elif block.area > FULL_AREA:
        height, width = (SHORT_SIDE if _is_between(side) else side for side in (height, width))
    return Block(min(height, FULL_AREA // width), width, block.k)
