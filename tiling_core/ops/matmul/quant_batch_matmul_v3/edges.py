"""Evening out an edge: a short last block takes rows or columns from the blocks before it."""

from typing import NamedTuple

from tiling_core.engines.cube.job import LINE_BYTES
from tiling_core.model.arith import ceil_div
from tiling_core.ops.matmul._product.buffers import Block
from tiling_core.ops.matmul._product.problem import FRACTAL, Product, pad

# The kernel visits blocks in windows of this many rows of them.
_WINDOW = 4
# An axis this long is evened even where K is not made of whole lines.
_LONG_AXIS = 1792
_LONG_K = 1024


class Edge(NamedTuple):
    """The last `blocks` have `side` each, but the very last what remains. 0 is not evened."""

    blocks: int = 1
    side: int = 0


def _evened(side: int, rest: int, count: int) -> int:
    return pad(ceil_div((count - 1) * side + rest, count))


def bottom_edge(product: Product, block: Block) -> Edge:
    """Only whole windows are evened. Take the most of them that shorten the most waves."""
    down, rest = ceil_div(product.m, block.m), product.m % block.m
    if not rest or down == 1 or product.n <= block.n or product.x1_transposed:
        return Edge()
    if product.k % LINE_BYTES and product.m < _LONG_AXIS:
        return Edge()
    window = min(down, _WINDOW)
    counts = range(window + down % window, min((block.m - rest) // FRACTAL, down) + 1, window)
    edges = [Edge(count, _evened(block.m, rest, count)) for count in reversed(counts)]
    return max(
        edges, key=lambda edge: edge.blocks // window * (block.m - edge.side), default=Edge()
    )


def right_edge(product: Product, block: Block) -> Edge:
    """Take the fewest columns of blocks with which the waves' widths add up to the least."""
    down, across = ceil_div(product.m, block.m), ceil_div(product.n, block.n)
    rest, k = product.n % block.n, product.k
    if not rest or down == 1 or across == 1 or not product.x2_transposed:
        return Edge()
    if (k % LINE_BYTES and product.n < _LONG_AXIS) or k < _LONG_K or (k == _LONG_K and across >= 8):
        return Edge()
    waves = _Waves(down, across, product.cores, block.n, rest)
    counts = range(2, min((block.n - rest) // FRACTAL, across) + 1)
    edges = [Edge(count, _evened(block.n, rest, count)) for count in counts]
    best = min(edges, key=waves.width_with, default=None)
    return best if best and waves.width_with(best) < waves.plain_width() else Edge()


class _Waves(NamedTuple):
    """Blocks of `width` columns, of which the rightmost have `rest`. The widest times a wave."""

    down: int
    across: int
    cores: int
    width: int
    rest: int

    @property
    def total(self) -> int:
        return ceil_div(self.down * self.across, self.cores)

    def _touching(self, columns: int, later_columns: int) -> int:
        """Estimate the waves with a block from `columns` columns of blocks, before later ones."""
        return ceil_div(columns * self.down + later_columns * self.down % self.cores, self.cores)

    def plain_width(self) -> int:
        is_mixed = self.down % self.cores == 0 and (self.across == 2 or self.across % _WINDOW == 0)
        wide = self.total if self.total == 1 or is_mixed else self._touching(self.across - 1, 1)
        return wide * self.width + (self.total - wide) * self.rest

    def width_with(self, edge: Edge) -> int:
        whole = self.across - edge.blocks
        wide = self._touching(whole, edge.blocks) if whole else 0
        evened = min(self._touching(edge.blocks - 1, 1), self.total - wide)
        last = (edge.blocks - 1) * (self.width - edge.side) + self.rest
        return wide * self.width + evened * edge.side + (self.total - wide - evened) * last
