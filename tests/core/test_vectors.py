import base64

import pytest

from tests.corpus import FILES, accepted, cases, check_outcome, outcome_of
from tests.support import tiling_of
from tiling_core.inspect.decode import decode_dump
from tiling_core.inspect.explain import as_text, explain_tiling, grid_of
from tiling_core.inspect.picture import as_svg
from tiling_core.model.hazards import COMMON_HAZARDS
from tiling_core.request.registry import operator_names

each_file = pytest.mark.parametrize("file", FILES)


def test_every_operator_has_vectors():
    assert sorted({case["op"] for case in accepted()}) == operator_names()
    assert len(operator_names()) == 110


@each_file
def test_results_are_upstreams(file):
    for case in cases(file):
        check_outcome(case, outcome_of(case))


@each_file
def test_members_are_written_exactly_where_upstream_writes(file):
    for case in accepted(file)[:: 10 if file == "flash_attn_metadata" else 1]:
        launch = tiling_of(case["op"], case["request"]).launch
        unset = case["expect"].get("unset", ())
        written = {leaf.offset for leaf in launch.struct.written(launch.members)}
        every = launch.struct.written(launch.struct.decode(bytes(launch.struct.size)))
        by_upstream = {m.offset for m in every if not any(a <= m.offset < b for a, b in unset)}
        assert written == by_upstream, case["id"]


@each_file
def test_shares_add_up_to_the_work_or_the_tiling_warns(file):
    for index, case in enumerate(accepted(file)):
        tiling = tiling_of(case["op"], case["request"])
        explanation = explain_tiling(tiling)
        covered = sum(core["work"] for core in explanation["cores"])
        codes = {warning["code"] for warning in tiling.call.warnings}
        assert covered == explanation["total_work"] or "work_not_covered" in codes, case["id"]
        assert codes <= {h.code for h in (*tiling.op.hazards, *COMMON_HAZARDS)}, case["id"]
        if index % 10 == 0:
            assert explanation["steps"][-1] in as_text("", explanation)
            assert len(as_svg("", explanation, grid_of(tiling))) < 500_000


@each_file
def test_decoding_an_answer_gives_its_members_and_a_device_dump_compares_clean(file):
    for case in accepted(file):
        expect, tiling = case["expect"], tiling_of(case["op"], case["request"])
        outcome = outcome_of(case)
        body = {"tiling_data": expect["tiling_data"], "tiling_key": expect["tiling_key"]}
        decoded = decode_dump(tiling.op, body)
        for field in ("struct", "decoded", "key_fields"):
            assert decoded[field] == outcome[field], case["id"]
        if "unset" in expect:
            dump = bytearray(tiling.data)
            for start, end in expect["unset"]:
                dump[start:end] = b"\xa5" * (end - start)
            body |= {"tiling_data": base64.b64encode(dump).decode(), "request": case["request"]}
            assert decode_dump(tiling.op, body)["differences"] == [], case["id"]
