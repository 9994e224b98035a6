"""POST /compat/do_op_tiling: from the toolkit's arguments to a request."""

import base64
import math
import struct

import pytest

from tests.clients.toolkit_calls import LAUNCH, is_launched, toolkit_call
from tests.corpus import accepted, outcome_of, sample
from tests.support import example, tensor
from tiling_core import TilingError, tile, toolkit
from tiling_core.flows.toolkit.values import as_stored


def refusal_of(call):
    with pytest.raises(TilingError) as caught:
        toolkit.do_op_tiling(call)
    return caught.value.code, caught.value.errors[0]["pointer"]


def check_conversion(case):
    expected = outcome_of(case)
    if "errors" in expected:
        if expected["code"] in ("no_kernel", "not_covered"):
            assert refusal_of(toolkit_call(case["op"], case["request"]))[0] == expected["code"]
        return
    call = toolkit_call(case["op"], case["request"], expected["outputs"])
    answer = toolkit.do_op_tiling(call)
    assert bytes.fromhex(answer["tiling_data"]) == base64.b64decode(expected["tiling_data"])
    assert [answer[name] for name in LAUNCH] == [expected[name] for name in LAUNCH]
    assert None not in answer.values()


def test_vectors_of_every_operator_with_a_kernel():
    for case in sample():
        try:
            if is_launched(case["op"]):
                check_conversion(case)
        except (AssertionError, TilingError) as error:
            error.add_note(case["id"])
            raise


def test_the_members_are_the_bytes_that_cann_writes():
    for case in accepted(sample(4)):
        if is_launched(case["op"]) and "unset" in case["expect"]:
            call = toolkit_call(case["op"], case["request"])
            assert "members" not in toolkit.do_op_tiling(call)
            answer = toolkit.do_op_tiling(call | {"members": True})
            written = {
                member["offset"] + index
                for member in answer["members"]
                for index in range(struct.calcsize(member["format"]))
            }
            unset = {index for span in case["expect"]["unset"] for index in range(*span)}
            data = bytes.fromhex(answer["tiling_data"])
            assert not written & unset, case["id"]
            assert written >= {index for index, byte in enumerate(data) if byte}, case["id"]


@pytest.mark.parametrize(
    ("op", "path", "value", "code", "pointer"),
    [
        ("Add", ("optype",), "MatMul", "unknown_op", "/optype"),
        ("Add", ("optype",), "FlashAttnMetadata", "not_covered", "/optype"),
        ("Add", ("inputs", 1), [{}], "not_covered", "/inputs/1"),
        ("Add", ("inputs", 1, "format"), "FRACTAL_NZ", "not_covered", "/inputs/1/format"),
        ("BiasAdd", ("inputs", 0, "format"), "NCHW", "not_covered", "/inputs/0/format"),
        ("Add", ("inputs", 1, "shape"), [7], "invalid_request", "/inputs/1/shape"),
        ("Add", ("inputs", 1), None, "invalid_request", "/inputs/1"),
        (
            "Add",
            ("extra_params",),
            {"_op_vectorcore_num": "many"},
            "invalid_request",
            "/extra_params/_op_vectorcore_num",
        ),
        ("Muls", ("attrs", 0, "value"), True, "invalid_request", "/attrs/0/value"),
        (
            "Addr",
            ("inputs", 3, "const_value"),
            [None],
            "invalid_request",
            "/inputs/3/const_value_null_desc",
        ),
        ("Addr", ("inputs", 3, "const_value"), ["x"], "invalid_request", "/inputs/3/const_value"),
        ("Abs", ("optype",), "ABS", "unknown_op", "/optype"),
        ("Abs", ("cann_version",), "8.3.RC1", "not_covered", "/cann_version"),
        ("Abs", ("inputs", 0, "stride"), [2, 1], "not_covered", "/inputs/0/stride"),
        ("Abs", ("inputs", 0, "sub_format"), 4, "not_covered", "/inputs/0/sub_format"),
        ("Abs", ("inputs", 0, "ori_format"), "FRACTAL_NZ", "not_covered", "/inputs/0"),
        ("DiagFlat", ("inputs", 0, "ori_shape"), [7], "not_covered", "/inputs/0"),
        ("Abs", ("extra_params", "deterministic"), 2, "not_covered", "/extra_params/deterministic"),
    ],
)
def test_a_refusal_points_into_the_toolkits_lists(http, op, path, value, code, pointer):
    call = parent = toolkit_call(op, example(op))
    for key in path[:-1]:
        parent = parent[key]
    parent[path[-1]] = value
    answer = http.post("/compat/do_op_tiling", json=call).json()
    assert (answer["code"], answer["errors"][0]["pointer"]) == (code, pointer)


