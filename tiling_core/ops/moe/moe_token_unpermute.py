"""MoeTokenUnpermute: the way back from the experts on A2 and A3."""

from dataclasses import dataclass

from tiling_core.declare.call import Call
from tiling_core.declare.examples import A2_PART, A3_PART, Request, request, tensor
from tiling_core.declare.operator import Operator, Tiler
from tiling_core.declare.rules import shape_fault
from tiling_core.declare.signature import Attr, Port, Row, Signature
from tiling_core.declare.template import Launch, Readback, Shares, Template
from tiling_core.engines.rows import (
    NO_PASSES,
    Fit,
    Passes,
    Spread,
    describe_passes,
    describe_spread,
    fit_rows,
    in_capped_passes,
    leading_shares,
    spread_rows,
)
from tiling_core.engines.shapes import check_copy_limits, check_not_empty
from tiling_core.model.arith import round_down, round_up
from tiling_core.model.dtypes import BYTES
from tiling_core.model.hardware import WORKSPACE_BYTES
from tiling_core.model.hazards import ATTR_IGNORED, WORK_NOT_COVERED
from tiling_core.model.platforms import A2, A3, ASCEND_310P, KIRIN, Platform
from tiling_core.model.wording import counted
from tiling_core.ops.moe import GROUP
from tiling_core.ops.moe._rules import Outputs, raise_any, rank_fault, weights_fault
from tiling_core.wire.keys import PlainKey
from tiling_core.wire.scalars import INT64
from tiling_core.wire.structs import Member, Struct
from tiling_core.wire.wires import Wire

_MOST_KEPT = 512
_COLUMN_GRANULE = 512
_RESERVED_BESIDE_COLUMNS, _RESERVED_BESIDE_INDEXES = 5120, 256
_BUFFER_CHOICES = (4, 3, 2)
# Bytes of the UB for an index and its weight, of which a 16-bit one has a float32 copy too.
_PAIR_BYTES = {None: 4, "float32": 8, "float16": 10, "bfloat16": 10}

_TOKEN_KEYS = {"bfloat16": 0, "float16": 2, "float32": 4}
_OTHER_WEIGHT_KEYS = {"bfloat16": 9, "float16": 17, "float32": 25}
_ROWS = [Row((dtype, "int32", weights, dtype)) for dtype in _TOKEN_KEYS for weights in _TOKEN_KEYS]


@dataclass(slots=True)
class Problem:
    """Each of the `tokens` is the sum of `kept` of the `rows`."""

    rows: int
    hidden: int
    tokens: int
    kept: int
    dtype: str
    weight_dtype: str | None


@dataclass(slots=True)
class Plan:
    """`fit` is of the tokens' indexes and weights, and `loads` cuts a core's tokens by it."""

    columns: Passes
    buffers: int
    spread: Spread
    fit: Fit
    loads: Passes


def _key(dtype: str, weight_dtype: str | None) -> int:
    if weight_dtype is None:
        return _TOKEN_KEYS[dtype]
    return _TOKEN_KEYS[dtype] + (1 if weight_dtype == dtype else _OTHER_WEIGHT_KEYS[weight_dtype])


_KEYS = PlainKey(
    {
        _key(dtype, weights): f"{dtype} tokens with {weights or 'no'} probs"
        for dtype in _TOKEN_KEYS
        for weights in _PAIR_BYTES
    }
)
_STRUCT = Struct(
    "MoeTokenUnpermuteTilingData",
    Member(INT64, "hidden_size", "elements in a row", "problem.hidden"),
    Member(INT64, "top_k", "rows that add up to a token", "problem.kept"),
    Member(INT64, "num_out_tokens", "rows of permuted_tokens", "problem.rows"),
    Member(INT64, "hidden_splited_length", "elements in a piece of a row", "plan.columns.each"),
    Member(INT64, "hidden_splited_num", "full pieces in a row", "plan.columns.whole"),
    Member(INT64, "hidden_splited_remain", "elements after those pieces", "plan.columns.rest"),
    Member(INT64, "tokens_core_length", "tokens that every core gets", "plan.spread.least"),
    Member(INT64, "tokens_core_remain", "leading cores that get one more", "plan.spread.longer"),
    Member(INT64, "tokens_splited_length", "tokens in a load of indexes", "plan.loads.each"),
    Member(INT64, "tokens_splited_num", "full loads on a core", "plan.loads.whole"),
    Member(INT64, "tokens_splited_remain", "tokens after those loads", "plan.loads.rest"),
    Member(INT64, "buffer_num", "buffers for input rows", "plan.buffers"),
)


def _check(call: Call) -> tuple[Problem, Outputs]:
    check_copy_limits(call)
    check_not_empty(call.inputs.values())
    permuted, indexes = call.inputs["permuted_tokens"], call.inputs["sorted_indices"]
    probs = call.inputs.get("probs")
    raise_any(
        rank_fault(permuted, "rows", "hidden"),
        rank_fault(indexes, "tokens * k"),
        rank_fault(probs, "tokens", "k"),
    )
    tokens, kept = probs.shape if probs else (indexes.elements, 1)
    rule = f"have at most {_MOST_KEPT} experts for a token"
    raise_any(
        weights_fault(probs, indexes),
        shape_fault(probs, rule) if probs and kept > _MOST_KEPT else None,
    )
    if call.attrs["padded_mode"]:
        message = "padded_mode is true, but the tiler does not read it and tiles the plain mode"
        call.warnings.append(ATTR_IGNORED.warning(message))
    rows, hidden = permuted.shape
    problem = Problem(rows, hidden, tokens, kept, permuted.dtype, probs.dtype if probs else None)
    return problem, {"unpermuted_tokens": ((tokens, hidden), permuted.dtype)}


