"""A sweep gives what tiling each of its points gives."""

import csv
import re
from xml.etree import ElementTree

import pytest

from tests.corpus import accepted, sample
from tests.support import PART, tensor
from tiling_core import TilingError, tile
from tiling_core.flows.sweep import plot, tables
from tiling_core.flows.sweep.expressions import parse_expression
from tiling_core.flows.sweep.plan import read_sweep
from tiling_core.flows.sweep.summary import summarise
from tiling_core.flows.sweep.walk import walk


def body(op, request, platforms=(PART,), name="it", **variables):
    launch = {"id": name, "op": op, "request": request}
    return {"platforms": list(platforms), "vars": variables, "launches": [launch]}


def diag_flat(*shape, **more):
    return body("DiagFlat", {"inputs": {"x": tensor("float16", *shape)}}, **more)


def results(given):
    return summarise(read_sweep(given, 10**6))["results"]


def span(first, last):
    return {"from": first, "to": last}


def test_a_rare_key_is_found_with_its_runs():
    inputs = {"x": tensor("float32", "T", 4096), "axes": tensor("int32", value=[-1])}
    (result,) = results(body("ReduceMean", {"inputs": inputs}, T=span(1, 512)))
    rare = next(entry for entry in result["keys"] if entry["tiling_key"] == 6167)
    assert (result["points"], rare["points"], len(rare["ranges"])) == (512, 41, 6)
    found = [t for run in rare["ranges"] for t in range(run["T"][0], run["T"][1] + 1)]
    each = {
        t: tile("ReduceMean", PART, inputs | {"x": tensor("float32", t, 4096)})
        for t in range(1, 513)
    }
    assert found == [t for t, tiling in each.items() if tiling.tiling_key == 6167]
    largest = max(each, key=lambda t: each[t].workspaces)
    assert result["max_workspace"] == {"bytes": each[largest].workspaces[0], "at": {"T": largest}}


def test_a_run_holds_the_other_variables_fixed_and_unused_ones_are_not_swept():
    (result,) = results(diag_flat("B * T", B=[1, 8], U=[1, 2, 3], T=span(1, 100)))
    assert result["points"] == 200
    assert [entry["ranges"] for entry in result["keys"]] == [
        [{"B": 1, "T": [1, 64]}, {"B": 8, "T": [1, 8]}],
        [{"B": 1, "T": [65, 100]}, {"B": 8, "T": [9, 100]}],
    ]


def test_ranges_are_bounded():
    (result,) = results(diag_flat("(T - T // 2 * 2) * 100", T=span(1, 1000)))
    assert [(len(e["ranges"]), e["more_ranges"]) for e in result["keys"]] == [(200, 300)] * 2


def test_points_and_platforms_that_are_refused_are_reported():
    given = diag_flat("100 // T", platforms=["910B1", "Ascend310B1"], T=span(-1, 2))
    covered, other = results(given)
    assert [(e["points"], e["ranges"]) for e in covered["refused"]] == [
        (1, [{"T": [-1, -1]}]),
        (1, [{"T": [0, 0]}]),
    ]
    assert "divides by zero" in covered["refused"][1]["message"]
    assert (other["refused"][0]["code"], other["max_workspace"]) == ("no_kernel", None)


def test_a_progression_gives_the_lengths_of_sequences():
    totals = tensor("int32", value={"count": "B + 1", "start": 0, "step": "T"})
    attrs = {"num_heads_q": 8, "num_heads_kv": 8, "head_dim": 64, "batch_size": "B"}
    request = {
        "inputs": {
            "cu_seqlens_q": totals,
            "seqused_kv": tensor("int32", value={"count": "B", "start": 70}),
        },
        "attrs": attrs | {"layout_q": "TND"},
    }
    (each,) = walk(read_sweep(body("FlashAttnMetadata", request, B=[1, 3], T=[50])))
    inputs = [*each.outcomes][-1][1].call.inputs
    assert [tensor.value for tensor in inputs.values()] == [[0, 50, 100, 150], [70, 70, 70]]


def test_reusing_a_resolved_request_changes_no_answer():
    """Every operator's first dimensions are scaled, and each point is also tiled on its own."""

    def scaled(node, scale):
        if isinstance(node, list):
            return [scaled(item, scale) for item in node]
        return (
            node | {"shape": [scale(node["shape"][0]), *node["shape"][1:]]}
            if node.get("shape")
            else node
        )

    for case in accepted(sample(3)):
        request = {**case["request"]}
        platform = request.pop("platform")

        def with_scale(scale, request=request):
            sides = request.keys() & {"inputs", "outputs"}
            return request | {
                s: {n: scaled(t, scale) for n, t in request[s].items()} for s in sides
            }

        given = body(case["op"], with_scale("{} * N".format), [platform], N=[1, 2, 0, 1])
        for point, outcome in walk(read_sweep(given))[0].outcomes:
            try:
                alone = tile(case["op"], platform, **with_scale(point.get("N", 1).__mul__))
            except TilingError as error:
                alone = error
            if isinstance(alone, TilingError):
                assert outcome.errors == alone.errors, case["id"]
            else:
                assert (outcome.data, outcome.call.warnings) == (alone.tiling_data, alone.warnings)


