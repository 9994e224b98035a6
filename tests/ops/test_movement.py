"""Joining, splitting, casting and repeating: shapes agree with NumPy, and shares cover the work."""

import math
from itertools import accumulate

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from tests.ops.common import DTYPES, LENGTHS, axes, hollow, movement_platforms
from tests.support import PART, codes, example, refusal, tensor, tiling_of
from tiling_core import tile
from tiling_core.inspect.explain import explain_tiling, grid_of
from tiling_core.model.dtypes import BITS, BYTES, CODES
from tiling_core.request.registry import find_operator

SHAPES = st.lists(LENGTHS, min_size=1, max_size=3).filter(lambda shape: math.prod(shape) < 2**28)


def lists_of(lengths):
    """Short lists, and lists long enough for the templates that run on threads."""
    return st.lists(lengths, min_size=1, max_size=6) | st.lists(
        st.integers(5, 9), min_size=20, max_size=70
    )


def with_length(shape, axis, length):
    changed = [*shape]
    changed[axis] = length
    return changed


def covered(op, platform, inputs, **attrs):
    """Tile, and check that the cores' shares add up. Give the result and the work."""
    request = {"platform": platform, "inputs": inputs, "attrs": attrs}
    result, explanation = tile(op, **request), explain_tiling(tiling_of(op, request))
    assert explanation["warnings"] == []
    assert sum(core["work"] for core in explanation["cores"]) == explanation["total_work"]
    assert explanation["cores"][-1]["core"] < result.block_dim <= explanation["cores_available"]
    return result, explanation["total_work"]


def shapes_of(outputs):
    return [tuple(output["shape"]) for output in outputs]


@given(st.data(), movement_platforms(), DTYPES, SHAPES, lists_of(LENGTHS))
def test_concat(data, platform, dtype, shape, lengths):
    axis = data.draw(axes(len(shape)))
    shapes = [with_length(shape, axis, length) for length in lengths]
    inputs = {"x": [tensor(dtype, *each) for each in shapes]}
    result, work = covered("ConcatD", platform, inputs, concat_dim=axis)
    # NumPy joins stand-ins that have the axis as it is, and are empty in front of it.
    joined = np.concatenate([np.empty([0, *each], bool) for each in shapes], axis % len(shape) + 1)
    assert tuple(result.outputs["y"]["shape"]) == joined.shape[1:]
    moved_bytes = result.decoded.get("dtypeSize", BYTES[dtype])
    assert work * moved_bytes == math.prod(joined.shape[1:]) * BYTES[dtype]
    for op in ("Concat", "ConcatV2"):
        as_input = inputs | {"concat_dim": tensor("int64", value=axis)}
        assert tile(op, platform=platform, inputs=as_input).tiling_data == result.tiling_data


@given(movement_platforms(), st.integers(1, 200), st.lists(LENGTHS, min_size=1, max_size=9))
def test_concat_tells_each_core_where_its_columns_end(platform, rows, widths):
    inputs = {"x": [tensor("float32", rows, width) for width in widths]}
    request = {"platform": platform, "inputs": inputs, "attrs": {"concat_dim": 1}}
    table = tile("ConcatD", **request).decoded["arrays"]
    assume("endTensorIdx" in table)
    starts = [0, *accumulate(widths)]
    for band in grid_of(tiling_of("ConcatD", request)).rows:
        for _, end, core in band.runs:
            assert starts[table["endTensorIdx"][core]] + table["endTensorOffset"][core] == end


@given(st.data(), movement_platforms(), DTYPES, SHAPES | st.just([]), st.integers(1, 40))
def test_pack(data, platform, dtype, shape, count):
    axis = data.draw(axes(len(shape) + 1))
    result, work = covered("Pack", platform, {"x": [tensor(dtype, *shape)] * count}, axis=axis)
    stacked = np.stack([np.empty([0, *shape], bool)] * count, axis % (len(shape) + 1) + 1)
    assert tuple(result.outputs["y"]["shape"]) == stacked.shape[1:]
    assert work * result.decoded["dtypeSize"] == count * math.prod(shape) * BYTES[dtype]


@given(
    movement_platforms("Ascend910B4", 48), DTYPES, SHAPES, LENGTHS, lists_of(LENGTHS | st.just(0))
)
def test_concat_dv2(platform, dtype, shape, first, others):
    lengths = [first, *others]
    inputs = {"x": [tensor(dtype, length, *shape[1:]) for length in lengths]}
    result, work = covered("ConcatDV2", platform, inputs, concat_dim=0)
    assert result.outputs["y"]["shape"] == [sum(lengths), *shape[1:]]
    assert work == sum(lengths) * math.prod(shape[1:])


