"""Dividing a run of heads among cube cores, so that their costs are even."""

import math
from collections.abc import Iterator, Sequence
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


class Stop(NamedTuple):
    """Where a core's work ends. `cut_lines` is the height of the row that it cuts, or 0."""

    position: Position
    load: int
    cut_lines: int = 0


def dearest(stops: Sequence[Stop]) -> int:
    return max([stop.load for stop in stops])


def divide(blocks: Blocks, heads: range, cores: int, policy: Policy) -> Iterator[Stop]:
    """Let each core in turn take an even share of what is left.

    Upstream takes heads, rows and then blocks one by one; here the piece at the limit is looked up.
    """
    expect_work(cores)
    splits, floor, forces = policy
    numbers, lines, firsts, _, costs, last_costs, *_ = blocks.rows
    point, finish = blocks.point_of_head(heads.start), blocks.point_of_head(heads.stop)
    head, row, start, end = blocks.row_at(point)
    on_live_row, to_share = head == heads.start and numbers[row] == 0, finish - point
    for remaining in range(cores, 0, -1):
        least = floor or 0
        if floor is None and on_live_row:
            least = min(costs[row], end - point) if splits else end - point
        limit = point + max(to_share // remaining, least)
        if limit >= finish:
            break
        if limit >= end:
            head, row, start, end = blocks.row_at(limit)
        low, high, fits = _piece_at(limit, start, end, costs[row], last_costs[row], splits)
        is_forced = forces and not fits and low == point
        reached = high if fits or is_forced else low
        if reached == finish and not is_forced:
            break
        load = reached - point
        point, to_share = reached, to_share - load
        if is_forced and reached == end:
            position = blocks.row_after(head, numbers[row])
            yield Stop(position, load)
            if not to_share or position[0] == heads.stop:
                return
            point += _free_cost(blocks, head, position[0])
            continue
        if reached == end:
            head, row, start, end = blocks.row_at(reached)
        # A core that is past its limit stays on an empty row 0; any other goes on to a live row.
        is_past_limit = reached > limit and reached == start
        on_live_row = not (is_past_limit and blocks.follows_empty_top(head, row))
        column = firsts[row] + (reached - start) // costs[row]
        position = (head, numbers[row], column) if on_live_row else (head, 0, 0)
        yield Stop(position, load, lines[row] if reached > start else 0)
    yield Stop((heads.stop, 0, 0), finish - point)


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


def best_division(blocks: Blocks, cores: int) -> list[Stop]:
    """Find the count of cores whose dearest is cheapest, and on a tie the smallest count.

    There must be a live block. The largest count goes first, as it lets most others be given up
    after a core or two.
    """
    *fewer, most = cores_to_try(blocks, cores)
    best = [*divide(blocks, blocks.heads, most, FORCED_BLOCKS)]
    too_dear, half_block = dearest(best) + 1, max(blocks.rows.costs) // 2 if fewer else 0
    for count in fewer:
        # The first core falls short of its even share by half a block at most.
        if blocks.total_cost // count - half_block >= too_dear:
            continue
        stops = []
        for stop in divide(blocks, blocks.heads, count, FORCED_BLOCKS):
            if stop.load >= too_dear:
                break
            stops.append(stop)
        else:
            best, too_dear = stops, dearest(stops)
    return best