@pytest.mark.parametrize(
    ("text", "value"), [("2*(T+1)", 16), (" T // 2 - -1", 4), ("-T // 2", -4), ("12", 12)]
)
def test_expressions(text, value):
    assert parse_expression(text, ["T"], "").evaluate({"T": 7}) == value


@pytest.mark.parametrize(
    "text",
    [
        "",
        "T / 2",
        "T ** 2",
        "2T",
        "T(1)",
        "T.real",
        "1e3",
        "0x10",
        "True",
        "not T",
        "()",
        "T\0",
        "٣",
    ],
)
def test_what_is_not_an_expression_is_refused(text):
    with pytest.raises(TilingError, match="cannot be read"):
        parse_expression(text, ["T"], "")


LAUNCH = "/launches/0/request"


@pytest.mark.parametrize(
    ("given", "pointer", "words"),
    [
        (diag_flat("S", T=[1]), f"{LAUNCH}/inputs/x/shape/0", "the sweep has T"),
        (diag_flat("T" + "+1" * 100, T=[1]), f"{LAUNCH}/inputs/x/shape/0", "200 is the most"),
        (diag_flat("T", 1.5, T=[1]), f"{LAUNCH}/inputs/x/shape/1", "an integer"),
        (diag_flat("T", -1, T=[1]), f"{LAUNCH}/inputs/x/shape", "negative"),
        (diag_flat("T", T=[]), "/vars/T", "at least one value"),
        (diag_flat("T", T=span(2, 1)), "/vars/T/to", "at least"),
        (diag_flat("T", T=span(1, 2) | {"step": 0}), "/vars/T/step", "from 1"),
        (diag_flat("T", T=span(-(2**63), 2**63 - 1)), "/vars", "max_sweep_points"),
        (diag_flat(1, nan=[1]), "/vars/nan", "is named"),
        (diag_flat(1, platforms=["A2"]), "/platforms/0", "not one part"),
        (diag_flat(1, platforms=[]), "/platforms", "at least one"),
        (body("DiagFlot", {}), "/launches/0/op", "DiagFlat"),
        (body("DiagFlat", {"platform": PART}), f"{LAUNCH}/platform", "leave this one out"),
        (
            body("Abs", {"inputs": {"x": tensor("flot", "T")}}, T=[1]),
            f"{LAUNCH}/inputs/x/dtype",
            "float",
        ),
        (
            body("Log", {"inputs": {"x": tensor("half", "T")}, "attrs": {"base": 0}}, T=[1, 2]),
            f"{LAUNCH}/attrs/base",
            "above 0",
        ),
    ],
)
def test_what_no_variable_can_mend_refuses_the_whole_sweep(given, pointer, words):
    with pytest.raises(TilingError, match=re.escape(words)) as caught:
        results(given)
    assert caught.value.errors[0]["pointer"] == pointer


def test_progress_hears_of_every_point():
    done = []
    summarise(read_sweep(diag_flat("T", T=span(1, 600)))._replace(progress=done.append))
    assert done == [256, 256, 88]


def test_csv_has_a_row_for_each_point_and_an_id_stays_text():
    sweep = read_sweep(diag_flat("T", name="=1+1\x1b", platforms=["910B1"], T=[-1, 300]))
    refused, tiled = csv.DictReader("".join(tables.csv_pieces(sweep)).splitlines())
    assert (refused["id"], refused["T"], refused["error"]) == (
        "'=1+1\\x1b",
        "-1",
        "invalid_request",
    )
    figures = [tiled[name] for name in ("tiling_key", "block_dim", "workspace", "balance", "error")]
    assert figures == ["103", "48", "16778752", "0.097656", ""]


def test_the_text_and_the_picture_show_each_key_and_an_id_stays_text():
    sweep = read_sweep(diag_flat("T", name="<b>\x1b", T=span(1, 5000)))
    text, svg = tables.as_text(summarise(sweep)), plot.as_svg(sweep)
    assert re.search(r"103 +4936 +T=65\.\.5000", text)
    assert "\x1b" not in text
    words = [*ElementTree.fromstring(svg).itertext()]
    assert {"key 101", "key 103", f"<b>\\x1b: DiagFlat on {PART}"} <= set(words)
    assert len(svg) < 30_000


def test_launches_that_share_an_id_have_a_table_each():
    given = diag_flat("T", platforms=[PART, "910B1"], T=[1])
    one = tables.as_text({"results": results(given)})
    given["launches"] *= 2
    assert tables.as_text({"results": results(given)}) == f"{one}\n{one}"
