"""The plan on A2 and A3: a fixed block, the library's members, and then edits for special cases."""

from typing import NamedTuple

from tiling_core.engines.cube.library import tile_cube
from tiling_core.engines.cube.members import N_FIRST
from tiling_core.engines.cube.settings import NZ, Axes, Operand, Settings, buffers_of
from tiling_core.engines.cube.steps import nested
from tiling_core.engines.cube.wire import CubeTiling
from tiling_core.model.arith import KIB, ceil_div, f32, round_up
from tiling_core.model.formats import ND
from tiling_core.model.platforms import Platform
from tiling_core.ops.matmul._product.buffers import SUM_BYTES, Block
from tiling_core.ops.matmul._product.problem import FRACTAL, pad
from tiling_core.ops.matmul.grouped_matmul import a2_int8
from tiling_core.ops.matmul.grouped_matmul.problem import Problem

_STEP_BYTES = 128
_HALF_L1 = 256 * KIB
_SCALE_BYTES = 8
# Each core has this many blocks of sums in the workspace.
_SUM_BUFFERS = 4
ON_DEVICE, BY_HAND = 1, 2
# By (M, K, N, whether the weight is in fractals): the base block's rows, and a core's columns.
_TUNED = {(576, 7168, 4096, False): (128, 512), (576, 2048, 7168, True): (96, 1792)}
_FULL_ENOUGH = f32(0.95)


class Plan(NamedTuple):
    """`block` is the first choice, which `cube` may depart from. `task_n` is 0 for one block's."""

    block: Block
    cube: CubeTiling
    y_bypasses_l2: bool
    retiling: int = 0
    task_n: int = 0
    is_fixed_axis: bool = False
    passes: a2_int8.Passes = a2_int8.Passes()
    extra_workspace: int = 0


def make_plan(problem: Problem, chip: Platform) -> Plan:
    product, block = problem.product, _block(problem)
    y_bytes = problem.groups * product.m * product.n * product.element_bytes
    plan = Plan(block, _cube(problem, block), problem.form == "depth" and y_bytes > chip.l2_bytes)
    if problem.is_int8:
        plan = _for_int8(problem, _with_retiling(problem, plan))
    elif has_short_k(problem):
        plan = _for_short_k(problem, plan)
    if problem.form == "stacked" and product.x2_nz and problem.expected_rows:
        return _with_wider_tasks(problem, plan)
    return plan


def _block(problem: Problem) -> Block:
    product, expected = problem.product, problem.expected_rows
    if problem.is_int8:
        is_tuned = not problem.is_rescaled and product.k in (7168, 7680) and product.n == 2048
        is_tall = 128 < expected <= 256 or (is_tuned and 0 < expected <= 128)
    else:
        is_tall = problem.form == "depth" and product.is_half and product.m > 2 * product.n
    m, n = (256, 128) if is_tall else (128, 256)
    return Block(min(m, pad(product.m)), n, product.elements_in(_STEP_BYTES))


def _cores(problem: Problem, block: Block) -> int:
    """Launch no more cores than there can be tasks, however the rows fall."""
    product, groups = problem.product, problem.groups
    if problem.form != "stacked" or product.dtype == "float32":
        return product.cores
    rows = product.m if product.m <= groups else groups + (product.m - groups) // block.m
    return min(product.cores, rows * ceil_div(product.n, block.n))


def _cube(problem: Problem, block: Block) -> CubeTiling:
    column_bytes = (_SCALE_BYTES if problem.is_int8 else 0) + (SUM_BYTES if problem.has_bias else 0)
    room = problem.product.chip.l1_bytes - column_bytes * block.n
    x_room = _HALF_L1 if block.m > block.n else room - _HALF_L1
    row_bytes = 2 * _STEP_BYTES
    x_steps, weight_steps = nested(
        x_room // row_bytes // block.m, (room - x_room) // row_bytes // block.n
    )
    return _from_library(problem, block)._replace(
        cores=_cores(problem, block),
        base_m=block.m,
        base_n=block.n,
        base_k=block.k,
        step_m=1,
        step_n=1,
        step_ka=x_steps,
        step_kb=weight_steps,
        depth_a=2 * x_steps,
        depth_b=2 * weight_steps,
        l0c_buffers=1,
    )


