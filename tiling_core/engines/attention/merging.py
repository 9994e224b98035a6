"""Rows that are split between cube cores (flash decoding), and their merging on vector cores."""

from dataclasses import dataclass

from tiling_core.engines.attention.division import Division
from tiling_core.model.arith import ceil_div


@dataclass(slots=True)
class SplitRow:
    """A row whose `parts` partial results lie in the workspace from slot `slot` on."""

    head: int
    row: int
    slot: int
    parts: int
    lines: int


# One vector core's part of a split row: the row, the core's first line in it, and its lines.
Merge = tuple[SplitRow, int, int]


def assign_slots(division: Division) -> tuple[list[int], list[SplitRow]]:
    """Number the parts of split rows in the order of the work; give each core's first slot."""
    if not any(division.cut_lines):
        return [0] * division.cores, []
    slots, splits = [], []
    next_slot, parts, open_row = 0, 0, (0, 0, 0)
    for (head, row, _), cut_lines in zip(division.ends, division.cut_lines, strict=True):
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
    if not splits:
        return []
    average = ceil_div(sum([split.parts * split.lines for split in splits]), vectors)
    merges, spare = [], vectors - len(splits)
    for split in splits:
        step = ceil_div(split.lines, split.parts * split.lines // average or 1)
        extra = min((split.lines - 1) // step, spare)
        spare -= extra
        for core in range(extra):
            merges.append((split, core * step, step))
        merges.append((split, extra * step, split.lines - extra * step))
    return merges
