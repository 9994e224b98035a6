"""A sweep's answer in each format, for the service and the command line."""

from collections.abc import Iterator

from app.media import CSV, SVG, TEXT
from app.operations import Reply, json_reply
from tiling_core.flows.sweep import plot, tables
from tiling_core.flows.sweep.plan import Sweep
from tiling_core.flows.sweep.summary import summarise


def csv_stream(sweep: Sweep) -> Iterator[bytes]:
    return map(str.encode, tables.csv_pieces(sweep))


def sweep_reply(sweep: Sweep, form: str) -> Reply:
    if form == "csv":
        return Reply(b"".join(csv_stream(sweep)), CSV)
    if form == "svg":
        return Reply(plot.as_svg(sweep).encode(), SVG)
    summary = summarise(sweep)
    return Reply(tables.as_text(summary).encode(), TEXT) if form == "text" else json_reply(summary)
