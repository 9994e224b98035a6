"""The live blocks of attention, laid end to end along a line that is measured in cost.

A head's query lines are cut into rows and its KV tokens into columns, and a block is live unless
the mask wholly hides it. Blocks are ordered by head, row and column. A *point* is the cost of all
the live blocks before some place, so a core's load is the difference of two points.

All heads of a sequence have the same rows, so only one head's are stored; nothing is stored for
each block.
"""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from tiling_core.engines.attention.geometry import Geometry, Position
from tiling_core.engines.attention.rows import Formulas, measure_rows


class Blocks:
    """A `row` is an index into the lists of `rows`; a row's `number` is its place in its head."""

    def __init__(
        self, formulas: Formulas, geometry: Geometry, queries: Sequence[int], keys: Sequence[int]
    ):
        self.geometry = geometry
        self.rows = rows = measure_rows(formulas, geometry, queries, keys)
        self.heads = range(len(rows.counts) * geometry.kv_heads)
        # Over all heads these sums can pass 64 bits, so they count one head of each sequence.
        self._cost_before = [rows.points[start] for start in rows.starts]
        self.total_cost = self._cost_before[-1] * geometry.kv_heads
        self.total_blocks = rows.blocks_before[-1] * geometry.kv_heads
        self.total_rows = len(rows.numbers) * geometry.kv_heads

    def point_of_head(self, head: int) -> int:
        return self._before(head, self._cost_before)

    def count_in(self, heads: range) -> int:
        """Count the live blocks of a run of heads."""
        totals = self.rows.blocks_before
        return self._before(heads.stop, totals) - self._before(heads.start, totals)

    def _before(self, head: int, totals: Sequence[int]) -> int:
        kv_heads = self.geometry.kv_heads
        if head >= self.heads.stop:
            return totals[-1] * kv_heads
        sequence, within = divmod(head, kv_heads)
        return totals[sequence] * kv_heads + within * (totals[sequence + 1] - totals[sequence])

    def row_at(self, point: int) -> tuple[int, int, int, int]:
        """Find the row that holds a point: its head, the row, and its two end points."""
        kv_heads, points, totals = self.geometry.kv_heads, self.rows.points, self._cost_before
        sequence = bisect_right(totals, point // kv_heads) - 1
        before = totals[sequence]
        within, offset = divmod(point - before * kv_heads, totals[sequence + 1] - before)
        offset += before
        row = bisect_right(points, offset) - 1
        shift = point - offset
        return sequence * kv_heads + within, row, points[row] + shift, points[row + 1] + shift

    def follows_empty_top(self, head: int, row: int) -> bool:
        """Say whether a row is the first live one of a head whose row 0 is empty."""
        is_first = self.rows.starts[head // self.geometry.kv_heads] == row
        return is_first and self.rows.numbers[row] > 0

    def row_after(self, head: int, number: int) -> Position:
        """Give the start of the next row, live or not; after a head's last, of the next head."""
        is_last = number + 1 == self.rows.counts[head // self.geometry.kv_heads]
        head, number = (head + 1, 0) if is_last else (head, number + 1)
        if head < self.heads.stop:
            row, is_live = self._find(head, number)
            if is_live:
                return head, number, self.rows.firsts[row]
        return head, number, 0

    def point_of(self, position: Position) -> int:
        """Give the cost of the live blocks before any position."""
        head, number, column = position
        point, rows = self.point_of_head(head), self.rows
        if head >= self.heads.stop:
            return point
        row, is_live = self._find(head, number)
        point += rows.points[row] - self._cost_before[head // self.geometry.kv_heads]
        if is_live:
            whole = rows.points[row + 1] - rows.points[row]
            point += min(max(column - rows.firsts[row], 0) * rows.costs[row], whole)
        return point

    def _find(self, head: int, number: int) -> tuple[int, bool]:
        """Give the first live row from a number on, and whether it has that very number."""
        sequence, numbers = head // self.geometry.kv_heads, self.rows.numbers
        start, stop = self.rows.starts[sequence : sequence + 2]
        row = bisect_left(numbers, number, start, stop)
        return row, row < stop and numbers[row] == number

    def nth_row(self, index: int) -> int:
        """Give the point at which a live row starts, counting the rows of all heads."""
        kv_heads, starts = self.geometry.kv_heads, self.rows.starts
        sequence = bisect_right(starts, index // kv_heads) - 1
        start, stop = starts[sequence : sequence + 2]
        within, row = divmod(index - start * kv_heads, stop - start)
        return self.point_of((sequence * kv_heads + within, self.rows.numbers[start + row], 0))
