"""The vectors: requests with the results that CANN 9.1.0's own tilers gave for them."""

import base64
import dataclasses
import gzip
import json
from functools import cache
from pathlib import Path

from tiling_core import TilingError, tile

ROOT = Path(__file__).parent.parent
FILES = sorted(path.name.split(".")[0] for path in (ROOT / "tests/vectors").glob("*.jsonl.gz"))


@cache
def cases(*files):
    """Give the cases of these files, or of all."""
    if len(files) != 1:
        return [case for name in files or FILES for case in cases(name)]
    with gzip.open(ROOT / f"tests/vectors/{files[0]}.jsonl.gz", "rt") as lines:
        return [json.loads(line) for line in lines]


def accepted(*files):
    return [case for case in cases(*files) if not case["expect"].get("refused")]


def as_json(outcome):
    """Give a result as the service would send it, or a refusal's code and errors."""
    if isinstance(outcome, TilingError):
        return {"code": outcome.code, "errors": outcome.errors}
    fields = {field.name: getattr(outcome, field.name) for field in dataclasses.fields(outcome)}
    return fields | {"tiling_data": base64.b64encode(outcome.tiling_data).decode()}


def outcome_of(case, call=tile):
    try:
        return as_json(call(case["op"], **case["request"]))
    except TilingError as error:
        return as_json(error)


def holds(got, want):
    """Compare exactly, except that an object may have more members than expected."""
    if isinstance(want, dict):
        return isinstance(got, dict) and all(k in got and holds(got[k], want[k]) for k in want)
    if isinstance(want, list):
        return isinstance(got, list) and len(got) == len(want) and all(map(holds, got, want))
    return got == want


def check_outcome(case, outcome):
    expect, name = case["expect"], case["id"]
    if expect.get("refused"):
        pointers = [f"{error['pointer']}/" for error in outcome.get("errors", ())]
        blamed = any(p.startswith(f"{at}/") for p in pointers for at in expect["at"])
        assert blamed, f"{name}: {expect['why']} at {expect['at']}, but got {outcome}"
        return
    assert "errors" not in outcome, f"{name}: {outcome}"
    assert outcome["warnings"] or not expect.get("warns"), f"{name}: no warning"
    for field in expect.keys() - {"warns", "unset"}:
        assert holds(outcome[field], expect[field]), f"{name}: {field} is {outcome[field]}"
