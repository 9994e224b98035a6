"""RmsNorm on Ascend950, whose kernel sums in vector registers."""

from tiling_core.declare.operator import Tiler
from tiling_core.declare.template import Declined
from tiling_core.engines.rows import describe_misfit, fit_rows, fold_point
from tiling_core.model.arith import ceil_div, round_up
from tiling_core.model.hardware import REGISTER_FLOATS
from tiling_core.model.platforms import A5, Platform
from tiling_core.ops.norm._rms import wire
from tiling_core.ops.norm._rms.plan import Kernel, Plan, describe_many_rows, describe_pieces
from tiling_core.ops.norm._rms.problem import Problem, check, usable_ub
from tiling_core.ops.norm._rms.register import (
    RSTD_BYTES,
    pieces_plan,
    whole_rows_plan,
)
from tiling_core.ops.norm.rms_norm.memory import MIXED_ROWS
from tiling_core.wire.keys import PlainKey
from tiling_core.wire.scalars import FLOAT, UINT64
from tiling_core.wire.structs import Member, Struct

_WHOLE_KEY, _PIECES_KEY = 5000, 2001
_LONGEST_WHOLE_ROW = 16384
_RESERVED_FOR_WHOLE_ROWS = 2048
_LONG_ROW_OVERHEAD = 3584

_WHOLE = Kernel(
    PlainKey({_WHOLE_KEY: "whole rows, summed in registers"}),
    Struct(
        "RMSNormArch35TilingData",
        *wire.shape_members(),
        Member(UINT64, "col_flod_factor", *wire.FOLD),
        Member(UINT64, "ub_factor", "rows in a pass", "plan.rows_per_pass"),
        wire.EPSILON,
        Member(FLOAT, "avg_factor", *wire.MEAN_FACTOR),
        Member(UINT64, "last_block_factor", "rows on the last core", "plan.deal.last"),
    ),
    wire.SHARES,
)
_PIECES = Kernel(
    PlainKey({_PIECES_KEY: "a row in pieces, summed in registers"}), wire.STRUCT, wire.SHARES
)


def _whole_rows(problem: Problem, platform: Platform) -> Plan | Declined:
    x = problem.x
    if x.padded > _LONGEST_WHOLE_ROW:
        return Declined(f"a padded row has {x.padded} elements, above {_LONGEST_WHOLE_ROW}")
    # Quirk: upstream counts a byte for each partial sum, though they are float32.
    sums = round_up(ceil_div(fold_point(x.padded), REGISTER_FLOATS), 32)
    room = usable_ub(platform) - _RESERVED_FOR_WHOLE_ROWS - x.padded * problem.gamma_bytes
    # x and y have two buffers each.
    fit = fit_rows(room, 4 * x.padded * x.element_bytes + RSTD_BYTES + sums)
    if fit.rows == 0:
        return Declined(describe_misfit(fit))
    return whole_rows_plan(problem, platform, _WHOLE_KEY, fit)


def _pieces(problem: Problem, platform: Platform) -> Plan:
    # Two buffers each for x, y and gamma; a piece, and a 16-bit row, have a float32 copy too.
    buffers = 4 * problem.x.element_bytes + 2 * problem.gamma_bytes
    plan = pieces_plan(problem, platform, _PIECES_KEY, buffers + 4)
    element_cost = buffers + 4 if problem.x.element_bytes == 2 else buffers
    whole_rows = usable_ub(platform) // (plan.padded * element_cost + _LONG_ROW_OVERHEAD)
    # This kernel works the mean's factor out for itself.
    return plan._replace(mean_factor=0.0, pieces=plan.pieces._replace(whole_rows=whole_rows))


TILER = Tiler(
    rows={A5: MIXED_ROWS},
    check=check,
    templates=[
        _WHOLE.template("whole-row", "where a row fits the UB", _whole_rows, describe_many_rows),
        _PIECES.template("split-row", "to longer rows", _pieces, describe_pieces),
    ],
    wires=[_WHOLE.wire, _PIECES.wire],
)
