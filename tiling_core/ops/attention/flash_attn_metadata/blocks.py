"""The live blocks of attention, laid end to end along a line that is measured in cost.

A head's query lines are cut into rows and its KV tokens into columns, and a block is live unless
the mask wholly hides it. Blocks are ordered by head, row and column. A *point* is the cost of all
the live blocks before some place, so a core's load is the difference of two points.

All heads of a sequence have the same rows, so only one head's are stored; nothing is stored for
each block.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tiling_core.ops.attention._flash.attrs import CAUSAL, NO_MASK

Ints = NDArray[np.int64]
# A head, a row and a column.
Position = tuple[int, int, int]


class Geometry(NamedTuple):
    """A block is `height` query lines by `width` tokens; `group` query heads share a KV head.

    Lines are ordered by token and then by head, unless `head_first`.
    """

    kv_heads: int
    group: int
    height: int
    width: int
    mask_mode: int
    left: int
    right: int
    head_first: bool


def block_cost(lines: int, tokens: int) -> int:
    """Upstream's estimate: a sum, not an area."""
    return 6 * -(-lines // 16) + 10 * -(-tokens // 64)


class Blocks:
    """The lists hold one item for each live row of each sequence, in order.

    Such a row has the number `numbers[r]` within its head, `lines[r]` query lines, and the live
    columns `firsts[r]` up to `ends[r]`. Its blocks cost `costs[r]`, but the last `last_costs[r]`.
    """

    def __init__(self, geometry: Geometry, query_lengths: Sequence[int], kv_lengths: Sequence[int]):
        self.geometry = geometry
        height, width = geometry.height, geometry.width
        queries, keys = np.array(query_lengths, np.int64), np.array(kv_lengths, np.int64)
        lines = queries * geometry.group & 0xFFFFFFFF
        self.has_work = bool((np.minimum(lines, keys) > 0).any())
        counts = (lines + (height - 1)) // height * (keys > 0)
        sequence = np.repeat(np.arange(len(counts)), counts)
        number = np.arange(len(sequence)) - (counts.cumsum() - counts)[sequence]
        keys = keys[sequence]
        low, high = _visible(geometry, number * height, queries[sequence], keys)
        live = low <= high
        if not live.all():
            sequence, number, keys, low, high = (
                a[live] for a in (sequence, number, keys, low, high)
            )
        first, end = low // width, high // width + 1
        row_lines = np.minimum(lines[sequence] - number * height, height)
        for_lines = (row_lines + 15) // 16 * 6
        cost = for_lines + block_cost(0, width)
        last_cost = for_lines + (np.minimum(keys - (end - 1) * width, width) + 63) // 64 * 10

        self.numbers: list[int] = number.tolist()
        self.lines: list[int] = row_lines.tolist()
        self.firsts: list[int] = first.tolist()
        self.ends: list[int] = end.tolist()
        self.costs: list[int] = cost.tolist()
        self.last_costs: list[int] = last_cost.tolist()
        # Sequence b has the live rows from _starts[b] up to _starts[b + 1].
        starts = np.searchsorted(sequence, np.arange(len(counts) + 1))
        self._starts: list[int] = starts.tolist()
        row_points = np.concatenate(([0], ((end - first - 1) * cost + last_cost).cumsum()))
        self._row_points: list[int] = row_points.tolist()
        self._head_costs: list[int] = np.diff(row_points[starts]).tolist()
        row_blocks = np.concatenate(([0], (end - first).cumsum()))
        self._head_blocks: list[int] = np.diff(row_blocks[starts]).tolist()
        # Over all heads these sums can pass 64 bits, so Python adds them up.
        self._cost_before = [0, *accumulate(self._head_costs)]
        self._blocks_before = [0, *accumulate(self._head_blocks)]
        self.total_cost = self._cost_before[-1] * geometry.kv_heads
        self.total_rows = len(self.numbers) * geometry.kv_heads

    def point_of_head(self, head: int) -> int:
        return self._before(head, self._cost_before, self._head_costs)

    def count_in(self, heads: range) -> int:
        """Count the live blocks of a run of heads."""
        before = self._blocks_before, self._head_blocks
        return self._before(heads.stop, *before) - self._before(heads.start, *before)

    def _before(self, head: int, totals: list[int], each: list[int]) -> int:
        sequence, within = divmod(head, self.geometry.kv_heads)
        if sequence >= len(each):
            return totals[-1] * self.geometry.kv_heads
        return totals[sequence] * self.geometry.kv_heads + within * each[sequence]

    def row_at(self, point: int) -> tuple[int, int, int, int]:
        """Find the row that holds a point: its head, its index here, and its two end points."""
        heads, points = self.geometry.kv_heads, self._row_points
        sequence = bisect_right(self._cost_before, point // heads) - 1
        within, offset = divmod(
            point - self._cost_before[sequence] * heads, self._head_costs[sequence]
        )
        offset += self._cost_before[sequence]
        row = bisect_right(points, offset) - 1
        shift = point - offset
        return sequence * heads + within, row, points[row] + shift, points[row + 1] + shift

    def opens_head(self, head: int, row: int) -> bool:
        """Say whether a row is the first live one of its head."""
        return self._starts[head // self.geometry.kv_heads] == row

    def point_of(self, position: Position) -> int:
        """Give the cost of the live blocks before any position."""
        head, number, column = position
        sequence, point = head // self.geometry.kv_heads, self.point_of_head(head)
        if sequence >= len(self._head_costs):
            return point
        start, stop = self._starts[sequence : sequence + 2]
        row = bisect_left(self.numbers, number, start, stop)
        point += self._row_points[row] - self._row_points[start]
        if row < stop and self.numbers[row] == number:
            whole = self._row_points[row + 1] - self._row_points[row]
            point += min(max(column - self.firsts[row], 0) * self.costs[row], whole)
        return point

    def nth_row(self, index: int) -> int:
        """Give the point at which a live row starts, counting the rows of all heads."""
        heads = self.geometry.kv_heads
        sequence = bisect_right(self._starts, index // heads) - 1
        start, stop = self._starts[sequence : sequence + 2]
        within, row = divmod(index - start * heads, stop - start)
        return self.point_of((sequence * heads + within, self.numbers[start + row], 0))


def _visible(geometry: Geometry, top: Ints, queries: Ints, keys: Ints) -> tuple[Ints, Ints]:
    """Give the first and last KV token that each row sees; `top` is the row's first line."""
    if geometry.mask_mode == NO_MASK or not len(top):
        return np.zeros_like(keys), keys - 1
    bottom = np.minimum(top + geometry.height, queries * geometry.group) - 1
    if geometry.head_first:
        # Quirk: a row that spans two heads is taken to end at token Sq, not Sq - 1.
        one_head = top // queries == bottom // queries
        first, last = top % queries * one_head, np.where(one_head, bottom % queries, queries)
    else:
        first, last = top // geometry.group, bottom // geometry.group
    shift = keys - queries
    if geometry.mask_mode == CAUSAL:
        low, high = first - geometry.left, last + shift
    else:
        low, high = first + shift - geometry.left, last + shift + geometry.right
    return np.maximum(low, 0), np.minimum(high, keys - 1)
