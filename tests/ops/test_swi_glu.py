"""SwiGlu and its gradient: shares of any plane, and the warnings that the vectors do not pin."""

from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import PART, codes, example, refusal, tensor, tiling_of
from tiling_core import tile
from tiling_core.inspect.explain import shares_of

dtypes = st.sampled_from(["float16", "float32", "bfloat16"])
ub_sizes = st.integers(98304, 262144)


def request_for(op, platform, dtype, rows, columns):
    inputs = {"x": tensor(dtype, rows, 2 * columns)}
    if op == "SwiGluGrad":
        inputs["y_grad"] = tensor(dtype, rows, columns)
    return {"platform": platform, "inputs": inputs}


@pytest.mark.parametrize("op", ["SwiGlu", "SwiGluGrad"])
@settings(max_examples=60)
@given(dtypes, st.integers(1, 300), st.integers(1, 50000), st.integers(1, 100), ub_sizes)
def test_the_shares_are_those_of_dealing_every_tile(op, dtype, rows, columns, cores, ub_bytes):
    platform = {"name": "Ascend910B4", "aiv_cores": cores, "ub_bytes": ub_bytes}
    tiling = tiling_of(op, request_for(op, platform, dtype, rows, columns))
    members = tiling.launch.struct.decode(tiling.data)
    height, width = members["baseRowLen"], members["baseColLen"]
    dealt = [0] * tiling.launch.block_dim
    corners = product(range(0, rows, height), range(0, columns, width))
    for index, (top, left) in enumerate(corners):
        dealt[index % len(dealt)] += min(height, rows - top) * min(width, columns - left)
    assert shares_of(tiling).each == dealt
    assert min(dealt) > 0


@settings(max_examples=60)
@given(dtypes, st.integers(1, 2**17), st.integers(1, 2**17), st.integers(1, 72))
def test_a_grid_of_cores_covers_the_plane_and_repeats_one_strip(dtype, rows, columns, cores):
    request = request_for("SwiGluGrad", {"name": PART, "aiv_cores": cores}, dtype, rows, columns)
    tiling = tiling_of("SwiGluGrad", request)
    members, shares = tiling.launch.struct.decode(tiling.data), shares_of(tiling).each
    repeated = (members["rowTail"] - members["rowBase"]) * members["colTail"]
    assert sum(shares) == rows * columns + repeated
    assert len(shares) == tiling.launch.block_dim <= cores


def test_an_odd_axis_is_tiled_only_with_a_given_output_and_warns():
    x = {"x": tensor("bfloat16", 3, 64)}
    request = example("SwiGlu", inputs=x, attrs={"dim": 0})
    assert "must be even on axis 0" in str(refusal("SwiGlu", request))
    request["outputs"] = {"y": tensor("bfloat16", 96)}
    assert codes("SwiGlu", request) == ["odd_axis_halved"]


def test_a_gradient_of_another_shape_warns_on_a2_and_is_refused_on_ascend950():
    request = example("SwiGluGrad", inputs={"y_grad": tensor("bfloat16", 4096, 1536)})
    assert codes("SwiGluGrad", request) == ["shape_mismatch"]
    error = refusal("SwiGluGrad", request | {"platform": PART})
    assert "halved on axis 1, which is [4096, 768]" in str(error)


def test_no_rows_pass_only_where_they_are_too_long_to_search():
    def no_rows(columns):
        return request_for("SwiGlu", "Ascend910B4", "float16", 0, columns)

    assert "is empty" in str(refusal("SwiGlu", no_rows(64)))
    assert codes("SwiGlu", no_rows(2**21)) == ["block_dim_zero"]


def test_an_empty_x_on_ascend950_needs_only_an_empty_y():
    request = request_for("SwiGlu", PART, "float16", 0, 64) | {"attrs": {"dim": 9}}
    answer = tile("SwiGlu", **request, outputs={"y": tensor("float16", 0)})
    assert (answer.tiling_key, answer.workspaces, answer.tiling_data) == (100, [], bytes(80))
    error = refusal("SwiGlu", request | {"outputs": {"y": tensor("float16", 1)}})
    assert error.errors[0]["pointer"] == "/outputs/y/shape"


def test_more_cores_than_any_part_has_are_not_covered_for_the_grid():
    request = example("SwiGluGrad", 1, platform={"name": PART, "aiv_cores": 73})
    assert refusal("SwiGluGrad", request).code == "not_covered"
