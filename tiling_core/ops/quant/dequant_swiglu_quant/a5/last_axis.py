"""Halving the last axis on Ascend950: whole rows, or a long row in pieces."""

from typing import NamedTuple

from tiling_core.declare.template import Declined, Launch, Readback, Shares, Template
from tiling_core.engines.rows import (
    NO_PASSES,
    Fit,
    Passes,
    deal_rows,
    dealt_shares,
    describe_deal,
    describe_fit,
    describe_passes,
    describe_spread,
    in_passes,
    spread_rows,
    spread_shares,
)
from tiling_core.model.arith import ceil_div, round_down, round_up
from tiling_core.model.hardware import FLOAT_BYTES, WORKSPACE_BYTES
from tiling_core.model.platforms import Platform
from tiling_core.ops.quant.dequant_swiglu_quant import groups
from tiling_core.ops.quant.dequant_swiglu_quant.a5 import kernels
from tiling_core.ops.quant.dequant_swiglu_quant.a5.kernels import Uses, every_use, uses_of
from tiling_core.ops.quant.dequant_swiglu_quant.a5.rules import FLOAT4S
from tiling_core.ops.quant.dequant_swiglu_quant.problem import QUANT_MODES, Problem
from tiling_core.wire.keys import PlainKey
from tiling_core.wire.scalars import INT64
from tiling_core.wire.structs import Member, Struct
from tiling_core.wire.wires import Wire

_LONGEST_WHOLE_ROW = 5120
# The clamped variant pads a row of x to a multiple of this.
_INTERLEAVED_GRANULE = 128
# Bytes of UB for an element of a piece, by the size of x's, and what an offset adds.
_PIECE_COSTS, _OFFSET_COST = {4: 50, 2: 26}, 8
_PIECE_RESERVED_BYTES, _PIECE_GRANULE, _FLOAT4_PIECE_GRANULE = 1056, 32, 64

# Quirk: the struct numbers the dtypes of bias otherwise than the key does.
_BIAS_MODES = {"": 0, "int32": 1, "bfloat16": 2, "float16": 3, "float32": 4}
_INDEX_MODES = {"int32": 1, "int64": 2}


def _whole_rows_key(is_dynamic: bool, uses: Uses) -> int:
    scales = 100 * uses.activation_scale + 10 * uses.quant_scale
    return 10_000 * (not is_dynamic) + 1000 * uses.bias + scales + uses.group_index


def _pieces_key(is_dynamic: bool, uses: Uses) -> int:
    bias = uses.bias if is_dynamic else min(uses.bias, 1)
    scales = 1000 * uses.activation_scale + 100 * uses.quant_scale + 10 * uses.quant_offset
    return 1_000_000 + 100_000 * is_dynamic + 10_000 * bias + scales + uses.group_index


def _meanings() -> dict[int, str]:
    meanings = {}
    for is_dynamic, mode in zip((False, True), QUANT_MODES, strict=True):
        for uses in every_use(is_dynamic):
            named = uses._replace(quant_offset=False).describe()
            meanings[_whole_rows_key(is_dynamic, uses)] = f"whole rows, {mode}, {named}"
            named = uses.describe(any_bias=not is_dynamic)
            meanings[_pieces_key(is_dynamic, uses)] = f"a row in pieces, {mode}, {named}"
    return meanings


_KEYS = PlainKey(_meanings())
_STRUCT = Struct(
    "DequantSwigluQuantV35BaseTilingData",
    *groups.SHAPE_MEMBERS,
    groups.IS_DYNAMIC,
    groups.ACTIVATES_RIGHT,
    Member(INT64, "dstType", "the attribute dst_type", "problem.dst_type"),
    kernels.ROUNDING,
    Member(INT64, "activateDim", "the axis that is halved, from 0", "problem.axis"),
    Member(INT64, "loopTimesPerRow", "pieces of a long row", "plan.pieces.number"),
    Member(INT64, "tailPerRow", "elements in the last piece", "plan.pieces.last"),
    Member(INT64, "swiGluMode", *groups.SWIGLU_MODE),
    Member(
        INT64,
        "biasMode",
        "0 no bias, 1 int32, 2 bfloat16, 3 float16, 4 float32",
        lambda figures: _BIAS_MODES[figures.problem.bias],
    ),
    Member(
        INT64,
        "groupIndexMode",
        "0 no group_index, 1 int32, 2 int64",
        lambda figures: _INDEX_MODES[index.dtype] if (index := figures.problem.group_index) else 0,
    ),
    Member(INT64, "quantIsOne", *groups.SINGLE_SCALE),
    groups.HAS_PAIRS,
    Member(INT64, "isSpecialCoreCut", "1 to deal groups to cores whole", "plan.are_whole"),
    *groups.VARIANT_MEMBERS,
)


class _Plan(NamedTuple):
    """`fit` is for whole rows, and `pieces` for long ones."""

    key: int
    rows_per_pass: int
    columns_per_pass: int
    cores: int
    group_cores: int
    are_whole: bool
    has_single_scale: bool
    fit: Fit = Fit(0, 0, 0)
    pieces: Passes = NO_PASSES
    parked_bytes: int = 0


def _are_whole(problem: Problem) -> bool:
    return groups.deals_whole_groups(problem, not (problem.bias or problem.has_quant_scale))


