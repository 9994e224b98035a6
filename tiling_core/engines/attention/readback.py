"""Each core's blocks, from the positions that a kernel reads."""

from bisect import bisect_right
from collections.abc import Iterable
from typing import NamedTuple

from tiling_core.declare.grid import GRID_ROWS, Grid, GridRow, sample
from tiling_core.declare.template import Shares
from tiling_core.engines.attention.blocks import Blocks
from tiling_core.engines.attention.geometry import Position
from tiling_core.model.arith import ceil_div


class Stretch(NamedTuple):
    """A cube core computes the live blocks from `start` up to `end`."""

    core: int
    start: Position
    end: Position


def shares_from(blocks: Blocks, stretches: Iterable[Stretch], cores: int) -> Shares:
    loads = [0] * cores
    for start, end, core in _spans(blocks, stretches):
        loads[core] += end - start
    return Shares(loads, blocks.total_cost, "cost units")


def grid_from(blocks: Blocks, stretches: Iterable[Stretch]) -> Grid:
    """Give an even sample of the live rows, with room kept for the split ones."""
    spans, rows = _spans(blocks, stretches), blocks.rows
    ends = [end for _, end, _ in spans]
    row_starts = [blocks.row_at(start)[2] for start, _, _ in spans]
    split = sorted({row for row, span in zip(row_starts, spans, strict=True) if row < span[0]})
    chosen = {split[index] for index in sample(len(split), GRID_ROWS // 3)}
    room = GRID_ROWS if blocks.total_rows <= GRID_ROWS else GRID_ROWS - len(chosen)
    chosen.update(map(blocks.nth_row, sample(blocks.total_rows, room)))
    shown = []
    for point in sorted(chosen):
        head, row, start, end = blocks.row_at(point)
        runs = []
        for low, high, core in spans[bisect_right(ends, start) : bisect_right(ends, end - 1) + 1]:
            first = rows.firsts[row] + (max(low, start) - start) // rows.costs[row]
            last = rows.firsts[row] + ceil_div(min(high, end) - start, rows.costs[row])
            runs.append((first, last, core))
        shown.append(grid_row(blocks, head, row, runs))
    return grid_of_rows(blocks, shown)


def grid_row(blocks: Blocks, head: int, row: int, runs: list[tuple[int, int, int]]) -> GridRow:
    return GridRow(f"head {head}, row {blocks.rows.numbers[row]}", runs, len(runs) > 1)


def grid_of_rows(blocks: Blocks, shown: list[GridRow]) -> Grid:
    geometry, rows = blocks.geometry, blocks.rows
    caption = f"Live blocks of {geometry.height} x {geometry.width}, by cube core"
    return Grid(caption, "KV block", max(rows.ends, default=0), shown, blocks.total_rows)


def _spans(blocks: Blocks, stretches: Iterable[Stretch]) -> list[tuple[int, int, int]]:
    """Give the two end points and the core of each stretch that holds a live block."""
    spans = ((blocks.point_of(start), blocks.point_of(end), core) for core, start, end in stretches)
    return [(start, end, core) for start, end, core in spans if start < end]
