"""Rotary embeddings and the KV cache: shares of any work, and what the vectors do not pin."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support import PART, codes, example, refusal, tensor, tiling_of
from tiling_core import TilingError, tile
from tiling_core.inspect.explain import shares_of

A2_PART = "Ascend910B4"
ROPE, APPLY, TABLE = "RotaryPositionEmbedding", "ApplyRotaryPosEmb", "RopeWithSinCosCache"
INTERLEAVE, SCATTER = "InterleaveRope", "ScatterPaKvCache"

lengths = st.one_of(st.integers(1, 4), st.integers(1, 1000))
dtypes = st.sampled_from(["float16", "bfloat16", "float32"])
parts = st.sampled_from([A2_PART, PART])


def rope(part, x, cos, dtype="float16", **attrs):
    inputs = {"x": tensor(dtype, *x), "cos": tensor(dtype, *cos), "sin": tensor(dtype, *cos)}
    return {"platform": part, "inputs": inputs, "attrs": attrs}


def apply(part, query, key, cos, dtype="float16", **attrs):
    shapes = {"query": query, "key": key, "cos": cos, "sin": cos}
    inputs = {name: tensor(dtype, *shape) for name, shape in shapes.items()}
    return {"platform": part, "inputs": inputs, "attrs": attrs}


def table(part, tokens, heads, head_size, dtype="float16", **attrs):
    rows = tensor(dtype, tokens, heads * head_size)
    inputs = {"positions": tensor("int64", tokens), "queryIn": rows, "keyIn": rows}
    inputs["cosSinCache"] = tensor(dtype, 4096, 64)
    attrs = {"numQHeads": heads, "numKHeads": heads, "headSize": head_size} | attrs
    return {"platform": part, "inputs": inputs, "attrs": attrs}


def scatter(part, new, cache, dtype="float16", **attrs):
    inputs = {"slot_mapping": tensor("int32", new[0])}
    for name in ("key", "value"):
        inputs |= {name: tensor(dtype, *new), f"{name}_cache": tensor(dtype, *cache)}
    return {"platform": part, "inputs": inputs, "attrs": attrs}


@st.composite
def ropes(draw):
    axes = draw(st.lists(lengths, min_size=2, max_size=3))
    cos = [draw(st.sampled_from([length, 1])) for length in axes]
    size, mode = 4 * draw(st.integers(1, 224)), draw(st.integers(0, 3))
    return rope(draw(parts), [*axes, size], [*cos, size], draw(dtypes), mode=mode)


@st.composite
def applications(draw):
    part, batch, sequence = draw(parts), draw(lengths), draw(lengths)
    layout = draw(st.sampled_from([1, 2, 3, 4] if part == PART else [1, 4]))
    cos_batch = draw(st.sampled_from([batch, 1])) if part == PART else batch

    def shape(entries, heads):
        sizes = {"B": entries, "S": sequence, "N": heads, "D": 64}
        return [sizes[axis] for axis in ("BSND", "SBND", "BNSD", "SND")[layout - 1]]

    query, key = (shape(batch, draw(st.integers(1, 24))) for _ in range(2))
    return apply(part, query, key, shape(cos_batch, 1), draw(dtypes), layout=layout)


@st.composite
def tables(draw):
    return table(draw(parts), draw(lengths), draw(lengths), 64 * draw(lengths), draw(dtypes))


@st.composite
def interleavings(draw):
    batch, heads, sequence = draw(st.just((32, 32, 1)) | st.tuples(lengths, lengths, lengths))
    cos_rows = draw(st.sampled_from([sequence, 1]))
    return rope(A2_PART, [batch, heads, sequence, 64], [batch, 1, cos_rows, 64])


@st.composite
def scatters(draw):
    part, tokens, heads, columns = draw(parts), draw(lengths), draw(lengths), draw(lengths)
    new = [tokens, heads, 16 * columns]
    if draw(st.booleans()):
        return scatter(part, new, [8, heads, columns, 128, 16], cache_mode="PA_NZ")
    return scatter(part, new, [8, 128, *new[1:]])


REQUESTS = {
    ROPE: ropes(), APPLY: applications(), TABLE: tables(), INTERLEAVE: interleavings(),
    SCATTER: scatters(),
}  # fmt: skip


@pytest.mark.parametrize("op", REQUESTS)
@settings(max_examples=100)
@given(st.data(), st.integers(1, 100), st.integers(65536, 262144))
def test_the_shares_cover_the_work_or_the_answer_warns(op, data, cores, ub_bytes):
    request = data.draw(REQUESTS[op])
    request["platform"] = {"name": request["platform"], "aiv_cores": cores, "ub_bytes": ub_bytes}
    try:
        tiling = tiling_of(op, request)
    except TilingError as error:
        if op == ROPE and "A2 and A3" in str(error):
            return
        raise
    shares, warned = shares_of(tiling), [warning["code"] for warning in tiling.call.warnings]
    assert sum(shares.each) == shares.total or "work_not_covered" in warned
    assert all(share > 0 for share in shares.each)
    assert len(shares.each) == tiling.launch.block_dim
    assert tiling.launch.block_dim <= cores or (op, tiling.launch.key[0]) == (INTERLEAVE, 1000)


def test_the_first_example_is_the_launch_that_was_recorded():
    assert tile(ROPE, **example(ROPE)).block_dim == 40


@pytest.mark.parametrize(
    ("op", "body", "expected"),
    [
        (ROPE, rope(A2_PART, [2, 3, 4, 64], [1, 1, 1, 64]), ["work_not_covered", "block_dim_zero"]),
        (ROPE, rope(A2_PART, [1, 1, 24, 64], [1, 1, 1, 64]), []),
        (ROPE, rope(A2_PART, [2, 3, 64], [2, 1, 64], mode=2), ["attr_ignored"]),
        (ROPE, rope(PART, [2, 3, 64], [2, 1, 64], mode=2), []),
        (ROPE, rope(A2_PART, [2, 3, 63], [2, 1, 63], mode=1), ["wrong_result"]),
        (APPLY, example(APPLY, attrs={"rotary_mode": "interleave"}), ["attr_ignored"]),
        (APPLY, apply(PART, [4, 8, 128], [4, 2, 64], [4, 1, 64], layout=4), ["shape_mismatch"]),
        (TABLE, table(PART, 4, 8, 64, numKHeads=2), ["shape_mismatch"]),
        (TABLE, table(PART, 4, 1, 65536), ["work_not_covered"]),
        (
            SCATTER,
            example(SCATTER, inputs={"slot_mapping": tensor("int32", 3)}),
            ["shape_mismatch"],
        ),
        (
            SCATTER,
            scatter(A2_PART, [4, 2, 64], [8, 2, 16, 64], "int8", scatter_mode="NHSD"),
            ["no_prebuilt_kernel"],
        ),
    ],
)
def test_warnings(op, body, expected):
    assert codes(op, body) == expected


@pytest.mark.parametrize(
    ("op", "body", "pointer"),
    [
        (ROPE, example(ROPE, inputs={"rotate": tensor("bfloat16", 128, 128)}), "/inputs/rotate"),
        (ROPE, rope(A2_PART, [0, 3, 64], [1, 3, 64]), "/inputs/x/shape"),
        (ROPE, rope(PART, [2**15, 2**15, 2], [1, 1, 2]), "/inputs/x/shape"),
        (ROPE, example(ROPE, platform={"name": PART, "ub_bytes": 65535}), "/platform/ub_bytes"),
        (APPLY, apply(PART, [4, 8, 64], [4, 2, 64], [4, 1, 31], layout=4), "/inputs/cos/shape"),
        (TABLE, table(PART, 4, 8, 64, mropeSection=[16, 16]), "/attrs/mropeSection"),
        (TABLE, table(PART, 4, 8, 64, numKHeads=0), "/attrs/numKHeads"),
        (SCATTER, example(SCATTER, attrs={"scatter_mode": "Alibi"}), "/attrs/scatter_mode"),
    ],
)
def test_what_is_not_covered_is_named(op, body, pointer):
    error = refusal(op, body)
    assert (error.code, error.errors[0]["pointer"]) == ("not_covered", pointer)


def test_independent_faults_come_together():
    error = refusal(APPLY, apply(A2_PART, [1, 4, 8, 96], [1, 5, 2, 96], [1, 4, 2, 64]))
    starts = [
        "key: S is 5, but query has 4",
        "cos: N is 2, but must be 1",
        "query is [1, 4, 8, 96]",
    ]
    assert len(error.errors) == len(starts)
    assert all(map(str.startswith, (item["message"] for item in error.errors), starts))


def test_a_cache_in_another_layout_is_told_its_right_shape():
    error = refusal(SCATTER, scatter(PART, [4, 2, 64], [8, 4, 128, 16], cache_mode="PA_NZ"))
    assert "key_cache is [8, 4, 128, 16], but must be [8, 8, 128, 16]" in str(error)
