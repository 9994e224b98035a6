"""A schedule in sentences, and each core's blocks read back from the records."""

from collections.abc import Iterator

from tiling_core.declare.grid import Grid
from tiling_core.declare.template import Readback, Shares
from tiling_core.engines.attention.geometry import block_cost
from tiling_core.engines.attention.readback import Stretch, grid_from, shares_from
from tiling_core.model.arith import MIB
from tiling_core.model.wording import counted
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
    makespan = sum(section.division.dearest for section in sections)
    if makespan == 0:
        return [*sentences, "There is nothing to do, so no core gets work."]
    rows = {(split.head, split.row) for section in sections for split, _, _ in section.merges}
    sentences.append(_choice(work, plan))
    if rows:
        vectors = counted(max(len(section.merges) for section in sections), "vector core")
        sentences.append(
            f"Cores share {counted(len(rows), 'split row')}, merged by up to {vectors}."
        )
    used, cubes = max(section.division.cores for section in sections), plan.platform.aic_cores
    return [
        *sentences,
        f"{used} of {counted(cubes, 'cube core')} are "
        f"used. With each section waiting for its dearest core the run costs {makespan}, an "
        f"efficiency of {blocks.total_cost / (cubes * makespan):.2f}.",
    ]


def _choice(work: Workload, plan: Plan) -> str:
    section = plan.sections[0]
    whole, split = section.whole_load, section.split_load
    if whole is None:
        return (
            f"The heads' data passes the {CACHE_BYTES // MIB} MiB allowed in the L2 cache, so they "
            f"run in {len(plan.sections)} sections, and rows are split to even the load."
        )
    rule = f"more than {BLOCKS_TO_SAVE} full blocks ({least_saving(work.blocks)})"
    outcome = f"splitting rows makes that {split}" if split else "an even load is not much less"
    return f"There is one section. Whole rows put {whole} on the dearest core, and {outcome}: " + (
        f"it saves {rule}, so rows are split."
        if section.merges
        else f"it must save {rule}, so rows stay whole."
    )


def _stretches(tiling: Readback) -> Iterator[Stretch]:
    for records in tiling.decoded["faMetadata"]:
        for core, record in enumerate(records):
            start = record["bn2Start"], record["mStart"], record["s2Start"]
            yield Stretch(core, start, (record["bn2End"], record["mEnd"], record["s2End"]))


def shares(work: Workload, tiling: Readback) -> Shares:
    cores = max(map(len, tiling.decoded["faMetadata"]))
    return shares_from(work.blocks, _stretches(tiling), cores)


def grid(work: Workload, tiling: Readback) -> Grid:
    return grid_from(work.blocks, _stretches(tiling))
