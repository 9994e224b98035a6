"""Rows that are split between cube cores (flash decoding), and their merging on vector cores."""

from typing import NamedTuple

from tiling_core.engines.attention.division import Stop
from tiling_core.model.arith import ceil_div


class SplitRow(NamedTuple):
    """A row whose `parts` partial results lie in the workspace from slot `slot` on."""

    head: int
    row: int
    slot: int
    parts: int
    lines: int


class Merge(NamedTuple):
    """One vector core's lines of a split row."""

    split: SplitRow
    first_line: int
    lines: int


def assign_slots(stops: list[Stop]) -> tuple[list[int], list[SplitRow]]:
    """Number the parts of split rows in the order of the work; give each core's first slot."""
    slots, splits = [], []
    next_slot, parts, open_row = 0, 0, (0, 0, 0)
    for (head, row, _), _, cut_lines in stops:
        slots.append(next_slot)
        if parts and (head, row, cut_lines) != open_row:
            next_slot, parts = next_slot + 1, parts + 1
            open_head, open_number, lines = open_row
            splits.append(SplitRow(open_head, open_number, next_slot - parts, parts, lines))
            parts = 0
        if cut_lines:
            next_slot, parts, open_row = next_slot + 1, parts + 1, (head, row, cut_lines)
    return slots, splits


def assign_merges(splits: list[SplitRow], vectors: int) -> list[Merge]:
    """Give each row vector cores in proportion to its size, while there are cores to spare."""
    average = ceil_div(sum(split.parts * split.lines for split in splits), vectors)
    merges, spare = [], vectors - len(splits)
    for split in splits:
        step = ceil_div(split.lines, max(1, split.parts * split.lines // average))
        extra = min(ceil_div(split.lines, step) - 1, spare)
        spare -= extra
        merges += [Merge(split, core * step, step) for core in range(extra)]
        merges.append(Merge(split, extra * step, split.lines - extra * step))
    return merges
