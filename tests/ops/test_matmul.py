"""MatMulV3, BatchMatMulV3 and TransposeBatchMatMul: what holds beyond their vectors."""

import math
from collections import Counter

import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st

from tests.support import PART, codes, refusal, tensor, tiling_of
from tiling_core import TilingError
from tiling_core.engines.blocks import Blocks, describe_waves
from tiling_core.inspect.explain import explain_tiling, grid_of, shares_of
from tiling_core.model.formats import usual_storage
from tiling_core.request.registry import find_operator

A2 = "Ascend910B2"
OPS = ("MatMulV3", "BatchMatMulV3", "TransposeBatchMatMul")
NZ = {"format": "FRACTAL_NZ"}
L1_BYTES = 512 * 1024


def product(op, part, m, n, k, dtype="float16", *, batch=1, x1_turned=False, x2_turned=False):
    """`x1_turned` transposes x1; for TransposeBatchMatMul it puts the rows before the batch."""
    x1, x2 = [k, m] if x1_turned else [m, k], [n, k] if x2_turned else [k, n]
    if op == "MatMulV3":
        attrs = {"transpose_x1": x1_turned, "transpose_x2": x2_turned}
    elif op == "BatchMatMulV3":
        x1, x2, attrs = [batch, *x1], [batch, *x2], {"adj_x1": x1_turned, "adj_x2": x2_turned}
    else:
        x1, x2 = [m, batch, k] if x1_turned else [batch, m, k], [batch, *x2]
        attrs = {
            "perm_x1": [1, 0, 2] if x1_turned else [0, 1, 2],
            "perm_x2": [0, 2, 1] if x2_turned else [0, 1, 2],
            "perm_y": [1, 0, 2],
        }
    inputs = {"x1": tensor(dtype, *x1), "x2": tensor(dtype, *x2)}
    return {"platform": part, "inputs": inputs, "attrs": attrs}


def with_inputs(request, **inputs):
    return request | {"inputs": request["inputs"] | inputs}


lengths = st.integers(1, 300) | st.integers(1, 64).map(lambda n: 128 * n) | st.integers(1, 40_000)


@st.composite
def tilings(draw):
    op, cubes = draw(st.sampled_from(OPS)), draw(st.sampled_from([1, 3, 8, 20, 24, 32]))
    part = {"name": draw(st.sampled_from([A2, PART])), "aic_cores": cubes, "aiv_cores": 2 * cubes}
    request = product(
        op,
        part,
        *(draw(lengths) for _ in "mnk"),
        draw(st.sampled_from(["float16", "float32"])),
        batch=draw(st.sampled_from([1, 2, 7, 130])),
        x1_turned=draw(st.booleans()),
        x2_turned=draw(st.booleans()),
    )
    try:
        return tiling_of(op, request)
    except TilingError:
        assume(False)


def members_of(tiling):
    """Give the bytes' numbers by their names in lower case, however they are nested."""

    def flat(members):
        for name, value in members.items():
            yield from flat(value) if isinstance(value, dict) else [(name.lower(), value)]

    return dict(flat(tiling.launch.struct.decode(tiling.data)))


@settings(max_examples=250)
@given(tilings())
def test_each_block_of_the_output_goes_to_exactly_one_core(tiling):
    shares, grid, members = shares_of(tiling), grid_of(tiling), members_of(tiling)
    assert sum(shares.each) == shares.total
    assert len(shares.each) <= tiling.launch.block_dim
    if shares.unit != "blocks":
        return
    height = members.get("singlecorem") or members.get("ml1") or members["m0"]
    width = members.get("singlecoren") or members.get("nl1") or members["n0"]
    matrices = math.prod(tiling.inferred["y"][0]) // (members["m"] * members["n"])
    tops, lefts = range(0, members["m"], height), range(0, members["n"], width)
    assert shares.total == matrices * len(tops) * len(lefts)
    if len(grid.rows) * grid.columns == shares.total:
        painted = Counter(core for row in grid.rows for _, _, core in row.runs)
        assert [painted[core] for core in range(len(shares.each))] == shares.each


def elements_in_l1(members, key_fields):
    if members.get("iterbatchl1") or members.get("iterbatch"):
        pairs = members.get("iterbatch") or 2 * members["iterbatchl1"]
        return pairs * (members["m"] + members["n"]) * members.get("k", members.get("ka"))
    if members.get("abatch"):
        return (members["abatch"] * members["m"] + members["n"]) * members["ka"]
    if "deptha1" in members:
        rows = members["deptha1"] * members["basem"] + members["depthb1"] * members["basen"]
        return rows * members["basek"]
    resident = next(value for name, value in key_fields.items() if name.endswith("FULL_LOAD"))
    streamed = members["l1buffernum"] * members["kl1"]
    x1 = members["m"] * members["k"] if resident == 1 else members["ml1"] * streamed
    x2 = members["n"] * members["k"] if resident == 2 else members["nl1"] * streamed
    return x1 + x2


