"""Properties of generated cases: shapes agree with NumPy, and the cores' shares cover the work."""

import math

import numpy as np
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import mutually_broadcastable_shapes

from tests.support import PART, example, tensor, tiling_of
from tiling_core import TilingError
from tiling_core.inspect.explain import explain_tiling
from tiling_core.model.dtypes import BYTES
from tiling_core.request.registry import all_operators, find_operator


def family(tag, *without):
    return st.sampled_from(
        [op for op in all_operators() if op.group.title == tag and op.name not in without]
    )


def platforms(*names):
    overrides = {
        "aiv_cores": st.integers(1, 80) | st.integers(1, 1024),
        "ub_bytes": st.integers(2**14, 2**18) | st.integers(256, 2**24),
    }
    return st.fixed_dictionaries({"name": st.sampled_from(names or [PART])}, optional=overrides)


LENGTHS = st.integers(1, 9) | st.integers(1, 300) | st.sampled_from([64, 1024, 4096, 100_003])
COUNTS = st.integers(0, 300) | st.integers(0, 2**26) | st.integers(0, 2**50)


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
    assert sum(shares) == explanation["total_work"] or "work_not_covered" in codes
    assert len(shares) <= tiling.launch.block_dim <= tiling.call.platform.aiv_cores
    return tiling, explanation["total_work"], codes


def inputs_of(data, op, shapes):
    row = data.draw(st.sampled_from(op.rows["Ascend950"]))
    pairs = zip(op.signature.inputs, row.dtypes, shapes, strict=False)
    return {port.name: tensor(dtype, *shape) for port, dtype, shape in pairs}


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


OWN_SHAPES = ("Addcdiv", "Addcmul", "Addr", "AxpyV2", "BiasAdd", "Ger", "MaskedFill", "Select")


@given(st.data(), family("Broadcast", *OWN_SHAPES, "TruncateDiv"), platforms())
def test_broadcast(data, op, platform):
    count = len(op.signature.inputs)
    shapes = data.draw(mutually_broadcastable_shapes(num_shapes=count, max_dims=6, max_side=150))
    request = example(op.name, platform=platform, inputs=inputs_of(data, op, shapes.input_shapes))
    tiling, work, codes = covered(op.name, request)
    ((shape, _),) = tiling.inferred.values()
    assert shape == np.broadcast_shapes(*shapes.input_shapes)
    assert work == math.prod(shape)
    members, graph = tiling.launch.struct.decode(tiling.data), tiling.figures.problem.variant.graph
    capacity = members.get("elemNum") or members.get("tileNum") or members["ubFormer"]
    if "elemNum" in members:
        inner = members["outputDims"][members["ubSplitAxis"] + 1 : members["shapeLen"]]
        assert members["ubFormer"] * math.prod(inner) <= capacity
    in_ub = 100 < tiling.launch.key[1]["schMode"] < 200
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


@given(
    st.data(),
    family("Elementwise", "Fill", "FusedMulAddN"),
    platforms(),
    st.lists(LENGTHS, max_size=3),
)
def test_elementwise(data, op, platform, shape):
    request = example(op.name, platform=platform, inputs=inputs_of(data, op, [shape] * 2))
    tiling, _, codes = covered(op.name, request)
    assert [list(shape) for shape, _ in tiling.inferred.values()] == [shape]
    assert codes == set()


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
