from dataclasses import replace
from xml.etree import ElementTree

import pytest

from tests.support import PART, example, tensor, tiling_of
from tiling_core.inspect.explain import as_text, explain_tiling, grid_of
from tiling_core.inspect.picture import as_svg
from tiling_core.request.answer import answer
from tiling_core.request.pipeline import run
from tiling_core.request.registry import find_operator


def explain(op, request):
    return explain_tiling(tiling_of(op, request))


def picture(op, request, title=""):
    tiling = tiling_of(op, request)
    return as_svg(title, explain_tiling(tiling), grid_of(tiling))


def test_why_a_shape_runs_on_5_of_48_cores():
    explanation = explain("DiagFlat", example("DiagFlat"))
    assert [core["work"] for core in explanation["cores"]] == [64, 64, 64, 64, 44]
    assert explanation["balance"] == 300 / (48 * 64)
    text = as_text("DiagFlat", explanation)
    assert "a multiple of 64" in text
    assert [line.split()[::2] for line in text.splitlines()[-3:-1]] == [["0-3", "64"], ["4", "44"]]
    assert text.split()[-2:] == ["5-47", "idle"]


@pytest.mark.parametrize(
    ("count", "limit"), [(100, "alignment"), (10**5, "the cores set"), (10**8, "The UB limits")]
)
def test_steps_say_what_limited_the_tile(count, limit):
    inputs = dict.fromkeys(("x1", "x2"), tensor("half", count))
    assert limit in " ".join(explain("Add", {"platform": PART, "inputs": inputs})["steps"])


def test_shares_come_from_the_bytes_and_the_total_from_the_problem():
    tiling = tiling_of("DiagFlat", example("DiagFlat"))
    at = tiling.launch.struct.offsets["usedCoreNum"]
    explanation = explain_tiling(
        replace(tiling, data=tiling.data[:at] + b"\4" + tiling.data[at + 1 :])
    )
    assert (len(explanation["cores"]), explanation["total_work"]) == (4, 300)
    assert [warning["code"] for warning in explanation["warnings"]] == ["work_not_covered"]


def test_a_plain_tiling_does_not_explain():
    op = find_operator("DiagFlat")
    silent = replace(op.tilers[0].templates[0], steps=None, shares=None)
    op = replace(op, tilers=[replace(op.tilers[0], templates=[silent])])
    assert answer(run(op, example("DiagFlat")), True)["block_dim"] == 48


def test_a_template_that_declines_says_why():
    inputs = {"condition": tensor("bool", 8), "x1": tensor("int8", 8), "x2": tensor("int8", 8)}
    explanation = explain("Select", {"platform": PART, "inputs": inputs})
    (declined,) = explanation["declined"]
    assert (declined["template"], explanation["template"]) == ("row copy", "broadcast")
    assert declined["reason"] in explanation["steps"][1]


def test_a_reduction_names_the_axes_of_the_request():
    inputs = {"x": tensor("float32", 1, 4096), "axes": tensor("int32", value=[-1])}
    step = explain("ReduceMean", {"platform": PART, "inputs": inputs})["steps"][1]
    assert "[1, 4096] is reduced over axes [-1]" in step
    assert "[0, 1]" not in step


def test_flash_attn_divides_nothing_and_points_to_its_scheduler():
    explanation = explain("FlashAttn", example("FlashAttn"))
    assert [explanation[name] for name in ("cores", "total_work", "balance")] == [[], 0, None]
    assert "a grid of 64 x 16 blocks" in " ".join(explanation["steps"])
    assert "FlashAttnMetadata" in explanation["steps"][-1]


def test_the_grid_colours_each_block_by_its_core_and_marks_split_rows():
    attrs = {"batch_size": 2, "num_heads_q": 8, "num_heads_kv": 1}
    lengths = {"seqused_kv": tensor("int32", value=[20000, 3000])}
    request = example("FlashAttnMetadata", 1, platform="950PR_950z", attrs=attrs, inputs=lengths)
    tiling = tiling_of("FlashAttnMetadata", request)
    assert [core["work"] for core in explain_tiling(tiling)["cores"]] == [1058, 1012, 1058, 1018]
    assert [(row.runs, row.split) for row in grid_of(tiling).rows] == [
        ([(0, 23, 0), (23, 45, 1), (45, 68, 2), (68, 79, 3)], True),
        ([(0, 12, 3)], False),
    ]


@pytest.mark.parametrize(
    ("op", "changes"),
    [
        (
            "Abs",
            {"platform": {"name": PART, "aiv_cores": 1024}, "inputs": {"x": tensor("half", 2**55)}},
        ),
        (
            "FlashAttnMetadata",
            {"attrs": {"batch_size": 64, "max_seqlen_q": 40, "max_seqlen_kv": 2**31 - 1}},
        ),
        ("FlashAttnMetadata", {"attrs": {"max_seqlen_q": 10**6, "max_seqlen_kv": 10**6}}),
        ("FlashAttn", {"inputs": dict.fromkeys("qkv", tensor("half", 1, 2**32 - 1, 8, 128))}),
    ],
)
def test_a_picture_is_small_and_self_contained_whatever_the_shape(op, changes):
    svg = picture(op, example(op, **changes))
    assert len(svg.encode()) < 500_000
    tags = {element.tag.rpartition("}")[2] for element in ElementTree.fromstring(svg).iter()}
    assert tags <= {"svg", "title", "text", "rect", "path", "view"}
    assert "href" not in svg


def test_a_picture_shows_idle_cores_and_keeps_text_as_text():
    root = ElementTree.fromstring(picture("DiagFlat", example("DiagFlat"), "<script>&"))
    titles = [element.text for element in root.iter("{http://www.w3.org/2000/svg}title")]
    assert titles[0] == "<script>&"
    assert sum(title.endswith(": idle") for title in titles) == 43
