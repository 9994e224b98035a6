"""RotaryPositionEmbedding on Ascend950, where the shape of cos picks one of four templates."""

from typing import NamedTuple

from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.operator import Tiler
from tiling_core.declare.template import Launch, Readback, Shares
from tiling_core.engines.rows import (
    NO_PASSES,
    Deal,
    Fit,
    deal_rows,
    describe_deal,
    describe_passes,
    describe_rows,
    fit_rows,
    in_passes,
    remainder_shares,
)
from tiling_core.engines.shapes import check_copy_limits
from tiling_core.model.arith import runs
from tiling_core.model.dtypes import BYTES
from tiling_core.model.errors import Fault
from tiling_core.model.hardware import WORKSPACE_BYTES
from tiling_core.model.platforms import A5, Platform
from tiling_core.model.wording import counted
from tiling_core.ops.cache._rope import core_grid, register
from tiling_core.ops.cache._rope.register import Arrangement, Axes, Problem, template_for
from tiling_core.ops.cache._rope.rules import a5_head_faults, output_faults
from tiling_core.ops.cache.rotary_position_embedding import problem as general
from tiling_core.wire.keys import PlainKey
from tiling_core.wire.scalars import INT64
from tiling_core.wire.structs import Member, Struct
from tiling_core.wire.wires import Wire

_OWN_ROW_KEY, _ONE_ROW_KEY = 20040, 20041
_FLAT_KEYS = {
    _OWN_ROW_KEY: "a list of rows, each with its own row of cos",
    _ONE_ROW_KEY: "a list of rows, with one row of cos for all",
}
_NOT_DEALT = Deal(rows=0, available=0, cores=0, per_core=0, last=0)


def _faults(call: Call) -> list[Fault]:
    x, pairing = call.inputs["x"], general.PAIRINGS[call.attrs["mode"]]
    return a5_head_faults(x, pairing) + output_faults(call, "y", x)


def _check(call: Call) -> tuple[Problem, Inferred]:
    check_copy_limits(call)
    given = general.read_problem(call, _faults)
    problem = Problem(
        axes=_name_axes(given),
        head_size=given.head_size,
        rotated=given.head_size,
        held=given.head_size,
        element_bytes=BYTES[given.x.dtype],
        pairing=general.PAIRINGS[given.mode],
        mode_code=given.mode,
    )
    return problem, {"y": (given.x.shape, given.x.dtype)}


def _name_axes(given: general.Problem) -> Axes:
    """Tell batch, sequence and heads apart by where cos has a 1."""
    outer, middle, inner = given.x_axes
    cos_outer, cos_middle, cos_inner = given.cos_axes
    if len(given.x.shape) == 3 and cos_middle == 1 and cos_inner > 1:
        return Axes(Arrangement.SHARED_BATCH, middle, cos_batch=1, sequence=inner, heads=(1,))
    if given.cos_axes == given.x_axes:
        return Axes(Arrangement.FLAT, given.rows, cos_batch=given.rows, sequence=1, heads=(1,))
    if given.cos_axes == (1, 1, 1):
        return Axes(Arrangement.FLAT, given.rows, cos_batch=1, sequence=1, heads=(1,))
    if cos_outer == cos_inner == 1:
        return Axes(Arrangement.SHARED_BATCH, outer, cos_batch=1, sequence=middle, heads=(inner,))
    if cos_inner == 1:
        heads = middle * inner if cos_middle == 1 else inner
        return Axes(Arrangement.TOKENS_OUTSIDE, middle, cos_middle, sequence=outer, heads=(heads,))
    if cos_middle == 1:
        return Axes(Arrangement.HEADS_OUTSIDE, outer, cos_outer, sequence=inner, heads=(middle,))
    return Axes(Arrangement.HEADS_OUTSIDE, outer, cos_batch=1, sequence=middle * inner, heads=(1,))


