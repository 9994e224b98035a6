"""GroupedMatmul: each core's tasks, and the messages that the vectors do not pin."""

from itertools import accumulate, count

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.support import codes, refusal, tiling_of
from tiling_core.declare.examples import A2_PART, A5_PART, constant, request, tensor
from tiling_core.inspect.explain import explain_tiling, grid_of, loads_of
from tiling_core.model.dtypes import BYTES

OP = "GroupedMatmul"
NZ = {"format": "FRACTAL_NZ"}


def experts(m, n, k, group_list, dtype="float16", part=A2_PART, more=None, **attrs):
    groups = len(group_list["value"]) if "value" in group_list else group_list["shape"][0]
    inputs = {"x": [tensor(dtype, m, k)], "weight": [tensor(dtype, groups, k, n)]}
    inputs |= {"group_list": group_list} | (more or {})
    return request(part, inputs, **{"split_item": 3, "group_type": 0} | attrs)


@given(
    st.lists(st.integers(0, 900), min_size=1, max_size=9).filter(any),
    st.integers(1, 3000),
    st.integers(1, 8000),
    st.sampled_from(["float16", "float32", "int8"]),
    st.sampled_from([A2_PART, A5_PART]),
)
def test_cores_get_the_tasks_in_turn_and_blocks_fit(sizes, n, k, dtype, part):
    totals = constant("int64", [*accumulate(sizes)])
    body = experts(sum(sizes), n, k, totals, dtype, part)
    body["attrs"]["dtype"] = 2
    tiling = tiling_of(OP, body)
    cube, chip = tiling.launch.struct.decode(tiling.data)["mmTilingData"], tiling.call.platform
    height, width, step = cube["baseM"], cube["baseN"], cube["baseK"] * BYTES[dtype]
    loads, numbers = [0] * chip.aic_cores, count()
    for m in sizes:
        for row in range(0, m, height):
            for column in range(0, n, width):
                work = min(height, m - row) * min(width, n - column) * k
                loads[next(numbers) % cube["usedCoreNum"]] += work
    assert loads_of(explain_tiling(tiling)) == loads
    assert tiling.call.warnings == []
    assert 2 * max(height, width) * step <= chip.l0a_bytes
    assert 4 * height * width <= chip.l0c_bytes
    assert (cube["depthA1"] * height + cube["depthB1"] * width) * step <= chip.l1_bytes


@pytest.mark.parametrize(
    ("group_list", "words"),
    [
        (tensor("int64", 2), "Only the device knows"),
        (constant("int64", [90, 40]), "has a negative group"),
        (constant("int64", [90, 101]), "more than 100"),
    ],
)
def test_no_core_is_given_work_without_sound_group_sizes(group_list, words):
    explanation = explain_tiling(tiling_of(OP, experts(100, 64, 64, group_list)))
    assert explanation["cores"] == explanation["warnings"] == []
    assert words in " ".join(explanation["steps"])


def test_an_empty_bias_counts_toward_the_row_and_an_absent_one_is_int32():
    more = {"weight": [tensor("int8", 2, 64, 64) | NZ], "scale": [tensor("float32", 2, 64)]}
    body = experts(100, 64, 64, tensor("int64", 2), "int8", more=more)
    body["attrs"]["dtype"] = 1
    assert "without a bias; y may be float16" in str(refusal(OP, body))
    body["inputs"]["bias"] = [tensor("bfloat16", 0)]
    assert codes(OP, body) == []


def test_the_fixed_axis_kernel_lacks_its_workspace_with_listed_weights():
    more = {
        "weight": [tensor("int8", 2048, 7168) | NZ] * 4,
        "scale": [tensor("float32", 7168)] * 4,
        "per_token_scale": tensor("float32", 1024),
    }
    body = experts(1024, 7168, 2048, tensor("int64", 4), "int8", more=more)
    body["attrs"]["tuning_config"] = [256, 0, -1]
    assert codes(OP, body) == ["workspace_too_small"]


def test_a_stacked_weight_without_group_type_is_told_what_to_set():
    body = experts(100, 64, 64, tensor("int64", 4)) | {"attrs": {}}
    assert "set group_type 0 and split_item 3" in str(refusal(OP, body))


def test_a_sparse_list_names_its_groups_in_the_picture():
    body = experts(300, 64, 64, tensor("int64", 2), group_list_type=2)
    body["inputs"]["group_list"] = {"dtype": "int64", "shape": [2, 2], "value": [1, 200, 0, 100]}
    labels = [row.label for row in grid_of(tiling_of(OP, body)).rows]
    assert labels == ["[1] row 0", "[1] row 128", "[0] row 0"]
