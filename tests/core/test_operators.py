"""What the operators outside attention say when they refuse or warn."""

import struct

import pytest

from tests.support import PART, codes, example, refusal, tensor
from tiling_core import tile


def lin_space(platform, dtype="float32", start=0, stop=1, num=10, stop_dtype=None):
    inputs = {
        "start": tensor(dtype, value=start),
        "stop": tensor(stop_dtype or dtype, value=stop),
        "num": tensor("int64", value=num),
    }
    return {"platform": platform, "inputs": inputs}


def request(platform=PART, outputs=None, attrs=None, **inputs):
    return {"platform": platform, "inputs": inputs, "outputs": outputs, "attrs": attrs}


def half(*shape):
    return tensor("float16", *shape)


def axes(*values):
    return tensor("int32", value=list(values))


def small(ub_bytes, **more):
    return {"name": PART, "ub_bytes": ub_bytes, **more}


REFUSALS = [
    (
        "DiagFlat",
        request("310P3", x=tensor("bf16", 3)),
        "no_kernel",
        "/inputs/x/dtype",
        "uint64 or complex64",
    ),
    (
        "LinSpace",
        lin_space("310B2"),
        "no_kernel",
        "/platform",
        "a known part of the family Ascend310B",
    ),
    (
        "LinSpace",
        lin_space("910B1", "int8", stop=300),
        "invalid_request",
        "/inputs/stop/value",
        "-128 to 127",
    ),
    (
        "LinSpace",
        lin_space("910B1", stop_dtype="int32"),
        "no_kernel",
        "/inputs/stop/dtype",
        "stop may be float32",
    ),
    (
        "LinSpace",
        lin_space("910B1", num=2**63 - 1),
        "invalid_request",
        "/inputs/num/value",
        "past int64",
    ),
    (
        "LinSpace",
        lin_space(PART, num=2**63 - 1),
        "invalid_request",
        "/inputs/num/value",
        "overflows",
    ),
    (
        "Add",
        request(x1=half(4, 3), x2=half(5, 1)),
        "invalid_request",
        "/inputs/x2/shape",
        "x1 [4, 3] and x2 [5, 1] do not broadcast: on axis -2",
    ),
    (
        "Add",
        request(x1=half(4), x2=tensor("int8", 4)),
        "no_kernel",
        "/inputs/x2/dtype",
        "nearest rows of (x1, x2, y): (float16, float16, float16)",
    ),
    (
        "Add",
        request(x1=half(0, 4), x2=half(4)),
        "invalid_request",
        "/inputs/x1/shape",
        "refuses an empty tensor",
    ),
    (
        "Add",
        request(x1=half(2**32, 1), x2=half(2**31)),
        "invalid_request",
        "/inputs/x1/shape",
        "2^63",
    ),
    (
        "Add",
        request(small(4096), x1=half(9), x2=half(9)),
        "invalid_request",
        "/platform/ub_bytes",
        "must be 4608 or more",
    ),
    (
        "Addr",
        example("Addr", inputs={"x1": half(2**32, 2**32), "x2": half(2**32), "x3": half(2**32)}),
        "invalid_request",
        "/inputs/x3/shape",
        "2^63",
    ),
    ("IsFinite", request("910B1", x=half(9)), "not_covered", "/platform", "not built here"),
    ("IsFinite", request("310B1", x=half(9)), "no_kernel", "/platform", "no kernel"),
    ("Abs", request(x=half(2**56)), "invalid_request", "/inputs/x/shape", "2^56"),
    (
        "Fill",
        request(dims=axes(*[1] * 26), value=half()),
        "invalid_request",
        "/inputs/dims/value",
        "25 at most",
    ),
    (
        "ReduceSum",
        request(x=half(2, 3, 4), axes=axes(3)),
        "invalid_request",
        "/inputs/axes/value",
        "from -3 to 2",
    ),
    (
        "ReduceMeanWithCount",
        example("ReduceMeanWithCount", attrs={"axes": [-7]}),
        "invalid_request",
        "/attrs/axes",
        "from -6 to 2",
    ),
]


