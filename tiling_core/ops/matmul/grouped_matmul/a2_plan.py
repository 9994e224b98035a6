"""The plan on A2 and A3: a fixed block, the library's members, and then edits for special cases."""

from dataclasses import dataclass

from tiling_core.engines.cube.job import SCALE_BYTES
from tiling_core.engines.cube.library import tile_cube
from tiling_core.engines.cube.members import N_FIRST
from tiling_core.engines.cube.settings import NZ, Axes, Operand, Settings, buffers_of
from tiling_core.engines.cube.steps import nested
from tiling_core.engines.cube.wire import CubeTiling
from tiling_core.model.arith import KIB, ceil_div, f32, round_up
from tiling_core.model.formats import ND
from tiling_core.model.platforms import Platform
from tiling_core.ops.matmul._product.buffers import SUM_BYTES, Block, double_buffered
from tiling_core.ops.matmul._product.library import set_blocks
from tiling_core.ops.matmul._product.problem import FRACTAL, pad
from tiling_core.ops.matmul.grouped_matmul import a2_int8
from tiling_core.ops.matmul.grouped_matmul.problem import Problem

_STEP_BYTES = 128
_HALF_L1 = 256 * KIB
# Each core has this many blocks of sums in the workspace.
_SUM_BUFFERS = 4
ON_DEVICE, BY_HAND = 1, 2
# By (M, K, N, whether the weight is in fractals): the base block's rows, and a core's columns.
_TUNED = {(576, 7168, 4096, False): (128, 512), (576, 2048, 7168, True): (96, 1792)}
_NO_PASSES = a2_int8.Passes()
_FULL_ENOUGH = f32(0.95)


@dataclass(slots=True)
class Plan:
    """`block` is the first choice, which `cube` may depart from. `task_n` is 0 for one block's."""

    block: Block
    cube: CubeTiling
    y_bypasses_l2: bool
    retiling: int = 0
    task_n: int = 0
    is_fixed_axis: bool = False
    passes: a2_int8.Passes = _NO_PASSES
    extra_workspace: int = 0


def make_plan(problem: Problem, chip: Platform) -> Plan:
    product, block = problem.product, _block(problem)
    y_bytes = problem.groups * product.m * product.n * product.element_bytes
    plan = Plan(block, _cube(problem, block), problem.form == "depth" and y_bytes > chip.l2_bytes)
    if problem.is_int8:
        _choose_retiling(problem, plan)
        _fit_to_int8(problem, plan)
    elif _has_short_k(problem):
        _fit_to_short_k(problem, plan)
    if problem.form == "stacked" and product.x2_nz and problem.expected_rows:
        _widen_tasks(problem, plan)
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
    column_bytes = (SCALE_BYTES if problem.is_int8 else 0) + (SUM_BYTES if problem.has_bias else 0)
    room = problem.product.chip.l1_bytes - column_bytes * block.n
    x_room = _HALF_L1 if block.m > block.n else room - _HALF_L1
    row_bytes = 2 * _STEP_BYTES
    x_steps, weight_steps = nested(
        x_room // row_bytes // block.m, (room - x_room) // row_bytes // block.n
    )
    cube = _from_library(problem, block)
    cube.cores, cube.l0c_buffers = _cores(problem, block), 1
    set_blocks(cube, block, double_buffered(x_steps, weight_steps))
    return cube


def _from_library(problem: Problem, block: Block) -> CubeTiling:
    product = problem.product
    if product.k == 0:
        return CubeTiling()
    # Quirk: the library is never told of a transpose.
    x, weight = Operand(product.dtype), Operand(product.dtype, NZ if product.x2_nz else ND)
    settings = Settings(Axes(product.m, product.n, product.k), x, weight)
    settings.bias = Operand(product.bias_dtype) if product.bias_dtype else None
    settings.buffers = buffers_of(product.chip)
    settings.shape = Axes(product.m, block.n, product.k)
    settings.fix_split = Axes(block.m, block.n, block.k)
    return tile_cube(settings)


def _choose_retiling(problem: Problem, plan: Plan) -> None:
    product = problem.product
    if problem.expected_rows or problem.groups != 1 or plan.cube.cores != 24:
        return
    plan.retiling = ON_DEVICE
    if tuned := _TUNED.get((product.m, product.k, product.n, product.x2_nz)):
        plan.retiling = BY_HAND
        plan.cube.base_m, plan.cube.core_n = tuned


def _has_short_k(problem: Problem) -> bool:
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


def _fit_to_short_k(problem: Problem, plan: Plan) -> None:
    """Keep a task's rows of x in L1, and sweep half of N past them."""
    x_steps = ceil_div(problem.product.k, plan.block.k)
    set_blocks(plan.cube, plan.block, double_buffered(x_steps, x_steps // 2))
    plan.cube.iterate_order, plan.task_n = N_FIRST, problem.product.n // 2


def _fit_to_int8(problem: Problem, plan: Plan) -> None:
    block, cube = plan.block, plan.cube
    if a2_int8.takes_fixed_axis(problem):
        plan.is_fixed_axis, plan.extra_workspace = True, a2_int8.fixed_axis_workspace(problem)
        plan.passes = a2_int8.plan_passes(problem, block, reserved=0)
        return
    cube.cores = a2_int8.evened_cores(problem, block, cube.cores)
    if problem.is_rescaled:
        plan.extra_workspace = _SUM_BUFFERS * SUM_BYTES * block.area * cube.cores
        plan.task_n = a2_int8.decode_task_width(problem, block)
        plan.passes = a2_int8.plan_passes(problem, block, a2_int8.scale_bytes(problem, block))


def _widen_tasks(problem: Problem, plan: Plan) -> None:
    """Take the widest task with which the expected rows still fill their waves."""
    n, block, cores = problem.product.n, plan.block, plan.cube.cores
    rows = problem.groups * ceil_div(problem.expected_rows, block.m)
    if n < block.n or rows * ceil_div(n, block.n) <= cores:
        return

    def fills_waves(width: int) -> bool:
        tasks = rows * ceil_div(n, width)
        return f32(f32(tasks) / f32(round_up(tasks, cores))) >= _FULL_ENOUGH

    widths = (ceil_div(n, parts) for parts in range(1, cores + 1))
    whole_blocks = (width for width in widths if width == n or width % block.n == 0)
    width = next(filter(fills_waves, whole_blocks), block.n)
    if width != block.n:
        plan.task_n = width
        _keep_x(problem, plan)


def _keep_x(problem: Problem, plan: Plan) -> None:
    """A wide task uses its rows of x several times, so all of their K stays in L1 if it can."""
    product, block, cube = problem.product, plan.block, plan.cube
    steps, bias_bytes = ceil_div(product.k, block.k), 2 * KIB if problem.has_bias else 0
    room = product.chip.l1_bytes - _STEP_BYTES * block.n * cube.depth_b - bias_bytes
    for rows in (block.m, pad(problem.expected_rows) + FRACTAL):
        if rows <= block.m and _STEP_BYTES * steps * rows < room:
            cube.step_ka, cube.depth_a, cube.base_m = steps, steps, rows
            return
