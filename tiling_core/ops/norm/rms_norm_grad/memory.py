"""RmsNormGrad before Ascend950. Its tiles are fixed, whatever the size of the UB."""

from typing import NamedTuple

from tiling_core.declare.scope import unbuilt
from tiling_core.declare.template import Declined, Launch, Readback, Shares, Template
from tiling_core.engines.rows import (
    NO_PASSES,
    Deal,
    Passes,
    deal_rows,
    dealt_shares,
    describe_deal,
    describe_passes,
    in_passes,
)
from tiling_core.model.arith import MIB, round_down, unsigned
from tiling_core.model.hardware import WORKSPACE_BYTES
from tiling_core.model.platforms import A2, A3, Platform
from tiling_core.model.wording import counted
from tiling_core.ops.norm._dtypes import DIGITS
from tiling_core.ops.norm.rms_norm_grad.problem import Problem
from tiling_core.wire.keys import PlainKey
from tiling_core.wire.scalars import FLOAT, UINT32
from tiling_core.wire.structs import Member, Struct
from tiling_core.wire.wires import Wire

_WHOLE_ROWS, _PIECES = 1, 2
_KEYS = PlainKey({_WHOLE_ROWS: "whole rows", _PIECES: "a row in pieces"})

_TILE, _PIECE = 6080, 4096
# Rows up to this length are fitted by their cost in bytes instead.
_SHORT_ROW, _ASSUMED_UB_BYTES = 640, 195584
_SHORT_FIXED_COST, _SHORT_ELEMENT_COST, _SHORT_ROW_OVERHEAD = 10, 24, 268

# Each core has this many 4-byte words of workspace to synchronise with.
_SYNC_WORDS = 8
_WORDS_LIMIT = 2**30
# From inputs of this size on, the partial sums of dgamma may take only this share of it.
_LARGE_INPUT_BYTES, _WORKSPACE_SHARE = 500 * MIB, 0.05

_PER_CORE = ("rows on each core but a shorter last one", "plan.deal.per_core")
_PER_PASS = ("rows in a pass, or elements in a piece of a row", "plan.run.each")
_STRUCT = Struct(
    "RmsNormGradTilingData",
    Member(UINT32, "row", "rows", "problem.x.rows"),
    Member(UINT32, "col", "elements in a row", "problem.x.length"),
    Member(FLOAT, "avg_factor", "1 / the length of a row", "problem.x.mean_factor"),
    Member(UINT32, "data_type", "0 for float32, 1 for float16, 2 for bfloat16", "plan.dtype_code"),
    Member(UINT32, "block_factor", *_PER_CORE),
    Member(UINT32, "ub_split_dim", "1 where a row is read in pieces", "plan.is_in_pieces"),
    Member(UINT32, "ub_factor", *_PER_PASS),
    Member(UINT32, "core_calc_num", *_PER_CORE),
    Member(UINT32, "core_calc_tail", "rows on a shorter last core, or 0", "plan.short_rows"),
    Member(UINT32, "block_dim", "cores launched", "plan.deal.cores"),
    Member(UINT32, "ub_calc_num", *_PER_PASS),
    Member(UINT32, "ub_calc_tail", "those in a shorter last pass, or 0", "plan.run.rest"),
    Member(UINT32, "ub_calc_loop", "passes", "plan.run.number"),
    Member(UINT32, "ub_calc_tail_num", "ub_calc_num on a shorter core", "plan.short_run.each"),
    Member(UINT32, "ub_calc_tail_tail", "ub_calc_tail on that core", "plan.short_run.rest"),
    Member(UINT32, "ub_calc_tail_loop", "ub_calc_loop on that core", "plan.short_run.number"),
    Member(UINT32, "fixed_output", "1 to sum dgamma in a fixed order", "problem.deterministic"),
    Member(UINT32, "chunk_size", "columns of dgamma that are summed at once", "plan.chunks.each"),
    Member(UINT32, "chunk_num", "chunks of that many", "plan.chunks.number"),
    Member(UINT32, "chunk_tail", "columns in the last chunk, if it is chunked", "plan.chunks.last"),
    Member(UINT32, "need_chunk", "1 where dgamma is summed in chunks", "plan.is_chunked"),
    align=8,
)
WIRE = Wire(_KEYS, [_STRUCT])


class _Plan(NamedTuple):
    """A `run` is a core's rows or, in pieces, one row. `words` of workspace go to each core."""

    key: int
    dtype_code: int
    is_in_pieces: bool
    deal: Deal
    short_rows: int
    run: Passes
    short_run: Passes
    is_chunked: bool
    chunks: Passes
    words: int


def _deal(problem: Problem, platform: Platform) -> Deal:
    deal = deal_rows(problem.x.rows, platform.aiv_cores)
    if problem.deterministic and (problem.x.padded + _SYNC_WORDS) * deal.cores >= _WORDS_LIMIT:
        what = (
            f"a deterministic launch keeps {problem.x.padded} partial sums for each of "
            f"{deal.cores} cores, which needs 4 GiB or more, where upstream's workspace wraps"
        )
        raise unbuilt("/deterministic", what)
    return deal


