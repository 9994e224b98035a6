"""A softmax along an earlier axis. A tile is some of the columns of one plane."""

from collections.abc import Sequence
from typing import NamedTuple

from tiling_core.declare.template import Declined, Readback, Shares, Template
from tiling_core.engines.rows import (
    Deal,
    Passes,
    deal_rows,
    describe_deal,
    describe_passes,
    in_passes,
)
from tiling_core.model.arith import ceil_div, cut
from tiling_core.model.hardware import BLOCK_BYTES, FLOAT_BYTES, REGISTER_BYTES
from tiling_core.model.platforms import Platform
from tiling_core.model.wording import counted
from tiling_core.ops.activation._softmax import wire
from tiling_core.ops.activation._softmax.pieces import PiecewiseSum, sum_in_pieces
from tiling_core.ops.activation._softmax.problem import Problem, describe, power_below
from tiling_core.ops.activation._softmax.rows import tile_shares
from tiling_core.ops.activation._softmax.wire import GROUP_ROWS

_PIECE_ROWS = 128
# Buffers of float32: as large as a whole column, or of one number for each column.
_COLUMN_BUFFERS, _WHOLE_SINGLE_BUFFERS, _LONG_SINGLE_BUFFERS = 3, 2, 11


class _Fold(NamedTuple):
    """Rows past a power of two are added to the first ones, and those are then summed in levels."""

    four_way_levels: int = 0
    two_way_levels: int = 0
    groups: int = 0
    folded_groups: int = 0
    plain_groups: int = 0
    tail_rows: int = 0
    offset: int = 0
    group_elements: int = 0
    tile_elements: int = 0
    target_offset: int = 0
    tail_offset: int = 0
    tail_row_offsets: Sequence[int] = (0,) * GROUP_ROWS


class _Whole(NamedTuple):
    fitting: int
    across: Passes
    tiles: Deal
    fold: _Fold


class _Long(NamedTuple):
    fitting: int
    across: Passes
    tiles: Deal
    sum: PiecewiseSum


def _cut_planes(problem: Problem, cores: int, fitting: int, granule: int) -> tuple[Passes, Deal]:
    """A tile is whole granules of columns: no more than fit, or than are a core's even share."""
    granules = ceil_div(problem.inner, granule)
    width = granule * min(fitting // granule, granules, ceil_div(problem.outer * granules, cores))
    across = in_passes(problem.inner, width)
    return across, deal_rows(problem.outer * across.number, cores)


def _plan_whole(problem: Problem, platform: Platform) -> _Whole | Declined:
    granule = REGISTER_BYTES // problem.input_bytes
    element_bytes = 2 * problem.input_bytes + _COLUMN_BUFFERS * FLOAT_BYTES
    column_bytes = element_bytes * problem.length + _WHOLE_SINGLE_BUFFERS * FLOAT_BYTES
    if (fitting := platform.ub_bytes // column_bytes) < granule:
        return Declined(f"the UB holds {counted(fitting, 'column')}, and a tile needs {granule}")
    across, tiles = _cut_planes(problem, platform.aiv_cores, fitting, granule)
    return _Whole(fitting, across, tiles, _fold(problem.length, across.each))


def _fold(rows: int, width: int) -> _Fold:
    if rows <= GROUP_ROWS:
        return _Fold()
    kept = power_below(rows)
    groups, (folded_groups, tail_rows) = kept // GROUP_ROWS, cut(rows - kept, GROUP_ROWS)
    four_way_levels, two_way_levels = divmod(groups.bit_length() - 1, 2)
    tail_start = rows - tail_rows
    return _Fold(
        four_way_levels=four_way_levels,
        two_way_levels=two_way_levels,
        groups=groups,
        folded_groups=folded_groups,
        plain_groups=groups - folded_groups,
        tail_rows=tail_rows,
        offset=kept * width,
        group_elements=GROUP_ROWS * width,
        tile_elements=rows * width,
        target_offset=(tail_start - kept) * width,
        tail_offset=tail_start * width,
        tail_row_offsets=[min(tail_start + row, rows) * width for row in range(GROUP_ROWS)],
    )


def _plan_long(problem: Problem, platform: Platform) -> _Long:
    pairwise = sum_in_pieces(problem.length, _PIECE_ROWS)
    piece_bytes = 2 * _PIECE_ROWS * (FLOAT_BYTES + problem.input_bytes)
    column_bytes = piece_bytes + FLOAT_BYTES * (_LONG_SINGLE_BUFFERS + pairwise.levels)
    fitting, granule = platform.ub_bytes // column_bytes, BLOCK_BYTES // problem.input_bytes
    across, tiles = _cut_planes(problem, platform.aiv_cores, fitting, granule)
    return _Long(fitting, across, tiles, pairwise)


def _steps(problem: Problem, plan: _Whole | _Long) -> list[str]:
    steps = [
        describe(problem),
        f"The UB has room for {plan.fitting} columns. In whole vectors, and at most a core's even "
        f"share, a tile takes {plan.across.each}: {counted(plan.across.number, 'tile')} to a "
        f"plane, {plan.tiles.rows} in all.",
        describe_deal(plan.tiles, "tile"),
    ]
    if isinstance(plan, _Long):
        steps.append(describe_passes(plan.sum.pieces, "A column", "element"))
    return steps


def _shares(problem: Problem, tiling: Readback) -> Shares:
    return tile_shares(problem.outer, problem.inner, tiling)


TEMPLATES = (
    Template(
        name="whole columns",
        when="where a vector's worth of columns fits the UB",
        plan=_plan_whole,
        launch=lambda _, plan: wire.KERNELS.launch(wire.WHOLE_COLUMNS_KEY, plan.tiles.cores),
        steps=_steps,
        shares=_shares,
    ),
    Template(
        name="long columns",
        when="to all other columns",
        plan=_plan_long,
        launch=lambda _, plan: wire.KERNELS.launch(wire.LONG_COLUMNS_KEY, plan.tiles.cores),
        steps=_steps,
        shares=_shares,
    ),
)
