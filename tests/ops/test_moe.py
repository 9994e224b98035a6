"""The operators of a mixture of experts: their shares, warnings and refusals."""

import math

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.ops.common import A2_PART, changed_parts
from tests.support import PART, codes, example, refusal, tensor, tiling_of
from tiling_core import tile
from tiling_core.engines.softmax import plan_softmax
from tiling_core.engines.sort import merge_rounds
from tiling_core.inspect.explain import shares_of

FLOATS = st.sampled_from(["float16", "bfloat16", "float32"])


def up_to(most):
    """Small and large sizes alike, with the edges of powers of two."""
    edges = [2**n + step for n in range(1, most.bit_length() - 1) for step in (-1, 0, 1)]
    return st.integers(1, min(most, 64)) | st.integers(1, most) | st.sampled_from(edges)


def platforms(*names):
    return changed_parts(names, up_to(128), st.integers(160 * 1024, 256 * 1024))


@st.composite
def gating(draw):
    experts = draw(up_to(2048))
    return {
        "platform": draw(platforms(A2_PART, PART)),
        "inputs": {"x": tensor(draw(FLOATS), draw(up_to(2**20)), experts)},
        "attrs": {"k": min(experts, draw(up_to(1024)))},
    }


@st.composite
def routing(draw):
    tokens, experts = draw(up_to(2**18)), draw(up_to(512))
    inputs = {
        "x": tensor(draw(FLOATS), tokens, draw(up_to(2**17))),
        "expert_idx": tensor("int32", tokens, draw(up_to(16))),
    }
    attrs = {
        "expert_num": experts,
        "active_expert_range": [draw(st.integers(0, experts - 1)), experts],
        "expert_tokens_num_flag": True,
        "quant_mode": draw(st.sampled_from([-1, 1])),
    }
    return {"platform": draw(platforms(A2_PART, PART)), "inputs": inputs, "attrs": attrs}


@st.composite
def way_back(draw, part, rows, indexes, weights):
    tokens, kept = draw(up_to(2**12)), draw(up_to(512))
    inputs = {
        rows: tensor(draw(FLOATS), tokens * kept, draw(up_to(2**17))),
        indexes: tensor("int32", tokens * kept),
        weights: tensor(draw(FLOATS), tokens, kept),
    }
    return {"platform": draw(platforms(part)), "inputs": inputs}


# Each operator's legal requests, the input whose rows are its work, and the axes that are counted.
REQUESTS = {
    "MoeGatingTopK": (gating(), "x", 1),
    "MoeGatingTopKSoftmax": (gating(), "x", 1),
    "MoeInitRoutingV3": (routing(), "expert_idx", 2),
    "MoeTokenUnpermute": (
        way_back(A2_PART, "permuted_tokens", "sorted_indices", "probs"),
        "probs",
        1,
    ),
    "MoeFinalizeRoutingV2": (
        way_back(PART, "expanded_x", "expanded_row_idx", "scales"),
        "scales",
        1,
    ),
}


@pytest.mark.parametrize("op", REQUESTS)
@settings(max_examples=60)
@given(data=st.data())
def test_the_shares_cover_the_work_or_the_answer_warns(op, data):
    requests, name, axes = REQUESTS[op]
    request = data.draw(requests)
    tiling = tiling_of(op, request)
    shares, work = shares_of(tiling).each, math.prod(request["inputs"][name]["shape"][:axes])
    assert len(shares) <= tiling.launch.block_dim <= tiling.call.platform.aiv_cores
    assert (sum(shares) == work and min(shares) > 0) or tiling.call.warnings


def passes_cover(stage, whose, count):
    """Add up a core's passes as the kernel walks them."""
    passes, each = stage[f"{whose}{count}Loops"], stage[f"{whose}PerLoop{count}Elements"]
    last = stage[f"{whose}LastLoop{count}Elements"]
    assert 0 < last <= each
    return (passes - 1) * each + last


@settings(max_examples=60)
@given(routing())
def test_every_stage_of_routing_takes_each_pair_once(request):
    decoded = tile("MoeInitRoutingV3", **request).decoded
    for name, count in (
        ("vbsComputeParamsOp", ""),
        ("expertTokensCountTilingDataOp", ""),
        ("gatherOutComputeParamsOp", "Indices"),
    ):
        stage = decoded[name]
        others = (stage["needCoreNum"] - 1) * passes_cover(stage, "perCore", count)
        assert others + passes_cover(stage, "lastCore", count) == decoded["n"] * decoded["k"]


def test_merging_takes_four_lists_a_round():
    assert [*map(merge_rounds, (1, 2, 4, 5, 16, 17, 64, 65))] == [0, 1, 1, 2, 2, 3, 3, 4]


@pytest.mark.parametrize(
    ("rows", "length", "step"), [(40, 1024, 10), (16, 1024, 8), (41, 1024, 41), (40, 1056, 40)]
)
def test_a_softmax_of_whole_basic_blocks_halves_its_step(rows, length, step):
    assert plan_softmax(rows, length, element_bytes=4).steps.each == step


def test_counts_that_fill_the_ub_are_not_covered():
    attrs = {"expert_num": 10240, "active_expert_range": []}
    platform = {"name": A2_PART, "ub_bytes": 160 * 1024}
    error = refusal("MoeInitRoutingV3", example("MoeInitRoutingV3", platform=platform, attrs=attrs))
    assert error.code == "not_covered"
    assert "the counts of 10240 active experts fill the 163840 bytes" in str(error)


