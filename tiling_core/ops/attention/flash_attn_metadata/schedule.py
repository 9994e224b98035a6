"""Dividing each section among the cube cores, and the merging of split rows among vector cores."""

from dataclasses import dataclass

from tiling_core.engines.attention.blocks import Blocks
from tiling_core.engines.attention.division import (
    SPLIT_ROWS,
    WHOLE_ROWS,
    Division,
    divide,
    one_idle_core,
)
from tiling_core.engines.attention.geometry import block_cost
from tiling_core.engines.attention.merging import Merge, assign_merges, assign_slots
from tiling_core.model.arith import unsigned
from tiling_core.model.errors import refuse
from tiling_core.model.platforms import Platform
from tiling_core.ops.attention.flash_attn_metadata.problem import Workload

MAX_CUBES = 36
MAX_VECTORS = 72
BLOCKS_TO_SAVE = 10


@dataclass(slots=True)
class Section:
    """`slots` has each core's first workspace slot.

    Where a plan of whole rows was made, `whole_load` is its dearest core, and `split_load` that of
    the splitting plan, if it could have been enough cheaper to be worth making.
    """

    heads: range
    blocks: int
    division: Division
    slots: list[int]
    merges: list[Merge]
    whole_load: int | None = None
    split_load: int | None = None


@dataclass(slots=True)
class Plan:
    platform: Platform
    sections: list[Section]


def plan(work: Workload, platform: Platform) -> Plan:
    if not work.has_work:
        # Quirk: the end counts query heads, not KV heads.
        idle = one_idle_core(unsigned(work.batch * work.query_heads - 1, 32))
        return Plan(platform, [Section(work.sections[0], 0, idle, [0], [])])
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
        return Section(heads, 0, one_idle_core(heads.stop), [0], [])
    cores = min(platform.aic_cores, unsigned(count, 32)) or 1
    division = divide(blocks, heads, cores, WHOLE_ROWS if alone else SPLIT_ROWS)
    whole_load = split_load = None
    if alone:
        whole_load = division.dearest
        to_beat = whole_load - least_saving(blocks)
        if blocks.total_cost < to_beat * cores:
            split = divide(blocks, heads, cores, SPLIT_ROWS)
            split_load = split.dearest
            division = split if split_load < to_beat else division
    slots, splits = assign_slots(division)
    merges = assign_merges(splits, platform.aiv_cores)
    for used, most, kind in ((slots, MAX_CUBES, "aic_cores"), (merges, MAX_VECTORS, "aiv_cores")):
        if len(used) > most:
            message = f"the schedule would use {len(used)} {kind}, but its tables hold {most}"
            raise refuse(f"/platform/{kind}", f"{message}; lower {kind} to {most}")
    return Section(heads, count, division, slots, merges, whole_load, split_load)
