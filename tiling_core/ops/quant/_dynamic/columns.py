"""A scale for each column, on Ascend950: x is a stack of matrices, which are cut into blocks."""

import math
from functools import partial
from typing import NamedTuple

from tiling_core.declare.template import Declined, Launch, Readback, Shares, Template
from tiling_core.engines.rows import (
    Passes,
    Spread,
    describe_spread,
    in_passes,
    leading_shares,
    spread_rows,
)
from tiling_core.model.arith import ceil_div, last_piece, unsigned
from tiling_core.model.hardware import REGISTER_FLOATS
from tiling_core.model.hazards import VALUE_WRAPPED
from tiling_core.model.platforms import Platform
from tiling_core.model.wording import counted
from tiling_core.ops.quant._dynamic.a5 import Kernel, launch_of
from tiling_core.ops.quant._dynamic.problem import Problem
from tiling_core.ops.quant._dynamic.wire import BlockData, RowData

_WHOLE_COLUMNS, _READ_TWICE, _ROWS_SPLIT = 7, 8, 9
_WIDTHS = range(REGISTER_FLOATS, 16 * REGISTER_FLOATS + 1, REGISTER_FLOATS)
_RESERVED_BYTES = 8192
# Bytes of UB for an element, for a row's smoothing scale, and for a column's scale and offset.
_ELEMENT_COST, _ROW_COST, _WHOLE_COLUMN_COST, _CUT_COLUMN_COST = 6, 4, 16, 32


class _Stack(NamedTuple):
    matrices: int
    rows: int
    columns: int

    def strips(self, width: int) -> int:
        """Count the strips of `width` columns in all matrices."""
        return self.matrices * ceil_div(self.columns, width)


class _Plan(NamedTuple):
    """`room` is what the UB has left for the narrowest block's elements; it may be negative."""

    kernel: Kernel
    data: RowData
    blocks: BlockData
    spread: Spread
    room: int = 0


def _stack(problem: Problem) -> _Stack:
    return _Stack(math.prod(problem.shape[:-2]), *problem.shape[-2:])


