"""Every operator against its vectors. Each case is tiled once, and all that derives is checked."""

import base64
from collections import Counter

import pytest

from tests.corpus import as_json, cases, check_outcome, vector_operators
from tiling_core import TilingError
from tiling_core.inspect.decode import decode_dump
from tiling_core.inspect.explain import as_text, explain_tiling, grid_of, shares_of
from tiling_core.inspect.picture import as_svg
from tiling_core.model.catalog import fold_name
from tiling_core.model.hazards import COMMON_HAZARDS
from tiling_core.request.answer import answer
from tiling_core.request.pipeline import run
from tiling_core.request.registry import find_operator, operator_files

# The dearer checks run on this many cases of each kind: template, key, struct and unset bytes.
OF_A_KIND = 2


def test_every_operator_has_vectors():
    assert sorted(map(fold_name, vector_operators())) == sorted(operator_files())


@pytest.mark.parametrize("name", vector_operators())
def test_operator(name):
    op, kinds = find_operator(name), Counter()
    for case in cases(name):
        try:
            tiling = run(op, case["request"])
        except TilingError as error:
            check_outcome(case, as_json(error))
            continue
        outcome = answer(tiling, decoded=True)
        outcome["tiling_data"] = base64.b64encode(tiling.data).decode()
        check_outcome(case, outcome)
        explanation = explain_tiling(tiling)
        check_shares(case, tiling, explanation)
        unset = case["expect"].get("unset", ())
        kind = (tiling.template.name, outcome["tiling_key"], len(tiling.data), str(unset))
        kinds[kind] += 1
        if kinds[kind] <= OF_A_KIND:
            check_written(case, tiling, unset)
            check_decoding(case, tiling, outcome, unset)
            assert explanation["steps"][-1] in as_text("", explanation)
            assert len(as_svg("", explanation, grid_of(tiling))) < 500_000
    assert kinds


def check_shares(case, tiling, explanation):
    """The shares add up to the work, or the tiling itself warns; and its warnings are declared."""
    assert explanation["warnings"] == tiling.call.warnings, case["id"]
    codes = {warning["code"] for warning in tiling.call.warnings}
    assert codes <= {h.code for h in (*tiling.op.hazards, *COMMON_HAZARDS)}, case["id"]
    if tiling.template.shares and tiling.launch.block_dim and explanation["cores"]:
        assert explanation["cores"][-1]["core"] < tiling.launch.block_dim, case["id"]
        assert min(shares_of(tiling).each) >= 0 or codes, case["id"]


def check_written(case, tiling, unset):
    struct = tiling.launch.struct
    written = {leaf.offset: leaf.path for leaf in struct.written(tiling.figures)}
    by_upstream = {
        leaf.offset: leaf.path
        for leaf in struct.leaves()
        if not any(start <= leaf.offset < end for start, end in unset)
    }
    assert sorted(written.items() ^ by_upstream.items())[:9] == [], case["id"]


def check_decoding(case, tiling, outcome, unset):
    """An answer decodes to its members, and a device's dump of it compares clean."""
    body = {name: outcome[name] for name in ("tiling_data", "tiling_key")}
    decoded = decode_dump(tiling.op, body | {"platform": case["request"]["platform"]})
    for field in ("struct", "decoded", "key_fields"):
        assert decoded[field] == outcome[field], case["id"]
    dump = bytearray(tiling.data)
    for start, end in unset:
        dump[start:end] = b"\xa5" * (end - start)
    body |= {"tiling_data": base64.b64encode(dump).decode(), "request": case["request"]}
    assert decode_dump(tiling.op, body | {"encoding": "base64"})["differences"] == [], case["id"]
