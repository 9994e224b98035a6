"""ApplyRotaryPosEmb on A2 and A3: its rules, and the struct."""

from typing import NamedTuple

from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.operator import Tiler
from tiling_core.declare.rules import shape_fault
from tiling_core.declare.template import Figures, Launch, Readback, Shares, Template
from tiling_core.engines.rows import dealt_shares
from tiling_core.model.errors import Fault
from tiling_core.model.hardware import WORKSPACE_BYTES
from tiling_core.model.hazards import ATTR_IGNORED
from tiling_core.model.platforms import A2, A3
from tiling_core.model.wording import listed, quote
from tiling_core.ops.cache._rope.rules import HALF
from tiling_core.ops.cache.apply_rotary_pos_emb import a2_plan
from tiling_core.ops.cache.apply_rotary_pos_emb.a2_plan import Plan
from tiling_core.ops.cache.apply_rotary_pos_emb.problem import (
    BSND,
    ROWS,
    TND,
    Family,
    Problem,
    read_problem,
)
from tiling_core.wire.keys import PlainKey
from tiling_core.wire.scalars import INT64
from tiling_core.wire.structs import Member, Struct
from tiling_core.wire.wires import Wire

_HEAD_SIZES = (64, 128)
_MOST_HEADS = 255

_KEYS = {
    a2_plan.ONE_TOKEN_KEY: "one token on each core",
    a2_plan.LOAD_AHEAD_KEY: "more tokens are loaded than are computed at once",
    a2_plan.LOAD_AND_COMPUTE_KEY: "each load of tokens is computed at once",
}


def _faults(call: Call, problem: Problem) -> list[Fault]:
    faults = [
        shape_fault(tensor, f"have {listed(_HEAD_SIZES)} channels, on A2 and A3")
        for tensor in (call.inputs["query"], call.inputs["cos"])
        if tensor.shape[-1] not in _HEAD_SIZES
    ]
    if problem.heads > _MOST_HEADS:
        message = (
            f"query has {problem.query_heads} heads and key {problem.key_heads}, but A2 and A3 "
            f"take at most {_MOST_HEADS} together"
        )
        faults.append(Fault("/inputs/query/shape", message))
    return faults


_FAMILY = Family(layouts=(BSND, TND), batch_may_share_cos=False, faults=_faults)


def _check(call: Call) -> tuple[Problem, Inferred]:
    if (mode := call.attrs["rotary_mode"]) != HALF.name:
        message = f"rotary_mode is {quote(mode)}, but A2 and A3 always rotate by halves"
        call.warnings.append(ATTR_IGNORED.warning(message))
    return read_problem(call, _FAMILY)


def _launch(_problem: Problem, plan: Plan) -> Launch:
    cores = plan.deal.cores
    return Launch(key=(plan.key, {}), block_dim=cores, workspaces=[WORKSPACE_BYTES], struct=_STRUCT)


def _shares(problem: Problem, readback: Readback) -> Shares:
    data = readback.decoded
    if readback.tiling_key == a2_plan.ONE_TOKEN_KEY:
        per_core = last = 1
    else:
        per_core = data["preCLTimes"] * data["preCBatchB"] + data["preCBatchL"]
        last = data["lastCLTimes"] * data["preCBatchB"] + data["lastCBatchL"]
    tokens = problem.batch * problem.sequence
    return dealt_shares(tokens, data["useCoreNum"], per_core, last, "tokens")


class _Sizes(NamedTuple):
    """The bytes of the UB's buffers, and the elements of a core's and of a token's part."""

    problem: Problem
    plan: Plan
    loops: a2_plan.Loops
    heads_buffer: int
    swapped_buffer: int
    cos_buffer: int
    sin_buffer: int
    core_query: int
    core_key: int
    core_cos: int
    token_query: int
    token_key: int
    half: int


def _sizes(figures: Figures) -> _Sizes:
    problem, plan = figures.problem, figures.plan
    token, tokens = plan.token, plan.deal.per_core
    loaded, computed = max(plan.loops.per_load, 1), max(plan.loops.per_step, 1)
    return _Sizes(
        problem,
        plan,
        plan.loops,
        heads_buffer=loaded * token.heads_bytes,
        swapped_buffer=computed * token.heads_bytes,
        cos_buffer=loaded * token.cos_bytes,
        sin_buffer=computed * token.wide_sin_bytes,
        core_query=tokens * problem.query_heads * problem.head_size,
        core_key=tokens * problem.key_heads * problem.key_size,
        core_cos=tokens * problem.rotated,
        token_query=problem.query_heads * problem.rotated,
        token_key=problem.key_heads * problem.rotated,
        half=problem.rotated // 2,
    )


