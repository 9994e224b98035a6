"""Ascend950's two ways with a row, given what it costs in the UB: whole, or in pieces."""

from tiling_core.engines.rows import Fit, deal_rows, fold_point, padded_length, paired_pieces
from tiling_core.model.arith import floor_power_of_two
from tiling_core.model.platforms import Platform
from tiling_core.ops.norm._rms.plan import RSTD_BATCH, Pieces, Plan
from tiling_core.ops.norm._rms.problem import Problem, usable_ub

# The bytes of a row's rstd and its intermediate results.
RSTD_BYTES = 12
_RESERVED_FOR_PIECES = 5633
_LONG_ROW_ALIGNMENT = 512


def whole_rows_plan(problem: Problem, platform: Platform, key: int, fit: Fit) -> Plan:
    x = problem.x
    deal = deal_rows(x.rows, platform.aiv_cores)
    rows = min(fit.rows, deal.per_core)
    return Plan(
        key=key,
        deal=deal,
        rows_per_pass=rows,
        tile=rows * x.padded,
        padded=x.padded,
        mean_factor=x.mean_factor,
        fit=fit,
        fold=fold_point(x.padded),
    )


def pieces_plan(problem: Problem, platform: Platform, key: int, element_cost: int) -> Plan:
    x = problem.x
    piece = floor_power_of_two((usable_ub(platform) - _RESERVED_FOR_PIECES) // element_cost)
    return Plan(
        key=key,
        deal=deal_rows(x.rows, platform.aiv_cores),
        rows_per_pass=RSTD_BATCH,
        tile=piece,
        padded=padded_length(x.length, problem.gamma_bytes, _LONG_ROW_ALIGNMENT),
        mean_factor=x.mean_factor,
        pieces=Pieces(piece, paired_pieces(x.length, piece)),
    )
