"""The matmul tiling library: what its answers guarantee, and what is said where they do not."""

import pytest
from hypothesis import given, reject
from hypothesis import strategies as st

from tests.support import codes, refusal, tiling_of
from tiling_core import TilingError, tile
from tiling_core.declare.examples import A2_PART, A5_PART, request, tensor
from tiling_core.engines.cube.introsort import first_sorted
from tiling_core.inspect.explain import explain_tiling
from tiling_core.model.arith import ceil_div
from tiling_core.model.dtypes import BITS

UNSHAPED = [-1, -1, -1]
lengths = st.integers(1, 300) | st.integers(1, 20000) | st.sampled_from([128, 1024, 4096, 7168])


def product(m, n, k, dtype="float16", part=A2_PART, **attrs):
    a = tensor(dtype, *((k, m) if attrs.get("trans_a") else (m, k)))
    b = tensor(dtype, *((n, k) if attrs.get("trans_b") else (k, n)))
    return request(part, {"a": a, "b": b}, **attrs)


@given(
    st.tuples(lengths, lengths, lengths),
    st.sampled_from(["float16", "float32", "int8", "int4"]),
    st.sampled_from([A2_PART, A5_PART]),
    st.fixed_dictionaries(
        {"dim": st.integers(1, 48), "shape": st.sampled_from([[], UNSHAPED])}
        | dict.fromkeys(("trans_a", "trans_b", "split_k", "sparse"), st.booleans())
    ),
)
def test_tiles_cover_the_product_once_and_blocks_fit_or_the_answer_warns(sizes, dtype, part, attrs):
    try:
        tiling = tiling_of("CubeTiling", product(*sizes, dtype, part, **attrs))
    except TilingError:
        reject()
    if tiling.call.warnings:
        return
    cube, chip = tiling.launch.struct.decode(tiling.data), tiling.call.platform
    m, n, k = sizes
    down, across, deep = map(ceil_div, sizes, (cube[f"singleCore{axis}"] for axis in "MNK"))
    assert down * across * deep <= cube["usedCoreNum"] <= attrs["dim"]
    assert sum(core["work"] for core in explain_tiling(tiling)["cores"]) == m * n * k
    a_block, b_block = (cube[f"base{axis}"] * cube["baseK"] * BITS[dtype] // 8 for axis in "MN")
    assert 0 < cube["dbL0A"] * a_block <= chip.l0a_bytes
    assert 0 < cube["dbL0B"] * b_block <= chip.l0b_bytes
    assert 4 * cube["baseM"] * cube["baseN"] <= chip.l0c_bytes
    assert cube["depthA1"] * a_block + cube["depthB1"] * b_block <= chip.l1_bytes


@given(st.lists(st.integers(0, 1000), min_size=1, max_size=100, unique=True), st.randoms())
def test_introsort_puts_the_least_first_where_the_order_is_consistent(numbers, random):
    random.shuffle(numbers)
    assert first_sorted(numbers, int.__lt__) == min(numbers)


@pytest.mark.parametrize(
    ("body", "code", "words"),
    [
        (product(256, 256, 256, fix_split=[128, 128, 32]), "fix_split_ignored", "never uses it"),
        (
            product(256, 256, 256, dim=8, shape=UNSHAPED, fix_split=[16, 16, -1]),
            "fix_split_ignored",
            "route for small outputs",
        ),
        (
            product(4096, 4096, 512, dim=8, shape=UNSHAPED, fix_split=[512, 64, -1]),
            "buffer_overflow",
            "131072 bytes of L0A",
        ),
        (
            product(512, 64, 512, "float32", sparse=True, fix_split=[512, 64, -1]),
            "buffer_overflow",
            "fix a smaller block",
        ),
        (
            product(64, 64, 8192, "hifloat8", A5_PART, dim=32, split_k=True),
            "work_not_covered",
            "span 4096 of a K of 8192",
        ),
    ],
)
def test_warnings(body, code, words):
    (warning,) = tile("CubeTiling", **body).warnings
    assert warning["code"] == code
    assert words in warning["message"]


def test_independent_faults_come_together():
    body = product(64, 64, 64, dim=0, batch_num=-1, fix_split=[16, 0, -1], a_layout=[1])
    pointers = {error["pointer"] for error in refusal("CubeTiling", body).errors}
    assert pointers == {"/attrs/dim", "/attrs/batch_num", "/attrs/fix_split/1", "/attrs/a_layout"}


def test_a_linear_weight_without_trans_b_is_told_so():
    body = product(64, 512, 128, trans_b=True) | {"attrs": {}}
    assert "needs trans_b" in str(refusal("CubeTiling", body))


def test_a_sort_that_strays_is_not_covered_and_its_way_out_works():
    attrs = {"trans_b": True, "dim": 66}
    error = refusal("CubeTiling", product(64, 2048, 128, "float32", shape=UNSHAPED, **attrs))
    assert error.code == "not_covered"
    assert "set shape" in str(error)
    assert codes("CubeTiling", product(64, 2048, 128, "float32", **attrs)) == []