@given(st.data(), movement_platforms(), DTYPES, SHAPES, lists_of(LENGTHS | st.just(0)).filter(any))
def test_split_v(data, platform, dtype, shape, lengths):
    axis = data.draw(axes(len(shape)))
    shape, sizes = with_length(shape, axis, sum(lengths)), [*lengths]
    if data.draw(st.booleans()):
        sizes[data.draw(st.integers(0, len(sizes) - 1))] = -1
    inputs = {
        "x": tensor(dtype, *shape),
        "size_splits": tensor("int32", value=sizes),
        "split_dim": tensor("int32", value=axis),
    }
    result, work = covered("SplitV", platform, inputs, num_split=len(sizes))
    parts = np.split(hollow(shape), [*accumulate(lengths[:-1])], axis)
    assert shapes_of(result.outputs["y"]) == [part.shape for part in parts]
    counts_tiles = len(lengths) > 1 and len(set(lengths)) == 1
    assert counts_tiles or work == math.prod(shape)


@given(st.data(), movement_platforms(), DTYPES, SHAPES, st.integers(1, 300))
def test_split_and_unpack(data, platform, dtype, shape, count):
    axis = data.draw(axes(len(shape)))
    whole = with_length(shape, axis, count * shape[axis])
    inputs = {"x": tensor(dtype, *whole), "split_dim": tensor("int32", value=axis)}
    result, _ = covered("Split", platform, inputs, num_split=count)
    parts = np.split(hollow(whole), count, axis)
    assert shapes_of(result.outputs["y"]) == [part.shape for part in parts]

    whole = with_length(shape, axis, count)
    result, _ = covered("Unpack", platform, {"x": tensor(dtype, *whole)}, num=count, axis=axis)
    assert shapes_of(result.outputs["y"]) == [np.moveaxis(hollow(whole), axis, 0).shape[1:]] * count


@given(movement_platforms(), st.sampled_from(find_operator("Cast").rows["Ascend950"]), SHAPES)
def test_cast(platform, row, shape):
    (source, target), shape = row.dtypes, [*shape, 2]
    result, work = covered("Cast", platform, {"x": tensor(source, *shape)}, dst_type=CODES[target])
    assert result.outputs["y"] == {"shape": shape, "dtype": target}
    assert work == math.prod(shape)
    both_buffers = 2 * result.decoded["ubFormer"] * BITS[source] // 8
    assert 0 < both_buffers < result.platform["ub_bytes"]


@given(movement_platforms(), DTYPES, SHAPES)
def test_tensor_move(platform, dtype, shape):
    result, work = covered("TensorMove", platform, {"x": tensor(dtype, *shape)})
    assert work == math.prod(shape)
    assert 2 * result.decoded["ubFactor"] * BYTES[dtype] <= result.platform["ub_bytes"]


@given(
    st.data(),
    st.sampled_from(["BroadcastTo", "Expand"]),
    movement_platforms(),
    DTYPES,
    st.lists(LENGTHS, min_size=1, max_size=8).filter(lambda shape: math.prod(shape) < 2**48),
)
def test_broadcast_to(data, op, platform, dtype, target):
    source = [data.draw(st.sampled_from([1, length])) for length in target]
    keeping = [-1, 1] if op == "Expand" else [-1]
    entries = [
        data.draw(st.sampled_from([length, *keeping])) if length == kept else length
        for kept, length in zip(source, target, strict=True)
    ]
    while source[:1] == [1] and data.draw(st.booleans()):
        del source[0]
    inputs = {"x": tensor(dtype, *source), "shape": tensor("int64", value=entries)}
    assume(codes(op, {"platform": platform, "inputs": inputs}) != ["work_not_covered"])
    result, work = covered(op, platform, inputs)
    expected = np.broadcast_to(hollow(source), target)
    assert (tuple(result.outputs["y"]["shape"]), work) == (expected.shape, expected.size)


def joining(tensors, axis=1, **changes):
    return {"platform": PART, "inputs": {"x": tensors}, "attrs": {"concat_dim": axis}} | changes


def faults(op, request):
    error = refusal(op, request)
    return error.code, [item["pointer"] for item in error.errors]


