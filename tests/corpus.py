"""The vectors: requests with the results that CANN 9.1.0's own tilers gave for them."""

import base64
import dataclasses
import gzip
import json
from functools import cache
from pathlib import Path

from tiling_core import TilingError, tile
from tiling_core.model.arith import f32

ROOT = Path(__file__).parent.parent
VECTORS = ROOT / "tests/vectors"
_NOT_FIELDS = {"warns", "unset", "may_decline"}


def _lines(op):
    return gzip.decompress((VECTORS / f"{op}.jsonl.gz").read_bytes()).splitlines()


def vector_operators():
    return sorted(path.name.split(".")[0] for path in VECTORS.glob("*.jsonl.gz"))


def cases(op):
    return [json.loads(line) for line in _lines(op)]


@cache
def sample(each=12):
    """Give an even spread of every operator's cases, for the tests of each way in."""
    spreads = (lines[:: -(-len(lines) // each)] for lines in map(_lines, vector_operators()))
    return [json.loads(line) for spread in spreads for line in spread]


def accepted(some):
    """Keep the cases that must be answered."""
    return [case for case in some if not case["expect"].keys() & {"refused", "may_decline"}]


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
    if isinstance(want, float) and isinstance(got, float):
        # Some vectors write a binary32 with only the digits that name it.
        return f32(got) == f32(want)
    return got == want


def check_outcome(case, outcome):
    expect, name = case["expect"], case["id"]
    if expect.get("may_decline") and outcome.get("code") == "not_covered":
        return
    if expect.get("refused"):
        pointers = [f"{error['pointer']}/" for error in outcome.get("errors", ())]
        blamed = any(p.startswith(f"{at}/") for p in pointers for at in expect["at"])
        assert blamed, f"{name}: {expect['why']} at {expect['at']}, but got {outcome}"
        assert outcome["code"] == expect.get("code", outcome["code"]), f"{name}: {outcome}"
        assert outcome["code"] not in ("unknown_op", "internal_error"), f"{name}: {outcome}"
        return
    assert "errors" not in outcome, f"{name}: {outcome}"
    assert outcome["warnings"] or not expect.get("warns"), f"{name}: no warning"
    for field in expect.keys() - _NOT_FIELDS:
        assert holds(outcome[field], expect[field]), f"{name}: {field} is {outcome[field]}"