def _column_bytes(dtype: str, buffers: int) -> int:
    """The input buffers and the output; a 16-bit dtype is added up in two more of float32."""
    return BYTES[dtype] * (buffers + 1) + (0 if dtype == "float32" else 8)


def _most_columns(dtype: str, buffers: int, platform: Platform) -> int:
    room = platform.ub_bytes - _RESERVED_BESIDE_COLUMNS
    return round_down(room // _column_bytes(dtype, buffers) - 1, _COLUMN_GRANULE)


def _plan(problem: Problem, platform: Platform) -> Plan:
    most = {buffers: _most_columns(problem.dtype, buffers, platform) for buffers in _BUFFER_CHOICES}
    columns = in_capped_passes(problem.hidden, max(most.values()))
    buffers = max(buffers for buffers in most if columns.each <= most[buffers])
    taken = round_up(columns.each, _COLUMN_GRANULE) * _column_bytes(problem.dtype, buffers)
    fit = fit_rows(
        platform.ub_bytes - _RESERVED_BESIDE_INDEXES - taken,
        problem.kept * _PAIR_BYTES[problem.weight_dtype],
    )
    spread = spread_rows(problem.tokens, min(problem.tokens, platform.aiv_cores))
    loads = in_capped_passes(spread.least, fit.rows) if fit.rows else NO_PASSES
    return Plan(columns, buffers, spread, fit, loads)


def _describe_loads(plan: Plan) -> str:
    room, token_bytes, tokens = plan.fit
    sentence = f"a token's indexes and weights take {token_bytes} of the UB's {room} spare bytes"
    if tokens == 0:
        return f"{sentence}, so the tiling loads no token"
    return f"{sentence}, so a core loads them for {counted(plan.loads.each, 'token')} at a time"


def _launch(problem: Problem, plan: Plan) -> Launch:
    return Launch(
        key=_KEYS.pack(_key(problem.dtype, problem.weight_dtype)),
        block_dim=plan.spread.cores,
        workspaces=[WORKSPACE_BYTES],
        struct=_STRUCT,
        warnings=() if plan.fit.rows else [WORK_NOT_COVERED.warning(_describe_loads(plan))],
    )


def _steps(problem: Problem, plan: Plan) -> list[str]:
    return [
        f"The output has {counted(problem.tokens, 'token')}, each made from "
        f"{counted(problem.kept, 'row')} of permuted_tokens.",
        describe_spread(plan.spread, "token"),
        describe_passes(plan.columns, "A row", "element"),
        f"At that size rows get {plan.buffers} input buffers, of at most {max(_BUFFER_CHOICES)}.",
        f"Beside those buffers, {_describe_loads(plan)}.",
    ]


def _shares(problem: Problem, readback: Readback) -> Shares:
    least, longer = readback.decoded["tokens_core_length"], readback.decoded["tokens_core_remain"]
    cores = readback.block_dim or 0
    return leading_shares(problem.tokens, cores, longer, least + 1, least, "tokens")


def _example(part: str, tokens: int, hidden: int) -> Request:
    inputs = {
        "permuted_tokens": tensor("bfloat16", 8 * tokens, hidden),
        "sorted_indices": tensor("int32", 8 * tokens),
        "probs": tensor("bfloat16", tokens, 8),
    }
    return request(part, inputs)


OPERATOR = Operator(
    name="MoeTokenUnpermute",
    summary="Add up each token's expert outputs, weighted by its routing probabilities.",
    group=GROUP,
    notes="On Ascend950, `aclnnMoeTokenUnpermute` launches MoeFinalizeRoutingV2 instead, with "
    "`drop_pad_mode` 2 and `probs` as `scales`. An empty tensor is not covered.",
    signature=Signature(
        inputs=[
            Port("permuted_tokens", "the experts' outputs, [rows, hidden]"),
            Port("sorted_indices", "the row of each token's each expert, [tokens * k]"),
            Port("probs", "the weights, [tokens, k]; without them k is 1", required=False),
        ],
        outputs=[Port("unpermuted_tokens", "the sums, [tokens, hidden]")],
        attrs=[
            Attr("padded_mode", "bool", "not read by the tiler", False),
            Attr("restore_shape", "list_int", "not read by the tiler", []),
        ],
    ),
    tilers=[
        Tiler(
            rows={A2: _ROWS, A3: _ROWS},
            check=_check,
            templates=[
                Template(name="by-token", plan=_plan, launch=_launch, steps=_steps, shares=_shares)
            ],
            wires=[Wire(_KEYS, [_STRUCT])],
            hazards=[ATTR_IGNORED],
        )
    ],
    unbuilt=[ASCEND_310P, *KIRIN],
    examples={
        "Qwen3-30B-A3B, a prefill of 2048 tokens": _example(A2_PART, 2048, 2048),
        "DeepSeek-V3, a decode step of 128 tokens on A3": _example(A3_PART, 128, 7168),
    },
)
