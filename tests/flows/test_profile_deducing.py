"""What is deduced of a recorded launch, what is listed as assumed, and what is asked for."""

from functools import partial

import pytest

from tests.flows.recordings import ABSENT, group_of, slot
from tiling_core import explain, tile

A2, A5 = "Ascend910B4", "Ascend950PR_9589"
half, single, index = (partial(slot, dtype) for dtype in ("float16", "float32", "int64"))


def found(group):
    """Give the attributes and constants of a group's request, by name."""
    inputs = group["request"]["inputs"]
    values = {name: fields["value"] for name, fields in inputs.items() if "value" in fields}
    return group["request"].get("attrs", {}) | values


def assumed(group):
    return " ".join(group["assumed"])


DEDUCED = [
    ("MatMulV3", [half(512, 64), half(512, 96)], [half(64, 96)], {"transpose_x1": True}),
    ("MatMulV3", [half(512, 64), half(512, 64)], [half(512, 512)], {"transpose_x2": True}),
    ("SwiGluGrad", [half(8, 64), half(8, 128)], [half(8, 128)], {"dim": 1}),
    ("BatchMatMulV3", [half(2, 64, 512), half(2, 96, 512)], [half(2, 64, 96)], {"adj_x2": True}),
    ("ReduceSum", [half(8, 9, 10), index(2)], [half(1, 9, 1)], {"axes": [0, 2], "keep_dims": True}),
    ("LpNormV2", [single(8, 9)], [single(9)], {"axes": [0], "keepdim": False}),
    ("SwiGlu", [half(64, 512)], [half(32, 512)], {"dim": 0}),
    ("Cast", [half(64)], [slot("bfloat16", 64)], {"dst_type": 27}),
    ("ConcatD", [half(4, 8), half(5, 8), half(6, 8)], [half(15, 8)], {"concat_dim": 0, "N": 3}),
    ("ConcatV2", [half(4, 8), half(4, 2), index()], [half(4, 10)], {"concat_dim": 1, "N": 2}),
    ("Split", [slot("int32"), half(6, 8)], [half(2, 8)] * 3, {"split_dim": 0, "num_split": 3}),
    ("BroadcastTo", [half(1, 8), index(2)], [half(5, 8)], {"shape": [5, 8]}),
    ("Transpose", [half(4, 5, 6), index(3)], [half(6, 4, 5)], {"perm": [2, 0, 1]}),
    ("Slice", [half(9, 8), index(2), index(2)], [half(3, 8)], {"size": [3, 8]}),
    ("GatherV2", [half(99, 8), index(2, 3), index(1)], [half(2, 3, 8)], {"axis": 0}),
    ("MoeGatingTopK", [single(16, 64), ABSENT], [single(16, 8), slot("int32", 16, 8), ABSENT],
     {"k": 8}),
    ("ArgMaxV2", [half(4, 5, 6), index()], [index(4, 6)], {"dimension": 1, "dtype": 9}),
    ("DynamicQuant", [half(8, 64)], [slot("int4", 8, 64), single(8)], {"dst_type": 29}),
    ("Fill", [index(2), half()], [half(5, 8)], {"dims": [5, 8]}),
    ("LayerNormV3", [half(4, 5, 64), half(64), half(64)], [half(4, 5, 64), *[half(4, 5, 1)] * 2],
     {"begin_norm_axis": 2}),
]  # fmt: skip


@pytest.mark.parametrize(("op", "inputs", "outputs", "expected"), DEDUCED)
def test_what_the_shapes_settle_is_not_an_assumption(op, inputs, outputs, expected):
    group = group_of(A5, op, inputs, outputs)
    assert group["status"] == "tiled", group
    assert found(group).items() >= expected.items()
    assert not {*assumed(group).replace("=", " ").split()} & expected.keys()


def test_what_the_shapes_leave_open_is_listed():
    group = group_of(A2, "MatMulV3", [half(256, 256), half(256, 512)], [half(256, 512)])
    rival = "transpose_x1 is not recorded; false is used, though the shapes also allow true"
    assert rival in group["assumed"]
    assert "transpose_x2" not in assumed(group)
    assert "offset_x=0" in assumed(group)


def test_of_several_that_fit_one_with_the_recorded_block_dim_is_taken():
    launch = ("ReduceSum", [single(300, 300), index(1)], [single(300)])
    first = group_of(A5, *launch, block_dim="N/A")
    first["request"]["inputs"]["axes"]["value"] = [0]
    other = tile("ReduceSum", **first["request"]).block_dim
    assert other != first["block_dim"]
    assert found(group_of(A5, *launch, block_dim=other))["axes"] == [0]