def _has_single_scale(problem: Problem) -> bool:
    if problem.quant_scale is None:
        return True
    shape = problem.quant_scale.shape or (1,)
    return shape[-1] != problem.columns or (len(shape) == 1 and problem.groups > 0)


def _whole_rows(problem: Problem, platform: Platform) -> _Plan | Declined:
    if problem.columns > _LONGEST_WHOLE_ROW:
        return Declined(f"a row of y has {problem.columns} elements, above {_LONGEST_WHOLE_ROW}")
    float_row = kernels.float_row_bytes(problem)
    extra_bytes = float_row if problem.has_quant_offset else 0
    if problem.swiglu_mode:
        padding = round_up(problem.length, _INTERLEAVED_GRANULE) - problem.length
        extra_bytes += padding * (problem.element_bytes + FLOAT_BYTES + kernels.bias_bytes(problem))
    # The two halves of weight_scale and quant_scale stay in the UB.
    room = platform.ub_bytes - kernels.RESERVED_BYTES - 3 * float_row
    fit = kernels.fit_whole_rows(problem, room, extra_bytes)
    per_pass, are_whole = min(problem.rows, fit.rows), _are_whole(problem)
    cores = min(platform.aiv_cores, problem.rows if are_whole else ceil_div(problem.rows, per_pass))
    return _Plan(
        key=_whole_rows_key(problem.is_dynamic, uses_of(problem)),
        rows_per_pass=per_pass,
        columns_per_pass=problem.columns,
        cores=cores,
        group_cores=cores,
        are_whole=are_whole,
        has_single_scale=_has_single_scale(problem),
        fit=fit,
    )


def _pieces(problem: Problem, platform: Platform) -> _Plan:
    granule = _FLOAT4_PIECE_GRANULE if problem.result in FLOAT4S else _PIECE_GRANULE
    # Each half of bias has two buffers.
    cost = _PIECE_COSTS[problem.element_bytes] + 4 * kernels.bias_bytes(problem)
    cost += _OFFSET_COST * problem.has_quant_offset
    longest = round_down((platform.ub_bytes - _PIECE_RESERVED_BYTES) // cost, granule)
    piece = min(round_up(problem.columns, granule), longest)
    cores = min(platform.aiv_cores, problem.rows)
    return _Plan(
        key=_pieces_key(problem.is_dynamic, uses_of(problem)),
        rows_per_pass=1,
        columns_per_pass=piece,
        cores=cores,
        group_cores=platform.aiv_cores,
        are_whole=_are_whole(problem),
        has_single_scale=_has_single_scale(problem),
        pieces=in_passes(problem.columns, piece),
        parked_bytes=FLOAT_BYTES * cores * problem.columns if problem.is_dynamic else 0,
    )


def _launch(_: Problem, plan: _Plan) -> Launch:
    return Launch(
        key=_KEYS.pack(plan.key),
        block_dim=plan.cores,
        workspaces=[WORKSPACE_BYTES + plan.parked_bytes],
        struct=_STRUCT,
    )


def _describe_key(plan: _Plan) -> str:
    return f"The key is {plan.key}: {_KEYS.meanings[plan.key]}."


def _whole_rows_steps(problem: Problem, plan: _Plan) -> list[str]:
    steps = [problem.describe(), describe_fit(*plan.fit)]
    if not plan.are_whole:
        steps.append(f"No more cores are used than there are passes: {plan.cores} here.")
    if problem.groups:
        steps += groups.describe_groups(problem, plan.cores, plan.are_whole)
    else:
        steps.append(describe_deal(deal_rows(problem.rows, plan.cores)))
    return [*steps, _describe_key(plan)]


def _pieces_steps(problem: Problem, plan: _Plan) -> list[str]:
    steps = [problem.describe(), describe_passes(plan.pieces, "A row", "element")]
    if problem.groups:
        steps += groups.describe_groups(problem, plan.cores, are_whole=False)
    else:
        steps.append(describe_spread(spread_rows(problem.rows, plan.cores)))
    if plan.parked_bytes:
        steps.append("Until its scale is known, each core keeps its row in the workspace.")
    return [*steps, _describe_key(plan)]


def _whole_rows_shares(problem: Problem, tiling: Readback) -> Shares | None:
    data = tiling.decoded
    if data["inGroupNum"]:
        return None
    deal = deal_rows(data["inDimx"], data["maxCoreNum"])
    return dealt_shares(problem.rows, deal.cores, deal.per_core, deal.last)


def _pieces_shares(problem: Problem, tiling: Readback) -> Shares | None:
    data = tiling.decoded
    if data["inGroupNum"]:
        return None
    return spread_shares(problem.rows, data["usedCoreNum"], data["inDimx"])


TEMPLATES: list[Template[Problem, _Plan]] = [
    Template(
        name="whole-row",
        when=f"to rows of y of up to {_LONGEST_WHOLE_ROW} elements",
        plan=_whole_rows,
        launch=_launch,
        steps=_whole_rows_steps,
        shares=_whole_rows_shares,
    ),
    Template(
        name="split-row",
        when="to longer rows",
        plan=_pieces,
        launch=_launch,
        steps=_pieces_steps,
        shares=_pieces_shares,
    ),
]
WIRE = Wire(_KEYS, [_STRUCT])
