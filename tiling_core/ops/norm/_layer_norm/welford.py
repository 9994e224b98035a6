"""Ascend950's template for a long row, whose mean and variance are updated piece by piece."""

from typing import NamedTuple

from tiling_core.declare.template import Readback, Shares
from tiling_core.engines.rows import (
    Deal,
    Passes,
    deal_rows,
    describe_deal,
    describe_passes,
    in_passes,
    leading_shares,
    most_that_fit,
)
from tiling_core.model.hardware import REGISTER_FLOATS, WORKSPACE_BYTES
from tiling_core.model.platforms import Platform
from tiling_core.ops.norm._layer_norm.library import welford_scratch_bytes
from tiling_core.ops.norm._layer_norm.problem import (
    LENGTH,
    PADDED,
    ROWS,
    Problem,
    absence_members,
    epsilon_member,
    keys_by_mix,
)
from tiling_core.ops.norm._layer_norm.way import Way
from tiling_core.wire.scalars import INT64
from tiling_core.wire.structs import Member, Struct

_KEY = 400
_RESERVED = 5120
# An element has a running mean and variance in float32.
_RUNNING_BYTES, _RUNNING_OVERHEAD = 8, 1024


class _Plan(NamedTuple):
    """`runs` cuts the rows into the cores' shares, and `pieces` cuts one row."""

    key: int
    cores: int
    deal: Deal
    runs: Passes
    longest: int
    pieces: Passes
    running_bytes: int
    scratch_bytes: int


def _plan(problem: Problem, platform: Platform) -> _Plan:
    x, room = problem.x, platform.ub_bytes - _RESERVED
    parameter_bytes = problem.parameters * problem.parameter_bytes
    element_cost = 4 * x.element_bytes + 2 * parameter_bytes + _RUNNING_BYTES

    def cost(registers: int) -> int:
        piece = registers * REGISTER_FLOATS
        return piece * element_cost + welford_scratch_bytes(piece)

    longest = REGISTER_FLOATS * most_that_fit(cost, room, room // REGISTER_FLOATS)
    # Quirk: upstream takes one step less than fits, and keeps the sizes of the step that failed.
    piece, failed = longest - REGISTER_FLOATS, longest + REGISTER_FLOATS
    deal = deal_rows(x.rows, platform.aiv_cores)
    return _Plan(
        key=problem.key_from(_KEY),
        cores=deal.cores,
        deal=deal,
        runs=in_passes(x.rows, deal.per_core),
        longest=longest,
        pieces=in_passes(x.length, piece),
        running_bytes=_RUNNING_BYTES * failed + _RUNNING_OVERHEAD,
        scratch_bytes=welford_scratch_bytes(failed),
    )


def _describe(_: Problem, plan: _Plan) -> list[str]:
    return [
        describe_deal(plan.deal),
        f"With their working buffers the UB holds {plan.longest} elements, and a piece is "
        f"{REGISTER_FLOATS} fewer.",
        describe_passes(plan.pieces, "A row", "element"),
    ]


def _shares(problem: Problem, tiling: Readback) -> Shares:
    members = tiling.decoded
    return leading_shares(
        problem.x.rows,
        cores=members["numBlocks"],
        leading=members["mainBlockCount"],
        each_leading=members["mainBlockFactor"],
        each_other=members["tailBlockFactor"],
    )


def welford(op: str) -> Way[_Plan]:
    return Way(
        name="Welford",
        when="to rows that the UB does not hold",
        keys=keys_by_mix(_KEY, "a row in pieces, by Welford's method"),
        struct=Struct(
            f"{op}TilingDataWelford",
            Member(INT64, "M", *ROWS),
            Member(INT64, "N", *LENGTH),
            Member(INT64, "rAlign", *PADDED),
            Member(INT64, "numBlocks", "cores launched", "plan.cores"),
            Member(INT64, "mainBlockCount", "cores that get a full run", "plan.runs.whole"),
            Member(INT64, "mainBlockFactor", "rows in a full run", "plan.runs.each"),
            Member(INT64, "tailBlockFactor", "rows left for one more core", "plan.runs.rest"),
            Member(INT64, "tileLength", "elements in a piece of a row", "plan.pieces.each"),
            Member(INT64, "welfordTempSize", "bytes of running statistics", "plan.running_bytes"),
            Member(INT64, "welfordUpdateTimes", "full pieces of a row", "plan.pieces.whole"),
            Member(INT64, "welfordUpdateTail", "elements left after those", "plan.pieces.rest"),
            *absence_members(INT64),
            Member(INT64, "apiTempBufferSize", "bytes of library scratch", "plan.scratch_bytes"),
            epsilon_member("epsilon"),
        ),
        workspace=WORKSPACE_BYTES,
        plan=_plan,
        describe=_describe,
        shares=_shares,
    )
