"""A tensor seen as a matrix, whose rows and columns are cut into bands."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from tiling_core.declare.grid import Grid, GridRow
from tiling_core.model.wording import counted


def describe_widths(widths: Sequence[int]) -> str:
    """Give "64 columns", or "64 to 128 columns"."""
    least, most = min(widths), max(widths)
    return counted(most, "column") if least == most else f"{least} to {most} columns"


def band_counts(cores: int) -> Iterator[int]:
    """Give the counts of row bands that are tried for a grid of cores: 12 -> 1 12 2 6 3 4 4 3."""
    for side in range(1, math.isqrt(cores - 1) + 2):
        yield side
        yield cores // side


def strips_between(*boundaries: Iterable[int]) -> list[int]:
    """Give the widths left by cutting at all of the boundaries: [4, 10], [5, 10] -> [4, 1, 5]."""
    return [end - start for start, end in pairwise(sorted({0}.union(*boundaries)))]


class Rectangles(NamedTuple):
    """Each core takes one band of rows by one band of columns, counted along the columns first."""

    heights: Sequence[int]
    widths: Sequence[int]

    @property
    def areas(self) -> list[int]:
        return [height * width for height in self.heights for width in self.widths]

    def picture(self, of: str) -> Grid:
        across, tops = len(self.widths), accumulate(self.heights, initial=0)
        spans = [*pairwise(accumulate(self.widths, initial=0))]
        rows = [
            GridRow(
                f"row {top}",
                [(start, end, band * across + place) for place, (start, end) in enumerate(spans)],
            )
            for band, (top, bottom) in enumerate(pairwise(tops))
            if bottom != top
        ]
        caption = f"Each core's rectangle of {of}, in {counted(len(rows), 'band')} of rows"
        return Grid(caption, "column", sum(self.widths), rows, len(rows))
