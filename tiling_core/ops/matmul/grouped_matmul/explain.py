"""The sentences and the warning that the templates of all chips share."""

from tiling_core.engines.blocks import deal, describe_waves
from tiling_core.engines.cube.wire import CubeTiling
from tiling_core.model.hazards import WarningItem
from tiling_core.model.wording import counted
from tiling_core.ops.matmul._product.buffers import L1_BYTES, Block, overflow_warnings
from tiling_core.ops.matmul._product.words import describe_block, show_bytes
from tiling_core.ops.matmul.grouped_matmul import tasks
from tiling_core.ops.matmul.grouped_matmul.problem import Problem


def describe_groups(problem: Problem) -> str:
    product, groups = problem.product, counted(problem.groups, "group")
    lengths = f"M is {product.m}, N is {product.n} and K is {product.k}, in {product.dtype}"
    if problem.form == "pairs":
        return f"Each of {groups} has its own x and weight. At most, {lengths}."
    if problem.form == "depth":
        return f"{lengths}. group_list divides K among {groups}, each with an output of its own."
    weights = "in one stacked tensor" if problem.form == "stacked" else "a list"
    return f"{lengths}. group_list divides the rows among {groups}, whose weights are {weights}."


def _l1_bytes(problem: Problem, cube: CubeTiling) -> int:
    rows = cube.depth_a * cube.base_m + cube.depth_b * cube.base_n
    return rows * cube.base_k * problem.product.element_bytes


def buffer_warnings(problem: Problem, cube: CubeTiling) -> list[WarningItem]:
    block = Block(cube.base_m, cube.base_n, cube.base_k)
    return overflow_warnings(problem.product, block, _l1_bytes(problem, cube))


def describe_buffers(problem: Problem, cube: CubeTiling) -> list[str]:
    return [
        describe_block(problem.product, Block(cube.base_m, cube.base_n, cube.base_k)),
        f"One load of L1 brings {counted(cube.step_ka, 'step')} of x and {cube.step_kb} of a "
        f"weight. L1 holds {cube.depth_a} and {cube.depth_b}: "
        f"{show_bytes(_l1_bytes(problem, cube))} of its {show_bytes(L1_BYTES)}.",
    ]


def describe_tasks(problem: Problem, height: int, width: int, cores: int) -> list[str]:
    length, known = tasks.divided_length(problem), tasks.known_sizes(problem)
    sizes = deal(length, problem.groups) if known is None else known
    groups = tasks.groups_of(problem, sizes, height, width)
    waves = describe_waves(sum(group.tasks.total for group in groups), cores, "task")
    steps = [
        f"The kernel cuts each group's output into tasks of {height} x {width}, which go round "
        f"{counted(cores, 'core')}; each group carries on where the last one stopped."
    ]
    if cores < problem.product.cores:
        steps.append(f"More of the {problem.product.cores} cores would not shorten the work.")
    if known is not None:
        return [*steps, f"Of {counted(problem.groups, 'group')}, {len(groups)} have work. {waves}"]
    why = (
        "Only the device knows the groups' sizes, so no core's work is given; add a \"value\" to "
        "group_list to see it."
    )
    if problem.group_list is not None:
        why = (
            f"Read as group_list_type {problem.list_type}, group_list's value has a negative group "
            f"or adds up to more than {length}, so no core's work is given."
        )
    return [*steps, why, f"Suppose that the groups are even. {waves}"]
