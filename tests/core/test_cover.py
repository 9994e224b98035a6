"""Properties of generated cases: shapes agree with NumPy, and the cores' shares cover the work."""

import math

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import mutually_broadcastable_shapes

from tests.support import PART, example, tensor, tiling_of
from tiling_core import TilingError
from tiling_core.inspect.explain import explain_tiling, shares_of
from tiling_core.model.dtypes import BYTES
from tiling_core.request.registry import all_operators, find_operator


def family(tag, *without):
    """Run a test for each operator of a group, so that none is left to chance."""
    ops = [op for op in all_operators() if op.group.title == tag and op.name not in without]
    return pytest.mark.parametrize("op", ops, ids=lambda op: op.name)


A_FEW = settings(max_examples=4)


def platforms(*names):
    overrides = {
        "aiv_cores": st.integers(1, 80) | st.integers(1, 1024),
        "ub_bytes": st.integers(2**14, 2**18) | st.integers(256, 2**24),
    }
    return st.fixed_dictionaries({"name": st.sampled_from(names or [PART])}, optional=overrides)


LENGTHS = st.integers(1, 9) | st.integers(1, 300) | st.sampled_from([64, 1024, 4096, 100_003])
COUNTS = st.integers(0, 300) | st.integers(0, 2**26) | st.integers(0, 2**50)


def inferred_shapes(tiling):
    return [list(shape) for shape, _ in tiling.inferred.values()]


def covered(op, request):
    """Give the tiling and its explanation, having checked the cover; skip a UB that is refused."""
    try:
        tiling = tiling_of(op, request)
    except TilingError as error:
        assume(error.errors[0]["pointer"] != "/platform/ub_bytes")
        raise
    explanation = explain_tiling(tiling)
    codes = {warning["code"] for warning in tiling.call.warnings}
    shares = [core["work"] for core in explanation["cores"]]
    if shares_of(tiling).overlap:
        assert set(shares) == {explanation["total_work"]}
    else:
        assert sum(shares) == explanation["total_work"] or "work_not_covered" in codes
    assert len(shares) <= tiling.launch.block_dim <= tiling.call.platform.aiv_cores
    return tiling, explanation["total_work"], codes


def inputs_of(data, op, shapes):
    row = data.draw(st.sampled_from(op.rows["Ascend950"]))
    pairs = zip(op.signature.inputs, row.dtypes, shapes, strict=False)
    return {
        port.name: tensor(dtype, *shape)
        for port, dtype, shape in pairs
        if port.required or data.draw(st.booleans())
    }


def like_the_example(op, shapes):
    """Give each input one of the shapes, unless the example has a single element there."""
    given = example(op.name)["inputs"]
    singles = {name for name in given if math.prod(given[name]["shape"]) == 1}
    ports = op.signature.inputs
    return [
        [1] if port.name in singles else shape for port, shape in zip(ports, shapes, strict=False)
    ]


@given(platforms("Ascend910B1", "Ascend310P3", PART), COUNTS)
def test_diag_flat(platform, count):
    request = {"platform": platform, "inputs": {"x": tensor("int8", count)}}
    assert covered("DiagFlat", request)[1] == count


@given(
    platforms("Ascend910B3", "Kirin9030", PART), COUNTS, st.sampled_from(["int8", "half", "float"])
)
def test_lin_space(platform, count, dtype):
    ends = {"start": tensor(dtype, value=0), "stop": tensor(dtype, value=9)}
    request = {"platform": platform, "inputs": ends | {"num": tensor("int64", value=count)}}
    assert covered("LinSpace", request)[1] == count


OWN_SHAPES = ("Addr", "BiasAdd", "Ger", "PReluGradUpdate", "Select", "TruncateDiv")
# These infer from some inputs alone, so that many of the first ones get the whole shape.
WHOLE_INPUTS = {
    **dict.fromkeys(("Addcdiv", "Addcmul", "AxpyV2", "MaskedFill", "ClipByValue"), 1),
    **dict.fromkeys(("BinaryCrossEntropyGrad", "LogSigmoidGrad", "SiluGrad"), 1),
    **dict.fromkeys(("AdamApplyOne", "AdamApplyOneWithDecay", "AdamApplyOneWithDecayAssign"), 3),
    "KlDivLossGrad": 2,
    "KlDivTargetLossGrad": 3,
    "SigmoidCrossEntropyWithLogitsGradV2": 1,
    "SigmoidCrossEntropyWithLogitsV2": 2,
}
WITH_SINGLES = ("AdamApplyOneWithDecayAssign", "MaskedFill")


