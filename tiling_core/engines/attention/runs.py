"""Sharing whole rows among cube cores: a run for each, or dealt forth and back."""

from collections import Counter
from itertools import accumulate, pairwise

from tiling_core.declare.grid import GRID_ROWS, Grid, sample
from tiling_core.engines.attention.blocks import Blocks
from tiling_core.engines.attention.readback import grid_of_rows, grid_row


class _RowOrder:
    """Every row's place among all rows, empty ones included, by sequence, head and number."""

    def __init__(self, blocks: Blocks):
        self._heads, self._counts = blocks.alike, blocks.rows.counts
        self._before = [0, *accumulate(self._counts)]

    def place_of(self, head: int, number: int) -> int:
        sequence, within = divmod(head, self._heads)
        return self._before[sequence] * self._heads + within * self._counts[sequence] + number


def run_starts(blocks: Blocks, cores: int) -> list[tuple[int, int]]:
    """Start each next core at the first later row whose middle is past the shares so far."""
    total, numbers, counts = blocks.total_cost, blocks.rows.numbers, blocks.rows.counts
    share, heads, starts = total / cores, blocks.alike, [(0, 0)]
    last = _first_row_from(blocks, 0)
    # Quirk: the product is rounded, so it can fall short of the total and start a core too many.
    while last and (mark := share * len(starts)) < total:
        head, row, start, end = blocks.row_at(int(mark))
        holder = head, numbers[row]
        if holder > last and start + end > 2 * mark:
            last = holder
        else:
            head, number = holder if holder > last else last
            has_more = number + 1 < counts[head // heads]
            last = (head, number + 1) if has_more else _first_row_from(blocks, head + 1)
        if last:
            starts.append(last)
    return starts


def _first_row_from(blocks: Blocks, head: int) -> tuple[int, int] | None:
    """Give row 0 of the first head, from this one on, that has rows."""
    while head < blocks.heads.stop:
        if blocks.rows.counts[head // blocks.alike]:
            return head, 0
        head += blocks.alike
    return None


def dealt_core(place: int, cores: int) -> int:
    """With 3 cores, the rows go to 0, 1, 2, 2, 1, 0, 0, 1 and so on."""
    turn = place % (2 * cores)
    return min(turn, 2 * cores - 1 - turn)


def dealt_loads(blocks: Blocks, cores: int) -> list[int]:
    """Rows with the same turn, in heads of the same length, go to the same cores throughout."""
    if cores == 0:
        return []
    order, rows, period, heads = _RowOrder(blocks), blocks.rows, 2 * cores, blocks.alike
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
    order, rows, shown = _RowOrder(blocks), blocks.rows, []
    for index in sample(blocks.total_rows, GRID_ROWS):
        head, row, _, _ = blocks.row_at(blocks.nth_row(index))
        core = dealt_core(order.place_of(head, rows.numbers[row]), cores)
        shown.append(grid_row(blocks, head, row, [(rows.firsts[row], rows.ends[row], core)]))
    return grid_of_rows(blocks, shown)
