"""QuantBatchMatmulV3: what its blocks guarantee, and the messages that the vectors do not pin."""

from hypothesis import given
from hypothesis import strategies as st

from tests.support import refusal, tiling_of
from tiling_core.declare.examples import A2_PART, A5_PART, request, tensor
from tiling_core.inspect.explain import explain_tiling
from tiling_core.model.arith import ceil_div

OP = "QuantBatchMatmulV3"
lengths = st.integers(2, 600) | st.integers(2, 20000) | st.sampled_from([1024, 4096, 7168])


def linear(m, n, k, scale="bfloat16", transposes=(False, False), part=A5_PART, dtype=27):
    transpose_x1, transpose_x2 = transposes
    inputs = {
        "x1": tensor("int8", *((k, m) if transpose_x1 else (m, k))),
        "x2": tensor("int8", *((n, k) if transpose_x2 else (k, n))),
        "scale": tensor(scale, n),
    }
    return request(part, inputs, dtype=dtype, transpose_x1=transpose_x1, transpose_x2=transpose_x2)


def evened(length, side, blocks, evened_side):
    """List the blocks along an axis, as the kernel derives them."""
    sides = [side] * (ceil_div(length, side) - blocks) + [evened_side] * (blocks - 1)
    return [*sides, length - sum(sides)]


@given(
    st.tuples(lengths, lengths, lengths),
    st.sampled_from(["bfloat16", "uint64"]),
    st.tuples(st.booleans(), st.booleans()),
)
def test_blocks_cover_the_output_once_and_fit(sizes, scale, transposes):
    tiling, (m, n, k) = tiling_of(OP, linear(*sizes, scale, transposes)), sizes
    members, chip = tiling.launch.struct.decode(tiling.data), tiling.call.platform
    cube, window = members["matmulTiling"], members["adaptiveSlidingWin"]
    height, width, step = cube["baseM"], cube["baseN"], cube["baseK"]
    rows = evened(m, height, window["mBaseTailSplitCnt"], window["mTailMain"])
    columns = evened(n, width, window["nBaseTailSplitCnt"], window["nTailMain"])
    assert 0 < min(rows) <= max(rows) <= height
    assert 0 < min(columns) <= max(columns) <= width
    parts = len(rows) * len(columns) * window["mTailTile"] * window["nTailTile"]
    assert sum(core["work"] for core in explain_tiling(tiling)["cores"]) == parts
    assert tiling.call.warnings == []
    assert 2 * max(height, width) * step <= chip.l0a_bytes
    assert 4 * cube["dbL0C"] * height * width <= chip.l0c_bytes
    buffers = cube.get("nBufferNum", 2)
    keeps_x1 = tiling.launch.key[1]["KERNELTYPE"] % 2
    x1_bytes = height * (k if keeps_x1 else buffers * cube["stepKa"] * step)
    assert x1_bytes + width * buffers * cube["stepKb"] * step <= chip.l1_bytes


def test_a2_is_said_to_be_closed():
    error = refusal(OP, linear(8, 512, 512, part=A2_PART))
    assert error.code == "not_covered"
    assert "closed code" in str(error)
    assert "Ascend950" in str(error)


def test_the_form_that_a2_is_pointed_to_is_open():
    assert "GroupedMatmul with one group" in str(refusal(OP, linear(8, 512, 256, part=A2_PART)))
    assert "GroupedMatmul" not in str(refusal(OP, linear(8, 512, 256, part="Ascend310P3")))
    inputs = {
        "x": [tensor("int8", 8, 256)],
        "weight": [tensor("int8", 1, 256, 512)],
        "scale": [tensor("bfloat16", 1, 512)],
        "group_list": tensor("int64", 1),
    }
    grouped = request(A2_PART, inputs, group_type=0, split_item=3, dtype=1)
    assert tiling_of("GroupedMatmul", grouped).inferred == {"y": [((8, 512), "bfloat16")]}


def test_a_dtype_without_a_kernel_lists_those_with_one():
    error = refusal(OP, linear(8, 512, 512, dtype=1))
    assert error.errors[0]["pointer"] == "/attrs/dtype"
    assert "27 (bfloat16)" in str(error)
