"""What the templates that keep whole tables in UB share: a grid of tables by lookups."""

from collections.abc import Callable

from tiling_core.declare.grid import Grid
from tiling_core.declare.template import Readback, Shares
from tiling_core.model.wording import counted
from tiling_core.ops.movement._matrix import Rectangles
from tiling_core.ops.movement.gather_v2.problem import Problem

_Read = Callable[[Readback], Rectangles]


def against_loading(problem: Problem) -> str:
    """Give the reason why loading whole tables would not pay, if there is one."""
    if problem.batches > 1:
        return f"there are {problem.batches} batches"
    if problem.lookups < 2 * problem.table_rows:
        return (
            f"{counted(problem.lookups, 'lookup')} would not use a table's "
            f"{counted(problem.table_rows, 'row')} twice over"
        )
    return ""


def describe_cores(cores: int, tables: int, lookups: int) -> str:
    return (
        f"A core's full share is {counted(tables, 'table')} by {counted(lookups, 'lookup')}, "
        f"and block dim is {cores}."
    )


def shares_from(read: _Read) -> Callable[[Problem, Readback], Shares]:
    return lambda problem, tiling: Shares(read(tiling).areas, problem.output_rows, "rows")


def grid_from(read: _Read) -> Callable[[Problem, Readback], Grid | None]:
    """Parts that run past the lookups cannot be drawn."""

    def grid(_: Problem, tiling: Readback) -> Grid | None:
        rectangles = read(tiling)
        return rectangles.picture("tables by lookups") if min(rectangles.widths) >= 0 else None

    return grid
