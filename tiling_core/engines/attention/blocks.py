"""The live blocks of attention, laid end to end along a line that is measured in cost.

A head's query lines are cut into rows and its KV tokens into columns, and a block is live unless
the mask wholly hides it. Blocks are ordered by head, row and column. A *point* is the cost of all
the live blocks before some place, so a core's load is the difference of two points.

All heads of a sequence have the same rows, so only one head's are stored, and only one sequence's
if all have the same lengths. Nothing is stored for each block.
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
        self.geometry, batch = geometry, len(queries)
        self.heads = range(batch * geometry.kv_heads)
        # So many heads in a row share the rows of one stored sequence.
        self.alike = geometry.kv_heads
        if batch > 1 and queries.count(queries[0]) == batch == keys.count(keys[0]):
            queries, keys, self.alike = queries[:1], keys[:1], self.heads.stop
        self.rows = rows = measure_rows(formulas, geometry, queries, keys)
        # Over all heads these sums can pass 64 bits, so `rows` counts one head of each sequence.
        self.total_cost = rows.cost_before[-1] * self.alike
        self.total_blocks = rows.blocks_before[-1] * self.alike
        self.total_rows = len(rows.numbers) * self.alike

    def point_of_head(self, head: int) -> int:
        return self._before(head, self.rows.cost_before)

    def count_in(self, heads: range) -> int:
        """Count the live blocks of a run of heads."""
        totals = self.rows.blocks_before
        return self._before(heads.stop, totals) - self._before(heads.start, totals)

    def _before(self, head: int, totals: Sequence[int]) -> int:
        alike = self.alike
        if head >= self.heads.stop:
            return totals[-1] * alike
        sequence = head // alike
        return totals[sequence] * alike + head % alike * (totals[sequence + 1] - totals[sequence])

    def row_at(self, point: int) -> tuple[int, int, int, int]:
        """Find the row that holds a point: its head, the row, and its two end points."""
        alike, points = self.alike, self.rows.points
        totals = self.rows.cost_before
        sequence = bisect_right(totals, point // alike) - 1
        before = totals[sequence]
        head_cost = totals[sequence + 1] - before
        within = (point - before * alike) // head_cost
        shift = before * (alike - 1) + within * head_cost
        row = bisect_right(points, point - shift) - 1
        return sequence * alike + within, row, points[row] + shift, points[row + 1] + shift

    def follows_empty_top(self, head: int, row: int) -> bool:
        """Say whether a row is the first live one of a head whose row 0 is empty."""
        is_first = self.rows.starts[head // self.alike] == row
        return is_first and self.rows.numbers[row] > 0

    def row_after(self, head: int, number: int) -> Position:
        """Give the start of the next row, live or not; after a head's last, of the next head."""
        is_last = number + 1 == self.rows.counts[head // self.alike]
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
        point += rows.points[row] - rows.cost_before[head // self.alike]
        if is_live:
            whole = rows.points[row + 1] - rows.points[row]
            point += min(max(column - rows.firsts[row], 0) * rows.costs[row], whole)
        return point

    def _find(self, head: int, number: int) -> tuple[int, bool]:
        """Give the first live row from a number on, and whether it has that very number."""
        sequence, numbers = head // self.alike, self.rows.numbers
        start, stop = self.rows.starts[sequence], self.rows.starts[sequence + 1]
        row = bisect_left(numbers, number, start, stop)
        return row, row < stop and numbers[row] == number

    def nth_row(self, index: int) -> int:
        """Give the point at which a live row starts, counting the rows of all heads."""
        alike, starts = self.alike, self.rows.starts
        sequence = bisect_right(starts, index // alike) - 1
        start, stop = starts[sequence : sequence + 2]
        within, row = divmod(index - start * alike, stop - start)
        return self.point_of((sequence * alike + within, self.rows.numbers[start + row], 0))
