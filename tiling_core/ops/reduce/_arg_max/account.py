"""Explaining an arg-max's tiling, and reading its shares back."""

from tiling_core.declare.template import Readback, Shares
from tiling_core.engines.movement import spread_clause
from tiling_core.engines.rows import Spread
from tiling_core.model.arith import ceil_div, runs
from tiling_core.model.wording import counted
from tiling_core.ops.reduce._arg_max import wire
from tiling_core.ops.reduce._arg_max.problem import Problem, describe
from tiling_core.ops.reduce._arg_max.wire import Plan
from tiling_core.wire.structs import Decoded

_MODES = {
    wire.NARROW_PLANES: "whole planes fit, and a row of one is under 32 bytes",
    wire.WIDE_PLANES: "whole planes fit",
    wire.LONG_NARROW_PLANES: "a plane is narrow, but too long to fit",
    wire.PLANE_PIECES: "planes are cut into pieces of their columns",
    wire.SINGLE_COLUMNS: "each column gets a core, and fits",
    wire.LONG_SINGLE_COLUMNS: "each column gets a core, and is read in pieces",
}


def _units(problem: Problem, key: int | None, tile_columns: int) -> tuple[int, str]:
    """Count and name what the cores are dealt."""
    if key == wire.COPY_KEY:
        return problem.results, "result"
    if key == wire.SHARED_AXIS_KEY:
        return problem.length, "step"
    if key == wire.COLUMNS_KEY:
        return problem.columns, "column"
    if problem.columns == 1:
        return problem.planes, "row"
    pieces = ceil_div(problem.columns, tile_columns)
    return problem.planes * pieces, "piece" if pieces > 1 else "plane"


def steps(problem: Problem, plan: Plan) -> list[str]:
    sentences = [describe(problem), f"The key is {plan.key}: {wire.KEY.meanings[plan.key]}."]
    if plan.key == wire.GENERAL_KEY:
        sentences.append(f"The mode is {plan.mode}, as {_MODES[plan.mode]}.")
    elif plan.mode == wire.PLANE_PIECES:
        sentences.append(
            f"That replaces key {wire.GENERAL_KEY}, as the axis is long and the planes are few."
        )
    sentences += [_describe_cores(problem, plan), _describe_tile(problem, plan)]
    if plan.key == wire.SHARED_AXIS_KEY:
        sentences.append(
            f"The cores meet in {counted(plan.rounds.number, 'round')}, through {plan.workspace} "
            "more bytes of workspace, so they must be scheduled together."
        )
    return sentences


def _describe_cores(problem: Problem, plan: Plan) -> str:
    dealt = plan.dealt
    if plan.key == wire.GRID_KEY:
        return (
            f"A core's full share is {counted(plan.across.per_core, 'column')} of "
            f"{counted(dealt.least, 'plane')}, and block dim is {dealt.cores}."
        )
    _, unit = _units(problem, plan.key, plan.tile.columns)
    return f"Block dim is {dealt.cores}, and {spread_clause(dealt, unit)}."


def _describe_tile(problem: Problem, plan: Plan) -> str:
    tile = plan.tile
    if plan.key == wire.COPY_KEY:
        return f"A pass through the UB takes up to {tile.planes} elements."
    if problem.columns == 1:
        searches = counted(tile.planes, "row")
    else:
        searches = f"{counted(tile.columns, 'column')} of {counted(tile.planes, 'plane')}"
    along = f"{counted(tile.length, 'step')} of the axis"
    if tile.length >= problem.length:
        along = "the whole axis"
    return f"A pass through the UB takes {along} for {searches}."


def shares(problem: Problem, tiling: Readback) -> Shares:
    members = tiling.decoded
    if tiling.tiling_key == wire.GRID_KEY:
        return Shares(_grid_shares(members), problem.results, "results")
    total, unit = _units(problem, tiling.tiling_key, members["cutNextASize"])
    dealt = Spread(members["realCoreNum"], members["blkFactor"], members["blkTailFactor"])
    return Shares(dealt.shares, total, f"{unit}s")


def _grid_shares(members: Decoded) -> list[int]:
    across = ceil_div(members["nextASize"], members["blkFactor2nd"])
    heights = runs(members["realCoreNum"] // across, members["blkFactor"], members["blkTailFactor"])
    widths = runs(across, members["blkFactor2nd"], members["blkTailFactor2nd"])
    return [height * width for height in heights for width in widths]
