"""A profile's report as text for a person, and as CSV with a row for each group."""

import json
import re
import textwrap
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from typing import TypeVar

from tiling_core.flows.profile.report import Entry, Report, total
from tiling_core.flows.tabular import TEXT_WIDTH, as_csv, columns, printable

_SHOWN_ROWS = 15
_SHOWN_OPERATORS = 12
_CELL_WIDTH = 30
_CSV_HEAD = (
    "op", "input_shapes", "count", "time_us", "recorded_block_dim", "status", "tiling_key",
    "block_dim", "balance", "idle_time_us", "warnings", "assumed", "reason", "request",
)  # fmt: skip
_IDLE_HEAD = ("op", "input shapes", "count", "time us", "key", "blocks", "balance", "idle us")

_NAME = re.compile(r'"?(\w+)"?')

_Key = TypeVar("_Key", bound=Hashable)


def csv_pieces(report: Report) -> Iterator[str]:
    return as_csv(_CSV_HEAD, map(_csv_row, report["groups"]))


def _csv_row(entry: Entry) -> list[object]:
    cells = entry | {
        "warnings": " ".join(warning["code"] for warning in entry.get("warnings", ())),
        "assumed": " | ".join(entry.get("assumed", ())),
        "request": json.dumps(entry["request"]) if "request" in entry else None,
    }
    return [*map(cells.get, _CSV_HEAD)]


def as_text(report: Report) -> str:
    tiled = [entry for entry in report["groups"] if entry["status"] == "tiled"]
    others = [entry for entry in report["groups"] if entry["status"] != "tiled"]
    sections = {
        "Most idle time (an upper estimate of what an even split could save)": _idle(tiled),
        "Not tiled": _not_tiled(others, report["time_us"]),
        "Warnings": _warnings(tiled),
        "Assumed": _assumed(tiled),
    }
    blocks = ["\n".join(_headline(report, tiled))]
    for title, section in sections.items():
        if lines := [f"  {line}" for line in section]:
            blocks.append("\n".join([title, *lines]))
    return "\n\n".join(blocks) + "\n"


def _share(part: float, whole: float) -> str:
    return f"{part / whole if whole else 0:.1%}"


def _headline(report: Report, tiled: Sequence[Entry]) -> Iterator[str]:
    time_us, tiled_us, launches = report["time_us"], report["tiled_time_us"], report["launches"]
    yield (
        f"Tiled {_share(tiled_us, time_us)} of the AI Core time on {report['platform']}: "
        f"{tiled_us:.1f} of {time_us:.1f} us, {report['tiled_launches']} of {launches} launches."
    )
    if tiled:
        same = (entry for entry in tiled if entry["block_dim"] == entry["recorded_block_dim"])
        idle_us = total(tiled, "idle_time_us")
        yield (
            f"The block dim is the recorded one in {total(same, 'count')} of them. Uneven splits "
            f"cost at most {idle_us:.1f} us ({_share(idle_us, time_us)})."
        )


def _short(text: str) -> str:
    return text if len(text) <= _CELL_WIDTH else f"{text[: _CELL_WIDTH - 3]}..."


def _wrapped(text: str, indent: str = "") -> list[str]:
    return textwrap.wrap(
        printable(text), TEXT_WIDTH - 2, initial_indent=indent, subsequent_indent=f"{indent}  "
    )


def _the_rest(items: Sequence[object]) -> Iterator[str]:
    if len(items) > _SHOWN_ROWS:
        yield f"and {len(items) - _SHOWN_ROWS} more, which the JSON and CSV forms have"


def _idle(tiled: Sequence[Entry]) -> Iterator[str]:
    ranked = sorted(tiled, key=lambda entry: -(entry["idle_time_us"] or 0))
    if ranked:
        yield from columns(_IDLE_HEAD, map(_idle_row, ranked[:_SHOWN_ROWS]), _IDLE_HEAD[2:])
    yield from _the_rest(ranked)


def _idle_row(entry: Entry) -> tuple[object, ...]:
    def figure(field: str, form: str = "") -> str:
        return "-" if entry[field] is None else format(entry[field], form)

    launch = (_short(entry["op"]), _short(entry["input_shapes"]), entry["count"])
    tiling = (figure("tiling_key"), figure("block_dim"), figure("balance", ".2f"))
    return (*launch, figure("time_us", ".1f"), *tiling, figure("idle_time_us", ".1f"))


def _by_time(
    entries: Iterable[Entry], key: Callable[[Entry], _Key]
) -> list[tuple[_Key, list[Entry]]]:
    gathered = defaultdict(list)
    for entry in entries:
        gathered[key(entry)].append(entry)
    return sorted(gathered.items(), key=lambda item: -total(item[1], "time_us"))


def _cause(entry: Entry) -> tuple[str, str]:
    """Word a reason without its operator's name, so that operators with one cause share a line."""
    reason = _NAME.sub(lambda word: "it" if word[1] == entry["op"] else word[0], entry["reason"])
    return entry["status"], reason


def _not_tiled(entries: Sequence[Entry], time_us: float) -> Iterator[str]:
    causes = _by_time(entries, _cause)
    for (status, reason), alike in causes[:_SHOWN_ROWS]:
        operators = _by_time(alike, lambda entry: entry["op"])
        names = [
            f"{_short(op)} ({_share(total(each, 'time_us'), time_us)})"
            for op, each in operators[:_SHOWN_OPERATORS]
        ]
        if (more := len(operators) - _SHOWN_OPERATORS) > 0:
            names.append(f"and {more} more")
        share, count = _share(total(alike, "time_us"), time_us), total(alike, "count")
        launches = "1 launch" if count == 1 else f"{count} launches"
        yield from _wrapped(f"{share} of the time, {launches}: {', '.join(names)}")
        yield from _wrapped(f"{status}: {reason}", indent="    ")
    yield from _the_rest(causes)


def _warnings(tiled: Sequence[Entry]) -> Iterator[str]:
    warned = [(entry, warning) for entry in tiled for warning in entry["warnings"]]
    for entry, warning in warned[:_SHOWN_ROWS]:
        launch = f"{entry['op']} {_short(entry['input_shapes'])}"
        yield from _wrapped(f"{launch}: {warning['code']}: {warning['message']}")
    yield from _the_rest(warned)


def _assumed(tiled: Sequence[Entry]) -> Iterator[str]:
    distinct = [*dict.fromkeys((entry["op"], each) for entry in tiled for each in entry["assumed"])]
    for op, assumption in distinct[:_SHOWN_ROWS]:
        yield from _wrapped(f"{op}: {assumption}")
    yield from _the_rest(distinct)
