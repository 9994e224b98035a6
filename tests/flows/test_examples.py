"""The sweeps in `examples/`, with a step so that they run quickly."""

import json

import pytest

from tests.corpus import ROOT
from tiling_core import sweep


@pytest.mark.parametrize("path", sorted(ROOT.glob("examples/*.json")), ids=lambda path: path.stem)
def test_only_the_closed_matmuls_of_a2_are_refused(path):
    body = json.loads(path.read_text())
    for values in body["vars"].values():
        if isinstance(values, dict):
            values["step"] = values["to"] // 37
    for result in sweep(**body)["results"]:
        assert result["keys"]
        assert result["warnings"] == []
        for refused in result["refused"]:
            where = (result["op"], result["platform"], refused["code"])
            assert where == ("MatMulV3", "Ascend910B4", "not_covered")
            assert "closed code" in refused["message"]
            assert all(last <= 128 for run in refused["ranges"] for _, last in run.values())
