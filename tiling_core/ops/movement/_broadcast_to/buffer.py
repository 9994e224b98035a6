"""How large a buffer is: as large as the UB allows, while every core still gets work."""

import math
from dataclasses import dataclass

from tiling_core.model.arith import ceil_div, round_up
from tiling_core.model.hardware import REGISTER_BYTES
from tiling_core.model.platforms import Platform
from tiling_core.ops.movement._broadcast_to.problem import Problem

# The most whole registers of bytes that 16 bits can count.
_MOST_ELEMENTS = 65280
_SHORT_ROW = 8


@dataclass(slots=True)
class Buffer:
    """`elements` is its size and `most` the limit. With `by_vector`, rows can repeat in UB."""

    elements: int
    most: int
    quarter_ub: int
    by_vector: bool


def size_buffer(problem: Problem, platform: Platform) -> Buffer:
    whole_ub = platform.ub_bytes // problem.element_bytes
    quarter, by_vector = whole_ub // 4, _suits_vector_unit(problem)
    if by_vector and (problem.repeats_last or problem.row <= quarter):
        most = min(quarter, _MOST_ELEMENTS)
    elif not problem.repeats_last and problem.row >= quarter:
        most = min(2 * quarter, _MOST_ELEMENTS)
    else:
        most = whole_ub
    elements = _wanted(problem, platform.aiv_cores, most, quarter)
    while elements > most:
        elements //= 2
    return Buffer(elements, most, quarter, by_vector)


def _register(problem: Problem) -> int:
    return REGISTER_BYTES // problem.element_bytes


def _suits_vector_unit(problem: Problem) -> bool:
    lengths, row = problem.lengths, problem.row
    if problem.repeats_last:
        return row >= _SHORT_ROW
    if len(lengths) == 1 or row >= _SHORT_ROW:
        return True
    if row <= 4 or (row == 5 and lengths[-2] <= _SHORT_ROW):
        return False
    # The last four axes hold two kept ones, and a tile spans no more.
    return len(lengths) <= 5 or lengths[-3] * row >= _register(problem)


def _wanted(problem: Problem, cores: int, most: int, quarter: int) -> int:
    """Start from the shortest run of last axes that fills a register."""
    lengths, register = problem.lengths, _register(problem)
    axis, run = len(lengths) - 1, problem.row
    while run < register and axis > 0:
        axis -= 1
        run *= lengths[axis]
    if run < register:
        return register
    if len(lengths) == 1:
        return round_up(ceil_div(run, cores), register)
    kept, repeats = problem.steps_before(axis)
    if axis > 0 and max(kept, repeats) >= cores:
        return _with_work_to_spare(problem, axis, cores, most, quarter)
    enough = 3 * cores // 4
    if max(kept, repeats) >= enough or (repeats <= kept <= cores // 2 and kept * repeats >= enough):
        return min(run, most)
    shared = math.prod(lengths) if run < most or 2 * max(kept, repeats) <= cores else run
    return round_up(ceil_div(shared, cores), register)


def _with_work_to_spare(problem: Problem, axis: int, cores: int, most: int, quarter: int) -> int:
    """Take in outer axes for as long as those before them can occupy every core."""
    while axis > 0 and max(problem.steps_before(axis)) >= cores:
        axis -= 1
    length, stride = problem.lengths[axis], problem.output_strides[axis]
    if stride >= most:
        return most
    if not problem.repeats_last and problem.row > quarter:
        return problem.row
    kept, repeats = problem.steps_before(axis)
    alike = repeats if problem.repeated[axis] else kept
    steps = min(most // stride, ceil_div(alike * length, cores))
    tiles = ceil_div(length, steps)
    if steps > 1 and tiles % cores and length % (even_tiles := round_up(tiles, cores)) == 0:
        steps = length // even_tiles
    return round_up(steps * stride, _register(problem))
