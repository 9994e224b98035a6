"""A profile's answer in each format, for the service and the command line."""

import io

from app.media import CSV, TEXT
from app.operations import Reply, json_reply
from tiling_core.flows.profile import tables
from tiling_core.flows.profile.report import report_on


def profile_reply(file: bytes, platform: str | None, form: str) -> Reply:
    lines = io.TextIOWrapper(io.BytesIO(file), "utf-8-sig", errors="replace", newline="")
    report = report_on(lines, platform)
    if form == "csv":
        return Reply("".join(tables.csv_pieces(report)).encode(), CSV)
    return Reply(tables.as_text(report).encode(), TEXT) if form == "text" else json_reply(report)
