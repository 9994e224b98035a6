"""MoeGatingTopKSoftmax on A2 and A3: a fast kernel for few results, or the toolkit's helpers."""

from typing import NamedTuple

from tiling_core.declare.operator import Tiler
from tiling_core.declare.scope import unbuilt
from tiling_core.declare.template import Declined, Launch, Readback, Shares, Template
from tiling_core.engines.rows import (
    Fit,
    deal_rows,
    dealt_shares,
    describe_fit,
    describe_misfit,
    fit_rows,
    in_even_passes,
    padded_length,
)
from tiling_core.engines.softmax import Softmax, plan_softmax, softmax_scratch_bytes
from tiling_core.engines.top_k import TopK, top_k_scratch_bytes
from tiling_core.model.hardware import BLOCK_BYTES, BLOCK_FLOATS
from tiling_core.model.platforms import A2, A3, Platform
from tiling_core.ops.moe._schedule import Schedule, cut_alike
from tiling_core.ops.moe.moe_gating_top_k_softmax import a2_wire as wire
from tiling_core.ops.moe.moe_gating_top_k_softmax.problem import ROWS, Problem, check
from tiling_core.wire.wires import Wire

_FAST_MOST_EXPERTS, _FAST_MOST_KEPT = max(wire.FAST_KERNELS), 8
# Bytes of the fast kernel's UB: for each padded expert of a row, and beside those once and a row.
_FAST_SCORE_BYTES, _FAST_EXTRA_BYTES = 24, 96
_INDEX_BYTES = 4


class FastPlan(NamedTuple):
    key: int
    fit: Fit
    rows: Schedule


class Helpers(NamedTuple):
    """What the toolkit's helpers need for one size of pass."""

    softmax: Softmax
    top_k: TopK


class WholeRowPlan(NamedTuple):
    key: int
    fit: Fit
    rows: Schedule
    is_doubled: bool
    full_pass: Helpers
    last_pass: Helpers
    last_core_pass: Helpers


def _schedule(problem: Problem, platform: Platform, fit: Fit) -> Schedule:
    deal = deal_rows(problem.tokens, platform.aiv_cores)
    return cut_alike(deal, in_even_passes(deal.per_core, fit.rows))


def _plan_fast(problem: Problem, platform: Platform) -> FastPlan | Declined:
    experts = problem.experts
    if experts > _FAST_MOST_EXPERTS:
        return Declined(f"there are {experts} experts, above {_FAST_MOST_EXPERTS}")
    if experts > BLOCK_FLOATS and experts % BLOCK_FLOATS:
        return Declined(f"{BLOCK_FLOATS} does not divide the {experts} experts")
    if problem.kept > _FAST_MOST_KEPT:
        return Declined(f"k is {problem.kept}, above {_FAST_MOST_KEPT}")
    row_bytes = _FAST_SCORE_BYTES * problem.padded + _FAST_EXTRA_BYTES
    fit = fit_rows(platform.ub_bytes - _FAST_EXTRA_BYTES, row_bytes)
    return FastPlan(wire.fast_key(problem.x.dtype, experts), fit, _schedule(problem, platform, fit))


def _working_bytes(problem: Problem) -> int:
    """The helpers have no bfloat16, which is widened to float32."""
    return 2 if problem.x.dtype == "float16" else 4


def _fit_whole_rows(problem: Problem, ub_bytes: int) -> Fit:
    """The softmax and the top-k use one scratch buffer in turn, so the needier one decides."""
    size, padded = _working_bytes(problem), problem.padded
    results = size * padded_length(problem.kept, size) + _INDEX_BYTES * problem.kept_padded
    row_bytes = padded * (size + 4) + results + BLOCK_BYTES
    room = ub_bytes - _INDEX_BYTES * padded
    for_softmax = fit_rows(room, row_bytes + softmax_scratch_bytes(padded, size))
    for_top_k = fit_rows(room - top_k_scratch_bytes(padded), row_bytes)
    return for_softmax if for_softmax.rows <= for_top_k.rows else for_top_k


def _helpers(problem: Problem, rows: int) -> Helpers:
    size = _working_bytes(problem)
    softmax = plan_softmax(rows, problem.padded, size)
    return Helpers(softmax, TopK(rows, problem.padded, problem.kept, size))


def _plan_whole_rows(problem: Problem, platform: Platform) -> WholeRowPlan:
    doubled = _fit_whole_rows(problem, platform.ub_bytes // 2)
    is_doubled = doubled.rows > 0
    fit = doubled if is_doubled else _fit_whole_rows(problem, platform.ub_bytes)
    if fit.rows == 0:
        what = f"x has {problem.experts} experts, so that {describe_misfit(fit)}"
        raise unbuilt(f"{problem.x.pointer}/shape", what)
    rows = _schedule(problem, platform, fit)
    return WholeRowPlan(
        key=wire.whole_row_key(problem.x.dtype, is_doubled),
        fit=fit,
        rows=rows,
        is_doubled=is_doubled,
        full_pass=_helpers(problem, rows.run.each),
        last_pass=_helpers(problem, rows.run.last),
        last_core_pass=_helpers(problem, rows.last_run.last),
    )


def _launch(problem: Problem, plan: FastPlan | WholeRowPlan) -> Launch:
    is_fast = isinstance(plan, FastPlan)
    return Launch(
        key=(wire.FAST_KEYS if is_fast else wire.WHOLE_ROW_KEYS).pack(plan.key),
        block_dim=plan.rows.deal.cores,
        workspaces=[0],
        struct=wire.FAST_STRUCT if is_fast else wire.WHOLE_ROW_STRUCT,
    )


def _fast_steps(problem: Problem, plan: FastPlan) -> list[str]:
    return [problem.describe(), describe_fit(*plan.fit), *plan.rows.describe("token")]


def _whole_row_steps(problem: Problem, plan: WholeRowPlan) -> list[str]:
    buffers = (
        "A row fits half of the UB, so the buffers are doubled and a pass has that half."
        if plan.is_doubled
        else "A row does not fit half of the UB, so the buffers are single."
    )
    return [problem.describe(), buffers, describe_fit(*plan.fit), *plan.rows.describe("token")]


def _shares(problem: Problem, readback: Readback) -> Shares:
    data = readback.decoded
    cores, per_core, last = data["blockNum"], data["blockFormer"], data["blockTail"]
    return dealt_shares(problem.tokens, cores, per_core, last, "tokens")


TILER = Tiler(
    rows={A2: ROWS, A3: ROWS},
    check=check,
    templates=[
        Template(
            name="fast",
            when="where k is at most 8, and the experts are under 8 or a multiple of 8 up to 1024",
            plan=_plan_fast,
            launch=_launch,
            steps=_fast_steps,
            shares=_shares,
        ),
        Template(
            name="whole-row",
            when="where a row fits the UB",
            plan=_plan_whole_rows,
            launch=_launch,
            steps=_whole_row_steps,
            shares=_shares,
        ),
    ],
    wires=[
        Wire(wire.FAST_KEYS, [wire.FAST_STRUCT]),
        Wire(wire.WHOLE_ROW_KEYS, [wire.WHOLE_ROW_STRUCT]),
    ],
)
