"""Measuring the rows of one head of each sequence: a few one by one, and many all at once."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Any

import numpy as np

from tiling_core.engines.attention.geometry import Geometry
from tiling_core.model.pacing import expect_work

MAX_ROWS = 2**18
# Up to here, numpy's cost for each call is more than it saves.
_FEW = 28

# One integer, or an array with one for each sequence or row.
Numbers = Any


@dataclass(slots=True)
class Arithmetic:
    """What a formula needs beyond operators, in order to serve for integers and for arrays."""

    least: Callable[[Numbers, Numbers], Numbers]
    most: Callable[[Numbers, Numbers], Numbers]
    where: Callable[[Numbers, Numbers, Numbers], Numbers]


# These are quicker than `min` and `max`.
_ON_INTEGERS = Arithmetic(
    least=lambda a, b: a if a < b else b,
    most=lambda a, b: a if a > b else b,
    where=lambda test, yes, no: yes if test else no,
)
_ON_ARRAYS = Arithmetic(np.minimum, np.maximum, np.where)


@dataclass(slots=True)
class Formulas:
    """Both take the arithmetic, the geometry, and a sequence's two lengths.

    `count_rows` gives the rows of a head. `measure` also takes a row's number, and gives whether it
    is live, then its lines, its first and end columns, and the costs of a block and of its last.
    """

    count_rows: Callable[[Arithmetic, Geometry, Numbers, Numbers], Numbers]
    measure: Callable[[Arithmetic, Geometry, Numbers, Numbers, Numbers], tuple[Numbers, ...]]


@dataclass(slots=True)
class LiveRows:
    """The first six hold one item for each live row of each sequence, in order.

    Such a row has the number `numbers[r]` within its head, `lines[r]` query lines, and the live
    columns `firsts[r]` up to `ends[r]`. Its blocks cost `costs[r]`, but the last `last_costs[r]`,
    and the rows before it `points[r]`. Sequence b has the rows `starts[b]` up to `starts[b + 1]`,
    after `blocks_before[b]` live blocks that cost `cost_before[b]`; with the empty ones, it has
    `counts[b]` rows.
    """

    numbers: Sequence[int]
    lines: Sequence[int]
    firsts: Sequence[int]
    ends: Sequence[int]
    costs: Sequence[int]
    last_costs: Sequence[int]
    points: Sequence[int]
    starts: Sequence[int]
    blocks_before: Sequence[int]
    cost_before: Sequence[int]
    counts: Sequence[int]


def measure_rows(
    formulas: Formulas, geometry: Geometry, queries: Sequence[int], keys: Sequence[int]
) -> LiveRows:
    few = len(queries) <= _FEW and _one_by_one(formulas, geometry, queries, keys)
    return few or _all_at_once(formulas, geometry, queries, keys)


def _one_by_one(
    formulas: Formulas, geometry: Geometry, query_lengths: Sequence[int], kv_lengths: Sequence[int]
) -> LiveRows | None:
    """Give None if the rows turn out to be many."""
    counts = [
        *map(formulas.count_rows, repeat(_ON_INTEGERS), repeat(geometry), query_lengths, kv_lengths)
    ]
    if sum(counts) > _FEW:
        return None
    rows: list[int] = []
    points, point, blocks, measure = [0], 0, 0, formulas.measure
    starts, blocks_before, cost_before = [0], [0], [0]
    for sequence, count in enumerate(counts):
        queries, keys = query_lengths[sequence], kv_lengths[sequence]
        for number in range(count):
            measured = measure(_ON_INTEGERS, geometry, queries, keys, number)
            is_live, lines, first, end, cost, last_cost = measured
            if is_live:
                rows += (number, lines, first, end, cost, last_cost)
                point += (end - first - 1) * cost + last_cost
                blocks += end - first
                points.append(point)
        starts.append(len(points) - 1)
        blocks_before.append(blocks)
        cost_before.append(point)
    by_row = (rows[0::6], rows[1::6], rows[2::6], rows[3::6], rows[4::6], rows[5::6], points)
    return LiveRows(*by_row, starts, blocks_before, cost_before, counts)


def _all_at_once(
    formulas: Formulas, geometry: Geometry, query_lengths: Sequence[int], kv_lengths: Sequence[int]
) -> LiveRows:
    queries, keys = np.array(query_lengths, np.int64), np.array(kv_lengths, np.int64)
    counts = formulas.count_rows(_ON_ARRAYS, geometry, queries, keys)
    starts = _totals_before(counts)
    total = int(starts[-1])
    expect_work(len(counts) + total)
    number = np.arange(total) - starts[:-1].repeat(counts)
    is_live, *measured = formulas.measure(
        _ON_ARRAYS, geometry, queries.repeat(counts), keys.repeat(counts), number
    )
    table = np.empty((6, total), np.int64)
    for index, column in enumerate((number, *measured)):
        table[index] = column
    if np.count_nonzero(is_live) < total:
        starts, table = _totals_before(is_live)[starts], table.compress(is_live, axis=1)
    number, lines, first, end, cost, last_cost = table
    blocks = end - first
    points = _totals_before((blocks - 1) * cost + last_cost)
    by_row = (number, lines, first, end, cost, last_cost, points)
    by_sequence = (starts, _totals_before(blocks)[starts], points[starts], counts)
    # A view gives plain integers, and only a few items are ever read.
    return LiveRows(*[column.data for column in by_row + by_sequence])


def _totals_before(amounts: Numbers) -> Numbers:
    """Give the running totals, from 0 to the sum."""
    totals = np.zeros(len(amounts) + 1, np.int64)
    np.add.accumulate(amounts, out=totals[1:], dtype=np.int64)
    return totals