def _from_library(problem: Problem, block: Block) -> CubeTiling:
    product = problem.product
    if product.k == 0:
        return CubeTiling()
    # Quirk: the library is never told of a transpose.
    settings = Settings(
        matrices=Axes(product.m, product.n, product.k),
        a=Operand(product.dtype),
        b=Operand(product.dtype, NZ if product.x2_nz else ND),
        bias=Operand(product.bias_dtype) if product.bias_dtype else None,
        buffers=buffers_of(product.chip),
        shape=Axes(product.m, block.n, product.k),
        fix_split=Axes(*block),
    )
    return tile_cube(settings)


def _with_retiling(problem: Problem, plan: Plan) -> Plan:
    product = problem.product
    if problem.expected_rows or problem.groups != 1 or plan.cube.cores != 24:
        return plan
    if tuned := _TUNED.get((product.m, product.k, product.n, product.x2_nz)):
        base_m, core_n = tuned
        return plan._replace(
            retiling=BY_HAND, cube=plan.cube._replace(base_m=base_m, core_n=core_n)
        )
    return plan._replace(retiling=ON_DEVICE)


def has_short_k(problem: Problem) -> bool:
    product = problem.product
    return (
        product.n == 2560
        and 320 <= product.k <= 384
        and problem.form == "stacked"
        and product.is_half
        and not (product.x2_nz or product.x2_transposed)
        and product.m > 2048
        and product.m >= 256 * problem.groups
    )


def _for_short_k(problem: Problem, plan: Plan) -> Plan:
    """Keep a task's rows of x in L1, and sweep half of N past them."""
    x_steps = ceil_div(problem.product.k, plan.block.k)
    cube = plan.cube._replace(
        step_ka=x_steps,
        step_kb=x_steps // 2,
        depth_a=2 * x_steps,
        depth_b=x_steps // 2 * 2,
        iterate_order=N_FIRST,
    )
    return plan._replace(cube=cube, task_n=problem.product.n // 2)


def _for_int8(problem: Problem, plan: Plan) -> Plan:
    block = plan.block
    if a2_int8.takes_fixed_axis(problem):
        return plan._replace(
            is_fixed_axis=True,
            extra_workspace=a2_int8.fixed_axis_workspace(problem),
            passes=a2_int8.plan_passes(problem, block, reserved=0),
        )
    cores = a2_int8.evened_cores(problem, block, plan.cube.cores)
    if cores != plan.cube.cores:
        plan = plan._replace(cube=plan.cube._replace(cores=cores))
    if not problem.is_rescaled:
        return plan
    return plan._replace(
        extra_workspace=_SUM_BUFFERS * SUM_BYTES * block.area * cores,
        task_n=a2_int8.decode_task_width(problem, block),
        passes=a2_int8.plan_passes(problem, block, a2_int8.scale_bytes(problem, block)),
    )


def _with_wider_tasks(problem: Problem, plan: Plan) -> Plan:
    """Take the widest task with which the expected rows still fill their waves."""
    n, block, cores = problem.product.n, plan.block, plan.cube.cores
    rows = problem.groups * ceil_div(problem.expected_rows, block.m)
    if n < block.n or rows * ceil_div(n, block.n) <= cores:
        return plan

    def fills_waves(width: int) -> bool:
        tasks = rows * ceil_div(n, width)
        return f32(f32(tasks) / f32(round_up(tasks, cores))) >= _FULL_ENOUGH

    widths = (ceil_div(n, parts) for parts in range(1, cores + 1))
    whole_blocks = (width for width in widths if width == n or width % block.n == 0)
    width = next(filter(fills_waves, whole_blocks), block.n)
    return plan if width == block.n else plan._replace(task_n=width, cube=_keeping_x(problem, plan))


def _keeping_x(problem: Problem, plan: Plan) -> CubeTiling:
    """A wide task uses its rows of x several times, so all of their K stays in L1 if it can."""
    product, block, cube = problem.product, plan.block, plan.cube
    steps, bias_bytes = ceil_div(product.k, block.k), 2 * KIB if problem.has_bias else 0
    room = product.chip.l1_bytes - _STEP_BYTES * block.n * cube.depth_b - bias_bytes
    for rows in (block.m, pad(problem.expected_rows) + FRACTAL):
        if rows <= block.m and _STEP_BYTES * steps * rows < room:
            return cube._replace(step_ka=steps, depth_a=steps, base_m=rows)
    return cube