@pytest.mark.parametrize(("op", "given", "code", "pointer", "words"), REFUSALS)
def test_refusals(op, given, code, pointer, words):
    error = refusal(op, given)
    assert (error.code, error.errors[0]["pointer"]) == (code, pointer)
    assert words in error.errors[0]["message"]


def fills(dtype, value):
    return request(x=tensor(dtype, 4), attrs={"value": value})


def select(condition, *shape):
    return request(condition=tensor("bool", condition), x1=half(*shape), x2=half(*shape))


def integers(platform, count):
    return request(platform, x1=tensor("int64", count), x2=tensor("int64", count))


WARNINGS = [
    ("Select", select(2**31, 2**31, 2**31), []),
    ("ZerosLike", request(x=tensor("fp4_e2m1", 2**56)), []),
    ("DiagFlat", request("910B1", x=tensor("complex128", 3)), ["no_prebuilt_kernel"]),
    ("DiagFlat", request("910B1", {"y": half(3)}, x=half(3)), ["output_differs"]),
    ("DiagFlat", request(small(32768), x=half(3)), ["tile_exceeds_ub"]),
    ("LinSpace", lin_space("910B1", num=0), ["block_dim_zero"]),
    ("LinSpace", lin_space("910B1", num=2**24 + 1), ["work_not_covered"]),
    ("LinSpace", lin_space(PART, num=2**24 + 1), []),
    ("LinSpace", lin_space(PART, "float16", stop="inf"), ["value_changed"]),
    ("LinSpace", lin_space(small(1024)), ["tile_exceeds_ub"]),
    ("Addr", example("Addr", inputs={"alpha": tensor("half", value="inf")}), ["value_changed"]),
    (
        "Add",
        request(outputs={"y": half(5, 1, 4)}, x1=half(1, 1, 4), x2=half(4)),
        ["reads_past_input", "output_differs"],
    ),
    ("Gcd", integers(small(8192), 10**6), ["tile_exceeds_ub", "value_wrapped"]),
    ("Select", select(7, 5, 1024), ["condition_mismatch", "work_not_covered"]),
    ("Abs", request(outputs={"y": half(9)}, x=half(1)), ["reads_past_input", "output_differs"]),
    ("Abs", request(outputs={"y": half(1)}, x=half(9)), ["input_left_unread", "output_differs"]),
    ("Fills", fills("float16", 1e6), ["fill_saturated"]),
    ("Fills", fills("bfloat16", 3.4e38), ["fill_overflowed"]),
    ("Fills", fills("uint8", -1), ["fill_out_of_range"]),
    ("ReduceSum", request(x=half(1, 5, 6), axes=axes(1, 1)), ["wrong_axis_reduced"]),
    ("ReduceSum", request(x=half(4, 5, 6), axes=axes(1, 1)), []),
    (
        "ReduceSum",
        request(x=half(4, 5), axes=axes(), attrs={"noop_with_empty_axes": False}),
        ["output_too_large"],
    ),
    (
        "ReduceSum",
        request(x=tensor("bool", 2, 3, 4, 9, 2), axes=axes(1, 3), outputs=None),
        ["work_not_covered"],
    ),
]


@pytest.mark.parametrize(("op", "given", "expected"), WARNINGS)
def test_warnings(op, given, expected):
    assert codes(op, given) == expected


def test_a_rounded_count_says_what_is_lost():
    (warning,) = tile("LinSpace", **lin_space("910B1", num=16777217)).warnings
    assert "1 element is never written" in warning["message"]


def test_the_one_wrapped_tile_that_upstream_survives():
    result = tile("Gcd", **integers(small(8192, aiv_cores=1), 2**31))
    assert (result.decoded["tileNum"], result.block_dim) == (-(2**31), 1)
    assert "holds no tile" in str(refusal("Gcd", integers(small(8192, aiv_cores=1), 2**31 + 64)))


def test_a_nan_base_passes_as_upstreams_comparison_lets_it():
    result = tile("LogAddExp", **example("LogAddExp", attrs={"base": "nan"}))
    assert struct.unpack("<4f", bytes(result.decoded["scalarData"])) == (-1, 0, 1, 1)
