"""Cores search parts of the axis, and merge what they found through the workspace."""

from tiling_core.engines.rows import spread_rows
from tiling_core.model.arith import ceil_div, round_down, round_up
from tiling_core.model.hardware import BLOCK_BYTES, REGISTER_BYTES
from tiling_core.ops.reduce._arg_max.problem import Problem
from tiling_core.ops.reduce._arg_max.wire import SHARED_AXIS_KEY, Plan, Rounds, Tile
from tiling_core.wire.scalars import UINT16

_LINE_BYTES = 128
_WIDENING_BYTES = 8


def merging_workspace(problem: Problem, cores: int) -> int:
    """Give room for every core's value and index of every result."""
    results = round_up(problem.results, problem.block)
    return round_up(results * 2 * problem.working_index * cores, REGISTER_BYTES)


def plan_shared_axis(problem: Problem, cores: int, ub_bytes: int) -> Plan:
    used = min(cores, problem.length)
    if fitting := _steps_of_all_planes(problem, used, ub_bytes):
        rounds = Rounds(planes=problem.planes, merged=problem.columns)
        workspace = merging_workspace(problem, cores)
    else:
        merged = round_up(min(_LINE_BYTES // problem.compared, problem.columns), problem.block)
        room = _input_room(problem, used, ub_bytes, problem.columns, merged)
        fitting = round_down(room, BLOCK_BYTES) // problem.row_bytes
        rounds = Rounds(number=problem.planes, merged=merged, is_plane_by_plane=True)
        workspace = _plane_by_plane_workspace(problem, used)
    length = min(fitting, UINT16.high, ceil_div(problem.length, used))
    return Plan(
        SHARED_AXIS_KEY,
        spread_rows(problem.length, used),
        Tile(problem.planes, length, problem.columns),
        rounds=rounds,
        workspace=workspace,
    )


def _steps_of_all_planes(problem: Problem, cores: int, ub_bytes: int) -> int:
    """Give how much of the axis a pass takes where all planes can go at once, and else 0."""
    compared, padded = problem.compared, round_up(problem.results, problem.block)
    if problem.row_bytes >= _LINE_BYTES or problem.length // cores * compared < REGISTER_BYTES:
        return 0
    room = _input_room(problem, cores, ub_bytes, problem.results, padded)
    if max(problem.vector * problem.results, cores * padded) * compared > room:
        return 0
    return problem.in_vectors(room // (problem.results * compared))


def _input_room(problem: Problem, cores: int, ub_bytes: int, results: int, merged: int) -> int:
    """Give the bytes of one input buffer, beside the buffers for results and their merging."""
    result_bytes = 2 * (problem.compared + problem.working_index)
    if problem.is_widened:
        result_bytes += _WIDENING_BYTES
    if problem.index_bytes != problem.working_index:
        result_bytes += problem.index_bytes
    merging_bytes = cores * merged * problem.working_index
    fixed = round_up(results, problem.block) * result_bytes + merging_bytes + REGISTER_BYTES
    return (ub_bytes - fixed) // problem.copies // 2


def _plane_by_plane_workspace(problem: Problem, cores: int) -> int:
    values = round_up(problem.row_bytes, _LINE_BYTES)
    indexes = round_up(problem.columns * problem.working_index, _LINE_BYTES)
    return round_up(problem.planes * cores * (values + indexes), REGISTER_BYTES)
