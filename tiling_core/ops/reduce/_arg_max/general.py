"""The tiling for planes that no special case takes, in one of six modes."""

from tiling_core.engines.rows import spread_rows
from tiling_core.model.arith import ceil_div
from tiling_core.model.hardware import BLOCK_BYTES, REGISTER_BYTES
from tiling_core.ops.reduce._arg_max import wire
from tiling_core.ops.reduce._arg_max.plans import (
    PASS_RESULTS,
    deal_pieces,
    even_columns,
    plan_grid,
)
from tiling_core.ops.reduce._arg_max.problem import Problem
from tiling_core.ops.reduce._arg_max.shared_axis import plan_shared_axis
from tiling_core.ops.reduce._arg_max.wire import GENERAL_KEY, Plan, Tile

_LEAST_PIECE_BYTES = 128
# What a second look asks for: steps to a core, and then a wide piece or a large part of a plane.
_LONG_AXIS_STEPS, _GRID_PIECE_BYTES, _SHARED_PART_BYTES = 4, 64, 4096


def plan_general(problem: Problem, cores: int, ub_bytes: int) -> Plan:
    room = ub_bytes // 2 - 2 * PASS_RESULTS * problem.result_bytes - REGISTER_BYTES
    fitting = room // problem.compared
    if problem.planes >= cores and (plan := _whole_planes(problem, cores, fitting)):
        return plan
    if problem.results <= cores:
        return _single_columns(problem, fitting)
    plan = _second_look(problem, cores, ub_bytes) or _plane_pieces(problem, cores, fitting)
    # Quirk: the mode stays in the struct where the second look changes the key.
    return plan._replace(mode=wire.PLANE_PIECES)


def _whole_planes(problem: Problem, cores: int, fitting: int) -> Plan | None:
    dealt, columns = spread_rows(problem.planes, cores), problem.columns
    if planes := fitting // (problem.length * columns):
        mode = wire.NARROW_PLANES if problem.row_bytes < BLOCK_BYTES else wire.WIDE_PLANES
        tile = Tile(min(dealt.most, planes), problem.length, columns)
        return Plan(GENERAL_KEY, dealt, tile, mode)
    if problem.row_bytes <= BLOCK_BYTES:
        tile = Tile(length=fitting // columns, columns=columns)
        return Plan(GENERAL_KEY, dealt, tile, wire.LONG_NARROW_PLANES)
    return None


def _single_columns(problem: Problem, fitting: int) -> Plan:
    length = problem.length
    mode = wire.SINGLE_COLUMNS if length < fitting else wire.LONG_SINGLE_COLUMNS
    tile = Tile(length=ceil_div(length, ceil_div(length, fitting)))
    return Plan(GENERAL_KEY, spread_rows(problem.results, problem.results), tile, mode)


def _plane_pieces(problem: Problem, cores: int, fitting: int) -> Plan:
    least = _LEAST_PIECE_BYTES // problem.compared
    wanted = problem.in_vectors(max(min(fitting // problem.length, PASS_RESULTS), least))
    columns = min(wanted, problem.results // cores, problem.columns)
    steps = fitting // columns
    length = problem.length if steps >= problem.length else problem.in_vectors(steps)
    tile = Tile(length=length, columns=columns)
    return Plan(GENERAL_KEY, deal_pieces(problem, cores, columns), tile)


def _second_look(problem: Problem, cores: int, ub_bytes: int) -> Plan | None:
    """With a long axis and too few planes for the cores, another key may do better."""
    piece = even_columns(problem, cores, problem.columns)
    if piece == problem.columns or problem.row_bytes < BLOCK_BYTES:
        return None
    if problem.length < _LONG_AXIS_STEPS * cores:
        return None
    if piece * problem.compared >= _GRID_PIECE_BYTES:
        return plan_grid(problem, cores, ub_bytes)
    if problem.length // cores * problem.row_bytes >= _SHARED_PART_BYTES:
        return plan_shared_axis(problem, cores, ub_bytes)
    return None
