"""The Add operators on Ascend950, whose kernel sums in vector registers."""

from tiling_core.declare.template import Declined
from tiling_core.engines.rows import describe_misfit, fit_rows, fold_point, padded_length
from tiling_core.model.arith import ceil_div
from tiling_core.model.hardware import REGISTER_FLOATS
from tiling_core.model.platforms import Platform
from tiling_core.ops.norm._rms import wire
from tiling_core.ops.norm._rms.plan import (
    Kernel,
    Plan,
    describe_many_rows,
    describe_pieces,
    row_shares,
)
from tiling_core.ops.norm._rms.problem import Problem, usable_ub
from tiling_core.ops.norm._rms.register import (
    RSTD_BYTES,
    pieces_plan,
    whole_rows_plan,
)
from tiling_core.wire.keys import PlainKey
from tiling_core.wire.scalars import FLOAT, UINT32, UINT64, Scalar
from tiling_core.wire.structs import Member, Struct

_WHOLE_KEY, _PIECES_KEY = 1000, 2000
_RESERVED_FOR_WHOLE_ROWS = 1024
# Bytes of UB for an element of a piece, by its own size.
_PIECE_ELEMENT_COST = {2: 28, 4: 40}


def _row_members(kind: Scalar) -> list[Member]:
    return [
        Member(kind, "numRow", *wire.ROWS),
        Member(kind, "numCol", *wire.LENGTH),
        Member(kind, "numColAlign", *wire.PADDED),
        Member(kind, "blockFactor", *wire.PER_CORE),
        Member(kind, "rowFactor", *wire.ROWS_PER_PASS),
    ]


_SHARES = row_shares("numRow", "blockFactor")
_WHOLE = Kernel(
    PlainKey({_WHOLE_KEY: "whole rows, summed in registers"}),
    Struct(
        "AddRMSNormRegbaseRFullLoadTilingData",
        *_row_members(UINT64),
        Member(UINT64, "binAddQuotient", *wire.FOLD),
        wire.EPSILON,
        Member(FLOAT, "avgFactor", *wire.MEAN_FACTOR),
    ),
    _SHARES,
)
_PIECES = Kernel(
    PlainKey({_PIECES_KEY: "a row in pieces, summed in registers"}),
    Struct(
        "AddRMSNormRegbaseTilingData",
        *_row_members(UINT32),
        Member(UINT32, "ubFactor", *wire.TILE),
        wire.EPSILON,
        Member(FLOAT, "avgFactor", *wire.MEAN_FACTOR),
        Member(UINT32, "ubLoop", *wire.PAIRED_PIECES),
        Member(UINT32, "colBuferLength", *wire.PIECE),
        Member(UINT32, "multiNNum", "unused", 0),
        Member(UINT32, "isNddma", "unused", 0),
    ),
    _SHARES,
)


def _whole_rows(problem: Problem, platform: Platform) -> Plan | Declined:
    x = problem.x
    sums = padded_length(ceil_div(fold_point(x.padded), REGISTER_FLOATS), 4)
    # x1, x2, the result and the sum have two buffers each, and the sum a float32 copy.
    row_bytes = x.padded * (8 * x.element_bytes + 4) + RSTD_BYTES + 4 * sums
    room = usable_ub(platform) - _RESERVED_FOR_WHOLE_ROWS - x.padded * problem.gamma_bytes
    fit = fit_rows(room, row_bytes)
    if fit.rows == 0:
        return Declined(describe_misfit(fit))
    return whole_rows_plan(problem, platform, _WHOLE_KEY, fit)


def _pieces(problem: Problem, platform: Platform) -> Plan:
    return pieces_plan(problem, platform, _PIECES_KEY, _PIECE_ELEMENT_COST[problem.x.element_bytes])


TEMPLATES = [
    _WHOLE.template("whole-row", "where a row fits the UB", _whole_rows, describe_many_rows),
    _PIECES.template("split-row", "to longer rows", _pieces, describe_pieces),
]
WIRES = [_WHOLE.wire, _PIECES.wire]
