"""Which inputs the vector cores rewrite as NZ before the cube cores start, and in what tiles."""

from collections.abc import Iterator

from tiling_core.model.arith import KIB, ceil_div, round_up
from tiling_core.ops.matmul._a2.plan import TUNED_CORES, Input
from tiling_core.ops.matmul._product.problem import FRACTAL, LONGEST_ROW, Product, Stored, pad

# Rows of these many bytes are converted at full speed on their way into L1.
FAST_ROW_BYTES = frozenset({32, 64, 96, 128, 160, 192, 224, 256, 384})
# Rows of a multiple of this many elements contend for the same memory banks.
CONFLICT_STRIDE = 16384
_STOCK_UB_BYTES = 192 * KIB - 256
_WIDEST_TILE_BYTES, _USUAL_TILE_BYTES, _NARROWEST_TILE_BYTES = 6 * KIB, 4 * KIB, 2 * KIB
AS_IT_LIES, _CONVERTED = Input(), Input(is_converted=True)


def is_narrow(product: Product, width: int) -> bool:
    """Whether rows are short enough for the vector unit to transpose several at once."""
    size = width * product.element_bytes
    return width > 1 and (
        size <= 192 or (size <= 384 and width % 2 == 0) or (size <= 512 and width % 4 == 0)
    )


def choose_inputs(product: Product) -> tuple[Input, Input]:
    x1 = not product.x1_nz and _is_slow(product, product.x1)
    x2 = not product.x2_nz and (_is_slow(product, product.x2) or _has_conflicts(product))
    return _CONVERTED if x1 else AS_IT_LIES, _CONVERTED if x2 else AS_IT_LIES


def _is_slow(product: Product, matrix: Stored) -> bool:
    width = matrix.width
    if width * product.element_bytes in FAST_ROW_BYTES:
        return False
    is_ragged = not product.fills_lines(width)
    is_exempt = not product.is_half and width < (128 if product.hf32 else LONGEST_ROW)
    if (is_ragged or width > LONGEST_ROW) and not is_exempt:
        return True
    return is_ragged and matrix.rows > 8192 and is_narrow(product, width)


def _has_conflicts(product: Product) -> bool:
    """Whether x2's stride costs more than converting it, by upstream's measurements."""
    m, n, k, is_large_part = product.m, product.n, product.k, product.cores >= TUNED_CORES
    if not product.is_half:
        return False
    if not product.x2_transposed:
        is_reused = m >= 4096 if is_large_part else m > 4096
        return n % CONFLICT_STRIDE == 0 and k >= 6656 and is_reused
    is_measured = k == CONFLICT_STRIDE and 4096 <= m <= 4480 and n >= 7168
    return is_measured and is_large_part and not product.x1_transposed


def with_tile(product: Product, given: Input, matrix: Stored, cubes: int) -> Input:
    return Input(given.is_converted, given.is_read_as_nz, _choose_tile(product, matrix, 2 * cubes))


def _choose_tile(product: Product, matrix: Stored, vectors: int) -> Stored:
    has_conflicts = product.is_half and matrix.width % CONFLICT_STRIDE == 0 and matrix.rows >= 7168
    if has_conflicts and product.chip.ub_bytes == _STOCK_UB_BYTES and product.cores >= TUNED_CORES:
        return Stored(96, 512)
    if matrix.width * product.element_bytes <= _NARROWEST_TILE_BYTES:
        return _whole_rows(product, matrix, vectors)
    best, fullest = Stored(FRACTAL, product.elements_in(_USUAL_TILE_BYTES)), 0
    rows, padded, room = matrix.rows, pad(matrix.rows), _room(product)
    for tallest, width, across in _wide_tiles(product, matrix):
        for height in range(tallest, FRACTAL, -1):
            last_wave = ceil_div(padded, height) * across % vectors or vectors
            if last_wave > fullest and not _spills(rows, height, width, room):
                best, fullest = Stored(height, width), last_wave
                if fullest == vectors:
                    return best
    return best


def _room(product: Product) -> int:
    """Give the elements of half of UB: one half takes the rows, and the other their NZ form."""
    return product.elements_in(product.chip.ub_bytes // 2)


def _spills(rows: int, height: int, width: int, room: int) -> bool:
    """Whether the padding makes one tile more, which would overfill UB joined to the last."""
    padded = pad(rows)
    has_extra_tile = ceil_div(padded, height) != ceil_div(rows, height)
    return has_extra_tile and (padded - (rows // height - 1) * height) * width > room


def _whole_rows(product: Product, matrix: Stored, vectors: int) -> Stored:
    width, room = round_up(matrix.width, product.fractal_width), _room(product)
    share = ceil_div(pad(matrix.rows), vectors)
    height = max(ceil_div(share, ceil_div(share, room // width)), FRACTAL)
    while height > FRACTAL and _spills(matrix.rows, height, width, room):
        height -= 1
    return Stored(height, width)


def _wide_tiles(product: Product, matrix: Stored) -> Iterator[tuple[int, int, int]]:
    """Give the most rows and the width of each candidate, and how many of it span a row."""
    whole, room = round_up(matrix.width, product.fractal_width), _room(product)
    for size in (_WIDEST_TILE_BYTES, _USUAL_TILE_BYTES, _NARROWEST_TILE_BYTES):
        width = min(whole, product.elements_in(size))
        across = ceil_div(whole, width)
        if 0 < whole % width < product.elements_in(512):
            if size == _WIDEST_TILE_BYTES:
                continue
            across -= 1
            width = round_up(ceil_div(whole, across), product.fractal_width)
        tallest = max(room // width, FRACTAL)
        is_too_large = 2 * tallest * width * product.element_bytes > product.chip.ub_bytes
        if not (is_too_large or _spills(matrix.rows, tallest, width, room)):
            yield tallest, width, across