def _flat(problem: Problem, platform: Platform) -> core_grid.Plan:
    axes = problem.axes
    deal = deal_rows(axes.batch, platform.aiv_cores)
    fit = fit_rows(platform.ub_bytes // 2, problem.row_bytes)
    has_own_cos = axes.cos_batch == axes.batch
    rows = fit.rows // 4 if has_own_cos else (fit.rows - 1) // 2
    return core_grid.Plan(
        key=_OWN_ROW_KEY if has_own_cos else _ONE_ROW_KEY,
        grid=core_grid.CoreGrid(deal, _NOT_DEALT),
        chosen_as="there is only one axis",
        fit=fit,
        cos_batch=axes.cos_batch,
        batch_per_pass=min(deal.per_core, rows),
        positions_per_pass=0,
        heads=(NO_PASSES,),
    )


def _flat_launch(_problem: Problem, plan: core_grid.Plan) -> Launch:
    cores = plan.grid.batch.cores
    return Launch(
        key=(plan.key, {}), block_dim=cores, workspaces=[WORKSPACE_BYTES], struct=_GRID_STRUCT
    )


def _flat_steps(problem: Problem, plan: core_grid.Plan) -> list[str]:
    deal = plan.grid.batch
    if plan.key == _OWN_ROW_KEY:
        holders = "x, cos, sin and y have a quarter of those each."
    else:
        holders = "One of those is for the angles, and x and y have half of the rest each."
    return [
        describe_rows("x", deal.rows, problem.head_size, problem.padded_row),
        describe_deal(deal),
        f"{register.describe_buffer(problem, plan.fit)} {holders}",
        describe_passes(in_passes(deal.per_core, plan.batch_per_pass)),
    ]


def _flat_shares(problem: Problem, readback: Readback) -> Shares:
    data = readback.decoded
    return remainder_shares(problem.axes.batch, data["blockNumB"], data["blockFactorB"], data["B"])


class _TokensPlan(NamedTuple):
    """`deal` cuts the rows of cos, and `head_deal` the heads that share one."""

    deal: Deal
    head_deal: Deal
    fit: Fit
    cos_rows_per_pass: int
    heads_per_pass: int


def _tokens_outside(problem: Problem, platform: Platform) -> _TokensPlan:
    cores, fit = platform.aiv_cores, register.fit_buffer(problem, platform)
    deal = deal_rows(problem.axes.cos_rows, cores)
    head_cores = cores // deal.cores if deal.rows <= cores // 2 else 1
    head_deal = deal_rows(problem.axes.heads[0], head_cores)
    heads = min(head_deal.per_core, fit.rows - 1)
    return _TokensPlan(deal, head_deal, fit, min(deal.per_core, fit.rows // (heads + 1)), heads)


def _tokens_launch(_problem: Problem, plan: _TokensPlan) -> Launch:
    return Launch(
        key=(register.TOKENS_OUTSIDE_KEY, {}),
        block_dim=plan.deal.cores * plan.head_deal.cores,
        workspaces=[WORKSPACE_BYTES],
        struct=_TOKENS_STRUCT,
    )


def _tokens_steps(problem: Problem, plan: _TokensPlan) -> list[str]:
    steps = [register.describe_axes(problem), describe_deal(plan.deal, "cos row")]
    if plan.head_deal.cores > 1:
        steps.append(
            f"As that is at most half of the cores, the heads are cut too, in "
            f"{plan.head_deal.cores} runs of {plan.head_deal.per_core}."
        )
    return [
        *steps,
        register.describe_buffer(problem, plan.fit),
        f"A pass takes {counted(plan.cos_rows_per_pass, 'row')} of cos, with "
        f"{counted(plan.heads_per_pass, 'head')} for each.",
    ]


def _tokens_shares(problem: Problem, readback: Readback) -> Shares:
    data = readback.decoded
    cos_runs = runs(data["blockNumBS"], data["blockFactorBS"], data["blockTailBS"])
    head_runs = runs(data["blockNumN"], data["blockFactorN"], data["blockTailN"])
    each = [cos_rows * heads for cos_rows in cos_runs for heads in head_runs]
    return Shares(each, problem.axes.cos_rows * problem.axes.heads[0], "rows")


_HEADS = Member(
    INT64, "N", "heads that share a row of cos", lambda figures: figures.problem.axes.heads[0]
)
_MODE = Member(INT64, "rotaryMode", "the attribute mode", "problem.mode_code")
_GRID_STRUCT = Struct(
    "RopeRegbaseTilingData",
    *register.shape_members(cos_batch="plan.cos_batch"),
    _HEADS,
    *core_grid.MEMBERS,
    *core_grid.head_members("N", "heads", 0),
    _MODE,
)
_TOKENS_STRUCT = Struct(
    "RopeRegbaseABTilingData",
    *register.shape_members(),
    _HEADS,
    *register.COS_ROW_MEMBERS,
    Member(INT64, "blockNumN", "runs that the heads are cut into", "plan.head_deal.cores"),
    Member(INT64, "blockFactorN", "heads in each run but the last", "plan.head_deal.per_core"),
    Member(INT64, "blockTailN", "heads in the last run", "plan.head_deal.last"),
    Member(INT64, "ubFactorBS", "rows of cos in a pass", "plan.cos_rows_per_pass"),
    Member(INT64, "ubFactorN", "heads in a pass, for each row of cos", "plan.heads_per_pass"),
    _MODE,
)

TILER = Tiler(
    rows={A5: general.ROWS},
    check=_check,
    templates=[
        template_for(Arrangement.FLAT, _flat, _flat_launch, _flat_steps, _flat_shares),
        template_for(
            Arrangement.TOKENS_OUTSIDE,
            _tokens_outside,
            _tokens_launch,
            _tokens_steps,
            _tokens_shares,
        ),
        *core_grid.templates(_GRID_STRUCT),
    ],
    wires=[
        Wire(PlainKey(core_grid.KEYS | _FLAT_KEYS), [_GRID_STRUCT]),
        Wire(PlainKey(register.TOKENS_OUTSIDE_KEYS), [_TOKENS_STRUCT]),
    ],
)