@family("Broadcast", *OWN_SHAPES)
@A_FEW
@given(st.data(), platforms())
def test_broadcast(op, data, platform):
    count = len(op.signature.inputs)
    drawn = data.draw(mutually_broadcastable_shapes(num_shapes=count, max_dims=6, max_side=150))
    shapes = [*drawn.input_shapes]
    if op.name in WITH_SINGLES:
        shapes = like_the_example(op, shapes)
    if leading := WHOLE_INPUTS.get(op.name):
        shapes[:leading] = [drawn.result_shape or (1,)] * leading
    inputs = inputs_of(data, op, shapes)
    tiling, work, codes = covered(op.name, example(op.name, platform=platform, inputs=inputs))
    shape = np.broadcast_shapes(*(each["shape"] for each in inputs.values()))
    assert inferred_shapes(tiling) == [list(shape)] * len(op.signature.outputs)
    assert work == math.prod(shape)
    if tiling.template.name in ("broadcast", "direct broadcast"):
        check_buffers(tiling, codes)


def check_buffers(tiling, codes):
    members, graph = tiling.launch.struct.decode(tiling.data), tiling.figures.problem.variant.graph
    capacity = members.get("elemNum") or members.get("tileNum") or members["ubFormer"]
    if "elemNum" in members:
        inner = members["outputDims"][members["ubSplitAxis"] + 1 : members["shapeLen"]]
        assert members["ubFormer"] * math.prod(inner) <= capacity
    in_ub = 100 < tiling.launch.key[1].get("schMode", 1) < 200
    buffers = (graph.buffers_ub if in_ub else graph.buffers_nddma) + graph.extra_buffers
    needed = graph.extra_bytes + buffers * capacity * graph.max_bytes
    assert (needed > tiling.call.platform.ub_bytes) == ("tile_exceeds_ub" in codes)


@given(platforms(), LENGTHS, LENGTHS, st.sampled_from(["int8", "float16", "int64"]))
def test_select(platform, rows, length, dtype):
    both = dict.fromkeys(("x1", "x2"), tensor(dtype, rows, length))
    request = {"platform": platform, "inputs": {"condition": tensor("bool", rows), **both}}
    tiling, work, _ = covered("Select", request)
    row_bytes = length * BYTES[dtype]
    assert work == rows * length
    assert (tiling.template.name == "row copy") == (row_bytes >= 512 and row_bytes % 8 == 0)


@given(platforms(), LENGTHS, LENGTHS, st.booleans(), st.sampled_from(["float16", "int64"]))
def test_clip_covers_the_output_with_each_template(platform, rows, blocks, by_row, dtype):
    bounds = dict.fromkeys(
        ("clip_value_min", "clip_value_max"), tensor(dtype, rows if by_row else 1, 1)
    )
    request = {"platform": platform, "inputs": {"x": tensor(dtype, rows, 16 * blocks), **bounds}}
    tiling, work, _ = covered("ClipByValue", request)
    assert work == rows * 16 * blocks
    in_ub = "stretch in the UB" if dtype == "float16" and work > 11136 else "direct broadcast"
    assert tiling.template.name == (in_ub if by_row and rows > 1 else "one axis")


@given(platforms(), COUNTS.filter(bool), st.sampled_from(["int8", "int32", "float16", "float32"]))
def test_pow_of_one_exponent(platform, count, dtype):
    request = {"platform": platform, "inputs": {"x1": tensor(dtype, count), "x2": tensor(dtype)}}
    assert covered("Pow", request)[1:] == (count, set())


@family("Elementwise", "AddN", "Fill", "Pows")
@A_FEW
@given(st.data(), platforms(), st.lists(LENGTHS, max_size=3))
def test_elementwise(op, data, platform, shape):
    if "mask" in op.signature.input_ports | op.signature.output_ports:
        shape = [*shape, 8]
    inputs = inputs_of(data, op, like_the_example(op, [shape] * len(op.signature.inputs)))
    tiling, work, codes = covered(op.name, example(op.name, platform=platform, inputs=inputs))
    assert inferred_shapes(tiling) == [shape] * len(op.signature.outputs)
    assert work == math.prod(shape) or tiling.figures.problem.unit == "byte"
    assert codes == set()


@given(platforms(), COUNTS.filter(bool), st.integers(1, 40))
def test_add_n(platform, count, length):
    inputs = {"x": [tensor("float16", count)] * length}
    tiling, work, _ = covered(
        "AddN", {"platform": platform, "inputs": inputs, "attrs": {"N": length}}
    )
    members = tiling.launch.struct.decode(tiling.data)
    assert (work, members["firstN"] + 8 * members["loopN"]) == (count, length)
    assert min(length, 2) <= members["firstN"] <= 9