@settings(max_examples=250)
@given(tilings())
@example(tiling_of(OPS[0], product(OPS[0], PART, 35466, 4736, 22, x2_turned=True)))
def test_blocks_fit_l0_and_l1_or_the_answer_warns(tiling):
    members, chip = members_of(tiling), tiling.call.platform
    assume("basem" in members and tiling.template.cores == "cube")
    size = 2 if tiling.call.inputs["x1"].dtype == "float16" else 4
    fits = (
        members["basem"] * members["basek"] * size <= chip.l0a_bytes
        and members["basen"] * members["basek"] * size <= chip.l0b_bytes
        and members["basem"] * members["basen"] * 4 <= chip.l0c_bytes
        and elements_in_l1(members, tiling.launch.key[1]) * size <= L1_BYTES
    )
    assert fits or "buffer_overflow" in [warning["code"] for warning in tiling.call.warnings]


@pytest.mark.parametrize(
    ("op", "asked", "code", "words"),
    [
        ("MatMulV3", product(OPS[0], A2, 186655, 4000, 7, "float32"), "buffer_overflow", "of L1"),
        (OPS[2], product(OPS[2], A2, 2048, 1, 1, batch=8), "buffer_overflow", "of L0C"),
        ("MatMulV3", product(OPS[0], PART, 2**24, 1024, 0), "work_not_covered", "only 0 are"),
        (
            "MatMulV3",
            product(OPS[0], A2, 4096, 129280, 7168, x2_turned=True),
            "tuned_tiling_exists",
            "Ascend910B2",
        ),
        (
            OPS[2],
            product(OPS[2], A2, 256, 128, 512, batch=16, x2_turned=True),
            "transpose_ignored",
            "reads x2 as [B, K, N]",
        ),
    ],
)
def test_warnings_say_what_is_wrong(op, asked, code, words):
    messages = {
        warning["code"]: warning["message"] for warning in tiling_of(op, asked).call.warnings
    }
    assert words in messages[code]


@pytest.mark.parametrize("op", OPS[:2])
def test_every_way_out_of_closed_code_is_open(op):
    decode = product(op, A2, 16, 4096, 4096, batch=2, x2_turned=True)
    error = refusal(op, decode)
    assert error.code == "not_covered"
    y_shape = [*decode["inputs"]["x1"]["shape"][:-1], 4096]
    ways_out = {
        "FRACTAL_NZ": with_inputs(decode, x2=decode["inputs"]["x2"] | NZ),
        "[K, N]": product(op, A2, 16, 4096, 4096, batch=2),
        "M above 128": product(op, A2, 129, 4096, 4096, batch=2, x2_turned=True),
        "a bias": with_inputs(decode, bias=tensor("float16", 4096)),
        "a float32 y": decode | {"outputs": {"y": tensor("float32", *y_shape)}},
        "Ascend950": decode | {"platform": PART},
    }
    for words, request in ways_out.items():
        assert words in str(error).partition("closed code")[2]
        assert codes(op, request) == []


@pytest.mark.parametrize(
    ("part", "m", "n", "k", "template"),
    [
        (A2, 16, 16, 16, "SeveralPairs"),
        (PART, 1, 16, 64, "Merged"),
        (PART, 32, 16, 16, "WholeMatrices"),
    ],
)
def test_whole_matrices_are_drawn_by_core(part, m, n, k, template):
    chip = {"name": part, "aic_cores": 8, "aiv_cores": 16}
    tiling = tiling_of(OPS[1], product(OPS[1], chip, m, n, k, batch=43))
    assert tiling.template.name == template
    painted = Counter(core for row in grid_of(tiling).rows for _, _, core in row.runs)
    assert [painted[core] for core in range(8)] == shares_of(tiling).each


def test_the_older_operator_points_to_this_one():
    assert "On Ascend950, MatMulV3 is launched instead" in str(refusal("MatMulV2", {}))
    assert "or MatMulV3 where one x2 serves" in str(refusal("BatchMatMulV2", {}))


LINEAR = product("MatMulV3", A2, 512, 1024, 256, "bfloat16")
HEADS = product(OPS[2], A2, 32, 128, 512, batch=16)


