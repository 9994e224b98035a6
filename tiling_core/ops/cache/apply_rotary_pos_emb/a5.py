"""ApplyRotaryPosEmb on Ascend950, where the layout and the batch of cos pick the template."""

from typing import NamedTuple

from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.operator import Tiler
from tiling_core.declare.rules import shape_fault
from tiling_core.declare.scope import unbuilt
from tiling_core.declare.template import Launch, Readback, Shares
from tiling_core.engines.rows import (
    Deal,
    Fit,
    Passes,
    deal_rows,
    dealt_shares,
    describe_deal,
    describe_passes,
    in_even_passes,
)
from tiling_core.model.dtypes import BYTES
from tiling_core.model.errors import Fault
from tiling_core.model.hardware import WORKSPACE_BYTES
from tiling_core.model.hazards import SHAPE_MISMATCH
from tiling_core.model.platforms import A5, Platform
from tiling_core.model.wording import counted, listed, quote
from tiling_core.ops.cache._rope import core_grid, register, rules
from tiling_core.ops.cache._rope.register import Arrangement, Axes, Problem, template_for
from tiling_core.ops.cache.apply_rotary_pos_emb import problem as general
from tiling_core.ops.cache.apply_rotary_pos_emb.problem import BNSD, BSND, SBND, TND
from tiling_core.wire.keys import PlainKey
from tiling_core.wire.scalars import BOOL, INT64
from tiling_core.wire.structs import Member, Struct
from tiling_core.wire.wires import Wire

_PAIRINGS = {each.name: each for each in (rules.HALF, rules.INTERLEAVE, rules.QUARTER)}
_MODE_CODES = {"half": 1, "interleave": 2, "quarter": 3}


def _faults(call: Call, given: general.Problem) -> list[Fault]:
    query, key, mode = call.inputs["query"], call.inputs["key"], call.attrs["rotary_mode"]
    if mode in _PAIRINGS:
        faults = rules.a5_head_faults(query, _PAIRINGS[mode])
    else:
        message = f"rotary_mode is {quote(mode)}, but must be {listed(map(quote, _PAIRINGS))}"
        faults = [Fault("/attrs/rotary_mode", message, [*_PAIRINGS])]
    if given.key_size > given.head_size:
        faults.append(shape_fault(key, f"have no more channels than query's {given.head_size}"))
    faults += rules.output_faults(call, "query", query)
    return faults + rules.output_faults(call, "key", key)


_FAMILY = general.Family(layouts=(BSND, SBND, BNSD, TND), batch_may_share_cos=True, faults=_faults)


def _check(call: Call) -> tuple[Problem, Inferred]:
    given, inferred = general.read_problem(call, _FAMILY)
    layout, pairing = call.attrs["layout"], _PAIRINGS[call.attrs["rotary_mode"]]
    if given.rotated % pairing.multiple:
        what = f"cos has {given.rotated} channels, which is no multiple of {pairing.multiple}"
        raise unbuilt("/inputs/cos/shape", what)
    if given.key_size != given.head_size:
        message = (
            f"key has a head size of {given.key_size}, but the kernel is told only query's, "
            f"{given.head_size}"
        )
        call.warnings.append(SHAPE_MISMATCH.warning(message))
    problem = Problem(
        axes=_name_axes(given, layout),
        head_size=given.head_size,
        rotated=given.rotated,
        held=given.head_size if layout == BNSD else given.rotated,
        element_bytes=BYTES[given.dtype],
        pairing=pairing,
        mode_code=_MODE_CODES[pairing.name],
    )
    return problem, inferred


def _name_axes(given: general.Problem, layout: int) -> Axes:
    heads = given.query_heads, given.key_heads
    if layout == BNSD:
        arrangement = Arrangement.HEADS_OUTSIDE
    elif layout == BSND and given.cos_batch != given.batch:
        arrangement = Arrangement.SHARED_BATCH
    else:
        arrangement = Arrangement.TOKENS_OUTSIDE
    if layout == SBND and given.cos_batch == 1:
        # The heads of all the batch lie together, and share a row of cos.
        heads = given.batch * given.query_heads, given.batch * given.key_heads
    return Axes(arrangement, given.batch, given.cos_batch, given.sequence, heads)