@pytest.mark.parametrize("name", ["ApplyAdamWV2", "Pows"])
@given(platforms("Ascend910B1", "Ascend910_9391"), COUNTS)
def test_elementwise_before_ascend950(name, platform, count):
    op = find_operator(name)
    shapes = like_the_example(op, [[count]] * len(op.signature.inputs))
    pairs = zip(example(name)["inputs"], shapes, strict=False)
    inputs = {port: tensor("float32", *shape) for port, shape in pairs}
    _, work, codes = covered(name, {"platform": platform, "inputs": inputs})
    assert work == count
    assert "work_not_covered" not in codes


@pytest.mark.parametrize("reduction", ["none", "sum", "mean"])
@pytest.mark.parametrize(
    "name", ["BinaryCrossEntropy", "LpLoss", "MseLoss", "SmoothL1LossV2", "SoftMarginLoss"]
)
@A_FEW
@given(st.data(), platforms(), st.lists(LENGTHS, max_size=3))
def test_losses(name, reduction, data, platform, shape):
    inputs = inputs_of(data, find_operator(name), [shape] * 3)
    request = example(name, platform=platform, inputs=inputs, attrs={"reduction": reduction})
    tiling, work, _ = covered(name, request)
    assert inferred_shapes(tiling) == [shape if reduction == "none" else []]
    assert work == math.prod(shape)


@given(st.data(), platforms(), st.lists(st.integers(1, 9), min_size=1, max_size=5), st.booleans())
def test_norms(data, platform, shape, keep):
    rank, order = len(shape), data.draw(st.sampled_from([0, 1, 2, 3, 0.5, "inf", "-inf"]))
    axes, x = data.draw(st.lists(st.integers(-rank, rank - 1))), np.zeros(shape)
    request = {"platform": platform, "inputs": {"x": tensor("float16", *shape)}}
    attrs = {"p": order, "axes": axes, "keepdim": keep}
    tiling, work, _ = covered("LpNormV2", request | {"attrs": attrs})
    norms = x.sum(tuple({axis % rank for axis in axes}) or None, keepdims=keep)
    assert (inferred_shapes(tiling), work) == ([list(norms.shape)], x.size)

    dim = data.draw(st.integers(0, rank - 1))
    tiling, work, _ = covered("Renorm", request | {"attrs": {"p": order, "dim": dim, "maxnorm": 1}})
    factors = x.sum(tuple(set(range(rank)) - {dim}), keepdims=True)
    assert (inferred_shapes(tiling), work) == ([list(factors.shape)], x.size)


@given(platforms(), st.lists(st.integers(1, 300), min_size=2, max_size=4), st.booleans())
def test_the_gradients_of_prelu(platform, shape, shared):
    whole, weights = tensor("float16", *shape), tensor("float16", 1 if shared else shape[1])
    inputs = {"grads": whole, "features": whole, "weights": weights}
    tiling, work, _ = covered("PReluGradUpdate", {"platform": platform, "inputs": inputs})
    assert (inferred_shapes(tiling), work) == ([shape, shape], math.prod(shape))
    request = {"platform": platform, "inputs": inputs | {"updates": whole}}
    tiling, work, _ = covered("PReluGradReduce", request)
    assert (tiling.launch.struct.decode(tiling.data)["outSize"], work) == (
        *weights["shape"],
        math.prod(shape),
    )


@given(
    st.data(), platforms(), st.lists(LENGTHS | st.just(0), min_size=1, max_size=8), st.booleans()
)
def test_reduction(data, platform, shape, keep):
    assume(math.prod(filter(None, shape)) < 2**56)
    op = find_operator(
        data.draw(st.sampled_from(["ReduceSum", "ReduceMax", "ReduceAny", "ReduceMean"]))
    )
    rank = len(shape)
    named = st.lists(st.integers(-rank, rank - 1), min_size=1, unique_by=lambda axis: axis % rank)
    axes, inputs = data.draw(named), inputs_of(data, op, [shape])
    inputs["axes"] = tensor("int32", value=axes)
    request = {"platform": platform, "inputs": inputs, "attrs": {"keep_dims": keep}}
    tiling, work, _ = covered(op.name, request)
    # NumPy reduces a stand-in whose dimension i is i + 2, which shows where each axis goes.
    stand_in = np.zeros(range(2, rank + 2), bool).any(tuple(axes), keepdims=keep)
    expected = tuple(1 if n == 1 else shape[n - 2] for n in stand_in.shape)
    assert tiling.inferred["y"][0] == expected
    assert work == (math.prod(shape) or math.prod(expected))