@pytest.mark.parametrize(
    ("item", "code", "pointer"),
    [
        (tensor("float16", 5, 16), "invalid_request", "shape"),
        (tensor("float16", 4), "invalid_request", "shape"),
        (tensor("float16", 4, -1), "invalid_request", "shape"),
        (tensor("float16", 4, "16"), "invalid_request", "shape/1"),
        (tensor("float16", 4, 2**46), "not_covered", "shape"),
        (tensor("float16", *[1] * 17), "not_covered", "shape"),
        (tensor("float32", 4, 16), "no_kernel", "dtype"),
        (tensor("float61", 4, 16), "invalid_request", "dtype"),
        (tensor("float16", 4, 16) | {"format": "FRACTAL_NZ"}, "not_covered", "format"),
        (tensor("float16", 4, 16) | {"storage_shape": [64]}, "not_covered", "storage_shape"),
    ],
)
def test_a_fault_in_a_long_list_names_the_item(item, code, pointer):
    tensors = [tensor("float16", 4, 16)] * 2048
    tensors[17] = item
    assert faults("ConcatD", joining(tensors)) == (code, [f"/inputs/x/17/{pointer}"])


@pytest.mark.parametrize(("op", "index"), [("Pack", 0), ("ConcatDV2", 0), ("ConcatD", 1)])
def test_every_tensor_that_differs_is_named(op, index):
    fitting, other = tensor("int8", 2, 3, 4, 5), tensor("int8", 2, 3, 4, 6)
    request = example(op, index, inputs={"x": [fitting, other, fitting, other]})
    assert faults(op, request)[1] == ["/inputs/x/1/shape", "/inputs/x/3/shape"]
    assert "x[3] is [2, 3, 4, 6], but must" in str(refusal(op, request))


def test_a_list_holds_1_to_2048_tensors():
    item = tensor("float16", 4, 16)
    assert tile("ConcatD", **joining([item] * 2048)).outputs["y"]["shape"] == [4, 32768]
    assert faults("ConcatD", joining([item] * 2049)) == ("not_covered", ["/inputs/x"])
    assert faults("ConcatD", joining([])) == ("invalid_request", ["/inputs/x"])


def test_a_list_of_one_may_be_written_as_the_tensor():
    item = tensor("float16", 4, 16)
    assert tile("ConcatD", **joining(item)) == tile("ConcatD", **joining([item]))
    assert faults("ConcatD", joining(tensor("float16"))) == ("invalid_request", ["/inputs/x/shape"])


def unpacking(count, **changes):
    inputs = {"x": tensor("int8", count, 5)}
    return {"platform": PART, "inputs": inputs, "attrs": {"num": count}} | changes


def test_a_given_list_of_outputs_is_echoed_as_a_list():
    part, other = tensor("int8", 5), tensor("int8", 6)
    assert tile("Unpack", **unpacking(1, outputs={"y": part})).outputs == {"y": [part]}
    result = tile("Unpack", **unpacking(3, outputs={"y": [part, part, other]}))
    assert result.outputs == {"y": [part, part, other]}
    assert result.tiling_data == tile("Unpack", **unpacking(3)).tiling_data
    (warning,) = result.warnings
    assert warning["message"] == "y[2] is given as [6], but would be inferred as [5]"


@pytest.mark.parametrize(
    ("dtypes", "expected"),
    [
        ([], ("invalid_request", ["/outputs/y"])),
        (["int8"] * 2, ("invalid_request", ["/outputs/y"])),
        (["int8", "int8", "bool"], ("no_kernel", ["/outputs/y/2/dtype"])),
        (["bool"] * 3, ("no_kernel", ["/outputs/y/0/dtype"])),
    ],
)
def test_a_given_list_of_outputs_is_checked(dtypes, expected):
    outputs = {"y": [tensor(dtype, 5) for dtype in dtypes]}
    assert faults("Unpack", unpacking(3, outputs=outputs)) == expected


def test_too_many_outputs_are_declined_before_they_are_made():
    assert len(tile("Unpack", **unpacking(2048)).outputs["y"]) == 2048
    assert faults("Unpack", unpacking(2**40)) == ("not_covered", ["/attrs/num"])


@pytest.mark.parametrize(
    ("figure", "value"),
    [("aiv_cores", 73), ("ub_bytes", 130816), ("ub_bytes", 262400), ("ub_bytes", 131073)],
)
def test_a_platform_outside_the_bounds_is_not_covered(figure, value):
    request = example("TensorMove", platform={"name": PART, figure: value})
    assert faults("TensorMove", request) == ("not_covered", [f"/platform/{figure}"])