@pytest.mark.parametrize(
    ("op", "asked", "code", "words"),
    [
        (
            "MatMulV3",
            with_inputs(LINEAR, x2=tensor("bfloat16", 1024, 256)),
            "invalid_request",
            "stored the other way round, change transpose_x2",
        ),
        (
            "MatMulV3",
            with_inputs(LINEAR, bias=tensor("bfloat16", 1024)),
            "no_kernel",
            "only if y is float32",
        ),
        (
            "MatMulV3",
            with_inputs(LINEAR, offset_w=tensor("int8", 1)),
            "not_covered",
            "leave it out",
        ),
        ("MatMulV3", product(OPS[0], PART, 8, 8, 2**20 + 1), "not_covered", "above 2^20"),
        (
            "MatMulV3",
            LINEAR | {"outputs": {"y": tensor("bfloat16", 512, 1)}},
            "not_covered",
            "the inferred [512, 1024]",
        ),
        (
            "BatchMatMulV3",
            with_inputs(
                product(OPS[1], PART, 8, 8, 8, batch=4),
                x2=tensor("float16", 8, 8),
                bias=tensor("float16", 4, 1, 8),
            ),
            "invalid_request",
            "one x2 serves the batch",
        ),
        (OPS[2], HEADS | {"attrs": {}}, "invalid_request", "[1, 0, 2] for [M, B, K]"),
        (
            OPS[2],
            with_inputs(HEADS, x2=HEADS["inputs"]["x2"] | NZ),
            "invalid_request",
            "needs perm_x1 [1, 0, 2]",
        ),
    ],
)
def test_refusals_give_a_way_out(op, asked, code, words):
    error = refusal(op, asked)
    assert (error.code, words in str(error)) == (code, True)


@pytest.mark.parametrize("op", [*OPS, "CubeTiling", "GroupedMatmul", "QuantBatchMatmulV3"])
def test_a_weight_given_as_it_lies_in_fractals_is_told_its_logical_shape(op):
    name = {"CubeTiling": "b", "GroupedMatmul": "weight"}.get(op, "x2")
    for asked in find_operator(op).examples.values():
        weight = asked["inputs"][name]
        weight = weight[0] if isinstance(weight, list) else weight
        if weight.get("format") == "FRACTAL_NZ":
            break
    stored = usual_storage(tuple(weight["shape"]), weight["dtype"], "FRACTAL_NZ")
    error = refusal(op, with_inputs(asked, **{name: weight | {"shape": [*stored]}}))
    assert f"before the cast instead: {weight['shape']}" in str(error)


def test_independent_faults_come_together():
    request = with_inputs(LINEAR, x2=tensor("bfloat16", 255, 1024), bias=tensor("float32", 7))
    pointers = [error["pointer"] for error in refusal("MatMulV3", request).errors]
    assert pointers == ["/inputs/x2/shape", "/inputs/bias/shape"]


def test_the_explanation_has_the_block_its_bounds_and_the_waves():
    request = product("MatMulV3", "Ascend910B4", 4096, 12288, 4096, x2_turned=True)
    text = " ".join(explain_tiling(tiling_of("MatMulV3", request))["steps"])
    assert "SplitKAcrossCores declines, because" in text
    assert "The base block is 128 x 256" in text
    assert "bounded by L0B and L0C" in text
    assert "3 x 4 groups of 11 x 12" in text
    assert "77 waves; the last is 80% full" in text


def test_stream_k_shares_the_blocks_of_the_last_wave():
    tiling = tiling_of("MatMulV3", product("MatMulV3", PART, 1280, 2048, 8192))
    assert tiling.template.name == "StreamKLastWave"
    # 40 blocks on 32 cores: each takes one whole, and a quarter of one of the other 8.
    assert shares_of(tiling) == ([5] * 32, 160, "block slices", False)
    assert [row.split for row in grid_of(tiling).rows] == [False] * 4 + [True]


def test_blocks_are_dealt_in_turn_and_drawn_within_bounds():
    blocks = Blocks(300, 500, 128, 256)
    assert blocks.shares(4).each == [2, 2, 1, 1]
    assert [[run[2] for run in row.runs] for row in blocks.grid(4).rows] == [[0, 1], [2, 3], [0, 1]]
    assert "the bottom ones have 44 rows and the rightmost have 244" in blocks.describe_cut()
    assert describe_waves(8, 4).endswith("2 full waves.")
    huge = Blocks(2**24, 2**24, 16, 16).grid(24)
    assert (len(huge.rows), huge.columns, huge.total_rows) == (64, 128, 2**20)
