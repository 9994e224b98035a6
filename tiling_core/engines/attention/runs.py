"""Sharing whole rows among cube cores: a run for each, or dealt forth and back."""

from bisect import bisect_right
from collections import Counter
from itertools import accumulate, pairwise

from tiling_core.declare.grid import GRID_ROWS, Grid, sample
from tiling_core.engines.attention.blocks import Blocks
from tiling_core.engines.attention.readback import grid_of_rows, grid_row


class RowOrder:
    """Every row's place among all rows, empty ones included, by sequence, head and number."""

    def __init__(self, blocks: Blocks):
        self._heads, self._counts = blocks.geometry.kv_heads, blocks.rows.counts
        self._before = [0, *accumulate(self._counts)]
        self.total = self._before[-1] * self._heads

    def place_of(self, head: int, number: int) -> int:
        sequence, within = divmod(head, self._heads)
        return self._before[sequence] * self._heads + within * self._counts[sequence] + number

    def at(self, place: int) -> tuple[int, int]:
        """Give the head and the number of the row at a place."""
        sequence = bisect_right(self._before, place // self._heads) - 1
        within, number = divmod(
            place - self._before[sequence] * self._heads, self._counts[sequence]
        )
        return sequence * self._heads + within, number


def run_starts(blocks: Blocks, order: RowOrder, cores: int) -> list[tuple[int, int]]:
    """Start each next core at the first later row whose middle is past the shares so far."""
    share, starts, place = blocks.total_cost / cores, [(0, 0)], 0
    # Quirk: the product is rounded, so it can fall short of the total and start a core too many.
    while (mark := share * len(starts)) < blocks.total_cost:
        head, row, start, end = blocks.row_at(int(mark))
        holder = order.place_of(head, blocks.rows.numbers[row])
        place = max(holder if (start + end) / 2 > mark else holder + 1, place + 1)
        if place >= order.total:
            break
        starts.append(order.at(place))
    return starts


def dealt_core(place: int, cores: int) -> int:
    """With 3 cores, the rows go to 0, 1, 2, 2, 1, 0, 0, 1 and so on."""
    turn = place % (2 * cores)
    return min(turn, 2 * cores - 1 - turn)


def dealt_loads(blocks: Blocks, cores: int) -> list[int]:
    """Rows with the same turn, in heads of the same length, go to the same cores throughout."""
    if cores == 0:
        return []
    order, rows, period, heads = RowOrder(blocks), blocks.rows, 2 * cores, blocks.geometry.kv_heads
    weights: Counter[tuple[int, int]] = Counter()
    for sequence, (start, stop) in enumerate(pairwise(rows.starts)):
        base, stride = order.place_of(sequence * heads, 0), rows.counts[sequence] % period
        for row in range(start, stop):
            weights[(base + rows.numbers[row]) % period, stride] += (
                rows.ends[row] - rows.firsts[row]
            )
    repeats = [len(range(head, heads, period)) for head in range(min(heads, period))]
    loads = [0] * cores
    for (turn, stride), weight in weights.items():
        for head, times in enumerate(repeats):
            loads[dealt_core(turn + head * stride, cores)] += weight * times
    return loads


def dealt_grid(blocks: Blocks, cores: int) -> Grid:
    order, rows, shown = RowOrder(blocks), blocks.rows, []
    for index in sample(blocks.total_rows, GRID_ROWS):
        head, row, _, _ = blocks.row_at(blocks.nth_row(index))
        core = dealt_core(order.place_of(head, rows.numbers[row]), cores)
        shown.append(grid_row(blocks, head, row, [(rows.firsts[row], rows.ends[row], core)]))
    return grid_of_rows(blocks, shown)
