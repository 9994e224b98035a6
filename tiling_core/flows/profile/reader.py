"""The Ascend profiler's CSV, in either dialect or saved again, as a tally of distinct launches."""

import csv
import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from operator import itemgetter
from typing import NamedTuple

from tiling_core.model.errors import TilingError, refuse
from tiling_core.model.pacing import checkpoint
from tiling_core.model.wording import counted, listed, quote

MAX_GROUPS = 100_000
NOT_REPORTED = "N/A"
CUBE_TASKS = frozenset({"AI_CORE", "MIX_AIC"})

_AI_CORE_TASKS = CUBE_TASKS | {"AI_VECTOR_CORE", "MIX_AIV"}
_DELIMITERS = ",;\t"
_LINES_TO_HEADER = 20
_LINES_BETWEEN_CHECKPOINTS = 256
_LONGEST_US = 1e15

# Each column's names: first in kernel_details.csv, then in op_summary or in later releases.
_COLUMNS = {
    "op": ("Type", "OP Type"),
    "task": ("Accelerator Core", "Task Type"),
    "duration": ("Duration(us)", "Task Duration(us)"),
    "block_dim": ("Block Dim", "Block Num"),
    "input_shapes": ("Input Shapes",),
    "input_dtypes": ("Input Data Types",),
    "input_formats": ("Input Formats",),
    "output_shapes": ("Output Shapes",),
    "output_dtypes": ("Output Data Types",),
    "output_formats": ("Output Formats",),
}
_BY_TITLE = {title.lower(): column for column, titles in _COLUMNS.items() for title in titles}
_NEEDED = ("op", "task", "duration", "input_shapes", "input_dtypes")

_BRING = "bring kernel_details.csv (from torch_npu) or op_summary_*.csv (from msprof)"
_RECORD_AGAIN = (
    "this recording has no shapes, as at profiler level 0; record again with "
    f"profiler_level=Level1, or with msprof --task-time=l1, and {_BRING}"
)


class Cells(NamedTuple):
    """What the file says of a launch's inputs, or of its outputs."""

    shapes: str
    dtypes: str
    formats: str


class Group(NamedTuple):
    """The launches that the file cannot tell apart. `line` is that of the first."""

    op: str
    task: str
    block_dim: int | None
    inputs: Cells
    outputs: Cells
    line: int
    launches: int
    time_us: float


class Recording(NamedTuple):
    """`rows` also counts what did not run on an AI Core."""

    rows: int
    groups: list[Group]


class _Header(NamedTuple):
    line: int
    delimiter: str
    width: int
    places: dict[str, int]


@dataclass(slots=True)
class _Tally:
    line: int
    launches: int = 0
    time_us: float = 0.0


def read_recording(lines: Iterable[str]) -> Recording:
    remaining = iter(lines)
    header = _find_header(remaining)
    names = [name for name in header.places if name != "duration"]
    tallies, others = _tally(_rows(remaining, header), header, names)
    groups = [_group(dict(zip(names, key, strict=True)), each) for key, each in tallies.items()]
    # Collectives have their names even at level 0.
    if {group.op for group in groups} | (others.keys() & {NOT_REPORTED}) == {NOT_REPORTED}:
        raise refuse("", _RECORD_AGAIN)
    return Recording(others.total() + sum(group.launches for group in groups), groups)


def _at_line(line: int, message: str) -> TilingError:
    return refuse("", f"line {line}: {message}")


def _find_header(lines: Iterator[str]) -> _Header:
    for number, line in enumerate(islice(lines, _LINES_TO_HEADER), 1):
        for delimiter in _DELIMITERS:
            try:
                cells = next(csv.reader([line], delimiter=delimiter), [])
            except csv.Error:
                continue
            titles = [cell.strip().lower() for cell in cells]
            if {"op type", "count"} <= {*titles} and "input shapes" not in titles:
                message = f"this is op_statistic.csv, which has totals but no shapes; {_BRING}"
                raise refuse("", f"{message}, which lies beside it")
            if sum(title in _BY_TITLE for title in titles) > 1:
                return _Header(number, delimiter, len(titles), _places(number, titles))
    message = (
        f"none of the first {_LINES_TO_HEADER} lines is a header with the columns Type and Input "
        f"Shapes; {_BRING}, as CSV in UTF-8"
    )
    raise refuse("", message)


def _places(line: int, titles: Sequence[str]) -> dict[str, int]:
    if any(title.upper() in _AI_CORE_TASKS for title in titles):
        message = "the header runs on into the rows; curl -d drops line breaks: use --data-binary"
        raise _at_line(line, message)
    places: dict[str, int] = {}
    for place, title in enumerate(titles):
        if (column := _BY_TITLE.get(title)) and places.setdefault(column, place) != place:
            message = f"columns {places[column] + 1} and {place + 1} are both {_title(column)}"
            raise _at_line(line, f"{message}; keep one")
    if "input_shapes" not in places:
        raise refuse("", _RECORD_AGAIN)
    if missing := [_title(column) for column in _NEEDED if column not in places]:
        raise _at_line(line, f"the header lacks {listed(missing, 'and')}; {_BRING}, whole")
    return places