def test_the_refusal_on_a2_says_that_the_tiler_is_closed():
    error = refusal("Cast", example("Cast", platform="Ascend910B4"))
    assert error.code == "not_covered"
    assert "with closed code" in str(error)


def sized(*lengths):
    return {"inputs": {"size_splits": tensor("int64", value=[*lengths])}}


def shaped(*entries):
    return {"inputs": {"shape": tensor("int64", value=[*entries])}}


@pytest.mark.parametrize(
    ("op", "changes", "pointer", "words"),
    [
        (
            "SplitV",
            sized(2000, -2, 114),
            "/inputs/size_splits/value",
            "item 1 of size_splits is -2",
        ),
        ("SplitV", sized(2000, -1, 113), "/inputs/size_splits/value", "add up to 2113, but axis 1"),
        ("SplitV", sized(2000, 112), "/attrs/num_split", "is 3 and size_splits has 2 lengths"),
        ("SplitV", {"inputs": {"x": tensor("int8")}}, "/inputs/x/shape", "have an axis"),
        (
            "SplitV",
            {"inputs": {"size_splits": {"dtype": "int32", "shape": [1, 3], "value": [1, 2, -1]}}},
            "/inputs/size_splits/shape",
            "must have rank 1",
        ),
        (
            "Split",
            {"inputs": {"split_dim": tensor("int32", value=[0, 1])}},
            "/inputs/split_dim/shape",
            "exactly one element",
        ),
        ("Split", {"inputs": {"x": tensor("int8", 0, 4)}}, "/inputs/x/shape", "does not cover"),
        ("Pack", {"attrs": {"axis": 4}}, "/attrs/axis", "y, of rank 4: it must be from -4 to 3"),
        ("ConcatDV2", {"attrs": {"concat_dim": 1}}, "/attrs/concat_dim", "first axis, 0 or -2"),
        ("Cast", {"attrs": {"dst_type": 5}}, "/attrs/dst_type", "may be 0 (float32), 1 (float16)"),
        ("Cast", {"attrs": {"dst_type": 27}}, "/attrs/dst_type", "casts bfloat16 to bfloat16"),
        (
            "Cast",
            {"inputs": {"x": tensor("int32", 2, 3)}, "attrs": {"dst_type": 29}},
            "/inputs/x/shape",
            "end in an even dimension",
        ),
        ("Expand", shaped(1, 1, -2, 1), "/inputs/shape/value", "has the entry -2"),
        ("Expand", shaped(32, 1, 1, 8), "/inputs/shape/value", "512, which is neither 1 nor 8"),
        ("Expand", shaped(1, 2**40, 1, 1), "/inputs/shape/value", "2^48 or more"),
    ],
)
def test_a_refusal_says_what_is_wrong(op, changes, pointer, words):
    first = refusal(op, example(op, **changes)).errors[0]
    assert first["pointer"] == pointer
    assert words in first["message"]


def test_a_rectangle_too_large_for_its_members_is_not_covered_by_the_shares():
    request = joining([tensor("int8", 2**40)] * 2, axis=0)
    assert set(codes("ConcatD", request)) == {"work_not_covered", "value_wrapped"}


def test_broadcast_to_follows_a_given_output_and_expand_does_not():
    def tiling_data(op, rows, **outputs):
        inputs = {"x": tensor("float32", 64), "shape": tensor("int32", value=[rows, 64])}
        return tile(op, platform=PART, inputs=inputs, outputs=outputs or None).tiling_data

    y = tensor("float32", 900, 64)
    assert tiling_data("BroadcastTo", 3, y=y) == tiling_data("BroadcastTo", 900)
    assert tiling_data("Expand", 3, y=y) == tiling_data("Expand", 3) != tiling_data("Expand", 900)


def test_a_tile_of_no_steps_is_reproduced_with_a_warning_and_no_shares():
    inputs = {"x": tensor("float32", 48, 1, 14333), "shape": tensor("int64", value=[48, 48, 14333])}
    request = {"platform": "Ascend950PR_9599", "inputs": inputs}
    explanation = explain_tiling(tiling_of("BroadcastTo", request))
    (warning,) = explanation["warnings"]
    assert warning["code"] == "work_not_covered"
    assert "uLpUnit is 0" in warning["message"]
    assert explanation["cores"] == []
