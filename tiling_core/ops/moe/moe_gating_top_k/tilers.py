"""MoeGatingTopK takes one token at a time, so its tilers only deal tokens and pick a kernel."""

from typing import NamedTuple

from tiling_core.declare.operator import Tiler
from tiling_core.declare.signature import Row
from tiling_core.declare.template import Figures, Launch, Readback, Shares, Template
from tiling_core.engines.rows import Deal, deal_rows, dealt_shares, describe_deal
from tiling_core.engines.softmax import SOFTMAX_TILING, Softmax, plan_softmax
from tiling_core.engines.sort import SORT_RUN, merge_rounds
from tiling_core.model.arith import round_up
from tiling_core.model.hardware import WORKSPACE_BYTES
from tiling_core.model.platforms import A2, A3, A5, Platform
from tiling_core.model.wording import counted
from tiling_core.ops.moe._rules import FLOATS
from tiling_core.ops.moe.moe_gating_top_k.problem import BEST_TWO, SIGMOID, Groups, Problem, check
from tiling_core.wire.keys import PlainKey
from tiling_core.wire.scalars import FLOAT, INT64
from tiling_core.wire.structs import Member, Struct
from tiling_core.wire.wires import Wire

_DEEPSEEK_KEY, _FLAT_KEY, _GROUPED_KEY, _REGISTER_KEY = 0, 1, 2, 10000
_A2_KEYS = PlainKey(
    {
        _DEEPSEEK_KEY: "DeepSeek-V3's router: a biased sigmoid, and the best 4 of 8 groups of 32",
        _FLAT_KEY: "a choice among all experts",
        _GROUPED_KEY: "a choice of groups, and then of experts",
    }
)
_A5_KEYS = PlainKey({_REGISTER_KEY: "every kind of router, which works in vector registers"})
_DEEPSEEK_GROUPS = Groups(number=8, size=32, kept=4)
_LEAST_SCRATCH_BYTES = 256
_ROWS = [Row((dtype, dtype, dtype, "int32", "float32")) for dtype in FLOATS]


class Plan(NamedTuple):
    keys: PlainKey
    key: int
    struct: Struct
    deal: Deal


_MEMBERS = (
    Member(INT64, "needCoreNum", "cores that get tokens", "plan.deal.cores"),
    Member(INT64, "rowCount", "tokens", "problem.tokens"),
    Member(INT64, "perCoreRowCount", "tokens on each core but the last", "plan.deal.per_core"),
    Member(INT64, "lastCoreRowCount", "tokens on the last core", "plan.deal.last"),
    Member(INT64, "expertCount", "experts", "problem.experts"),
    Member(INT64, "addBias", "1 where bias is given", "problem.has_bias"),
    Member(INT64, "k", "experts kept for a token", "problem.kept"),
    Member(INT64, "kGroup", "groups kept for a token", "problem.groups.kept"),
    Member(INT64, "groupCount", "groups of experts", "problem.groups.number"),
    Member(INT64, "perGroupExpertCount", "experts in a group", "problem.groups.size"),
    Member(INT64, "perGroupExpertCountAlign", "that, padded to 32", "problem.groups.padded_size"),
    Member(INT64, "groupSelectMode", "1 to score a group's best two", "problem.group_scoring"),
    Member(INT64, "renorm", "1 to make the kept weights add up to 1", "problem.renormalises"),
    Member(INT64, "normType", "0 softmax, 1 sigmoid, 2 softplus", "problem.scoring"),
    Member(INT64, "outFlag", "1 to write every score to out", "problem.writes_scores"),
    Member(
        INT64,
        "vmsCount",
        "rounds of merging the kept groups, before the last",
        lambda figures: max(merge_rounds(figures.problem.groups.kept) - 1, 0),
    ),
    Member(FLOAT, "routedScalingFactor", "multiplies the weights", "problem.scaling"),
    Member(FLOAT, "eps", "added to the sum that divides the weights", "problem.epsilon"),
)


def _scratch_bytes(figures: Figures) -> int:
    return max(_LEAST_SCRATCH_BYTES, 4 * round_up(figures.problem.experts, SORT_RUN))


def _row_softmax(figures: Figures) -> Softmax:
    groups = figures.problem.groups
    return plan_softmax(rows=1, length=groups.number * groups.padded_size, element_bytes=4)


_A2_STRUCT = Struct(
    "MoeGatingTopKTilingData",
    *_MEMBERS,
    Member(INT64, "calTmpBufUbSize", "bytes of scratch in the UB", _scratch_bytes),
)
_A5_STRUCT = Struct(
    "MoeGatingTopKRegbaseTilingData",
    *_MEMBERS,
    Member(SOFTMAX_TILING, "softmaxTilingData", "the softmax of one token", _row_softmax),
)


def _is_deepseek_router(problem: Problem) -> bool:
    return (
        problem.groups == _DEEPSEEK_GROUPS
        and problem.kept <= _DEEPSEEK_GROUPS.size
        and problem.has_bias
        and problem.group_scoring == BEST_TWO
        and problem.scoring == SIGMOID
        and not (problem.renormalises or problem.writes_scores)
    )


def _plan_a2(problem: Problem, platform: Platform) -> Plan:
    if _is_deepseek_router(problem):
        key = _DEEPSEEK_KEY
    else:
        key = _FLAT_KEY if problem.groups.is_flat else _GROUPED_KEY
    return Plan(_A2_KEYS, key, _A2_STRUCT, deal_rows(problem.tokens, platform.aiv_cores))


def _plan_a5(problem: Problem, platform: Platform) -> Plan:
    return Plan(_A5_KEYS, _REGISTER_KEY, _A5_STRUCT, deal_rows(problem.tokens, platform.aiv_cores))


def _launch(problem: Problem, plan: Plan) -> Launch:
    return Launch(
        key=plan.keys.pack(plan.key),
        block_dim=plan.deal.cores,
        workspaces=[WORKSPACE_BYTES],
        struct=plan.struct,
    )


def _steps(problem: Problem, plan: Plan) -> list[str]:
    groups = problem.groups
    choice = (
        f"x has {counted(problem.tokens, 'token')}, and each keeps {problem.kept} of "
        f"{counted(problem.experts, 'expert')}"
    )
    if not groups.is_flat:
        choice += f", from the best {groups.kept} of {groups.number} groups of {groups.size}"
    elif groups.number > 1:
        choice += f"; the {groups.number} groups change nothing in that choice"
    return [
        f"{choice}.",
        describe_deal(plan.deal, "token"),
        f"Key {plan.key} names the kernel for {plan.keys.meanings[plan.key]}.",
    ]


def _shares(problem: Problem, readback: Readback) -> Shares:
    data = readback.decoded
    cores, per_core, last = data["needCoreNum"], data["perCoreRowCount"], data["lastCoreRowCount"]
    return dealt_shares(problem.tokens, cores, per_core, last, "tokens")


A2_TILER = Tiler(
    rows={A2: _ROWS, A3: _ROWS},
    check=check,
    templates=[
        Template(name="by-token", plan=_plan_a2, launch=_launch, steps=_steps, shares=_shares)
    ],
    wires=[Wire(_A2_KEYS, [_A2_STRUCT])],
)
A5_TILER = Tiler(
    rows={A5: _ROWS},
    check=check,
    templates=[
        Template(name="by-token", plan=_plan_a5, launch=_launch, steps=_steps, shares=_shares)
    ],
    wires=[Wire(_A5_KEYS, [_A5_STRUCT])],
)
