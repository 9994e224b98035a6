"""The stages that both families have: sorting the pairs, counting them and copying their rows."""

from collections.abc import Callable
from dataclasses import dataclass

from tiling_core.declare.scope import unbuilt
from tiling_core.engines.rows import (
    Deal,
    Passes,
    deal_rows,
    in_capped_passes,
    in_even_passes,
    in_passes,
    padded_length,
)
from tiling_core.engines.sort import MOST_SHORTENINGS, SORT_RUN, Sort, plan_sort
from tiling_core.model.arith import ceil_div, round_down, round_up
from tiling_core.model.dtypes import BYTES
from tiling_core.model.hardware import BLOCK_BYTES
from tiling_core.model.wording import counted
from tiling_core.ops.moe._schedule import Schedule, cut_each, in_blocks
from tiling_core.ops.moe.moe_init_routing_v3.problem import (
    EXPERT_AND_COUNT,
    MX_BLOCK,
    MX_COPY,
    STATIC,
    TO_MX,
    Problem,
)

# Bytes of the UB for each pair that is sorted, and for each counter.
_SORT_BYTES, _COUNTER_BYTES = 32, 16
_COLUMN_GRANULES = {MX_COPY: 2 * MX_BLOCK, TO_MX: MX_BLOCK}

# How many pairs' indexes fit the UB beside a piece of this many elements of a row.
Room = Callable[[Problem, int], int]


@dataclass(slots=True)
class Copying:
    """A stage that moves rows: a core takes its `pairs` in passes, and a row in `columns`."""

    pairs: Schedule
    columns: Passes


@dataclass(slots=True)
class Stages:
    """`cores` are launched. All stages but the sort have the same `deal`."""

    cores: int
    deal: Deal
    sort: Sort
    counting: Schedule
    copying: Copying

    @property
    def merges(self) -> bool:
        """Whether the pairs are more than one core sorts at once."""
        return self.deal.rows > self.sort.capacity


def sort_capacity(ub_bytes: int) -> int:
    return round_down(ub_bytes // _SORT_BYTES, SORT_RUN)


def plan_stages(problem: Problem, cores: int, capacity: int, room: Room) -> Stages:
    sort = plan_sort(problem.pairs, capacity, cores)
    if sort is None:
        what = (
            f"expert_idx has {problem.pairs} elements, and upstream needs {MOST_SHORTENINGS} tries "
            f"or more to divide their sort among {counted(cores, 'core')}"
        )
        raise unbuilt("/inputs/expert_idx/shape", what)
    deal = deal_rows(problem.pairs, cores)
    return Stages(cores, deal, sort, _plan_counting(problem, deal), _plan_copy(problem, deal, room))


def _plan_counting(problem: Problem, deal: Deal) -> Schedule:
    counters = problem.active_experts
    if problem.count_type == EXPERT_AND_COUNT:
        counters = 2 * (counters + 1)
    most = (problem.ub_bytes - _COUNTER_BYTES * round_up(counters, SORT_RUN) - BLOCK_BYTES) // 4
    if most < 1:
        what = (
            f"the counts of {problem.active_experts} active experts fill the {problem.ub_bytes} "
            "bytes of UB that the kernel may use"
        )
        raise unbuilt("/attrs/active_expert_range", what)
    return cut_each(deal, in_even_passes, most)


def _plan_copy(problem: Problem, deal: Deal, room: Room) -> Copying:
    """Halve a row until some indexes fit beside it."""
    granule = _COLUMN_GRANULES.get(problem.mode, 1)
    piece = round_up(problem.hidden, granule)
    while (most := room(problem, piece)) <= 0:
        piece = round_up(ceil_div(piece, 2), granule)
    return Copying(cut_each(deal, in_capped_passes, most), in_passes(problem.hidden, piece))


def piece_bytes(problem: Problem, elements: int) -> int:
    """Give what a piece of a row of x takes in the UB."""
    return in_blocks(elements * BYTES[problem.x.dtype])


def int8_room(problem: Problem, piece: int) -> int:
    """The `Room` of the two modes that quantise to int8."""
    size = BYTES[problem.x.dtype]
    element_bytes, index_bytes = (8 + 2 * size, 8) if problem.mode == STATIC else (21, 16)
    free = problem.ub_bytes - element_bytes * padded_length(piece, size) - 2 * BLOCK_BYTES
    return free // index_bytes
