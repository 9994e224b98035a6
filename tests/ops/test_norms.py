"""The norms: shares of any rows, and the messages and warnings that the vectors do not pin."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.ops.common import sizes
from tests.support import PART, codes, example, refusal, tensor, tiling_of
from tiling_core import TilingError, tile
from tiling_core.inspect.explain import shares_of
from tiling_core.model.platforms import parts_of
from tiling_core.request.registry import find_operator

NORMS = [
    "RmsNorm", "GemmaRmsNorm", "AddRmsNorm", "InplaceAddRmsNorm", "RmsNormGrad", "LayerNormV3",
    "LayerNormV4",
]  # fmt: skip


def request_for(op, platform, rows, length, dtypes=None):
    """Use the given row of dtypes, or that of the first example."""
    shapes = {"gamma": [length], "beta": [length], "rstd": [rows, 1], "normalized_shape": [1]}
    request = example(op, platform=platform)
    names = find_operator(op).signature.tied_inputs
    dtypes = dtypes or [request["inputs"][name]["dtype"] for name in names]
    request["inputs"] = {
        name: tensor(dtype, *shapes.get(name, [rows, length]))
        for name, dtype in zip(names, dtypes, strict=False)
    }
    return request


@pytest.mark.parametrize("op", NORMS)
@settings(max_examples=60)
@given(st.data(), sizes(31), sizes(17), sizes(10), st.integers(98304, 262144), st.booleans())
def test_the_shares_are_exactly_the_rows(op, data, rows, length, cores, ub_bytes, deterministic):
    family, dtype_rows = data.draw(st.sampled_from([*find_operator(op).rows.items()]))
    platform = {"name": parts_of(family)[0].name, "aiv_cores": cores, "ub_bytes": ub_bytes}
    request = request_for(op, platform, rows, length, data.draw(st.sampled_from(dtype_rows)).dtypes)
    try:
        tiling = tiling_of(op, request | {"deterministic": deterministic})
    except TilingError as error:
        if "divides by zero" in str(error) or "chunk size wraps" in str(error):
            return
        raise
    shares = shares_of(tiling).each
    assert sum(shares) == rows
    assert min(shares) >= 0
    assert len(shares) <= tiling.launch.block_dim <= cores
    assert tiling.call.warnings == []


def test_the_first_example_is_the_launch_that_was_recorded():
    request = example("RmsNorm")
    assert request["platform"] == "Ascend910B4"
    assert request["inputs"]["x"] == tensor("bfloat16", 4096, 1, 1024)
    assert tile("RmsNorm", **request).block_dim == 40


@pytest.mark.parametrize("op", NORMS)
@pytest.mark.parametrize(
    ("rows", "length", "ub_bytes", "words"),
    [
        (2**31, 8, 98304, "2147483648 rows, above 2^31 - 1"),
        (8, 2**26 + 1, 98304, "67108865 elements, above 2^26"),
        (8, 8, 98303, "ub_bytes is 98303, outside 98304 to 262144"),
    ],
)
def test_past_the_limits_is_not_covered(op, rows, length, ub_bytes, words):
    platform = {"name": example(op)["platform"], "ub_bytes": ub_bytes}
    error = refusal(op, request_for(op, platform, rows, length))
    assert error.code == "not_covered"
    assert words in str(error)


def test_independent_faults_come_together():
    inputs = {"x2": tensor("bfloat16", 2048, 1), "gamma": tensor("bfloat16", 7)}
    error = refusal("AddRmsNorm", example("AddRmsNorm", inputs=inputs, attrs={"epsilon": -1}))
    assert str(error).splitlines() == [
        "/attrs/epsilon: epsilon is -1, but must not be negative",
        "/inputs/x2/shape: x2 is [2048, 1], but must have the shape of x1, [2048, 2048]",
        "/inputs/gamma/shape: gamma is [7], but must be one or more trailing axes of x1 "
        "[2048, 2048], such as [2048]",
    ]


def short_form(op, platform, dtype):
    x = tensor(dtype, 4, 64)
    result, _, total = find_operator(op).signature.tied_outputs
    return {
        "platform": platform,
        "inputs": {"x1": x, "x2": x, "gamma": tensor(dtype, 1, 64)},
        "outputs": {result: x, "rstd": tensor("float32", 0), total: tensor(dtype, 0)},
    }


@pytest.mark.parametrize(
    ("op", "dtype", "expected"),
    [
        ("AddRmsNorm", "float16", []),
        ("AddRmsNorm", "float32", ["no_prebuilt_kernel"]),
        ("InplaceAddRmsNorm", "float16", ["no_prebuilt_kernel"]),
    ],
)
def test_unwanted_outputs_warn_only_without_a_kernel(op, dtype, expected):
    assert codes(op, short_form(op, "Ascend910B4", dtype)) == expected


def test_unwanted_outputs_are_not_covered_on_ascend950():
    assert refusal("AddRmsNorm", short_form("AddRmsNorm", PART, "float16")).code == "not_covered"


def test_a_parameter_of_another_length_warns():
    request = example("LayerNormV4", inputs={"beta": tensor("bfloat16", 64)})
    (warning,) = tile("LayerNormV4", **request).warnings
    assert warning["code"] == "shape_mismatch"
    assert "beta is [64], but the kernel reads 1152 elements" in warning["message"]


def test_the_ways_out_of_upstreams_division_by_zero_work():
    def layer_norm(rows, length):
        return request_for("LayerNormV4", "Ascend910B4", rows, length)

    message = str(refusal("LayerNormV4", layer_norm(81, 24287)))
    assert "Rows of 24288 or more are tiled, and so are up to 2 rows a core" in message
    assert codes("LayerNormV4", layer_norm(81, 24288)) == []
    assert codes("LayerNormV4", layer_norm(80, 24287)) == []


def test_layer_norm_v3_is_said_to_be_closed_on_a2():
    error = refusal("LayerNormV3", example("LayerNormV3", platform="Ascend910B4"))
    assert error.code == "not_covered"
    assert "closed code" in str(error)


@pytest.mark.parametrize(
    ("platform", "rows", "length", "pointer"),
    [
        ("Ascend910B4", 40, 2**25, "/deterministic"),
        ("Ascend910B4", 2**30 + 128, 2**20, "/deterministic"),
        ({"name": PART, "aiv_cores": 1000}, 0, 8193, "/platform/aiv_cores"),
        (PART, 8, 0, "/inputs/x/shape"),
    ],
)
def test_a_gradient_that_upstream_miscounts_is_not_covered(platform, rows, length, pointer):
    request = request_for("RmsNormGrad", platform, rows, length) | {"deterministic": True}
    error = refusal("RmsNormGrad", request)
    assert (error.code, error.errors[0]["pointer"]) == ("not_covered", pointer)