def _whole_columns(problem: Problem, platform: Platform) -> _Plan | Declined:
    stack = _stack(problem)
    room = platform.ub_bytes - _RESERVED_BYTES - _ROW_COST * stack.rows
    width = 0
    for wider in _WIDTHS[: ceil_div(stack.columns, REGISTER_FLOATS)]:
        # Quirk: the room is unsigned, so columns that are far too tall seem to fit.
        if unsigned(room - _WHOLE_COLUMN_COST * wider, 64) < _ELEMENT_COST * wider * stack.rows:
            break
        width = wider
    if width == 0:
        return Declined(f"{REGISTER_FLOATS} columns of {stack.rows} rows do not fit the UB")
    strip_bytes = width * (_ELEMENT_COST * stack.rows + _WHOLE_COLUMN_COST)
    matrices = in_passes(stack.matrices, max(1, unsigned(room, 64) // strip_bytes))
    down, across = Passes(stack.rows, 0, 1, stack.rows), in_passes(stack.columns, width)
    kernel = Kernel(_WHOLE_COLUMNS, True, platform.aiv_cores, is_synchronised=False)
    blocks = _block_data(matrices, down, across)
    plan = _deal(kernel, blocks, matrices.number * across.number, platform)
    return plan._replace(room=room - _WHOLE_COLUMN_COST * REGISTER_FLOATS)


def _read_twice(problem: Problem, platform: Platform) -> _Plan | Declined:
    stack, cores = _stack(problem), platform.aiv_cores
    widths = [width for width in _WIDTHS if stack.strips(width) >= cores]
    if not widths:
        strips = counted(stack.strips(REGISTER_FLOATS), "strip")
        return Declined(f"x has {strips} of {REGISTER_FLOATS} columns, too few for {cores} cores")
    width = max(widths, key=lambda width: (last_piece(stack.columns, width) / width, width))
    matrices = Passes(stack.matrices, stack.matrices, 1, 1)
    down, across = _cut_rows(stack, width, platform), in_passes(stack.columns, width)
    kernel = Kernel(_READ_TWICE, True, cores, is_synchronised=False)
    return _deal(kernel, _block_data(matrices, down, across), stack.strips(width), platform)


def _rows_split(problem: Problem, platform: Platform) -> _Plan:
    stack, width = _stack(problem), REGISTER_FLOATS
    down, across = _cut_rows(stack, width, platform), in_passes(stack.columns, width)
    kernel = Kernel(_ROWS_SPLIT, True, stack.matrices * stack.columns, is_synchronised=True)
    blocks = _block_data(in_passes(stack.matrices, 1), down, across)
    return _deal(kernel, blocks, stack.strips(width) * down.number, platform)


def _cut_rows(stack: _Stack, width: int, platform: Platform) -> Passes:
    room = platform.ub_bytes - _RESERVED_BYTES - _CUT_COLUMN_COST * width
    return in_passes(stack.rows, room // (_ELEMENT_COST * width + _ROW_COST))


def _block_data(matrices: Passes, down: Passes, across: Passes) -> BlockData:
    return BlockData(
        matrices=matrices.length,
        block_matrices=matrices.each,
        last_matrices=matrices.last,
        matrix_blocks=matrices.number,
        rows=down.length,
        block_rows=down.each,
        last_rows=down.last,
        row_blocks=down.number,
        columns=across.length,
        block_columns=across.each,
        last_columns=across.last,
        column_blocks=across.number,
        register_columns=REGISTER_FLOATS,
        registers=across.each // REGISTER_FLOATS,
    )


def _deal(kernel: Kernel, blocks: BlockData, count: int, platform: Platform) -> _Plan:
    spread = spread_rows(count, platform.aiv_cores)
    data = RowData(spread.cores, spread.fullest, piece=0, whole_pieces=0, rest=0, experts=0)
    blocks = blocks._replace(blocks=count, leading_blocks=spread.most, other_blocks=spread.most - 1)
    return _Plan(kernel, data, blocks, spread)


def _launch(problem: Problem, plan: _Plan) -> Launch:
    if plan.room >= 0:
        return launch_of(problem, plan.kernel, plan.data.cores)
    message = (
        f"with {plan.blocks.rows} rows in a matrix, {plan.room} bytes of the UB are left, which "
        "wraps in uint64_t; whole columns are chosen although they are far larger than the UB"
    )
    return launch_of(problem, plan.kernel, plan.data.cores, VALUE_WRAPPED.warning(message))


def _steps(problem: Problem, plan: _Plan) -> list[str]:
    stack, blocks = _stack(problem), plan.blocks
    size = f"{blocks.block_columns} columns wide"
    how = {
        _WHOLE_COLUMNS: f"A block is {size}, the most that the tiler finds to fit at full height, "
        f"and spans {min(stack.matrices, blocks.block_matrices or 1)} of the matrices.",
        _READ_TWICE: f"A block is {size}, which fills the last one best and leaves no core idle. "
        f"It is read twice, {blocks.block_rows} rows at a time: for its scales, then to quantise.",
        _ROWS_SPLIT: f"A block is {size} and {blocks.block_rows} rows tall. Cores share a column, "
        "so they are scheduled together, and exchange its extremes through the workspace.",
    }
    matrices = "1 matrix" if stack.matrices == 1 else f"{stack.matrices} matrices"
    return [
        f"x is {matrices} of {stack.rows} by {stack.columns}, with a scale for each column.",
        how[plan.kernel.number],
        f"That makes {counted(plan.spread.rows, 'block')}.",
        describe_spread(plan.spread, "block"),
    ]


def _shares(_: Problem, tiling: Readback) -> Shares:
    data = tiling.decoded
    each = data["blockPerHead"], data["blockPerTail"]
    total = data["totalBlockNum"]
    return leading_shares(total, data["coreNum"], data["headCoreNum"], *each, unit="blocks")


_template = partial(Template, launch=_launch, steps=_steps, shares=_shares)
TEMPLATES = [
    _template(
        name="whole-columns", when="per channel, where columns fit the UB", plan=_whole_columns
    ),
    _template(
        name="read-twice",
        when="per channel, where each core gets columns of its own",
        plan=_read_twice,
    ),
    _template(name="rows-split", when="per channel, to a few tall columns", plan=_rows_split),
]