def test_padded_mode_warns_and_changes_no_byte():
    plain = example("MoeTokenUnpermute")
    padded = example("MoeTokenUnpermute", attrs={"padded_mode": True})
    assert codes("MoeTokenUnpermute", padded) == ["attr_ignored"]
    assert tiling_of("MoeTokenUnpermute", padded).data == tiling_of("MoeTokenUnpermute", plain).data


def test_unpermuting_warns_where_no_token_fits_beside_the_rows():
    inputs = {
        "permuted_tokens": tensor("float32", 512, 5120),
        "sorted_indices": tensor("int32", 512),
        "probs": tensor("float16", 1, 512),
    }
    platform = {"name": A2_PART, "ub_bytes": 5120 + 12 * 5121}
    answer = tile("MoeTokenUnpermute", platform=platform, inputs=inputs)
    assert answer.decoded["tokens_splited_length"] == 0
    assert [warning["code"] for warning in answer.warnings] == ["work_not_covered"]


def test_a_routed_output_of_another_modes_dtype_warns():
    outputs = {
        "expanded_x": tensor("int8", 128, 2048),
        "expanded_row_idx": tensor("int32", 128),
        "expert_tokens_count_or_cumsum": tensor("int64", 128),
        "expanded_scale": tensor("float32", 128),
    }
    [warning] = tile("MoeInitRoutingV3", **example("MoeInitRoutingV3", outputs=outputs)).warnings
    assert warning["message"] == "expanded_x is given as int8, but would be inferred as bfloat16"


def routed(tokens, hidden, kept=8):
    return {"x": tensor("bfloat16", tokens, hidden), "expert_idx": tensor("int32", tokens, kept)}


@pytest.mark.parametrize(
    ("op", "index", "changes", "words"),
    [
        (
            "MoeGatingTopK",
            1,
            {"attrs": {"k": 129}},
            "/attrs/k: k is 129, but must be from 1 to 128",
        ),
        ("MoeGatingTopK", 1, {"attrs": {"norm_type": 2}}, "only Ascend950 has softplus"),
        (
            "MoeGatingTopKSoftmax",
            1,
            {
                "platform": {"name": PART, "ub_bytes": 65536},
                "inputs": {"x": tensor("float32", 4, 2048)},
            },
            "upstream's tiler crashes",
        ),
        ("MoeInitRoutingV3", 0, {"attrs": {"quant_mode": 0}}, "quant_mode 0 needs offset"),
        ("MoeInitRoutingV3", 0, {"attrs": {"quant_mode": 3}}, "must be -1, 0 or 1 on Ascend910B4"),
        ("MoeInitRoutingV3", 2, {"attrs": {"active_expert_range": []}}, "such as [0, 256]"),
        ("MoeInitRoutingV3", 2, {"attrs": {"active_num": 100}}, "must be -1 or 16384"),
        (
            "MoeFinalizeRoutingV2",
            0,
            {"inputs": {"x2": tensor("bfloat16", 2048, 2048)}},
            "x1 is needed",
        ),
        (
            "MoeFinalizeRoutingV2",
            0,
            {
                "inputs": {
                    "bias": tensor("bfloat16", 4, 2048),
                    "expert_idx": tensor("int32", 2048, 8),
                }
            },
            "must have at least 8 rows",
        ),
        (
            "MoeFinalizeRoutingV2",
            0,
            {"inputs": {"expanded_x": tensor("bfloat16", 100, 2048)}},
            "must have 16384 rows",
        ),
    ],
)
def test_a_broken_rule_is_named(op, index, changes, words):
    error = refusal(op, example(op, index, **changes))
    assert error.code == "invalid_request"
    assert words in str(error)


@pytest.mark.parametrize(
    ("op", "index", "changes", "pointer"),
    [
        ("MoeGatingTopK", 0, {"inputs": {"x": tensor("float16", 0, 128)}}, "/inputs/x/shape"),
        ("MoeGatingTopK", 0, {"inputs": {"x": tensor("float16", 2**30, 128)}}, "/inputs/x/shape"),
        (
            "MoeGatingTopKSoftmax",
            0,
            {"inputs": {"x": tensor("float32", 4, 9000)}},
            "/inputs/x/shape",
        ),
        ("MoeInitRoutingV3", 0, {"attrs": {"drop_pad_mode": 1}}, "/attrs/drop_pad_mode"),
        ("MoeInitRoutingV3", 2, {"attrs": {"quant_mode": 6}}, "/attrs/quant_mode"),
        ("MoeInitRoutingV3", 0, {"inputs": routed(16, 0)}, "/inputs/x/shape"),
        ("MoeInitRoutingV3", 2, {"inputs": routed(4096, 0)}, "/attrs/active_num"),
        ("MoeInitRoutingV3", 0, {"inputs": routed(2**23, 64)}, "/inputs/expert_idx/shape"),
        (
            "MoeInitRoutingV3",
            2,
            {"platform": {"name": PART, "ub_bytes": 2**17}},
            "/platform/ub_bytes",
        ),
        (
            "MoeFinalizeRoutingV2",
            0,
            {"attrs": {"zero_expert_range": [0, 4]}},
            "/attrs/zero_expert_range",
        ),
    ],
)
def test_what_is_outside_is_not_covered(op, index, changes, pointer):
    error = refusal(op, example(op, index, **changes))
    assert (error.code, error.errors[0]["pointer"]) == ("not_covered", pointer)


def test_independent_faults_come_together():
    attrs = {"k": 0, "group_count": 7}
    request = example("MoeGatingTopK", 1, inputs={"bias": tensor("bfloat16", 8)}, attrs=attrs)
    pointers = [error["pointer"] for error in refusal("MoeGatingTopK", request).errors]
    assert pointers == ["/inputs/bias/shape", "/attrs/k", "/attrs/group_count"]
