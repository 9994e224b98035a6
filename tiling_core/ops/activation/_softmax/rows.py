"""A softmax along the last axis. No row is shared among cores."""

from typing import NamedTuple

from tiling_core.declare.template import Declined, Readback, Shares, Template
from tiling_core.engines.rows import (
    Deal,
    Fit,
    Passes,
    deal_rows,
    describe_deal,
    describe_fit,
    describe_misfit,
    describe_passes,
    fit_rows,
    in_passes,
    padded_length,
    remainder_shares,
)
from tiling_core.model.arith import ceil_div, round_down, round_up
from tiling_core.model.hardware import BLOCK_BYTES, FLOAT_BYTES, REGISTER_FLOATS
from tiling_core.model.platforms import Platform
from tiling_core.model.wording import counted
from tiling_core.ops.activation._softmax import wire
from tiling_core.ops.activation._softmax.pieces import PiecewiseSum, sum_in_pieces
from tiling_core.ops.activation._softmax.problem import Problem, describe

_SHORT_LENGTH, _WHOLE_LENGTH = 16, 16384
# Between these numbers of rows to a core, short rows are left to the kernel for whole rows.
_FEW_ROWS, _MANY_ROWS = 5, 160
_WHOLE_RESERVED_BYTES, _LONG_RESERVED_BYTES = 1536, 2112
_PIECE_GRANULE = 32
_NOT_LAST = Declined("the softmax is not along the last axis")


class _Short(NamedTuple):
    granule: int
    padded: int
    across: Passes
    tiles: Deal


class _Whole(NamedTuple):
    padded: int
    fit: Fit
    rows: Deal
    pass_rows: int


class _Long(NamedTuple):
    sum: PiecewiseSum
    rows: Deal


def _double_buffered_bytes(problem: Problem) -> int:
    return 2 * (problem.input_bytes + problem.output_bytes)


def _plan_short(problem: Problem, platform: Platform) -> _Short | Declined:
    rows, cores = problem.outer, platform.aiv_cores
    if problem.inner > 1:
        return _NOT_LAST
    if problem.length > _SHORT_LENGTH:
        return Declined(f"a row has {problem.length} elements, more than {_SHORT_LENGTH}")
    if _FEW_ROWS * cores <= rows <= _MANY_ROWS * cores:
        return Declined(f"{rows} rows are between {_FEW_ROWS} and {_MANY_ROWS} for each core")
    granule = BLOCK_BYTES // problem.output_bytes
    padded = round_up(problem.length, granule)
    row_bytes = padded * (_double_buffered_bytes(problem) + 2 * FLOAT_BYTES) + FLOAT_BYTES
    fitting = round_down(platform.ub_bytes // row_bytes, REGISTER_FLOATS)
    across = in_passes(rows, min(fitting, round_up(rows, REGISTER_FLOATS)))
    return _Short(granule, padded, across, deal_rows(across.number, cores))


def _short_steps(problem: Problem, plan: _Short) -> list[str]:
    return [
        describe(problem),
        f"Rows are padded to {plan.padded} and transposed in UB, in tiles of {plan.across.each}, a "
        f"multiple of {REGISTER_FLOATS}. That makes {counted(plan.across.number, 'tile')}.",
        describe_deal(plan.tiles, "tile"),
    ]


def tile_shares(planes: int, softmaxes: int, tiling: Readback) -> Shares:
    """Read tiles back, where each of the `planes` has so many `softmaxes`."""
    members = tiling.decoded
    total = planes * ceil_div(softmaxes, members["tileA0Len"])
    each, tiles = members["tilesPerCore"], members["totalTiles"]
    return remainder_shares(total, tiling.block_dim, each, tiles)._replace(unit="tiles")


def _plan_whole(problem: Problem, platform: Platform) -> _Whole | Declined:
    if problem.inner > 1:
        return _NOT_LAST
    if problem.length > _WHOLE_LENGTH:
        return Declined(f"a row has {problem.length} elements, more than {_WHOLE_LENGTH}")
    padded = padded_length(problem.length, problem.input_bytes)
    row_bytes = padded * (_double_buffered_bytes(problem) + FLOAT_BYTES)
    fit = fit_rows(platform.ub_bytes - _WHOLE_RESERVED_BYTES, row_bytes)
    if not fit.rows:
        return Declined(describe_misfit(fit))
    rows = deal_rows(problem.outer, platform.aiv_cores)
    return _Whole(padded, fit, rows, min(fit.rows, rows.per_core))


def _whole_steps(problem: Problem, plan: _Whole) -> list[str]:
    return [
        describe(problem),
        describe_deal(plan.rows),
        describe_fit(*plan.fit),
        describe_passes(in_passes(plan.rows.per_core, plan.pass_rows)),
    ]


def _plan_long(problem: Problem, platform: Platform) -> _Long | Declined:
    if problem.inner > 1:
        return _NOT_LAST
    element_bytes = _double_buffered_bytes(problem) + problem.input_bytes + FLOAT_BYTES
    fitting = (platform.ub_bytes - _LONG_RESERVED_BYTES) // element_bytes
    piece = min(problem.length, round_down(fitting, _PIECE_GRANULE))
    return _Long(sum_in_pieces(problem.length, piece), deal_rows(problem.outer, platform.aiv_cores))


def _long_steps(problem: Problem, plan: _Long) -> list[str]:
    return [
        describe(problem),
        f"No row is shared among cores. {describe_deal(plan.rows)}",
        f"{describe_passes(plan.sum.pieces, 'A row', 'element')} It is read more than once, and "
        "the pieces are summed pairwise.",
    ]


def _row_shares(problem: Problem, tiling: Readback) -> Shares:
    members = tiling.decoded
    return remainder_shares(problem.outer, tiling.block_dim, members["aBlockFactor"], members["a"])


TEMPLATES = (
    Template(
        name="short rows",
        when=f"to few or very many rows of up to {_SHORT_LENGTH} elements",
        plan=_plan_short,
        launch=lambda _, plan: wire.KERNELS.launch(wire.SHORT_ROWS_KEY, plan.tiles.cores),
        steps=_short_steps,
        shares=lambda problem, tiling: tile_shares(1, problem.outer, tiling),
    ),
    Template(
        name="whole rows",
        when="where a row fits the UB",
        plan=_plan_whole,
        launch=lambda _, plan: wire.KERNELS.launch(wire.WHOLE_ROWS_KEY, plan.rows.cores),
        steps=_whole_steps,
        shares=_row_shares,
    ),
    Template(
        name="long rows",
        when="to all other rows",
        plan=_plan_long,
        launch=lambda _, plan: wire.KERNELS.launch(wire.LONG_ROWS_KEY, plan.rows.cores),
        steps=_long_steps,
        shares=_row_shares,
    ),
)
