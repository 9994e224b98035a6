"""A sweep as text for a person, and as CSV with a row for each point."""

import textwrap
from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from typing import Any

from tiling_core.flows.sweep.plan import CSV_HEAD, CSV_TAIL, Sweep
from tiling_core.flows.sweep.summary import Summary
from tiling_core.flows.sweep.walk import Walk, walk
from tiling_core.flows.tabular import TEXT_WIDTH, as_csv, columns, printable
from tiling_core.inspect.explain import balance_of, shares_of
from tiling_core.model.errors import TilingError

_SHOWN_RANGES = 3


def csv_pieces(sweep: Sweep) -> Iterator[str]:
    """A launch that refuses the whole sweep does so here, before the first piece."""
    walks = walk(sweep)
    rows = (row for each in walks for row in _rows(sweep, each))
    return as_csv((*CSV_HEAD, *sweep.variables, *CSV_TAIL), rows)


def _rows(sweep: Sweep, each: Walk) -> Iterator[tuple[object, ...]]:
    head = (each.launch.id, each.launch.op.name, each.target.label)
    for point, outcome in each.outcomes:
        values = map(point.get, sweep.variables)
        if isinstance(outcome, TilingError):
            yield (*head, *values, None, None, None, None, outcome.code)
        else:
            launch, balance = outcome.launch, balance_of(outcome, shares_of(outcome))
            figures = (launch.key and launch.key[0], launch.block_dim, sum(launch.workspaces))
            yield (*head, *values, *figures, balance and round(balance, 6), None)


def as_text(summary: Summary) -> str:
    """Give a short table for each launch."""
    blocks = []
    for results in _by_launch(summary["results"]):
        name, op = results[0]["id"], results[0]["op"]
        title = op if name == op else f"{printable(str(name))}: {op}"
        rows = [row for result in results for row in _result_rows(result)]
        table = columns(("platform", "key", "points", "where"), rows, right={"points"})
        remarks = [line for result in results for line in _remarks(result)]
        blocks.append("\n".join([title, *(f"  {line}" for line in (*table, *remarks))]))
    return "\n\n".join(blocks) + "\n"


def _by_launch(results: Iterable[Summary]) -> Iterator[list[Summary]]:
    """Launches may share an id. The next one then starts where a platform comes again."""
    for _, namesakes in groupby(results, lambda result: (result["id"], result["op"])):
        by_platform: dict[str, Summary] = {}
        for result in namesakes:
            if result["platform"] in by_platform:
                yield [*by_platform.values()]
                by_platform = {}
            by_platform[result["platform"]] = result
        yield [*by_platform.values()]


def _result_rows(result: Summary) -> Iterator[tuple[object, ...]]:
    entries = [
        *((_key(entry), entry) for entry in result["keys"]),
        *((entry["code"], entry) for entry in result["refused"]),
    ]
    for index, (label, entry) in enumerate(entries):
        where = "everywhere" if entry["points"] == result["points"] else _where(entry)
        yield "" if index else result["platform"], label, entry["points"], where
    if largest := result["max_workspace"]:
        place = f", first at {_place(largest['at'])}" if largest["at"] else ""
        yield "", "workspace", "", f"up to {largest['bytes']} bytes{place}"


def _key(entry: Summary) -> str:
    return "none" if entry["tiling_key"] is None else str(entry["tiling_key"])


def _remarks(result: Summary) -> Iterator[str]:
    for kind, entries in (("", result["refused"]), ("warning ", result["warnings"])):
        for entry in entries:
            where = f" at {_where(entry)}" if kind and entry["ranges"][0] else ""
            remark = f"{kind}{entry['code']} on {result['platform']}{where}: {entry['message']}"
            yield from textwrap.wrap(printable(remark), TEXT_WIDTH - 2, subsequent_indent="  ")


def _where(entry: Summary) -> str:
    more = len(entry["ranges"]) + entry.get("more_ranges", 0) - _SHOWN_RANGES
    shown = "; ".join(map(_place, entry["ranges"][:_SHOWN_RANGES]))
    return f"{shown}; and {more} more" if more > 0 else shown


def _place(values: Mapping[str, Any]) -> str:
    """Give "B=1, T=1..40"."""
    spans = {name: each if isinstance(each, list) else [each] for name, each in values.items()}
    return ", ".join(f"{name}={'..'.join(map(str, dict.fromkeys(s)))}" for name, s in spans.items())
