"""Halving an axis before the last on Ascend950: the cores form a grid over the rows of y."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from tiling_core.declare.template import Declined, Launch, Readback, Shares, Template
from tiling_core.engines.rows import (
    Deal,
    Fit,
    Passes,
    deal_rows,
    describe_deal,
    describe_fit,
    in_passes,
    remainder_shares,
)
from tiling_core.model.hardware import LEAST_WORKSPACE_BYTES
from tiling_core.model.hazards import ATTR_IGNORED, WarningItem
from tiling_core.model.platforms import Platform
from tiling_core.model.wording import counted
from tiling_core.ops.quant.dequant_swiglu_quant.a5 import kernels
from tiling_core.ops.quant.dequant_swiglu_quant.a5.kernels import Uses, every_use, uses_of
from tiling_core.ops.quant.dequant_swiglu_quant.groups import ACTIVATES_RIGHT
from tiling_core.ops.quant.dequant_swiglu_quant.problem import Problem
from tiling_core.wire.keys import PlainKey
from tiling_core.wire.scalars import INT64
from tiling_core.wire.structs import Member, Struct
from tiling_core.wire.wires import Wire

_ROW_EXTRA_BYTES = 64


def _key(uses: Uses) -> int:
    return 100_000 + 1000 * uses.bias + 100 * uses.activation_scale + 10 * uses.quant_scale


def _pair(name: str, meaning: str, source: str) -> list[Member]:
    return [
        Member(INT64, f"{name}0", f"{meaning}, in slices", f"plan.slices.{source}"),
        Member(INT64, f"{name}1", f"{meaning}, in a slice's rows", f"plan.rows.{source}"),
    ]


_KEYS = PlainKey(
    {
        _key(uses): f"an earlier axis halved, {uses.describe()}"
        for uses in every_use(is_dynamic=True)
        if not uses.group_index
    }
)
_STRUCT = Struct(
    "DequantSwigluQuantV35NlastTilingData",
    Member(INT64, "inDim0", "slices: the axes before the halved one", "plan.slices.deal.rows"),
    Member(
        INT64, "inDim1", "rows of x in a slice", lambda figures: 2 * figures.plan.rows.deal.rows
    ),
    Member(INT64, "inDim2", "elements in a row", "problem.length"),
    Member(INT64, "outDim1", "rows of y in a slice", "plan.rows.deal.rows"),
    *_pair("blockNum", "cores along the grid", "deal.cores"),
    *_pair("blockFormer", "a core's share", "deal.per_core"),
    *_pair("ubFormer", "a pass", "run.each"),
    *_pair("ubLoopOfFormerBlock", "a core's passes", "run.number"),
    *_pair("ubLoopOfTailBlock", "the last core's passes", "last_run.number"),
    *_pair("ubTailOfFormerBlock", "a core's last pass", "run.last"),
    *_pair("ubTailOfTailBlock", "the last core's last pass", "last_run.last"),
    ACTIVATES_RIGHT,
    kernels.ROUNDING,
)


class _Direction(NamedTuple):
    """One direction of the grid: how it is dealt, and the passes of a core and of the last."""

    deal: Deal
    run: Passes
    last_run: Passes


class _Plan(NamedTuple):
    slices: _Direction
    rows: _Direction
    fit: Fit


def _direction(deal: Deal, fit: int) -> _Direction:
    each = min(deal.per_core, fit)
    return _Direction(deal, in_passes(deal.per_core, each), in_passes(deal.last, each))


def _plan(problem: Problem, platform: Platform) -> _Plan | Declined:
    if problem.axis == len(problem.shape) - 1:
        return Declined("the last axis is halved")
    room = platform.ub_bytes - kernels.RESERVED_BYTES - 2 * kernels.float_row_bytes(problem)
    fit, cores = kernels.fit_whole_rows(problem, room, _ROW_EXTRA_BYTES), platform.aiv_cores
    slices = deal_rows(math.prod(problem.halved[: problem.axis]), cores)
    rows = deal_rows(math.prod(problem.halved[problem.axis : -1]), cores // slices.cores)
    slices_that_fit = max(1, fit.rows // rows.per_core)
    return _Plan(_direction(slices, slices_that_fit), _direction(rows, fit.rows), fit)


def _warnings(problem: Problem) -> Iterator[WarningItem]:
    why = (
        f"reaches neither the key nor the struct where axis {problem.axis}, not the last, is halved"
    )
    if not problem.is_dynamic:
        yield ATTR_IGNORED.warning(f'quant_mode "static" {why}; the launch is that of "dynamic"')
    if problem.swiglu_mode:
        yield ATTR_IGNORED.warning(f"swiglu_mode 1 {why}; the launch is that of 0")


def _launch(problem: Problem, plan: _Plan) -> Launch:
    return Launch(
        key=_KEYS.pack(_key(uses_of(problem))),
        block_dim=plan.slices.deal.cores * plan.rows.deal.cores,
        workspaces=[LEAST_WORKSPACE_BYTES],
        struct=_STRUCT,
        warnings=[*_warnings(problem)],
    )


def _steps(problem: Problem, plan: _Plan) -> list[str]:
    slices, rows = plan.slices, plan.rows
    return [
        f"Axis {problem.axis} of x is halved, so y is {counted(slices.deal.rows, 'slice')} of "
        f"{counted(rows.deal.rows, 'row')} of {problem.columns} {problem.result}.",
        f"The slices are dealt first. {describe_deal(slices.deal, 'slice')}",
        f"Each of those shares is then divided by rows. {describe_deal(rows.deal)}",
        describe_fit(*plan.fit),
        f"A pass takes {counted(rows.run.each, 'row')} of {counted(slices.run.each, 'slice')}.",
    ]


def _shares(problem: Problem, tiling: Readback) -> Shares:
    data, total = tiling.decoded, problem.rows // 2
    slices = remainder_shares(total, data["blockNum0"], data["blockFormer0"], data["inDim0"])
    rows = remainder_shares(total, data["blockNum1"], data["blockFormer1"], data["outDim1"])
    return Shares([down * across for down in slices.each for across in rows.each], total, "rows")


TEMPLATE = Template(
    name="earlier-axis",
    when="where an axis before the last is halved",
    plan=_plan,
    launch=_launch,
    steps=_steps,
    shares=_shares,
)
WIRE = Wire(_KEYS, [_STRUCT])
