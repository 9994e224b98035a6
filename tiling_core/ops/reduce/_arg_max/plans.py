"""The tilings in which each result is found by one core. Input buffers take half of the UB each."""

from tiling_core.engines.rows import Spread, spread_rows
from tiling_core.engines.split import split_across_cores
from tiling_core.model.arith import ceil_div, round_down, round_up
from tiling_core.model.hardware import BLOCK_BYTES, REGISTER_BYTES
from tiling_core.ops.reduce._arg_max import wire
from tiling_core.ops.reduce._arg_max.problem import Problem
from tiling_core.ops.reduce._arg_max.wire import Plan, Tile

# The results that a pass has buffers for.
PASS_RESULTS = 1024
_FLOAT_SCRATCH_BYTES, _WIDENED_SCRATCH_BYTES = 4096, 4416
_GRID_RESERVED_BYTES = 544


def even_columns(problem: Problem, cores: int, most: int) -> int:
    """Give a piece of the columns that is short enough to occupy all cores, evened out."""
    columns, pieces = problem.columns, ceil_div(cores, problem.planes)
    most = min(most, (columns - 1) // (pieces - 1) if pieces > 1 else columns)
    return ceil_div(columns, ceil_div(columns, max(most, 1)))


def deal_pieces(problem: Problem, cores: int, columns: int) -> Spread:
    return spread_rows(problem.planes * ceil_div(problem.columns, columns), cores)


def plan_copy(problem: Problem, cores: int, ub_bytes: int) -> Plan:
    room = ub_bytes - PASS_RESULTS * problem.index_room - REGISTER_BYTES
    dealt = spread_rows(problem.results, min(problem.results, cores))
    return Plan(wire.COPY_KEY, dealt, Tile(planes=room // (2 * problem.compared)))


def plan_rows(problem: Problem, cores: int, ub_bytes: int) -> Plan:
    if not problem.is_integer:
        ub_bytes -= _WIDENED_SCRATCH_BYTES if problem.is_widened else _FLOAT_SCRATCH_BYTES
    room = ub_bytes // 2 - PASS_RESULTS * problem.result_bytes - REGISTER_BYTES
    fitting, dealt = (
        room // problem.compared,
        spread_rows(problem.planes, min(problem.planes, cores)),
    )
    if problem.length < fitting:
        tile = Tile(min(dealt.most, fitting // problem.length, PASS_RESULTS), problem.length)
    else:
        tile = Tile(length=round_down(fitting, problem.vector))
    return Plan(wire.ROWS_KEY, dealt, tile)


def plan_short_rows(problem: Problem, cores: int, ub_bytes: int) -> Plan:
    dealt = spread_rows(problem.planes, cores)
    fitting = problem.in_vectors(ub_bytes // 2 // problem.search_bytes)
    return Plan(wire.SHORT_ROWS_KEY, dealt, Tile(min(dealt.most, fitting), problem.length))


def plan_columns(problem: Problem, cores: int, ub_bytes: int) -> Plan:
    dealt, fitting = spread_rows(problem.columns, cores), ub_bytes // 2 // problem.search_bytes
    if fitting >= dealt.most:
        length, columns = problem.length, dealt.most
    elif fitting >= PASS_RESULTS:
        length, columns = problem.length, round_down(fitting, problem.vector)
    else:
        columns = min(dealt.most, PASS_RESULTS)
        padded = round_up(columns, problem.block)
        result_bytes = problem.compared * problem.copies + problem.index_room
        room = ub_bytes // 2 - REGISTER_BYTES - 2 * padded * result_bytes
        length = min(problem.length, room // padded // problem.compared)
    return Plan(wire.COLUMNS_KEY, dealt, Tile(length=length, columns=columns))


def plan_short_planes(problem: Problem, cores: int, ub_bytes: int) -> Plan:
    room = ub_bytes // 2
    plane_bytes = problem.search_bytes * round_up(problem.columns, problem.block)
    if problem.planes >= cores and plane_bytes < room:
        dealt = spread_rows(problem.planes, cores)
        tile = Tile(min(dealt.most, room // plane_bytes), problem.length, problem.columns)
        return Plan(wire.SHORT_PLANES_KEY, dealt, tile)
    most = min(problem.results // cores, room // problem.search_bytes)
    columns = even_columns(problem, cores, most)
    if round_up(columns, problem.block) * (problem.axis_bytes + problem.result_bytes) > room:
        columns = round_down(columns, problem.block)
    tile = Tile(length=problem.length, columns=columns)
    return Plan(wire.SHORT_PLANES_KEY, deal_pieces(problem, cores, columns), tile)


def plan_grid(problem: Problem, cores: int, ub_bytes: int) -> Plan:
    down = split_across_cores(problem.planes, cores)
    across = split_across_cores(problem.columns, cores // down.cores)
    step_bytes = 2 * problem.element
    result_bytes = 3 * problem.element + 2 * (problem.working_index + problem.index_bytes)
    columns = min((ub_bytes - _GRID_RESERVED_BYTES) // (step_bytes + result_bytes), across.per_core)
    padded = round_up(columns, BLOCK_BYTES // min(problem.element, problem.index_bytes))
    length = min(max((ub_bytes // padded - result_bytes) // step_bytes, 1), problem.length)
    planes = max(ub_bytes // (padded * (length * step_bytes + result_bytes)), 1)
    return Plan(
        wire.GRID_KEY,
        Spread(down.cores * across.cores, down.per_core, down.last),
        Tile(min(planes, down.per_core), length, columns),
        across=across,
    )
