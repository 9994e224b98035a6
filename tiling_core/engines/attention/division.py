"""Dividing a run of heads among cube cores, so that their costs are even."""

import math
from dataclasses import dataclass
from typing import NamedTuple

from tiling_core.engines.attention.blocks import Blocks
from tiling_core.engines.attention.geometry import Position
from tiling_core.model.pacing import expect_work


class Policy(NamedTuple):
    """A core takes whole rows or, if it `splits`, blocks.

    Its limit is at least `floor`; with None, at least the row or block at which it starts. Where
    the policy `forces`, a core that no block fits takes one all the same.
    """

    splits: bool
    floor: int | None = None
    forces: bool = False


WHOLE_ROWS = Policy(splits=False)
SPLIT_ROWS = Policy(splits=True)
FORCED_BLOCKS = Policy(splits=True, floor=0, forces=True)


@dataclass(slots=True)
class Division:
    """For each core: where its work ends, its load, and the lines of a row that it cuts, or 0."""

    ends: list[Position]
    loads: list[int]
    cut_lines: list[int]

    @property
    def cores(self) -> int:
        return len(self.ends)

    @property
    def dearest(self) -> int:
        return max(self.loads)

    def add(self, end: Position, load: int, cut_lines: int = 0) -> None:
        self.ends.append(end)
        self.loads.append(load)
        self.cut_lines.append(cut_lines)


def one_idle_core(end_head: int) -> Division:
    return Division([(end_head, 0, 0)], [0], [0])


def divide(blocks: Blocks, heads: range, cores: int, policy: Policy, too_dear: int = 0) -> Division:
    """Let each core in turn take an even share of what is left; give up at a load `too_dear`.

    Upstream takes heads, rows and then blocks one by one; here the piece at the limit is looked up.
    """
    expect_work(cores)
    (splits, floor, forces), rows, division = policy, blocks.rows, Division([], [], [])
    point, finish = blocks.point_of_head(heads.start), blocks.point_of_head(heads.stop)
    head, row, start, end = blocks.row_at(point)
    on_live_row, to_share = head == heads.start and rows.numbers[row] == 0, finish - point
    for remaining in range(cores, 0, -1):
        share, least = to_share // remaining, floor or 0
        if floor is None and on_live_row:
            least = min(rows.costs[row], end - point) if splits else end - point
        limit = point + (share if share > least else least)
        if limit >= finish:
            break
        if limit >= end:
            head, row, start, end = blocks.row_at(limit)
        cost = rows.costs[row]
        low, high, fits = _piece_at(limit, start, end, cost, rows.last_costs[row], splits)
        is_forced = forces and not fits and low == point
        reached = high if fits or is_forced else low
        if reached == finish and not is_forced:
            break
        load = reached - point
        point, to_share = reached, to_share - load
        if is_forced and reached == end:
            position = blocks.row_after(head, rows.numbers[row])
            division.add(position, load)
            if not to_share or position[0] == heads.stop:
                return division
            point += _free_cost(blocks, head, position[0])
        elif start < reached < end:
            column, on_live_row = rows.firsts[row] + (reached - start) // cost, True
            division.add((head, rows.numbers[row], column), load, rows.lines[row])
        else:
            if reached == end:
                head, row, start, end = blocks.row_at(reached)
            # A core past its limit stays on an empty row 0; any other goes on to a live row.
            on_live_row = reached <= limit or not blocks.follows_empty_top(head, row)
            top = (head, rows.numbers[row], rows.firsts[row]) if on_live_row else (head, 0, 0)
            division.add(top, load)
        if 0 < too_dear <= load:
            return division
    division.add((heads.stop, 0, 0), finish - point)
    return division


def _piece_at(
    limit: int, start: int, end: int, cost: int, last_cost: int, splits: bool
) -> tuple[int, int, bool]:
    """Give the two end points of the row, or its block, that holds a limit, and whether it fits.

    It does if it ends no more than half of its last block past the limit.
    """
    if splits:
        start = limit - (limit - start) % cost
        if start + cost < end:
            return start, start + cost, start + cost - cost // 2 <= limit
    return start, end, end - last_cost // 2 <= limit


def _free_cost(blocks: Blocks, head: int, next_head: int) -> int:
    """Give the cost that the core after a forced block takes without its being counted."""
    # Quirk: a forced block that ends a head leaves the next head of its sequence costing nothing.
    if next_head == head or next_head % blocks.geometry.kv_heads == 0:
        return 0
    return blocks.point_of_head(next_head + 1) - blocks.point_of_head(next_head)


def cores_to_try(blocks: Blocks, cores: int) -> range:
    """From about the square root of the live blocks up to all cores, or one for each block."""
    most = min(cores, blocks.total_blocks)
    root = (1 + math.isqrt(4 * blocks.total_blocks + 1)) // 2
    return range(min(root, most), most + 1)


def best_division(blocks: Blocks, cores: int) -> Division:
    """Find the count of cores whose dearest is cheapest, and on a tie the smallest count.

    There must be a live block. The largest count goes first, as it rules most others out.
    """
    *fewer, most = cores_to_try(blocks, cores)
    best = divide(blocks, blocks.heads, most, FORCED_BLOCKS)
    too_dear = best.dearest + 1
    for count in fewer:
        # Every block fits a share this large, so no head is free, and some core must be too dear.
        if blocks.total_cost > count * (too_dear - 1):
            continue
        division = divide(blocks, blocks.heads, count, FORCED_BLOCKS, too_dear)
        if division.loads[-1] < too_dear:
            best, too_dear = division, division.dearest
    return best
