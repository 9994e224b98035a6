"""Answers as a person reads them on a terminal."""

import base64
import json
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from rich.console import Console, RenderableType
from rich.table import Table
from rich.text import Text

from tiling_core.wire.keys import describe_key

Answer = dict[str, Any]
Blocks = Iterator[RenderableType]


def show(view: str, answer: Answer) -> None:
    views = {
        "tiling": _tiling,
        "decoding": _decoding,
        "operators": _operators,
        "platforms": _platforms,
    }
    console, blocks = Console(highlight=False), views[view](answer)
    for index, block in enumerate(blocks):
        console.print(*[""] * (index > 0), block, sep="\n")


def _table(title: str, columns: Sequence[str], rows: Iterable[Sequence[object]]) -> Table:
    table = Table(box=None, show_header=any(columns), pad_edge=False, header_style="dim")
    table.title, table.title_justify, table.min_width = (
        Text(title, "bold") or None,
        "left",
        len(title),
    )
    for index, column in enumerate(columns):
        table.add_column(column, style="cyan" if index == 0 else "", overflow="fold")
    for row in rows:
        table.add_row(*(Text(_cell(value)) for value in row))
    return table


def _cell(value: object) -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name} {_cell(member)}" for name, member in value.items())
    if isinstance(value, list | tuple) and all(isinstance(item, str) for item in value):
        return ", ".join(value)
    return "-" if value is None else str(value)


def _records(title: str, records: Sequence[Answer], *names: str) -> Table:
    return _table(title, names, ([record[name] for name in names] for record in records))


def _members(value: Any, path: str = "") -> Iterator[tuple[str, object]]:
    """Flatten nested structs. A record in an array takes one row."""
    if isinstance(value, dict) and not path.endswith("]"):
        for name, member in value.items():
            yield from _members(member, f"{path}.{name}" if path else name)
    elif isinstance(value, list) and value and isinstance(value[0], dict | list):
        for index, item in enumerate(value):
            yield from _members(item, f"{path}[{index}]")
    else:
        yield path, value


def _tiling(answer: Answer) -> Blocks:
    platform, key = answer["platform"], answer["tiling_key"]
    figures = [
        ("tiling key", key if key is None else describe_key((key, answer["key_fields"]))),
        ("block dim", answer["block_dim"]),
        ("schedule mode", answer["schedule_mode"]),
        ("workspaces", answer["workspaces"]),
        ("local memory", answer["local_memory_size"]),
        ("tiling data", f"{len(base64.b64decode(answer['tiling_data']))} bytes"),
        *((f"output {name}", tensor) for name, tensor in answer["outputs"].items()),
    ]
    yield _table(f"{answer['op']} on {platform['name']}", ("", ""), figures)
    if "decoded" in answer:
        yield _table(answer["struct"], ("", ""), _members(answer["decoded"]))
    for warning in answer["warnings"]:
        yield Text(f"Warning ({warning['code']}): {warning['message']}", "yellow")


def _decoding(answer: Answer) -> Blocks:
    if answer["key_fields"]:
        yield _table("Key", ("", ""), answer["key_fields"].items())
    if answer["decoded"]:
        yield _table(answer["struct"], ("", ""), _members(answer["decoded"]))
        read = f"Read as {answer['encoding']} from byte {answer['offset']}"
        yield Text(f"{read}, with {answer['trailing_bytes']} bytes after the struct.")
    elif answer["struct"]:
        yield Text(f"The struct is {answer['struct']}.")
    if answer.get("differences"):
        yield _records("Differences", answer["differences"], "field", "got", "expected")
    elif "differences" in answer:
        yield Text("It is the tiling of the request.", "green")


def _operators(answer: Answer) -> Blocks:
    if "ops" in answer:
        yield _records("", answer["ops"], "name", "summary", "families")
        return
    yield Text.assemble((answer["name"], "bold"), f": {answer['summary']}")
    yield _table("", ("", ""), [("families", answer["families"])])
    for side in ("inputs", "outputs"):
        yield _records(side.title(), answer[side], "name", "required", "meaning", "dtypes")
    for title, field, columns in (
        ("Attributes", "attrs", ("name", "type", "default", "meaning")),
        ("Key fields", "key_fields", ("name", "first_bit", "bits", "meaning")),
        ("Keys", "keys", ("key", "meaning")),
    ):
        if answer[field]:
            yield _records(title, answer[field], *columns)
    for struct in answer["structs"]:
        title = f"{struct['name']}, {struct['size']} bytes"
        yield _records(title, struct["members"], "name", "offset", "type", "meaning")
    yield Text.assemble(("Example\n", "bold"), json.dumps(answer["examples"][0]))


def _platforms(answer: Answer) -> Blocks:
    if "platforms" in answer:
        columns = ("name", "family", "arch", "aic_cores", "aiv_cores", "ub_bytes")
        yield _records("", answer["platforms"], *columns)
    else:
        yield _table("", ("", ""), answer.items())
