"""Grouping the blocks so that what the cores read and write at one time fits L2."""

from tiling_core.model.arith import ceil_div
from tiling_core.ops.matmul._a2.plan import Groups
from tiling_core.ops.matmul._product.buffers import Block
from tiling_core.ops.matmul._product.problem import Product

_FALLBACK_ROWS = 4

# A group's length along one axis, and its clash: the cores that read one block in its last piece.
_Extent = tuple[int, int]


def l2_room(product: Product) -> int:
    return product.chip.l2_bytes * 100 // 192


def group_bytes(product: Product, rows: int, columns: int) -> int:
    return (rows + columns) * product.k * product.element_bytes + rows * columns * product.y_bytes


def search_groups(product: Product, block: Block) -> Groups | None:
    """Give None where no group that keeps the cores busy fits."""
    if group_bytes(product, product.m, product.n) <= l2_room(product):
        return one_group(product, block)
    cores = product.cores
    loose, strict = (5, 4) if cores == 20 else (min(cores, 6), min(cores, 3))
    if block.n >= block.m:
        outer = _extents(product.n, block.n, cores, loose)
        inner = _extents(product.m, block.m, cores, strict if product.x1_transposed else loose)
    else:
        outer = _extents(product.m, block.m, cores, loose)
        inner = _extents(product.n, block.n, cores, loose if product.x2_transposed else strict)
    if not (lengths := _least_clashing(product, outer, inner)):
        return None
    columns, rows = lengths if block.n >= block.m else reversed(lengths)
    return _groups_of(product, block, ceil_div(rows, block.m), ceil_div(columns, block.n))


def one_group(product: Product, block: Block) -> Groups:
    return Groups(1, 1, ceil_div(product.m, block.m), ceil_div(product.n, block.n))


def fallback_groups(product: Product, block: Block) -> Groups:
    """Give groups of at most one wave."""
    whole = one_group(product, block)
    rows = min(whole.rows, _FALLBACK_ROWS)
    return _groups_of(product, block, rows, min(whole.columns, product.cores // _FALLBACK_ROWS))


def _groups_of(product: Product, block: Block, rows: int, columns: int) -> Groups:
    down, across = ceil_div(product.m, rows * block.m), ceil_div(product.n, columns * block.n)
    return Groups(down, across, rows, columns)


def _extents(length: int, side: int, cores: int, most_clash: int) -> list[_Extent]:
    """List an axis's candidates, the longest first."""
    fewest_blocks, extents = cores // most_clash or 1, []
    whole_blocks, last_block = length // side, (length - 1) // side
    for pieces in sorted({whole_blocks // each or 1 for each in range(fewest_blocks, cores + 1)}):
        blocks = last_block // pieces + 1
        last_blocks = last_block % blocks + 1
        if last_blocks * most_clash >= cores:
            extents.append((blocks * side, ceil_div(cores, last_blocks)))
    return extents


def _least_clashing(
    product: Product, outer: list[_Extent], inner: list[_Extent]
) -> tuple[int, int] | None:
    """Of the pairs that fit, a later one wins if neither of its clashes is larger."""
    best, room = None, l2_room(product)
    outer_clash = inner_clash = product.cores
    for first, first_clash in outer:
        if first_clash > outer_clash:
            continue
        longest = _longest_beside(product, first, room)
        for second, second_clash in inner:
            if second_clash <= inner_clash and second <= longest:
                best, outer_clash, inner_clash = (first, second), first_clash, second_clash
    return best


def _longest_beside(product: Product, length: int, room: int) -> int:
    """Give the other side of the largest group that has `room` bytes or fewer."""
    row_bytes = product.k * product.element_bytes
    return (room - length * row_bytes) // (row_bytes + length * product.y_bytes)
