"""Occupying idle cores: with smaller blocks, or with pieces of those of the last wave."""

from typing import NamedTuple

from tiling_core.model.arith import ceil_div, round_up


class Axis(NamedTuple):
    """An axis of y, cut into `pieces` of `side`, which is a multiple of `grain`."""

    length: int
    grain: int
    side: int
    pieces: int

    def cut_into(self, pieces: int) -> "Axis":
        """Rounding the side up to the grain may leave fewer pieces than were asked for."""
        side = round_up(ceil_div(self.length, pieces), self.grain)
        return Axis(self.length, self.grain, side, ceil_div(self.length, side))


def axis_of(length: int, grain: int, side: int) -> Axis:
    return Axis(length, grain, side, ceil_div(length, side))


def spread(rows: Axis, columns: Axis, cores: int, *, keeps_rows: bool) -> tuple[int, int]:
    """Give a block's sides, as square as can be. One axis keeps its pieces at first."""
    if keeps_rows:
        rows, columns = _share_out(rows, columns, cores)
    else:
        columns, rows = _share_out(columns, rows, cores)
    columns, rows = _halve_while_long(columns, rows, cores)
    rows, columns = _halve_while_long(rows, columns, cores)
    return rows.side, columns.side


def _share_out(kept: Axis, other: Axis, cores: int) -> tuple[Axis, Axis]:
    kept = kept.cut_into(kept.pieces)
    pieces = cores // kept.pieces
    # Quirk: upstream goes on with the pieces that it asked for, not with those that it got.
    return kept, other.cut_into(pieces)._replace(pieces=pieces)


def _halve_while_long(long: Axis, short: Axis, cores: int) -> tuple[Axis, Axis]:
    while long.side >= 2 * short.side and long.pieces < cores // 2 and long.side != long.grain:
        pieces = 2 * long.pieces
        long, short = long.cut_into(pieces), short.cut_into(cores // pieces)
    return long, short


def ways_to_cut(blocks: int, cores: int) -> int:
    """Give the cores for each block of a last wave that follows full ones."""
    return cores // (blocks % cores) if blocks > cores and blocks % cores else 1


def cut_in_turns(ways: int, most_rows: int, most_columns: int) -> tuple[int, int]:
    """Add pieces along M and N in turn, up to `ways` in all, for as long as M can take one."""
    rows = columns = 1
    while rows < most_rows and (rows + 1) * columns <= ways:
        rows += 1
        if columns < most_columns and rows * (columns + 1) <= ways:
            columns += 1
    return rows, columns
