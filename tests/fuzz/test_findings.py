"""What fuzzing finds: mostly bodies that only a limit keeps from costing too much."""

import json
from types import SimpleNamespace

import pytest
from pydantic import TypeAdapter

import tiling_core
from app.schemas.requests import ToolkitAttr
from tests.fault_logs import fault_log, kernel_of
from tests.flows.recordings import group_of, row, slot, written
from tests.support import PART
from tiling_core.flows.profile import reader
from tiling_core.model import long_answers
from tiling_core.model.pacing import PACER


def sum_of(*values):
    tensors = [{"dtype": "float32", "value": value} for value in values]
    return {"op": "AddN", "request": {"inputs": {"x": tensors}, "attrs": {"N": len(tensors)}}}


def sweep(*launches):
    return tiling_core.sweep(platforms=[PART], vars={"T": [2]}, launches=launches)


def profile(*lengths):
    rows = [row("Abs", [slot("float16", n)], [slot("float16", n)]) for n in lengths]
    return tiling_core.profile(written(*rows), PART)


def limit_met(call, *arguments):
    with pytest.raises(tiling_core.TilingError) as caught:
        call(*arguments)
    assert caught.value.code == "too_large"
    return str(caught.value)


def test_progressions_are_limited_in_each_launch():
    progression = {"count": "T", "start": 1}
    most = sum_of(*[progression] * 10)
    assert [result["refused"] for result in sweep(most, most)["results"]] == [[], []]
    assert limit_met(sweep, sum_of(*[progression] * 11)) == (
        "/launches/0/request/inputs/x/10/value: with this one the launch has 11 progressions, but "
        "10 is the most"
    )


def test_expressions_are_limited_over_all_launches():
    half = sum_of(["T".ljust(128)] * 256)
    assert [result["refused"] for result in sweep(half, half)["results"]] == [[], []]
    assert limit_met(sweep, half, half, sum_of("T")) == (
        "/launches/2/request/inputs/x/0/value: with this one the sweep's expressions have 65537 "
        "characters, but 65536 is the most; split the sweep"
    )


@pytest.mark.parametrize(
    ("entries", "answer_of"),
    [
        ("results", lambda count: sweep(*[sum_of("T")] * count)),
        ("groups", lambda count: profile(*range(10, 10 + count))),
        (
            "faults",
            lambda count: tiling_core.diagnose(fault_log(kernel_of("Add", 8), bytes(16)) * count),
        ),
    ],
)
def test_a_long_answer_stops_at_its_limit(monkeypatch, entries, answer_of):
    three = answer_of(3)[entries]
    size = sum(len(json.dumps(entry)) for entry in three)
    monkeypatch.setattr(long_answers, "MAX_ANSWER_BYTES", size)
    assert answer_of(3)[entries] == three
    message = limit_met(answer_of, 50)
    assert f"the first 4 {entries} take " in message
    assert f"but {size} is the most for an answer" in message


def test_only_distinct_launches_count_toward_a_profiles_limit(monkeypatch):
    monkeypatch.setattr(reader, "MAX_GROUPS", 2)
    assert profile(1, 2, 1, 2)["launches"] == 4
    assert limit_met(profile, 1, 2, 1, 3) == (
        "line 5: the file has more than 2 distinct launches; give fewer rows"
    )


@pytest.mark.parametrize(
    ("op", "status"), [("GroupedMatmul", "not_covered"), ("FusedInferAttentionScore", "needs_more")]
)
def test_a_recorded_launch_with_long_lists_gets_few_trials(op, status):
    checkpoints = []
    token = PACER.set(SimpleNamespace(checkpoint=lambda: checkpoints.append(None)))
    try:
        group = group_of("Ascend910B4", op, [slot("float16", 2, 2)] * 2047, [slot("float16", 2, 2)])
    finally:
        PACER.reset(token)
    assert group["status"] == status
    # Two rounds of 16 trials, each of which passes two checkpoints, and a few for the reading.
    assert len(checkpoints) < 2 * 16 * 2 + 10


def test_a_recorded_launch_has_a_limit_on_its_tensors():
    one = slot("float16", 2)
    assert group_of(PART, "AddN", [one] * 8192, [one])["status"] == "tiled"
    group = group_of(PART, "AddN", [one] * 8193, [one])
    assert group["status"] == "not_covered"
    assert group["reason"] == "line 2: the file has 8193 inputs, but 8192 is the most that are read"


def test_the_schema_promises_no_check_of_a_toolkit_attributes_dtype():
    schema = TypeAdapter(ToolkitAttr).json_schema()["properties"]["dtype"]
    assert schema.keys() == {"title", "description"}
