"""Small bodies that would cost far too much time or memory, were it not for a limit."""

from types import SimpleNamespace

import pytest

import tiling_core
from tests.flows.recordings import group_of, slot
from tests.support import PART
from tiling_core.flows.sweep import summary
from tiling_core.model.pacing import PACER


def sum_of(*values):
    tensors = [{"dtype": "float32", "value": value} for value in values]
    return {"op": "AddN", "request": {"inputs": {"x": tensors}, "attrs": {"N": len(tensors)}}}


def sweep(*launches, platforms=1):
    return tiling_core.sweep(platforms=[PART] * platforms, vars={"T": [2]}, launches=launches)


def limit_met(*launches, **options):
    with pytest.raises(tiling_core.TilingError) as caught:
        sweep(*launches, **options)
    assert caught.value.code == "too_large"
    return str(caught.value)


def test_progressions_are_limited_in_each_launch():
    progression = {"count": "T", "start": 1}
    most = sum_of(*[progression] * 16)
    assert [result["refused"] for result in sweep(most, most)["results"]] == [[], []]
    assert limit_met(sum_of(*[progression] * 17)) == (
        "/launches/0/request/inputs/x/16/value: with this one the launch has 17 progressions, but "
        "16 is the most"
    )


def test_expressions_are_limited_over_all_launches():
    half = sum_of(["T".ljust(128)] * 256)
    assert [result["refused"] for result in sweep(half, half)["results"]] == [[], []]
    assert limit_met(half, half, sum_of("T")) == (
        "/launches/2/request/inputs/x/0/value: with this one the sweep's expressions have 65537 "
        "characters, but 65536 is the most; split the sweep"
    )


def test_a_summary_stops_at_its_limit(monkeypatch):
    monkeypatch.setattr(summary, "MAX_SUMMARY_BYTES", 1000)
    assert len(sweep(sum_of("T"), platforms=4)["results"]) == 4
    message = limit_met(sum_of("T"), platforms=100)
    assert message.startswith("/launches: the first 5 results take ")
    assert message.endswith(
        "1000 is the most for a summary; split the sweep, or ask for the format csv"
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
