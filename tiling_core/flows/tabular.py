"""Tables for terminals and spreadsheets, in which a user's text stays text."""

import csv
import io
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, islice

TEXT_WIDTH = 100

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")
_ROWS_IN_A_PIECE = 256


def printable(text: str) -> str:
    """Write control characters as escapes, so that neither a terminal nor XML acts on them."""
    if text.isprintable():
        return text
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def columns(
    head: Sequence[str], rows: Iterable[Sequence[object]], right: Collection[str] = ()
) -> list[str]:
    """Give aligned lines. The columns named in `right` hold numbers."""
    table = [[printable(str(cell)) for cell in row] for row in (head, *rows)]
    widths = [max(map(len, column)) for column in zip(*table, strict=True)]
    formats = [f"{'>' if name in right else '<'}{n}" for name, n in zip(head, widths, strict=True)]
    return ["  ".join(map(format, row, formats)).rstrip() for row in table]


def as_csv(head: Sequence[str], rows: Iterable[Sequence[object]]) -> Iterator[str]:
    """Give the file in pieces. What a spreadsheet would run as a formula gets an apostrophe."""
    remaining = chain([head], rows)
    while some := [*islice(remaining, _ROWS_IN_A_PIECE)]:
        piece = io.StringIO()
        csv.writer(piece, lineterminator="\n").writerows(map(_inert, row) for row in some)
        yield piece.getvalue()


def _inert(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    return (
        f"'{printable(cell)}" if cell.lstrip(" ").startswith(_FORMULA_STARTS) else printable(cell)
    )
