"""The text and the picture of an explanation say which request they explain."""

from xml.etree import ElementTree

from app.operations import explanation_reply
from app.schemas.options import ExplainOptions
from tests.support import PART, example, tensor
from tiling_core.inspect.statement import state_request
from tiling_core.request.registry import find_operator


def stated(op, request):
    return state_request(find_operator(op), request)


def test_both_forms_state_the_request_below_their_first_line():
    request = {
        "platform": {"name": "910b4", "aiv_cores": 8, "ub_bytes": None},
        "inputs": {"x": tensor("half", 64, 128), "gamma": tensor("half", 128)},
        "attrs": {"epsilon": 1e-5},
    }
    lines = [
        "platform: Ascend910B4 with aiv_cores = 8",
        "x: float16 [64, 128]",
        "gamma: float16 [128]",
        "attributes: epsilon = 1e-05",
    ]
    text, svg = (
        explanation_reply(find_operator("RmsNorm"), request, ExplainOptions(format=form)).body
        for form in ("text", "svg")
    )
    first, *rest = text.decode().splitlines()
    assert first.startswith("RmsNorm on Ascend910B4: 64 rows on 8 of 8 cores")
    assert [line.strip() for line in rest[:5]] == [*lines, ""]
    drawn = ElementTree.fromstring(svg).iter("{http://www.w3.org/2000/svg}text")
    assert [element.text for element in drawn][1:5] == lines


def test_formats_and_values_are_stated_and_long_values_shortened():
    request = example("GroupedMatmul", 1)
    assert "weight: int8 FRACTAL_NZ [8, 2048, 7168]" in stated("GroupedMatmul", request)
    request = example("GroupedMatmul", inputs={"group_list": tensor("int64", value=[48] * 16)})
    assert f"group_list: int64 [16] = [{'48, ' * 8}...]" in stated("GroupedMatmul", request)


def test_a_long_list_is_shortened():
    tensors = [tensor("float16", rows, 4) for rows in (1, 1, 1, *range(2, 30))]
    request = {"platform": PART, "inputs": {"x": tensors}, "attrs": {"concat_dim": 0}}
    line = "x: float16 3 of [1, 4], [2, 4], [3, 4], [4, 4], ... (31 tensors)"
    assert stated("ConcatD", request)[1] == line
