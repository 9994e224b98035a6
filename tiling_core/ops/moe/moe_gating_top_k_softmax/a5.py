"""MoeGatingTopKSoftmax on Ascend950."""

from typing import NamedTuple

from tiling_core.declare.operator import Tiler
from tiling_core.declare.rules import shape_fault
from tiling_core.declare.template import Launch, Readback, Shares, Template
from tiling_core.engines.rows import (
    Fit,
    deal_rows,
    dealt_shares,
    describe_fit,
    describe_misfit,
    fit_rows,
    in_even_passes,
)
from tiling_core.engines.sort import SORT_RUN
from tiling_core.model.errors import refusal
from tiling_core.model.hardware import BLOCK_BYTES, WORKSPACE_BYTES
from tiling_core.model.platforms import A5, Platform
from tiling_core.ops.moe._schedule import Schedule, cut_each
from tiling_core.ops.moe.moe_gating_top_k_softmax.problem import ROWS, Problem, check
from tiling_core.wire.keys import PlainKey
from tiling_core.wire.scalars import INT64
from tiling_core.wire.structs import Member, Struct
from tiling_core.wire.wires import Wire

_MOST_EXPERTS = 2048
# Bytes of the UB for each padded expert: once, and in each row. Then for each expert that is kept.
_FIXED_BYTES, _SCORE_BYTES, _RESULT_BYTES = 8, 32, 12

_BASE_KEY, _PADDED, _FINISHED = 100000, 10, 1
_KEYS = PlainKey(
    {
        _BASE_KEY: "rows of whole runs of 32",
        _BASE_KEY + _FINISHED: "rows of whole runs of 32, with finished",
        _BASE_KEY + _PADDED: "padded rows",
        _BASE_KEY + _PADDED + _FINISHED: "padded rows, with finished",
    }
)
_STRUCT = Struct(
    "MoeGatingTopKSoftmaxRegbaseTilingData",
    Member(INT64, "rows", "tokens", "problem.tokens"),
    Member(INT64, "perCoreRowCount", "tokens on each core but the last", "plan.rows.run.length"),
    Member(INT64, "lastCoreRowCount", "tokens on the last core", "plan.rows.last_run.length"),
    Member(INT64, "perCoreLoopCount", "passes on each core but the last", "plan.rows.run.number"),
    Member(INT64, "lastCoreLoopCount", "passes on the last core", "plan.rows.last_run.number"),
    Member(INT64, "perCorePerLoopRowCount", "tokens in a pass", "plan.rows.run.each"),
    Member(INT64, "perCoreLastLoopRowCount", "tokens in a core's last pass", "plan.rows.run.last"),
    Member(
        INT64,
        "lastCorePerLoopRowCount",
        "tokens in a pass of the last core",
        "plan.rows.last_run.each",
    ),
    Member(INT64, "lastCoreLastLoopRowCount", "tokens in its last pass", "plan.rows.last_run.last"),
    Member(INT64, "expertCount", "experts", "problem.experts"),
    Member(INT64, "k", "experts kept for a token", "problem.kept"),
    Member(INT64, "expertCountAlign", "experts, padded to 32", "problem.padded"),
    Member(INT64, "kAlign", "experts kept, padded to 8", "problem.kept_padded"),
    Member(
        INT64,
        "padNegInfCount",
        "experts after the whole runs of 32",
        lambda figures: figures.problem.experts % SORT_RUN,
    ),
    Member(
        INT64,
        "sortRepeatTimes",
        "runs of 32 in a padded row",
        lambda figures: figures.problem.padded // SORT_RUN,
    ),
)


class Plan(NamedTuple):
    fit: Fit
    rows: Schedule


def _plan(problem: Problem, platform: Platform) -> Plan:
    if problem.experts > _MOST_EXPERTS:
        raise refusal(shape_fault(problem.x, f"have at most {_MOST_EXPERTS} experts on Ascend950"))
    fit = fit_rows(
        platform.ub_bytes - _FIXED_BYTES * problem.padded,
        _SCORE_BYTES * problem.padded + _RESULT_BYTES * problem.kept_padded + BLOCK_BYTES,
    )
    if fit.rows == 0:
        rule = f"have fewer experts, or upstream's tiler crashes: {describe_misfit(fit)}"
        raise refusal(shape_fault(problem.x, rule))
    deal = deal_rows(problem.tokens, platform.aiv_cores)
    return Plan(fit, cut_each(deal, in_even_passes, fit.rows))


def _launch(problem: Problem, plan: Plan) -> Launch:
    is_padded = problem.padded > problem.experts
    return Launch(
        key=_KEYS.pack(_BASE_KEY + _PADDED * is_padded + _FINISHED * problem.has_finished),
        block_dim=plan.rows.deal.cores,
        workspaces=[WORKSPACE_BYTES],
        struct=_STRUCT,
    )


def _steps(problem: Problem, plan: Plan) -> list[str]:
    return [problem.describe(), describe_fit(*plan.fit), *plan.rows.describe("token")]


def _shares(problem: Problem, readback: Readback) -> Shares:
    per_core, last = readback.decoded["perCoreRowCount"], readback.decoded["lastCoreRowCount"]
    return dealt_shares(problem.tokens, readback.block_dim or 0, per_core, last, "tokens")


TILER = Tiler(
    rows={A5: ROWS},
    check=check,
    templates=[
        Template(name="whole-row", plan=_plan, launch=_launch, steps=_steps, shares=_shares)
    ],
    wires=[Wire(_KEYS, [_STRUCT])],
)
