"""Outputs of one size: tiles of rows by outputs by columns are dealt to the cores."""

import math

from tiling_core.declare.template import Declined, Readback, Shares, Template
from tiling_core.engines.movement import spread_clause
from tiling_core.engines.rows import Spread, in_passes, spread_rows
from tiling_core.model.arith import ceil_div, cut, round_down, round_up
from tiling_core.model.platforms import Platform
from tiling_core.model.wording import counted
from tiling_core.ops.movement._split import wire
from tiling_core.ops.movement._split.problem import Problem, describe
from tiling_core.ops.movement._split.wire import Cuts, Side

_WIDE_BYTES = 128
# Narrow parts are gathered in UB through a register of indexes, of 16 bits for small dtypes.
_INDEX_BYTES = 256
_INDEXED_BYTES = 65534


def _plan(problem: Problem, platform: Platform) -> Cuts | Declined:
    if not problem.equal_lengths:
        return Declined("the outputs differ in length")
    if problem.outputs == 1 and problem.sizes.are_given:
        return Declined("size_splits names only one output")
    width = problem.columns // problem.outputs
    is_wide = problem.outputs == 1 or width * problem.element_bytes >= _WIDE_BYTES
    buffer_bytes = platform.ub_bytes // 2
    if is_wide:
        height, group = _wide_tile(problem, width, buffer_bytes)
    else:
        height, group = _narrow_tile(problem, width, buffer_bytes)
    rows, outputs = _tiles_of(problem.rows, height), in_passes(problem.outputs, group)
    columns = _tiles_of(width, min(width, buffer_bytes // problem.element_bytes))
    tiles = rows.number * outputs.number * columns.number
    cores = min(tiles, platform.aiv_cores)
    return Cuts(
        key=wire.WIDE_PARTS_KEY if is_wide else wire.NARROW_PARTS_KEY,
        cores=cores,
        rows=rows,
        columns=columns,
        outputs=outputs,
        tiles=spread_rows(tiles, cores),
    )


def _wide_tile(problem: Problem, width: int, buffer_bytes: int) -> tuple[int, int]:
    """Give a tile's rows and outputs: about as many of one as of the other."""
    fitting = buffer_bytes // problem.element_bytes // round_up(width, problem.block)
    side = max(math.isqrt(fitting), 1)
    return _height(problem, side), min(side, problem.outputs)


def _narrow_tile(problem: Problem, width: int, buffer_bytes: int) -> tuple[int, int]:
    size = problem.element_bytes
    side = math.isqrt((buffer_bytes - _INDEX_BYTES) // 2 // size // width)
    height, group = _height(problem, side), min(side - 1, problem.outputs)
    if size <= 2:
        group = min(group, _INDEXED_BYTES // size // (height * round_up(width, problem.block)))
    return height, group


def _height(problem: Problem, side: int) -> int:
    return min(problem.rows, round_down(side, problem.block) or side)


def _tiles_of(length: int, size: int) -> Side:
    number, last = cut(length, size)
    return Side(length=length, number=number, size=size, short=last, full=length)


def _steps(problem: Problem, cuts: Cuts) -> list[str]:
    rows, outputs, columns = cuts.rows, cuts.outputs, cuts.columns
    row = f"An output's row has {counted(columns.length * problem.element_bytes, 'byte')}"
    if problem.outputs == 1:
        method = "The one output is copied straight"
    elif cuts.key == wire.WIDE_PARTS_KEY:
        method = f"{row}, at least {_WIDE_BYTES}, so it is copied straight"
    else:
        method = f"{row}, fewer than {_WIDE_BYTES}, so the rows are taken apart in UB"
    return [
        describe(problem),
        f"{method}: key {cuts.key}.",
        f"A tile must fit half of the UB, and is {counted(rows.size, 'row')} of "
        f"{counted(outputs.each, 'output')} by {counted(columns.size, 'column')}. That makes "
        f"{counted(rows.number, 'tile')} down the rows, {outputs.number} across the outputs and "
        f"{columns.number} across an output's columns.",
        f"Block dim is {cuts.cores}, and {spread_clause(cuts.tiles, 'tile')}.",
    ]


def _shares(problem: Problem, tiling: Readback) -> Shares:
    members = tiling.decoded
    tiles = (
        ceil_div(problem.rows, members["mBlockFactor"])
        * ceil_div(problem.outputs, members["gUBFactor"])
        * ceil_div(problem.columns // problem.outputs, members["nBlockFactor"])
    )
    dealt = Spread(members["realCoreNum"], members["blockFactor"], members["blockFactorTail"])
    return Shares(dealt.shares, tiles, "tiles")


TEMPLATE = Template(
    name="equal parts",
    when="where the outputs have one size",
    plan=_plan,
    launch=wire.launch,
    steps=_steps,
    shares=_shares,
)
