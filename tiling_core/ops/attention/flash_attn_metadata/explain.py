"""A schedule in sentences, and each core's blocks read back from the records."""

from bisect import bisect_right
from collections.abc import Iterator

from tiling_core.declare.grid import GRID_ROWS, Grid, GridRow, sample
from tiling_core.declare.template import Readback, Shares
from tiling_core.model.arith import MIB
from tiling_core.model.wording import counted
from tiling_core.ops.attention.flash_attn_metadata.blocks import block_cost
from tiling_core.ops.attention.flash_attn_metadata.problem import CACHE_BYTES, Workload
from tiling_core.ops.attention.flash_attn_metadata.schedule import (
    BLOCKS_TO_SAVE,
    Plan,
    least_saving,
)


def steps(work: Workload, plan: Plan) -> list[str]:
    blocks, geometry, sections = work.blocks, work.blocks.geometry, plan.sections
    live = sum(section.blocks for section in sections)
    sentences = [
        f"The tile is {work.tile.name}, because {work.why}: a block is {geometry.height} query "
        f"lines by {geometry.width} KV tokens, and a full one costs "
        f"{block_cost(geometry.height, geometry.width)}.",
        f"With {counted(work.batch, 'sequence')} of {counted(geometry.kv_heads, 'KV head')}, each "
        f"stacking {counted(geometry.group, 'query head')}, that makes "
        f"{counted(blocks.total_rows, 'row')} with {counted(live, 'live block')}, "
        f"costing {blocks.total_cost} in all.",
    ]
    makespan = sum(max(stop.load for stop in section.stops) for section in sections)
    if makespan == 0:
        return [*sentences, "There is nothing to do, so no core gets work."]
    rows = {(n, merge.task) for n, section in enumerate(sections) for merge in section.merges}
    sentences.append(_choice(work, plan))
    if rows:
        vectors = counted(max(len(section.merges) for section in sections), "vector core")
        sentences.append(
            f"Cores share {counted(len(rows), 'split row')}, merged by up to {vectors}."
        )
    cubes = plan.platform.aic_cores
    return [
        *sentences,
        f"{max(len(section.stops) for section in sections)} of {counted(cubes, 'cube core')} are "
        f"used. With each section waiting for its dearest core the run costs {makespan}, an "
        f"efficiency of {blocks.total_cost / (cubes * makespan):.2f}.",
    ]


def _choice(work: Workload, plan: Plan) -> str:
    _, _, _, _, merges, whole, split = plan.sections[0]
    if whole is None:
        return (
            f"The heads' data passes the {CACHE_BYTES // MIB} MiB allowed in the L2 cache, so they "
            f"run in {len(plan.sections)} sections, and rows are split to even the load."
        )
    rule = f"more than {BLOCKS_TO_SAVE} full blocks ({least_saving(work.blocks)})"
    outcome = f"splitting rows makes that {split}" if split else "an even load is not much less"
    return f"There is one section. Whole rows put {whole} on the dearest core, and {outcome}: " + (
        f"it saves {rule}, so rows are split."
        if merges
        else f"it must save {rule}, so rows stay whole."
    )


def _spans(work: Workload, tiling: Readback) -> Iterator[tuple[int, int, int]]:
    """Give the two end points and the core of each cube record that holds a live block."""
    for records in tiling.decoded["faMetadata"]:
        for core, record in enumerate(records):
            start = work.blocks.point_of((record["bn2Start"], record["mStart"], record["s2Start"]))
            end = work.blocks.point_of((record["bn2End"], record["mEnd"], record["s2End"]))
            if start < end:
                yield start, end, core


def shares(work: Workload, tiling: Readback) -> Shares:
    loads = [0] * max(map(len, tiling.decoded["faMetadata"]))
    for start, end, core in _spans(work, tiling):
        loads[core] += end - start
    return Shares(loads, work.blocks.total_cost, "cost units")


def grid(work: Workload, tiling: Readback) -> Grid:
    """Give an even sample of the live rows, with room kept for the split ones."""
    blocks, spans = work.blocks, [*_spans(work, tiling)]
    ends = [end for _, end, _ in spans]
    split = sorted(
        {
            blocks.point_of((record["bn2Idx"], record["mIdx"], 0))
            for records in tiling.decoded["fdMetadata"]
            for record in records
        }
    )
    chosen = {split[index] for index in sample(len(split), GRID_ROWS // 3)}
    room = GRID_ROWS if blocks.total_rows <= GRID_ROWS else GRID_ROWS - len(chosen)
    chosen.update(map(blocks.nth_row, sample(blocks.total_rows, room)))
    rows = []
    for point in sorted(chosen):
        head, row, start, end = blocks.row_at(point)
        runs = []
        for low, high, core in spans[bisect_right(ends, start) : bisect_right(ends, end - 1) + 1]:
            first = blocks.firsts[row] + (max(low, start) - start) // blocks.costs[row]
            last = blocks.firsts[row] - (start - min(high, end)) // blocks.costs[row]
            runs.append((first, last, core))
        rows.append(GridRow(f"head {head}, row {blocks.numbers[row]}", runs, len(runs) > 1))
    caption = f"Live blocks of {blocks.geometry.height} x {blocks.geometry.width}, by cube core"
    return Grid(caption, "KV block", max(blocks.ends, default=0), rows, blocks.total_rows)
