"""Measuring the rows of one head of each sequence: a few one by one, and many all at once."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from tiling_core.engines.attention.geometry import Geometry
from tiling_core.model.pacing import expect_work

MAX_ROWS = 2**18
# Up to here, numpy's cost for each call is more than it saves.
_FEW = 24

# One integer, or an array with one for each sequence or row.
Numbers = Any


class Arithmetic(NamedTuple):
    """What a formula needs beyond operators, in order to serve for integers and for arrays."""

    least: Callable[[Numbers, Numbers], Numbers]
    most: Callable[[Numbers, Numbers], Numbers]
    where: Callable[[Numbers, Numbers, Numbers], Numbers]


_ON_INTEGERS = Arithmetic(min, max, lambda test, yes, no: yes if test else no)
_ON_ARRAYS = Arithmetic(np.minimum, np.maximum, np.where)


class Formulas(NamedTuple):
    """Both take the arithmetic, the geometry, and a sequence's two lengths.

    `count_rows` gives the rows of a head. `measure` also takes a row's number, and gives whether it
    is live, then its lines, its first and end columns, and the costs of a block and of its last.
    """

    count_rows: Callable[[Arithmetic, Geometry, Numbers, Numbers], Numbers]
    measure: Callable[[Arithmetic, Geometry, Numbers, Numbers, Numbers], tuple[Numbers, ...]]


class LiveRows(NamedTuple):
    """The first six hold one item for each live row of each sequence, in order.

    Such a row has the number `numbers[r]` within its head, `lines[r]` query lines, and the live
    columns `firsts[r]` up to `ends[r]`. Its blocks cost `costs[r]`, but the last `last_costs[r]`,
    and the rows before it `points[r]`. Sequence b has the rows `starts[b]` up to `starts[b + 1]`,
    after `blocks_before[b]` live blocks; with the empty ones, it has `counts[b]` rows.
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
    counts: Sequence[int]


def measure_rows(
    formulas: Formulas, geometry: Geometry, queries: Sequence[int], keys: Sequence[int]
) -> LiveRows:
    if len(queries) <= _FEW:
        sequences = [*zip(queries, keys, strict=True)]
        counts = [formulas.count_rows(_ON_INTEGERS, geometry, *lengths) for lengths in sequences]
        if sum(counts) <= _FEW:
            return _one_by_one(formulas, geometry, sequences, counts)
    return _all_at_once(formulas, geometry, queries, keys)


def _one_by_one(
    formulas: Formulas, geometry: Geometry, sequences: list[tuple[int, int]], counts: list[int]
) -> LiveRows:
    rows, points, starts, blocks_before, blocks = [], [0], [0], [0], 0
    for (queries, keys), count in zip(sequences, counts, strict=True):
        for number in range(count):
            measured = formulas.measure(_ON_INTEGERS, geometry, queries, keys, number)
            is_live, lines, first, end, cost, last_cost = measured
            if is_live:
                rows.append((number, lines, first, end, cost, last_cost))
                points.append(points[-1] + (end - first - 1) * cost + last_cost)
                blocks += end - first
        starts.append(len(rows))
        blocks_before.append(blocks)
    columns = zip(*rows, strict=True) if rows else [()] * 6
    return LiveRows._make([*columns, points, starts, blocks_before, counts])


def _all_at_once(
    formulas: Formulas, geometry: Geometry, query_lengths: Sequence[int], kv_lengths: Sequence[int]
) -> LiveRows:
    queries, keys = np.array(query_lengths, np.int64), np.array(kv_lengths, np.int64)
    counts = formulas.count_rows(_ON_ARRAYS, geometry, queries, keys)
    rows_before = _totals_before(counts)
    expect_work(len(counts) + int(rows_before[-1]))
    sequence = np.arange(len(counts)).repeat(counts)
    number = np.arange(len(sequence)) - rows_before[sequence]
    measured = formulas.measure(_ON_ARRAYS, geometry, queries[sequence], keys[sequence], number)
    is_live, table = measured[0], np.empty((len(measured), len(number)), np.int64)
    for index, column in enumerate((number, *measured[1:])):
        table[index] = column
    if not is_live.all():
        sequence, table = sequence[is_live], table[:, is_live]
    _, _, first, end, cost, last_cost = table
    starts, blocks = sequence.searchsorted(np.arange(len(counts) + 1)), end - first
    points = _totals_before((blocks - 1) * cost + last_cost)
    others = (points, starts, _totals_before(blocks)[starts], counts)
    return LiveRows._make([*table.tolist(), *(column.tolist() for column in others)])


def _totals_before(amounts: Numbers) -> Numbers:
    """Give the running totals, from 0 to the sum."""
    totals = np.zeros(len(amounts) + 1, np.int64)
    amounts.cumsum(out=totals[1:])
    return totals
