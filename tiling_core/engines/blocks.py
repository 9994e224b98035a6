"""The blocks of a matrix product's output, dealt to cores in waves: one block a core a wave."""

from typing import NamedTuple

from tiling_core.declare.grid import Grid, GridRow, sample
from tiling_core.declare.template import Shares
from tiling_core.engines.rows import spread_rows
from tiling_core.model.arith import ceil_div, cut, last_piece
from tiling_core.model.wording import counted

# A picture has one shape for each block, so this bounds its size.
_SHOWN_ROWS, _SHOWN_COLUMNS = 64, 128


def deal(count: int, cores: int) -> list[int]:
    """Give each core's number of units: 10 units, 4 cores -> 3 3 2 2."""
    return spread_rows(count, cores).shares if cores else []


def dealt_shares(count: int, cores: int, unit: str = "blocks") -> Shares:
    return Shares(deal(count, cores), count, unit)


def describe_waves(count: int, cores: int, noun: str = "block") -> str:
    """Say how many waves `count` units make, and how full the last is."""
    if count == 0 or cores == 0:
        return f"There are {counted(count, noun)} and {counted(cores, 'core')}, so nothing runs."
    waves, last = cut(count, cores)
    dealt = f"Dealing {counted(count, noun)} to {counted(cores, 'core')} makes"
    if last == cores:
        return f"{dealt} {counted(waves, 'full wave')}."
    return (
        f"{dealt} {counted(waves, 'wave')}; {'the last' if waves > 1 else 'it'} is "
        f"{last * 100 // cores}% full, with {counted(last, 'core')} busy and {cores - last} idle."
    )


class Blocks(NamedTuple):
    """`matrices` outputs of `rows` by `columns`, each cut into blocks of `height` by `width`."""

    rows: int
    columns: int
    height: int
    width: int
    matrices: int = 1

    @property
    def down(self) -> int:
        return ceil_div(self.rows, self.height)

    @property
    def across(self) -> int:
        return ceil_div(self.columns, self.width)

    @property
    def total(self) -> int:
        return self.matrices * self.down * self.across

    def shares(self, cores: int) -> Shares:
        return dealt_shares(self.total, cores)

    def describe_cut(self) -> str:
        """Say how the output falls into blocks, and what is left for those at its edges."""
        subject = "The output" if self.matrices == 1 else f"Each of the {self.matrices} outputs"
        sentence = (
            f"{subject}, {self.rows} x {self.columns}, is cut into {self.down} x {self.across} "
            f"blocks of {self.height} x {self.width}"
        )
        bottom, right = last_piece(self.rows, self.height), last_piece(self.columns, self.width)
        edges = []
        if bottom < self.height:
            which = "the bottom ones have" if self.down > 1 else "a block has only"
            edges.append(f"{which} {counted(bottom, 'row')}")
        if right < self.width:
            which = "the rightmost have" if self.across > 1 else "a block has only"
            edges.append(f"{which} {counted(right, 'column')}")
        return f"{sentence}; {' and '.join(edges)}." if edges else f"{sentence}."

    def describe(self, cores: int) -> list[str]:
        return [self.describe_cut(), describe_waves(self.total, cores)]

    def grid(self, cores: int, *, down_first: bool = False, split_from: int | None = None) -> Grid:
        """Colour the blocks as they are dealt: row by row or, `down_first`, column by column.

        The blocks from number `split_from` on are shared between cores, and have no one colour.
        """
        down, across = self.down, self.across
        shown = min(across, _SHOWN_COLUMNS)
        whole = self.total if split_from is None else split_from
        rows = []
        for index in sample(self.matrices * down, _SHOWN_ROWS):
            matrix, row = divmod(index, down)
            first = matrix * down * across + (row if down_first else row * across)
            numbers = [first + column * (down if down_first else 1) for column in range(shown)]
            runs = [
                (column, column + 1, number % cores if cores and number < whole else None)
                for column, number in enumerate(numbers)
            ]
            label = f"row {row * self.height}"
            label = label if self.matrices == 1 else f"[{matrix}] {label}"
            rows.append(GridRow(label, runs, split=any(number >= whole for number in numbers)))
        order = "column by column" if down_first else "row by row"
        caption = (
            f"Blocks of {self.height} x {self.width} by core, as dealt {order} (a kernel may take "
            "them in another order)"
        )
        if shown < across:
            caption += f"; the first {shown} of {across} columns"
        return Grid(caption, "block", shown, rows, self.matrices * down)