def test_a_float_a_mode_and_a_switch_are_listed_where_they_are_used():
    scaled = group_of(A5, "Muls", [half(64)], [half(64)])
    assert scaled["assumed"] == ["value is not recorded; 1.0 is used"]
    loss = group_of(A5, "MseLoss", [half(8, 64)] * 2, [half(8, 64)])
    assert loss["assumed"] == ['reduction is not recorded; "none" is used']
    x = half(4096, 1024)
    gradient = group_of(A2, "RmsNormGrad", [x, x, single(4096, 1), half(1024)], [x, single(1024)])
    assert gradient["assumed"] == ["deterministic is not recorded; false is used"]


def test_absent_inputs_show_in_three_ways():
    operands, y = [slot("int8", 64, 512), slot("int8", 512, 96), single(96)], [half(64, 96)]
    marked, blank, omitted = (
        group_of(A5, "QuantBatchMatmulV3", [*operands, *rest, single(64)], y)
        for rest in ([ABSENT, ABSENT], [single(), slot("int32")], [])
    )
    assert [*marked["request"]["inputs"]] == ["x1", "x2", "scale", "pertoken_scale"]
    assert marked["request"] == blank["request"] == omitted["request"]
    assert marked["assumed"] == omitted["assumed"]
    assert "no shape for offset and bias" in assumed(blank)


def test_lists_are_told_apart_and_fractals_get_their_logical_shape():
    weights = [half(112, 80, format="FRACTAL_NZ")] * 3
    inputs = [half(50, 112), *weights, *[ABSENT] * 5, index(3), ABSENT]
    group = group_of(A2, "GroupedMatmul", inputs, [half(50, 80)])
    assert group["status"] == "tiled", group
    assert [each["shape"] for each in group["request"]["inputs"]["weight"]] == [[112, 80]] * 3
    assert "weight is stored as [5, 7, 16, 16], with padding" in assumed(group)


def test_padding_is_taken_from_the_other_tensors():
    inputs = [half(50, 100), half(100, 72, format="FRACTAL_NZ")]
    group = group_of(A5, "MatMulV3", inputs, [half(50, 72)])
    assert (group["status"], group["request"]["inputs"]["x2"]["shape"]) == ("tiled", [100, 72])


def test_idle_time_and_another_block_dim():
    x = half(41, 4096)
    group = group_of(A2, "RmsNorm", [x, half(4096)], [x, single(41, 1)], 48, time_us=80)
    assert group["assumed"] == ["epsilon is not recorded; 1e-06 is used"]
    assert group["balance"] == explain("RmsNorm", **group["request"])["balance"] == 41 / 80
    assert (group["idle_time_us"], group["block_dim"], group["recorded_block_dim"]) == (39, 21, 48)
    assert [warning["code"] for warning in group["warnings"]] == ["block_dim_differs"]


@pytest.mark.parametrize(
    ("op", "inputs", "status", "words"),
    [
        ("MatMulV2", [], "not_covered", "no open tiler"),
        ("Add", [("junk", "?", "?")], "not_covered", "has no kernel for Add there"),
        ("triton_rms_norm", [], "not_covered", "a closed or a custom kernel"),
        ("SwiGlu", [("8", "99", "ND")], "not_covered", 'the dtype "99"'),
        ("SwiGlu", [("8", "FLOAT", "HASHTABLE")], "not_covered", 'the format "HASHTABLE"'),
        ("SwiGlu", [slot("int8", 16)], "not_covered", "no kernel"),
        ("SwiGlu", [], "needs_more", "no tensors"),
        ("SwiGlu", [("8,-1", "FLOAT", "ND")], "refused", 'line 2: the shape "8,-1"'),
        ("SwiGlu", [("8;8", "FLOAT", "ND")], "refused", "2 input shapes, 1 dtype"),
        ("SwiGlu", [half(16)] * 2, "refused", "the file has 2 inputs, but SwiGlu takes x"),
        ("MatMulV3", [half(3, 5), half(7, 9)], "refused", "K"),
    ],
)
def test_a_launch_that_is_not_tiled_says_why(op, inputs, status, words):
    group = group_of(A2, op, inputs, [half(8)])
    assert (group["status"], words in group["reason"]) == (status, True), group


def test_attention_needs_more_and_gets_what_is_known():
    query = half(2, 8, 1, 128)
    inputs = [query, half(2, 8, 512, 128), half(2, 8, 512, 128), *[ABSENT] * 3, index(2)]
    group = group_of(A2, "FusedInferAttentionScore", inputs, [query, single()])
    assert (group["status"], "num_heads" in group["reason"]) == ("needs_more", True)
    assert [*group["request"]["inputs"]] == ["query", "key", "value", "actual_seq_lengths_kv"]
