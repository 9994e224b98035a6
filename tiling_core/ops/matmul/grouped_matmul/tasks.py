"""The tasks that a kernel makes of the groups, where the request says how large those are."""

from bisect import bisect_right
from collections.abc import Sequence
from itertools import accumulate, pairwise
from operator import add
from typing import NamedTuple

from tiling_core.declare.grid import Grid, GridRow, sample
from tiling_core.declare.template import Readback, Shares
from tiling_core.engines.blocks import Blocks
from tiling_core.model.arith import last_piece
from tiling_core.ops.matmul.grouped_matmul.problem import SPARSE_COUNTS, TOTALS, Problem

_SHOWN_ROWS, _SHOWN_COLUMNS = 96, 96


class Group(NamedTuple):
    """A group that is not empty: its number, the tasks of its output, and its K."""

    number: int
    tasks: Blocks
    k: int


def divided_length(problem: Problem) -> int:
    return problem.product.k if problem.form == "depth" else problem.product.m


def known_sizes(problem: Problem) -> Sequence[int] | None:
    """Give each group's length on the grouped axis, if the request has sound ones."""
    values = problem.group_list
    if problem.form == "pairs":
        return problem.lengths.m
    if values is None:
        return None
    if problem.list_type == TOTALS:
        values = [end - start for start, end in pairwise([0, *values])]
    elif problem.list_type == SPARSE_COUNTS:
        values = values[1::2]
    return values if min(values) >= 0 and sum(values) <= divided_length(problem) else None


def _group_numbers(problem: Problem) -> Sequence[int]:
    if problem.divides_rows and problem.group_list and problem.list_type == SPARSE_COUNTS:
        return problem.group_list[::2]
    return range(problem.groups)


def groups_of(problem: Problem, sizes: Sequence[int], height: int, width: int) -> list[Group]:
    product, groups = problem.product, []
    for entry, (number, size) in enumerate(zip(_group_numbers(problem), sizes, strict=False)):
        weight = 0 if problem.has_one_weight else entry
        m, k = (product.m, size) if problem.form == "depth" else (size, problem.lengths.k[weight])
        if size:
            groups.append(Group(number, Blocks(m, problem.lengths.n[weight], height, width), k))
    return groups


def task_width(problem: Problem, base_n: int, task_n: int) -> int:
    """The kernels for an integer y do not read singleN."""
    return task_n if task_n and problem.product.y_dtype not in ("int8", "int32") else base_n


def _read_groups(problem: Problem, tiling: Readback) -> tuple[list[Group], int]:
    cube, sizes = tiling.decoded["mmTilingData"], known_sizes(problem)
    task_n = tiling.decoded.get("gmmBaseParams", {}).get("singleN", 0)
    width = task_width(problem, cube["baseN"], task_n)
    return groups_of(problem, sizes or (), cube["baseM"], width), cube["usedCoreNum"]


class _Rota:
    """Adds up the work of tasks that go round the cores, without a loop over the tasks."""

    def __init__(self, cores: int) -> None:
        self.cores = cores
        # Runs are kept as what each core has more than the one before it.
        self.rises = [0] * cores
        self.own = [0] * cores

    def add_run(self, first: int, count: int, work: int) -> None:
        """Add `work` for each of the tasks from number `first` on."""
        laps, end = divmod(first % self.cores + count, self.cores)
        self.rises[0] += laps * work
        self.rises[first % self.cores] += work
        self.rises[end] -= work

    def add_column(self, first: int, stride: int, count: int, work: int) -> None:
        """Add `work` for `count` tasks that lie `stride` apart; their cores repeat each lap."""
        laps, rest = divmod(count, self.cores)
        for tasks, each in ((self.cores if laps else 0, laps * work), (rest, work)):
            for number in range(first, first + tasks * stride, stride):
                self.own[number % self.cores] += each

    def totals(self) -> list[int]:
        return [*map(add, accumulate(self.rises), self.own)]


def shares(problem: Problem, tiling: Readback) -> Shares | None:
    groups, cores = _read_groups(problem, tiling)
    if not groups:
        return None
    rota, first, total = _Rota(cores), 0, 0
    for _, tasks, k in groups:
        above, across = tasks.down - 1, tasks.across
        bottom = last_piece(tasks.rows, tasks.height)
        lacking = tasks.width - last_piece(tasks.columns, tasks.width)
        rota.add_run(first, above * across, tasks.height * tasks.width * k)
        rota.add_run(first + above * across, across, bottom * tasks.width * k)
        if lacking:
            rota.add_column(first + across - 1, across, above, -tasks.height * lacking * k)
            rota.add_run(first + tasks.total - 1, 1, -bottom * lacking * k)
        first, total = first + tasks.total, total + tasks.rows * tasks.columns * k
    return Shares(rota.totals(), total, "multiply-adds")


def grid(problem: Problem, tiling: Readback) -> Grid | None:
    groups, cores = _read_groups(problem, tiling)
    if not groups:
        return None
    first_rows = [*accumulate((group.tasks.down for group in groups), initial=0)]
    first_tasks = [*accumulate((group.tasks.total for group in groups), initial=0)]
    rows = []
    for index in sample(first_rows[-1], _SHOWN_ROWS):
        place = bisect_right(first_rows, index) - 1
        (number, tasks, _), row = groups[place], index - first_rows[place]
        first, shown = first_tasks[place] + row * tasks.across, min(tasks.across, _SHOWN_COLUMNS)
        runs = [(column, column + 1, (first + column) % cores) for column in range(shown)]
        rows.append(GridRow(f"[{number}] row {row * tasks.height}", runs))
    tasks, across = groups[0].tasks, max(group.tasks.across for group in groups)
    caption = (
        f"Each group's tasks of {tasks.height} x {tasks.width} by core, as dealt row by row (the "
        "kernel takes them in another order)"
    )
    if across > _SHOWN_COLUMNS:
        caption += f"; the first {_SHOWN_COLUMNS} of {across} columns"
    return Grid(caption, "task", min(across, _SHOWN_COLUMNS), rows, first_rows[-1])