@pytest.mark.parametrize(
    ("part", "cubes", "vectors", "block_dim"),
    [
        ("910B1", "4", "8", 8),
        ("910B1", "4", 8, 8),
        ("910B1", "4", "0", 48),
        ("910B1", "24", "48", 48),
        ({"name": "910B1", "aiv_cores": 9}, "0", "0", 9),
        ("910A", "4", "0", 4),
        ("910A", "0", "4", 32),
    ],
)
def test_core_limits(part, cubes, vectors, block_dim):
    call = toolkit_call("DiagFlat", example("DiagFlat", platform=part))
    call["extra_params"] = {"_op_aicore_num": cubes, "_op_vectorcore_num": vectors}
    assert toolkit.do_op_tiling(call)["block_dim"] == block_dim


@pytest.mark.parametrize("limit", ["25", "-1", "04", " 4", "", "9" * 5000, True, 2.0], ids=range(8))
def test_a_limit_that_the_toolkit_refuses(limit):
    call = toolkit_call("DiagFlat", example("DiagFlat", platform="910B1"))
    call["extra_params"] = {"_op_aicore_num": limit}
    assert refusal_of(call) == ("invalid_request", "/extra_params/_op_aicore_num")


@pytest.mark.parametrize(
    ("dtype", "given", "stored"),
    [
        ("bfloat16", 0.1, 0.099609375),
        ("bfloat16", -3.4e38, -255 * 2.0**120),
        ("bfloat16", 1 - 2.0**-30, 1),
        ("float16", 2049, 2050),
        ("float16", -2049.0, -2050),
        ("float16", 2.0**-25, 2.0**-24),
        ("float16", 65519.0, 65504),
        ("float16", 65520.0, "inf"),
        ("float16", -math.inf, "-inf"),
        ("float32", 1e300, "inf"),
        ("float64", 0.1, 0.1),
        ("int32", -2.7, -2),
        ("int8", 300, 44),
        ("uint32", -1, 2**32 - 1),
        ("int8", 300.0, 300.0),
    ],
)
def test_a_constant_is_converted_as_the_toolkit_converts_it(dtype, given, stored):
    assert as_stored([given], dtype) == [stored]


def test_only_the_toolkits_call_converts_so():
    def lin_space(start):
        inputs = {"start": tensor("bfloat16", value=start), "stop": tensor("bfloat16", value=1)}
        return example("LinSpace", inputs=inputs, outputs=None)

    call = toolkit_call("LinSpace", lin_space(0))
    call["inputs"][0]["const_value"] = [0.1]
    data = bytes.fromhex(toolkit.do_op_tiling(call)["tiling_data"])
    assert data == tile("LinSpace", **lin_space(0.099609375)).tiling_data
    assert data != tile("LinSpace", **lin_space(0.1)).tiling_data


def test_an_origin_that_changes_nothing_is_covered():
    call = toolkit_call("DiagFlat", example("DiagFlat"))
    expected = toolkit.do_op_tiling(call)
    call["inputs"][0] |= {
        "ori_shape": [math.prod(call["inputs"][0]["shape"])],
        "ori_format": "NCHW",
    }
    assert toolkit.do_op_tiling(call) == expected


def test_a_null_output_is_absent():
    call = toolkit_call("FlashAttn", example("FlashAttn"))
    call["outputs"] = [call["inputs"][0], {"is_null_output": True, "format": "other"}]
    assert toolkit.do_op_tiling(call)["block_dim"] == 32