def _plan(problem: Problem, key: int, deal: Deal, run: Passes, short_run: Passes) -> _Plan:
    x, short_rows = problem.x, deal.rows % deal.per_core
    return _Plan(
        key=key,
        dtype_code=DIGITS[x.dtype],
        is_in_pieces=key == _PIECES,
        deal=deal,
        short_rows=short_rows,
        run=run,
        short_run=short_run if short_rows else NO_PASSES,
        is_chunked=False,
        chunks=Passes(length=x.padded, each=x.padded, number=1, last=0),
        words=_SYNC_WORDS + x.padded if problem.deterministic else _SYNC_WORDS,
    )


def _rows_that_fit(padded: int) -> int:
    if padded > _SHORT_ROW:
        return _TILE // padded
    room = _ASSUMED_UB_BYTES - _SHORT_FIXED_COST * padded
    return room // (_SHORT_ELEMENT_COST * padded + _SHORT_ROW_OVERHEAD)


def _whole_rows(problem: Problem, platform: Platform) -> _Plan | Declined:
    if problem.x.length > _TILE:
        return Declined(f"a row has {problem.x.length} elements, above {_TILE}")
    deal = _deal(problem, platform)
    rows = min(deal.per_core, _rows_that_fit(problem.x.padded))
    return _plan(
        problem, _WHOLE_ROWS, deal, in_passes(deal.per_core, rows), in_passes(deal.last, rows)
    )


def _pieces(problem: Problem, platform: Platform) -> _Plan:
    deal, pieces = _deal(problem, platform), in_passes(problem.x.length, _PIECE)
    plan = _plan(problem, _PIECES, deal, pieces, pieces)
    may_chunk = problem.deterministic and platform.family in (A2, A3)
    if not may_chunk or not (chunk := _chunk(problem, deal)):
        return plan
    return plan._replace(
        is_chunked=True,
        chunks=in_passes(problem.x.length, chunk),
        words=chunk + _SYNC_WORDS + deal.per_core,
    )


def _chunk(problem: Problem, deal: Deal) -> int | None:
    """Give how many columns of dgamma to sum at once, where all would take too much workspace."""
    x = problem.x
    # dy, x, gamma and rstd. Quirk: upstream adds them up in 32 bits.
    input_bytes = unsigned((2 * x.rows + 1) * x.length * x.element_bytes + 4 * x.rows, 32)
    budget = int(input_bytes * _WORKSPACE_SHARE)
    if input_bytes < _LARGE_INPUT_BYTES or 4 * deal.cores * x.padded <= budget:
        return None
    if (room := budget - 4 * deal.per_core) < 0:
        what = (
            f"a deterministic launch keeps 4 bytes for each of a core's {deal.per_core} rows, "
            f"above its budget of {budget}, where upstream's chunk size wraps"
        )
        raise unbuilt("/deterministic", what)
    return max(_PIECE, round_down(room // (4 * deal.cores), _PIECE))


def _launch(_: Problem, plan: _Plan) -> Launch:
    return Launch(
        key=_KEYS.pack(plan.key),
        block_dim=plan.deal.cores,
        workspaces=[WORKSPACE_BYTES + 4 * plan.deal.cores * plan.words],
        struct=_STRUCT,
        schedule_mode=1,
    )


def _describe_dgamma(problem: Problem, plan: _Plan) -> str:
    if not problem.deterministic:
        return "The launch is not deterministic, so the cores add to dgamma in any order."
    sentence = "The launch is deterministic, so the cores' parts of dgamma go to the workspace"
    if not plan.is_chunked:
        return f"{sentence}."
    return (
        f"{sentence}. That would pass a twentieth of the inputs, so dgamma is summed in "
        f"{counted(plan.chunks.number, 'chunk')} of {plan.chunks.each} columns."
    )


def _steps(problem: Problem, plan: _Plan) -> list[str]:
    if plan.is_in_pieces:
        passes = [describe_passes(plan.run, "A row", "element")]
    else:
        fit = counted(_rows_that_fit(problem.x.padded), "row")
        passes = [f"Whatever the size of the UB, a pass can hold {fit}.", describe_passes(plan.run)]
    return [
        problem.x.describe(),
        describe_deal(plan.deal),
        *passes,
        _describe_dgamma(problem, plan),
        f"The workspace is 16 MiB plus {4 * plan.words} bytes a core, and the cores are scheduled "
        f"together. The key is {plan.key}: {_KEYS.meanings[plan.key]}.",
    ]


def _shares(problem: Problem, tiling: Readback) -> Shares:
    members = tiling.decoded
    per_core = members["block_factor"]
    last = members["core_calc_tail"] or per_core
    return dealt_shares(problem.x.rows, members["block_dim"], per_core, last)


TEMPLATES = [
    Template(name=name, when=when, plan=plan, launch=_launch, steps=_steps, shares=_shares)
    for name, when, plan in (
        ("whole-row", f"to rows of up to {_TILE} elements", _whole_rows),
        ("split-row", "to longer rows", _pieces),
    )
]