class _TokensPlan(NamedTuple):
    """`deal` cuts the rows of cos, and `heads` the query and key heads that share one."""

    deal: Deal
    fit: Fit
    cos_rows_per_pass: int
    heads: Passes


def _tokens_outside(problem: Problem, platform: Platform) -> _TokensPlan:
    deal = deal_rows(problem.axes.cos_rows, platform.aiv_cores)
    fit, heads = register.fit_buffer(problem, platform), sum(problem.axes.heads)
    cos_rows = min(deal.per_core, max(1, fit.rows // (heads + 1)))
    return _TokensPlan(deal, fit, cos_rows, in_even_passes(heads, fit.rows - 1))


def _launch(_problem: Problem, plan: _TokensPlan) -> Launch:
    return Launch(
        key=(register.TOKENS_OUTSIDE_KEY, {}),
        block_dim=plan.deal.cores,
        workspaces=[WORKSPACE_BYTES],
        struct=_TOKENS_STRUCT,
    )


def _steps(problem: Problem, plan: _TokensPlan) -> list[str]:
    return [
        register.describe_axes(problem),
        describe_deal(plan.deal, "cos row"),
        register.describe_buffer(problem, plan.fit),
        f"A pass takes {counted(plan.cos_rows_per_pass, 'row')} of cos.",
        describe_passes(plan.heads, "For each row of cos, a run", "head"),
    ]


def _shares(problem: Problem, readback: Readback) -> Shares:
    data = readback.decoded
    runs = data["blockNumBS"], data["blockFactorBS"], data["blockTailBS"]
    return dealt_shares(problem.axes.cos_rows, *runs, unit="rows of cos")


_HEADS = (
    Member(INT64, "QN", "query heads at a row of cos", lambda known: known.problem.axes.heads[0]),
    Member(INT64, "KN", "key heads at a row of cos", lambda known: known.problem.axes.heads[1]),
)
_ROTATION = (
    Member(INT64, "rotaryMode", "1 for half, 2 interleave, 3 quarter", "problem.mode_code"),
    Member(INT64, "realDim", "channels of a head that turn", "problem.rotated"),
    Member(BOOL, "isPartialRope", "whether some channels do not turn", "problem.is_partial"),
)
_GRID_STRUCT = Struct(
    "ApplyRotaryPosEmbRegbaseTilingData",
    *register.shape_members(cos_batch="plan.cos_batch"),
    *_HEADS,
    *core_grid.MEMBERS,
    *core_grid.head_members("QN", "query heads", 0),
    *core_grid.head_members("KN", "key heads", 1),
    *_ROTATION,
)
_TOKENS_STRUCT = Struct(
    "ApplyRotaryPosEmbRegbaseABTilingData",
    *register.shape_members(),
    *_HEADS,
    *register.COS_ROW_MEMBERS,
    Member(INT64, "ubFactorBS", "rows of cos in a pass", "plan.cos_rows_per_pass"),
    Member(INT64, "ubLoopN", "passes over the heads of query and key", "plan.heads.number"),
    Member(INT64, "ubFactorN", "heads in a pass, for each row of cos", "plan.heads.each"),
    Member(INT64, "ubTailN", "heads in the last pass", "plan.heads.last"),
    *_ROTATION,
)

TILER = Tiler(
    rows={A5: general.ROWS},
    check=_check,
    templates=[
        template_for(Arrangement.TOKENS_OUTSIDE, _tokens_outside, _launch, _steps, _shares),
        *core_grid.templates(_GRID_STRUCT),
    ],
    wires=[
        Wire(PlainKey(core_grid.KEYS), [_GRID_STRUCT]),
        Wire(PlainKey(register.TOKENS_OUTSIDE_KEYS), [_TOKENS_STRUCT]),
    ],
    hazards=[SHAPE_MISMATCH],
)
