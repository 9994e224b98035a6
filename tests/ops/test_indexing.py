"""Slices, lookups, permutations, softmax and arg-max: they agree with NumPy, and cover the work."""

import math

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from tests.ops.common import DTYPES, LENGTHS, ask, axes, hollow, movement_platforms
from tests.support import PART, example, refusal, tensor, tiling_of
from tiling_core import tile
from tiling_core.inspect.explain import explain_tiling, grid_of
from tiling_core.model.dtypes import CODES

SMALL_SHAPES = st.lists(st.integers(1, 6), min_size=1, max_size=5)
SHAPES = st.lists(LENGTHS, min_size=1, max_size=6).filter(lambda shape: math.prod(shape) < 2**40)
ARG_MAX_DTYPES = st.sampled_from(["float16", "bfloat16", "float32", "int32", "int64"])

# An example here takes many draws, so each property gets a part of the usual number.
briefly = settings(max_examples=settings().max_examples // 3)


def integers(values):
    return tensor("int64", value=values)


def covered(op, request):
    """Give the first output's shape and the explanation, once the shares add up or it warns."""
    result, explanation = tile(op, **request), explain_tiling(tiling_of(op, request))
    assert explanation["warnings"] == result.warnings
    if not result.warnings:
        assert sum(core["work"] for core in explanation["cores"]) == explanation["total_work"]
    assert all(core["core"] < result.block_dim for core in explanation["cores"])
    return tuple(next(iter(result.outputs.values()))["shape"]), explanation


def decoded(op, request):
    tiling = tiling_of(op, request)
    members = tiling.launch.struct.decode(tiling.data)
    first = next(iter(members.values()))
    return first if isinstance(first, dict) else members


def positions(shape):
    return np.arange(math.prod(shape)).reshape(shape)


def positions_read(members):
    """List the flat positions of x that the fused box in a struct names."""
    rank = members.get("inputDims", 2)
    volumes = [*members.get("inputSteps", members.get("inputShapeProd"))[1:rank], 1]
    if "outputShape" in members:
        lengths = members["outputShape"][:rank]
    else:
        products = [*members["outputShapeProd"], 1]
        lengths = [products[axis] // products[axis + 1] for axis in range(rank)]
    steps = members.get("strides", [1] * rank)
    return sum(
        (members["begin"][axis] + steps[axis] * index) * volumes[axis]
        for axis, index in enumerate(np.indices(lengths))
    ).ravel()


@st.composite
def boxes(draw, shapes):
    shape = draw(shapes)
    offsets = [draw(st.just(0) | st.integers(0, length - 1)) for length in shape]
    sizes = [
        draw(st.just(-1) | st.integers(1, length - offset))
        for length, offset in zip(shape, offsets, strict=True)
    ]
    index = tuple(
        slice(offset, None if size == -1 else offset + size)
        for offset, size in zip(offsets, sizes, strict=True)
    )
    return shape, index, {"offsets": integers(offsets), "size": integers(sizes)}


@st.composite
def indexes(draw, shapes):
    """A shape and a NumPy index of it, with new axes and perhaps an ellipsis."""
    shape, index = draw(shapes), []
    for length in shape:
        bound = st.none() | st.integers(-length - 2, length + 2)
        step = st.sampled_from([1, 1, -1, 2, -2, 3, 17])
        whole = st.builds(slice, st.none(), st.none(), step)
        index.append(draw(whole | st.builds(slice, bound, bound, step) | axes(length)))
    if draw(st.booleans()):
        start = draw(st.integers(0, len(shape)))
        index[start : draw(st.integers(start, len(shape)))] = [...]
    if draw(st.booleans()):
        index.insert(draw(st.integers(0, len(index))), None)
    return shape, tuple(index)


def strided(x, index, platform=PART):
    def mask(marks):
        return sum(marks(entry) << place for place, entry in enumerate(index))

    ranges = [e if type(e) is slice else slice(e if type(e) is int else 0, 0) for e in index]
    masks = {
        "begin_mask": mask(lambda entry: type(entry) is slice and entry.start is None),
        "end_mask": mask(lambda entry: type(entry) is slice and entry.stop is None),
        "ellipsis_mask": mask(lambda entry: entry is ...),
        "new_axis_mask": mask(lambda entry: entry is None),
        "shrink_axis_mask": mask(lambda entry: type(entry) is int),
    }
    return ask(
        platform,
        masks,
        x=x,
        begin=integers([each.start or 0 for each in ranges]),
        end=integers([each.stop or 0 for each in ranges]),
        strides=integers([each.step or 1 for each in ranges]),
    )


@briefly
@given(movement_platforms(), DTYPES, boxes(SHAPES))
def test_slice(platform, dtype, box):
    shape, index, lists = box
    inferred, explanation = covered("Slice", ask(platform, x=tensor(dtype, *shape), **lists))
    assert inferred == hollow(shape)[index].shape
    assert explanation["total_work"] == math.prod(inferred)


@briefly
@given(boxes(SMALL_SHAPES))
def test_a_fused_box_holds_the_same_elements(box):
    shape, index, lists = box
    members = decoded("Slice", ask(x=tensor("int64", *shape), **lists))
    assume("begin" in members)
    assert np.array_equal(positions_read(members), positions(shape)[index].ravel())


@briefly
@given(movement_platforms(), DTYPES, indexes(SHAPES))
def test_strided_slice(platform, dtype, indexed):
    shape, index = indexed
    request = strided(tensor(dtype, *shape), index, platform)
    expected = np.shape(hollow(shape)[index])
    if 0 in expected:
        assert refusal("StridedSlice", request).code == "not_covered"
    else:
        inferred, explanation = covered("StridedSlice", request)
        assert (inferred, explanation["total_work"]) == (expected, math.prod(expected))


@briefly
@given(indexes(SMALL_SHAPES))
def test_fused_steps_name_the_same_elements(indexed):
    shape, index = indexed
    expected = np.ravel(positions(shape)[index])
    assume(expected.size)
    members = decoded("StridedSlice", strided(tensor("int64", *shape), index))
    assert np.array_equal(positions_read(members), expected)


@briefly
@given(st.data(), movement_platforms(), DTYPES, st.lists(LENGTHS, min_size=1, max_size=3))
def test_gather(data, platform, dtype, shape):
    axis, lookups = data.draw(axes(len(shape))), data.draw(st.lists(LENGTHS, max_size=2))
    assume(math.prod(shape) * math.prod(lookups) < 2**48)
    inputs = {"x": tensor(dtype, *shape), "indices": tensor("int32", *lookups)}
    inferred, _ = covered("GatherV2", ask(platform, axis=integers(axis), **inputs))
    # NumPy visits every lookup, so each axis is told apart by a short length of its own.
    lengths = [*shape, *lookups]
    short = range(1, len(lengths) + 1)
    taken = np.take(hollow(short[: len(shape)]), np.zeros(short[len(shape) :], int), axis)
    assert inferred == tuple(lengths[length - 1] for length in np.shape(taken))


@briefly
@given(st.data(), movement_platforms(), DTYPES, SHAPES)
def test_transpose(data, platform, dtype, shape):
    order = data.draw(st.permutations(range(len(shape))))
    order = [axis - data.draw(st.sampled_from([0, len(shape)])) for axis in order]
    request = ask(platform, x=tensor(dtype, *shape), perm=integers(order))
    assert covered("Transpose", request)[0] == hollow(shape).transpose(order).shape


@briefly
@given(st.data(), SMALL_SHAPES)
def test_a_fused_permutation_moves_elements_alike(data, shape):
    order = data.draw(st.permutations(range(len(shape))))
    members = decoded("Transpose", ask(x=tensor("int8", *shape), perm=integers(order)))
    rank = members["permSize"]
    fused = positions(members["inputShape"][:rank]).transpose(members["perm"][:rank])
    assert np.array_equal(fused.ravel(), positions(shape).transpose(order).ravel())


@briefly
@given(st.data(), movement_platforms(), st.sampled_from(["float16", "float32"]), SHAPES)
def test_softmax(data, platform, dtype, shape):
    attrs, x = {"axes": [data.draw(axes(len(shape)))]}, tensor(dtype, *shape)
    plain, logarithm = ask(platform, attrs, x=x), ask(platform, attrs, logits=x)
    assert covered("SoftmaxV2", plain) == covered("LogSoftmaxV2", logarithm)
    assert covered("SoftmaxV2", plain)[0] == tuple(shape)


@briefly
@given(st.data(), movement_platforms(), ARG_MAX_DTYPES, SHAPES, st.booleans())
def test_arg_max(data, platform, dtype, shape, keeps):
    axis, x = data.draw(axes(len(shape))), tensor(dtype, *shape)
    code = CODES[data.draw(st.sampled_from(["int32", "int64"]))]
    attrs = {"dimension": axis, "keep_dims": keeps, "indice_dtype": code}
    with_value = covered("ArgMinWithValue", ask(platform, attrs, x=x))
    alone = covered("ArgMaxV2", ask(platform, {"dtype": code}, x=x, dimension=integers(axis)))
    assert alone[1] == with_value[1]
    # Each axis is told apart by a short length of its own, and a kept one has 1.
    short, lengths = np.zeros(range(2, len(shape) + 2)), [0, 1, *shape]
    assert alone[0] == tuple(lengths[n] for n in short.argmax(axis).shape)
    assert with_value[0] == tuple(lengths[n] for n in short.argmax(axis, keepdims=keeps).shape)


def test_a_stride_too_wide_for_the_move_is_warned_of():
    request = ask(
        {"name": PART, "aiv_cores": 1, "ub_bytes": 262144},
        x=tensor("int64", 820, 77, 12, 10),
        offsets=integers([0, 0, 0, 0]),
        size=integers([820, 76, 11, 9]),
    )
    (warning,) = tile("Slice", **request).warnings
    assert warning["code"] == "value_wrapped"
    assert "loop1DstStride should be 68096" in warning["message"]


def lookups_in_words(lookups):
    inputs = {"x": tensor("float32", 16), "indices": tensor("int32", lookups), "axis": integers(0)}
    return tiling_of("GatherV2", ask({"name": PART, "aiv_cores": 72}, **inputs))


def test_lookups_cut_into_too_many_parts_are_warned_of():
    tiling = lookups_in_words(4609)
    (warning,) = explain_tiling(tiling)["warnings"]
    assert warning["code"] == "work_not_covered"
    assert "71 parts of 65 lookups reach 4615, past the 4609 indexes" in warning["message"]
    assert grid_of(tiling) is None


def test_the_picture_of_lookups_gives_each_core_its_run():
    (row,) = grid_of(lookups_in_words(7200)).rows
    assert row.runs == [(100 * core, 100 * core + 100, core) for core in range(72)]


def test_a_given_index_dtype_is_followed_and_warned_of():
    outputs = {"y": tensor("int32", 8)}
    given, named = example("ArgMaxV2", outputs=outputs), example("ArgMaxV2", attrs={"dtype": 3})
    given["inputs"]["x"] = named["inputs"]["x"] = tensor("float32", 8, 1)
    result = tile("ArgMaxV2", **given)
    assert result.tiling_data == tile("ArgMaxV2", **named).tiling_data
    assert [warning["code"] for warning in result.warnings] == ["output_differs"]


@pytest.mark.parametrize(
    ("op", "changes", "pointer", "words"),
    [
        ("Slice", {"size": integers([-1, 577])}, "size", "from offset 1536 it must be 0 to 576"),
        ("Slice", {"offsets": integers([0, -2])}, "offsets", "is -2, but must be from 0 to 2112"),
        ("Slice", {"offsets": tensor("int64", 2)}, "size", 'needs the "value" of offsets'),
        ("Slice", {"size": integers([1])}, "size", "one entry for each axis of x [4096, 2112]"),
        ("Slice", {"x": tensor("float4_e2m1", 8, 2113)}, "x", "is 2113, but must be even"),
        ("StridedSlice", {"strides": integers([0, 2])}, "strides", "entry 0 of strides is 0"),
        ("StridedSlice", {"end": integers([0])}, "end", "as long as begin, which is [2]"),
        ("StridedSlice", {"end": tensor("int64", 2)}, "end", "is open, but this service does not"),
        ("GatherV2", {"indices": tensor("int64", 0)}, "indices", "y would be [0, 4096]"),
        ("Transpose", {"perm": integers([0, 2, -2, 3])}, "perm", "axis 2 more than once"),
        ("ArgMaxV2", {"dimension": integers(2)}, "dimension", "it must be from -2 to 1"),
    ],
)
def test_a_bad_input_is_named_with_its_rule(op, changes, pointer, words):
    (error,) = refusal(op, example(op, inputs=changes)).errors
    assert error["pointer"].startswith(f"/inputs/{pointer}/")
    assert words in error["message"]


@pytest.mark.parametrize(
    ("op", "name", "value", "words"),
    [
        ("StridedSlice", "ellipsis_mask", -1, "with 64 bits set"),
        ("GatherV2", "batch_dims", 3, "indices [1, 4096] allows only -2 to 2"),
        ("GatherV2", "batch_dims", 1, "before the axis to gather along, which is 0"),
        ("SoftmaxV2", "axes", [2, 3], "may name only one axis"),
        ("SoftmaxV2", "half_to_float", True, "needs a float16 x, but x is float32"),
        ("ArgMin", "dtype", 0, "must be 3 or 9"),
    ],
)
def test_a_bad_attribute_is_named_with_its_rule(op, name, value, words):
    (error,) = refusal(op, example(op, attrs={name: value})).errors
    assert error["pointer"] == f"/attrs/{name}"
    assert words in error["message"]
