"""Measuring the rows of one head of each sequence, all at once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from tiling_core.engines.attention.geometry import (
    LINE_STEP,
    LINE_STEP_COST,
    TOKEN_STEP,
    TOKEN_STEP_COST,
    Geometry,
    block_cost,
)
from tiling_core.model.pacing import expect_work

Ints = NDArray[np.int64]

MAX_ROWS = 2**18
_LINE_MASK = 2**32 - 1


class LiveRows(NamedTuple):
    """The first six lists hold one item for each live row of each sequence, in order.

    Such a row has the number `numbers[r]` within its head, `lines[r]` query lines, and the live
    columns `firsts[r]` up to `ends[r]`. Its blocks cost `costs[r]`, but the last `last_costs[r]`,
    and the rows before it `points[r]`. Sequence b has the rows `starts[b]` up to `starts[b + 1]`,
    which hold `head_blocks[b]` live blocks; with the empty ones, it has `counts[b]` rows.
    """

    numbers: list[int]
    lines: list[int]
    firsts: list[int]
    ends: list[int]
    costs: list[int]
    last_costs: list[int]
    points: list[int]
    starts: list[int]
    head_blocks: list[int]
    counts: list[int]


def number_rows(counts: Ints) -> tuple[Ints, Ints]:
    """Give each row's sequence and its number there: [2, 0, 1] -> [0, 0, 2], [0, 1, 0].

    All work that grows with the rows starts here.
    """
    expect_work(len(counts) + int(counts.sum()))
    sequence = np.arange(len(counts)).repeat(counts)
    return sequence, np.arange(len(sequence)) - (counts.cumsum() - counts)[sequence]


def pieces(lengths: Ints, piece: int) -> Ints:
    """Count the pieces that each length is cut into."""
    return (lengths + (piece - 1)) // piece


def totals_before(amounts: Ints) -> Ints:
    """Give the running totals, from 0 to the sum."""
    totals = np.zeros(len(amounts) + 1, np.int64)
    amounts.cumsum(out=totals[1:])
    return totals


def live_rows(
    geometry: Geometry, query_lengths: Sequence[int], kv_lengths: Sequence[int]
) -> LiveRows:
    height, width = geometry.height, geometry.width
    queries, keys = np.array(query_lengths, np.int64), np.array(kv_lengths, np.int64)
    # Quirk: a head's count of lines keeps 32 bits.
    head_lines = queries * geometry.group & _LINE_MASK
    counts = np.where(keys, pieces(head_lines, height), 0)
    sequence, number = number_rows(counts)
    keys = keys[sequence]
    low, high = _visible(geometry, number * height, queries[sequence], keys)
    live = low <= high
    if not live.all():
        sequence, number, keys, low, high = (a[live] for a in (sequence, number, keys, low, high))
    first, last = low // width, high // width
    lines = np.minimum(head_lines[sequence] - number * height, height)
    for_lines = pieces(lines, LINE_STEP) * LINE_STEP_COST
    cost = for_lines + block_cost(0, width)
    last_tokens = np.minimum(keys - last * width, width)
    last_cost = for_lines + pieces(last_tokens, TOKEN_STEP) * TOKEN_STEP_COST
    starts = sequence.searchsorted(np.arange(len(queries) + 1))
    end = last + 1
    blocks_before = totals_before(end - first)[starts]
    return LiveRows(
        numbers=number.tolist(),
        lines=lines.tolist(),
        firsts=first.tolist(),
        ends=end.tolist(),
        costs=cost.tolist(),
        last_costs=last_cost.tolist(),
        points=totals_before((last - first) * cost + last_cost).tolist(),
        starts=starts.tolist(),
        head_blocks=(blocks_before[1:] - blocks_before[:-1]).tolist(),
        counts=counts.tolist(),
    )


def _visible(geometry: Geometry, top: Ints, queries: Ints, keys: Ints) -> tuple[Ints, Ints]:
    """Give the first and last KV token that each row sees; `top` is the row's first line."""
    window = geometry.window
    if window is None or not len(top):
        return np.zeros(len(keys), np.int64), keys - 1
    bottom = np.minimum(top + geometry.height, queries * geometry.group) - 1
    if geometry.head_first:
        # Quirk: a row that spans two heads is taken to end one token past the query's last.
        one_head = top // queries == bottom // queries
        first = np.where(one_head, top % queries, 0)
        last = np.where(one_head, bottom % queries, queries)
    else:
        first, last = top // geometry.group, bottom // geometry.group
    if window.left_from_end:
        first = first + keys - queries
    if window.right_from_end:
        last = last + keys - queries
    return np.maximum(first - window.left, 0), np.minimum(last + window.right, keys - 1)
