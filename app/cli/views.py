"""The tables and lines in which a person reads an answer on a terminal."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from rich.console import RenderableType

Answer = dict[str, Any]


class Line(NamedTuple):
    text: str
    style: str = ""


class Table(NamedTuple):
    """Without `columns`, each row is a name and its value."""

    title: str
    rows: Iterable[Sequence[object]]
    columns: Sequence[str] = ("", "")


Blocks = Iterator[Line | Table]
View = Callable[[Answer], Blocks]


def records(title: str, items: Sequence[Answer], *names: str) -> Table:
    return Table(title, ([item.get(name) for name in names] for item in items), names)


def members(value: Any, path: str = "") -> Iterator[tuple[str, object]]:
    """Flatten nested structs and lists of records. A record in a list takes one row."""
    if isinstance(value, dict) and not path.endswith("]"):
        for name, member in value.items():
            yield from members(member, f"{path}.{name}" if path else name)
    elif isinstance(value, list) and value and isinstance(value[0], dict | list):
        for index, item in enumerate(value):
            yield from members(item, f"{path}[{index}]")
    else:
        yield path, value


def warnings(items: Iterable[Answer]) -> Blocks:
    return (Line(f"Warning ({item['code']}): {item['message']}", "yellow") for item in items)


def printable(text: str) -> str:
    """Keep text from a file or a service from commanding the terminal."""
    return "".join(each if each.isprintable() or each == "\n" else "?" for each in text)


def show(blocks: Blocks) -> None:
    from rich.console import Console

    console = Console(highlight=False)
    for index, block in enumerate(blocks):
        if index:
            console.print()
        console.print(_drawn(block))


def _drawn(block: Line | Table) -> "RenderableType":
    from rich.table import Table as RichTable
    from rich.text import Text

    if isinstance(block, Line):
        return Text(printable(block.text), block.style)
    table = RichTable(
        title=Text(printable(block.title), "bold") or None,
        title_justify="left",
        min_width=len(block.title),
        box=None,
        show_header=any(block.columns),
        pad_edge=False,
        header_style="dim",
    )
    for index, column in enumerate(block.columns):
        table.add_column(column, style="cyan" if index == 0 else "", overflow="fold")
    for row in block.rows:
        table.add_row(*(Text(printable(_cell(value))) for value in row))
    return table


def _cell(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name} {_cell(member)}" for name, member in value.items())
    if isinstance(value, list | tuple) and all(isinstance(item, str) for item in value):
        return ", ".join(value) or "-"
    return "-" if value is None else str(value)
