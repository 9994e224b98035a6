"""Which tiling an arg-max takes."""

from collections.abc import Callable

from tiling_core.declare.template import Declined, Template
from tiling_core.model.hardware import REGISTER_BYTES
from tiling_core.model.platforms import Platform
from tiling_core.model.wording import counted
from tiling_core.ops.reduce._arg_max import account, plans, wire
from tiling_core.ops.reduce._arg_max.general import plan_general
from tiling_core.ops.reduce._arg_max.problem import Problem
from tiling_core.ops.reduce._arg_max.shared_axis import merging_workspace, plan_shared_axis
from tiling_core.ops.reduce._arg_max.wire import Plan
from tiling_core.wire.scalars import INT32

_ENOUGH_ROWS_PERCENT = 85
_CORE_COLUMNS, _SHORT_LENGTH = 256, 256
_GRID_BYTES = 128
_NOT_LAST = "the axis is not the last"


def _against_copy(problem: Problem, _: Platform) -> str:
    return f"the axis has {problem.length} elements" if problem.length > 1 else ""


def _against_long_axis(problem: Problem, cores: int) -> str:
    if problem.axis_bytes < REGISTER_BYTES * cores:
        return (
            f"the axis takes {problem.axis_bytes} bytes in UB, under {REGISTER_BYTES} for each core"
        )
    if problem.length >= INT32.high:
        return f"the axis has {problem.length} elements, too many for 32-bit indexes"
    if problem.results >= (cores if problem.columns == 1 else 2 * cores):
        return f"{counted(problem.results, 'result')} can occupy the cores"
    return ""


def _against_shared_axis(problem: Problem, platform: Platform) -> str:
    if reason := _against_long_axis(problem, platform.aiv_cores):
        return reason
    if problem.columns == 1 and 100 * problem.planes > _ENOUGH_ROWS_PERCENT * platform.aiv_cores:
        return f"{problem.planes} rows occupy over {_ENOUGH_ROWS_PERCENT}% of the cores"
    return ""


def _against_columns(problem: Problem, platform: Platform) -> str:
    if problem.columns == 1:
        return "the axis is the last"
    if problem.planes > 1:
        return f"there are {problem.planes} planes"
    if problem.columns < _CORE_COLUMNS * platform.aiv_cores and problem.length >= _SHORT_LENGTH:
        return f"the axis is long, and there are under {_CORE_COLUMNS} columns for each core"
    return ""


def _against_short_rows(problem: Problem, platform: Platform) -> str:
    if problem.columns > 1:
        return _NOT_LAST
    if problem.axis_bytes >= REGISTER_BYTES:
        return f"a row takes {problem.axis_bytes} bytes in UB, more than {REGISTER_BYTES - 1}"
    return _too_few_results(problem, platform, REGISTER_BYTES)


def _against_short_planes(problem: Problem, platform: Platform) -> str:
    if problem.planes == 1:
        return "there is one plane"
    if reason := _too_few_results(problem, platform, REGISTER_BYTES):
        return reason
    if problem.axis_bytes < REGISTER_BYTES:
        return ""
    room = platform.ub_bytes // 2
    if problem.axis_bytes * problem.columns < room:
        return "the axis is not short, and a plane is smaller than half of the UB"
    if problem.length >= (room - plans.PASS_RESULTS * problem.result_bytes) // REGISTER_BYTES:
        return f"a vector's worth of columns of {problem.length} elements does not fit"
    return ""


def _against_grid(problem: Problem, platform: Platform) -> str:
    if problem.row_bytes < _GRID_BYTES:
        return f"a plane is {problem.row_bytes} bytes wide, under {_GRID_BYTES}"
    return _too_few_results(problem, platform, _GRID_BYTES)


def _too_few_results(problem: Problem, platform: Platform, core_bytes: int) -> str:
    if (result_bytes := problem.results * problem.compared) >= core_bytes * platform.aiv_cores:
        return ""
    return f"the results have {result_bytes} bytes, under {core_bytes} for each core"


def _template(
    name: str,
    when: str,
    objection: Callable[[Problem, Platform], str],
    planner: Callable[[Problem, int, int], Plan],
) -> Template[Problem, Plan]:
    """A tiling is chosen for all cores, even where a tiny x is then tiled for one."""

    def plan(problem: Problem, platform: Platform) -> Plan | Declined:
        if reason := objection(problem, platform):
            return Declined(reason)
        cores = platform.aiv_cores
        made = planner(problem, 1 if problem.is_tiny else cores, platform.ub_bytes)
        if made.key == wire.ROWS_KEY and not _against_long_axis(problem, cores):
            # Quirk: rows that nearly shared the axis keep the workspace for that.
            return made._replace(workspace=merging_workspace(problem, cores))
        return made

    return Template(
        name=name,
        when=when,
        plan=plan,
        launch=wire.launch,
        steps=account.steps,
        shares=account.shares,
    )


TEMPLATES = (
    _template("copy", "where the axis has one element", _against_copy, plans.plan_copy),
    _template("shared axis", "to a few long searches", _against_shared_axis, plan_shared_axis),
    _template("columns", "to one wide or short plane", _against_columns, plans.plan_columns),
    _template("short rows", "to many short rows", _against_short_rows, plans.plan_short_rows),
    _template(
        "rows",
        "to all other searches along the last axis",
        lambda problem, _: _NOT_LAST if problem.columns > 1 else "",
        plans.plan_rows,
    ),
    _template(
        "short planes",
        "where many columns fit the UB whole",
        _against_short_planes,
        plans.plan_short_planes,
    ),
    _template("grid", "to wide planes with many results", _against_grid, plans.plan_grid),
    _template("general", "to all other planes", lambda _problem, _platform: "", plan_general),
)
