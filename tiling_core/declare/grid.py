"""Blocks of work in rows and columns, for a template's picture."""

from collections.abc import Sequence
from typing import NamedTuple

GRID_ROWS = 192


class GridRow(NamedTuple):
    """One row of blocks. Each run is (first column, end column, core or None for any core)."""

    label: str
    runs: Sequence[tuple[int, int, int | None]]
    split: bool = False


class Grid(NamedTuple):
    """`rows` has at most GRID_ROWS of the `total_rows`, in order. `column` names one of those."""

    caption: str
    column: str
    columns: int
    rows: Sequence[GridRow]
    total_rows: int


def sample(count: int, most: int) -> Sequence[int]:
    """Pick at most `most` of the numbers below `count`, evenly, with the first and the last."""
    return range(count) if count <= most else [n * (count - 1) // (most - 1) for n in range(most)]