def _title(column: str) -> str:
    first, *others = _COLUMNS[column]
    return f"{first} (or {listed(others)})" if others else first


def _rows(lines: Iterator[str], header: _Header) -> Iterator[tuple[int, list[str]]]:
    """Give each row that is not empty, with its line."""
    reader = csv.reader(lines, delimiter=header.delimiter, strict=True)
    line, width = header.line, header.width
    try:
        for index, row in enumerate(reader):
            line = header.line + reader.line_num
            if index % _LINES_BETWEEN_CHECKPOINTS == 0:
                checkpoint()
            if not any(map(str.strip, row)):
                continue
            if len(row) < width or any(row[width:]):
                cause = "the file is cut off" if len(row) < width else "a cell has lost its quotes"
                message = f"the row has {counted(len(row), 'cell')}, but the header has {width}"
                raise _at_line(line, f"{message}; perhaps {cause}")
            yield line, row
    except csv.Error as error:
        message = f"this is not CSV ({error}); perhaps the file is cut off, or a quote is missing"
        raise _at_line(line + 1, message) from None


def _tally(
    rows: Iterable[tuple[int, list[str]]], header: _Header, names: Sequence[str]
) -> tuple[dict[tuple[str, ...], _Tally], Counter[str]]:
    """Tally the AI Core rows by their cells in the columns `names`, and the others by operator."""
    key_of = itemgetter(*(header.places[name] for name in names))
    op, task, duration = itemgetter("op", "task", "duration")(header.places)
    read_number = float if header.delimiter == "," else _one_decimal_mark()
    tallies: dict[tuple[str, ...], _Tally] = {}
    others: Counter[str] = Counter()
    for line, row in rows:
        if row[task].strip().upper() not in _AI_CORE_TASKS:
            if _is_a_task(line, row[task], row[header.places["input_shapes"]]):
                others[row[op].strip()] += 1
            continue
        try:
            time_us = read_number(row[duration])
        except ValueError:
            time_us = math.nan
        if not 0 <= time_us < _LONGEST_US:
            message = (
                f"the duration is {quote(row[duration])}, but must be a number of microseconds, "
                "with no thousands separators and the same decimal mark on every line; that may be "
                "a comma only where commas do not part the cells"
            )
            raise _at_line(line, message)
        if (tally := tallies.get(key := key_of(row))) is None:
            if len(tallies) == MAX_GROUPS:
                message = f"the file has more than {MAX_GROUPS} distinct launches; give fewer rows"
                raise refuse("", f"line {line}: {message}", code="too_large")
            tally = tallies[key] = _Tally(line)
        tally.launches += 1
        tally.time_us += time_us
    return tallies, others


def _is_a_task(line: int, task: str, shapes: str) -> bool:
    """People add rows of totals or of units, and join files with the header of each."""
    if not task.strip() and re.search("[0-9]", shapes):
        raise _at_line(line, f"the row has shapes, but its {_title('task')} is empty")
    return task.strip().lower() not in ("", *_BY_TITLE)


def _one_decimal_mark() -> Callable[[str], float]:
    """Read numbers with commas or with points. Beside "2,5", "1.892" could be either of two."""
    marks: set[str] = set()

    def read_number(cell: str) -> float:
        marks.update(filter(cell.__contains__, ",."))
        if len(marks) > 1:
            raise ValueError(cell)
        return float(cell.replace(",", "."))

    return read_number


def _group(cells: dict[str, str], tally: _Tally) -> Group:
    checkpoint()

    def cell(column: str) -> str:
        # Shapes are quoted twice.
        return cells.get(column, NOT_REPORTED).strip().strip('"')

    return Group(
        op=cell("op"),
        task=cell("task").upper(),
        block_dim=_block_dim(cell("block_dim"), tally.line),
        inputs=Cells(cell("input_shapes"), cell("input_dtypes"), cell("input_formats")),
        outputs=Cells(cell("output_shapes"), cell("output_dtypes"), cell("output_formats")),
        line=tally.line,
        launches=tally.launches,
        time_us=tally.time_us,
    )


def _block_dim(cell: str, line: int) -> int | None:
    if cell in ("", NOT_REPORTED):
        return None
    # A table with gaps in this column comes back from pandas as floats.
    whole = cell.removesuffix(".0").removesuffix(",0")
    if not re.fullmatch(r"[0-9]{1,10}", whole):
        raise _at_line(line, f"the block dim is {quote(cell)}, but must be a count of blocks")
    return int(whole)
