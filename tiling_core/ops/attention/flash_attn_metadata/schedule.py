"""Dividing each section among the cube cores, and the merging of split rows among vector cores."""

from typing import NamedTuple

from tiling_core.model.arith import ceil_div, unsigned
from tiling_core.model.errors import refuse
from tiling_core.model.platforms import Platform
from tiling_core.ops.attention.flash_attn_metadata.blocks import Blocks, Position, block_cost
from tiling_core.ops.attention.flash_attn_metadata.problem import Workload

MAX_CUBES = 36
MAX_VECTORS = 72
BLOCKS_TO_SAVE = 10


class Stop(NamedTuple):
    """Where a core's work ends. `cut_lines` is the height of the row that it cuts, or 0."""

    position: Position
    load: int
    cut_lines: int = 0


class Task(NamedTuple):
    """A split row, whose `parts` partial results lie in the workspace from slot `slot` on."""

    head: int
    row: int
    slot: int
    parts: int
    lines: int


class Merge(NamedTuple):
    """One vector core's lines of a split row."""

    task: Task
    first_line: int
    lines: int


class Section(NamedTuple):
    """`slots` has each core's first workspace slot.

    Where a plan of whole rows was made, `whole_load` is its dearest core, and `split_load` that of
    the splitting plan, if it could have been enough cheaper to be worth making.
    """

    heads: range
    blocks: int
    stops: list[Stop]
    slots: list[int]
    merges: list[Merge]
    whole_load: int | None = None
    split_load: int | None = None


class Plan(NamedTuple):
    platform: Platform
    sections: list[Section]


def plan(work: Workload, platform: Platform) -> Plan:
    if not work.blocks.has_work:
        # Quirk: the end counts query heads, not KV heads.
        end = Stop((unsigned(work.batch * work.query_heads - 1, 32), 0, 0), 0)
        return Plan(platform, [Section(work.sections[0], 0, [end], [0], [])])
    alone = len(work.sections) == 1
    return Plan(
        platform, [_section(work.blocks, heads, platform, alone) for heads in work.sections]
    )


def least_saving(blocks: Blocks) -> int:
    """What splitting rows must save on the dearest core of a lone section, to be worth merging."""
    return BLOCKS_TO_SAVE * block_cost(blocks.geometry.height, blocks.geometry.width)


def _section(blocks: Blocks, heads: range, platform: Platform, alone: bool) -> Section:
    count = blocks.count_in(heads)
    if count == 0:
        return Section(heads, 0, [Stop((heads.stop, 0, 0), 0)], [0], [])
    cores = min(platform.aic_cores, unsigned(count, 32)) or 1
    stops, whole_load, split_load = _divide(blocks, heads, cores, split=not alone), None, None
    if alone:
        whole_load = max(stop.load for stop in stops)
        to_beat = whole_load - least_saving(blocks)
        if blocks.total_cost < to_beat * cores:
            split = _divide(blocks, heads, cores, split=True)
            split_load = max(stop.load for stop in split)
            stops = split if split_load < to_beat else stops
    slots, tasks = _assign_slots(stops)
    merges = _assign_merges(tasks, platform.aiv_cores)
    for used, most, kind in ((stops, MAX_CUBES, "aic_cores"), (merges, MAX_VECTORS, "aiv_cores")):
        if len(used) > most:
            message = f"the schedule would use {len(used)} {kind}, but its tables hold {most}"
            raise refuse(f"/platform/{kind}", f"{message}; lower {kind} to {most}")
    return Section(heads, count, stops, slots, merges, whole_load, split_load)


def _divide(blocks: Blocks, heads: range, cores: int, split: bool) -> list[Stop]:
    """Let each core in turn take an even share of what is left, in rows or, to `split`, in blocks.

    A piece is taken if it ends no more than half of its last block past the core's limit. Upstream
    takes heads, rows and then blocks one by one; here the piece that holds the limit is looked up.
    """
    row_at, costs, last_costs = blocks.row_at, blocks.costs, blocks.last_costs
    point, finish = blocks.point_of_head(heads.start), blocks.point_of_head(heads.stop)
    head, row, start, end = row_at(point)
    on_live_row = head == heads.start and blocks.numbers[row] == 0
    stops = []
    for remaining in range(cores, 0, -1):
        piece = min(costs[row], end - point) if split else end - point
        limit = point + max((finish - point) // remaining, piece * on_live_row)
        if limit >= finish:
            break
        head, row, start, end = row_at(limit)
        low = start + (limit - start) // costs[row] * costs[row] if split else start
        high = min(low + costs[row], end) if split else end
        slack = (last_costs[row] if high == end else costs[row]) // 2
        reached = high if high - slack <= limit else low
        if reached == finish:
            break
        if reached == end:
            head, row, start, end = row_at(reached)
        # A core that is past its limit stays on an empty row 0; any other goes on to a live row.
        on_live_row = not (
            reached == start > limit and blocks.numbers[row] and blocks.opens_head(head, row)
        )
        column = blocks.firsts[row] + (reached - start) // costs[row]
        position = (head, blocks.numbers[row], column) if on_live_row else (head, 0, 0)
        stops.append(Stop(position, reached - point, blocks.lines[row] if reached > start else 0))
        point = reached
    stops.append(Stop((heads.stop, 0, 0), finish - point))
    return stops


def _assign_slots(stops: list[Stop]) -> tuple[list[int], list[Task]]:
    """Number the parts of split rows in the order of the work."""
    slots, tasks = [], []
    next_slot, parts, open_row = 0, 0, (0, 0, 0)
    for (head, row, _), _, cut_lines in stops:
        slots.append(next_slot)
        if parts and (head, row, cut_lines) != open_row:
            next_slot, parts = next_slot + 1, parts + 1
            tasks.append(Task(*open_row[:2], next_slot - parts, parts, open_row[2]))
            parts = 0
        if cut_lines:
            next_slot, parts, open_row = next_slot + 1, parts + 1, (head, row, cut_lines)
    return slots, tasks


def _assign_merges(tasks: list[Task], vectors: int) -> list[Merge]:
    """Give each task vector cores in proportion to its size, while there are cores to spare."""
    average = ceil_div(sum(task.parts * task.lines for task in tasks), vectors)
    merges, spare = [], vectors - len(tasks)
    for task in tasks:
        step = ceil_div(task.lines, max(1, task.parts * task.lines // average))
        extra = min(ceil_div(task.lines, step) - 1, spare)
        spare -= extra
        merges += [Merge(task, core * step, step) for core in range(extra)]
        merges.append(Merge(task, extra * step, task.lines - extra * step))
    return merges
