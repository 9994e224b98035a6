"""Split-fuse's flash decoding: a few heads with long keys are cut along the KV axis.

A row is one KV head of one sequence, and any piece of it costs its lines times its tokens.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from tiling_core.model.arith import ceil_div
from tiling_core.ops.attention.fused_infer_attention_score.problem import Attention

BLOCK_TOKENS = 512


@dataclass(slots=True)
class Row:
    lines: int
    tokens: int
    blocks: int

    def cost(self, first: int, end: int) -> int:
        return self.lines * (min(end * BLOCK_TOKENS, self.tokens) - first * BLOCK_TOKENS)


@dataclass(slots=True)
class Cursor:
    row: int
    block: int


@dataclass(slots=True)
class Span:
    """A core holds the rows of both ends, up to but not including the block of `end`."""

    start: Cursor
    end: Cursor


@dataclass(slots=True)
class SplitRow:
    """`offset` counts the lines of all earlier parts, which lie end to end in the workspace."""

    row: int
    offset: int
    parts: int


@dataclass(slots=True)
class Cuts:
    """`offsets` has that of each core's first part. `needed` is 0 if no core was marked last."""

    quota: int
    spans: list[Span]
    needed: int
    offsets: list[int]
    splits: list[SplitRow]
    part_lines: int


def rows_of(attention: Attention) -> list[Row]:
    heads, lengths = attention.heads, attention.lengths
    return [
        Row(queries * heads.group, keys, ceil_div(keys, BLOCK_TOKENS))
        for queries, keys in zip(lengths.queries, lengths.keys, strict=True)
        for _ in range(heads.kv)
    ]


def held(rows: Sequence[Row], span: Span) -> Iterator[tuple[int, int, int]]:
    """Give each row that a core holds, with its first block and its end."""
    start, end = span.start, span.end
    for index in range(start.row, end.row + 1):
        first = start.block if index == start.row else 0
        yield index, first, end.block if index == end.row else rows[index].blocks


def cut(rows: Sequence[Row], cubes: int) -> Cuts:
    quota = ceil_div(sum(row.lines * row.tokens for row in rows), cubes)
    spans: list[Span] = []
    needed, cursor = 0, Cursor(0, 0)
    while len(spans) < cubes and not needed:
        end = _reach(rows, cursor, quota)
        if end is None:
            end, needed = Cursor(len(rows) - 1, rows[-1].blocks), len(spans) + 1
        spans.append(Span(cursor, end))
        cursor = _carried(rows, end)
    return Cuts(quota, spans, needed, *_place_parts(rows, spans))


def _place_parts(rows: Sequence[Row], spans: list[Span]) -> tuple[list[int], list[SplitRow], int]:
    splits: dict[int, SplitRow] = {}
    offsets, lines = [], 0
    for span in spans:
        parts = [row for row, first, end in held(rows, span) if 0 < end - first < rows[row].blocks]
        offsets.append(lines if parts else 0)
        for row in parts:
            splits.setdefault(row, SplitRow(row, lines, 0)).parts += 1
            lines += rows[row].lines
    return offsets, [*splits.values()], lines


def _reach(rows: Sequence[Row], cursor: Cursor, left: int) -> Cursor | None:
    """Give the end of a core that starts at the cursor, or None if it is the last."""
    if cursor.row == len(rows):
        return None
    end, left = _take_blocks(rows, cursor, left)
    row = _carried(rows, end).row
    if row == len(rows):
        return None
    if left <= 0:
        return end
    while row < len(rows) and left > 0 and (cost := rows[row].lines * rows[row].tokens) <= left:
        row, left = row + 1, left - cost
    # Quirk: at most two rows without keys are passed here.
    cursor = _carried(rows, _carried(rows, Cursor(row, 0)))
    # Quirk: a core that ends the work here is not marked last, so an idle one follows it.
    return None if cursor.row == len(rows) else _take_blocks(rows, cursor, left)[0]


def _take_blocks(rows: Sequence[Row], cursor: Cursor, left: int) -> tuple[Cursor, int]:
    """Take blocks of the cursor's row until the quota is met or passed."""
    row = rows[cursor.row]
    end = min(cursor.block + ceil_div(left, row.lines * BLOCK_TOKENS), row.blocks)
    return Cursor(cursor.row, end), left - row.cost(cursor.block, end)


def _carried(rows: Sequence[Row], cursor: Cursor) -> Cursor:
    if cursor.row < len(rows) and cursor.block == rows[cursor.row].blocks:
        return Cursor(cursor.row + 1, 0)
    return cursor