_MEMBERS = (
    ("useCoreNum", "cores that get tokens", "plan.deal.cores"),
    ("lastDim", "channels of a head that turn", "problem.rotated"),
    ("halfNum", "half of those channels", "half"),
    ("preCBatchB", "tokens in a full load", "loops.per_load"),
    ("preCBatchL", "tokens in a core's last load", "loops.loads.last"),
    ("lastCBatchL", "the same for the last core", "loops.last_core_loads.last"),
    ("comBatchBB", "tokens that a full step computes", "loops.per_step"),
    ("comBatchBBL", "tokens in the last step of a full load", "loops.full_load_steps.last"),
    ("comBatchBLL", "tokens in the last step of a last load", "loops.last_load_steps.last"),
    ("comBatchLLL", "the same for the last core", "loops.last_core_steps.last"),
    ("qPart1Ub", "bytes of the buffer for query and key", "heads_buffer"),
    ("q2q1Part1Ub", "bytes of the buffer for their swapped halves", "swapped_buffer"),
    ("cosPart1Ub", "bytes of the buffer for cos", "cos_buffer"),
    ("sin1UbSize", "bytes of the buffer for sin as it is computed", "sin_buffer"),
    ("preCLTimes", "loads before a core's last", "loops.loads.before_last"),
    ("lastCLTimes", "the same for the last core", "loops.last_core_loads.before_last"),
    ("preCBBTimes", "steps before the last of a full load", "loops.full_load_steps.before_last"),
    ("preCBLTimes", "steps before the last of a last load", "loops.last_load_steps.before_last"),
    ("preCLLTimes", "the same for the last core", "loops.last_core_steps.before_last"),
    ("qCoreOffset", "elements of query between two cores' starts", "core_query"),
    ("kCoreOffset", "elements of key between two cores' starts", "core_key"),
    ("cosCoreOffset", "elements of cos between two cores' starts", "core_cos"),
    ("qcdNum", "elements of a token's query that turn", "token_query"),
    ("kcdNum", "elements of a token's key that turn", "token_key"),
    ("coscdNum", "elements of a token's cos", "problem.rotated"),
    ("qkcNum", "heads of query and key", "problem.heads"),
    ("mulNum", "a token's 32-byte blocks; under key 1, its elements", "plan.counts.multiply"),
    ("qcdHalfNum", "half of qcdNum; under key 1, repeats in a head", "plan.counts.halves"),
    ("dstRepSBr", "blocks in a head as it is computed", "plan.token.computed_blocks"),
    ("blockLenQ", "blocks in a query; under key 1, in half a head", "plan.counts.query_blocks"),
    ("srcStrideK", "blocks in a key; 0 under key 1", "plan.counts.key_blocks"),
    ("blockLenq2q1", "blocks in half a computed head; 0 under key 1", "plan.counts.half_blocks"),
    ("mask", "elements in one repeat of a vector instruction", "plan.token.lanes"),
    ("qcNum", "heads of query", "problem.query_heads"),
    ("kcNum", "heads of key", "problem.key_heads"),
    ("qDim3", "channels in a head of query", "problem.head_size"),
    ("kDim3", "channels in a head of key", "problem.key_size"),
    ("blockMoveQ", "blocks in a head as it is stored", "plan.token.stored_blocks"),
)
_STRUCT = Struct(
    "ApplyRotaryPosEmbTilingData", *(Member(INT64, *member) for member in _MEMBERS), source=_sizes
)

TILER = Tiler(
    rows={A2: ROWS, A3: ROWS},
    check=_check,
    templates=[
        Template(
            name=name, when=when, plan=plan, launch=_launch, steps=a2_plan.steps, shares=_shares
        )
        for name, when, plan in (
            ("one-token", "where each token has a core, and fits its UB", a2_plan.one_token),
            (
                "many-tokens",
                "where cores take tokens in several loads or steps",
                a2_plan.many_tokens,
            ),
        )
    ],
    wires=[Wire(PlainKey(_KEYS), [_STRUCT])],
    hazards=[ATTR_IGNORED],
)
