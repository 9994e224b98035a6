"""Sorting a list on many cores, each of which sorts runs of 32 and merges four lists at once."""

from dataclasses import dataclass

from tiling_core.engines.rows import Passes, in_capped_passes, in_passes
from tiling_core.model.arith import ceil_div, round_down, round_up
from tiling_core.model.wording import counted

SORT_RUN = 32
MERGE_WAYS = 4
# A score and its index, as the sort instructions lay them out.
PAIR_BYTES = 8
# Upstream has no limit; this one bounds the time that an answer takes.
MOST_SHORTENINGS = 4096


def merge_rounds(lists: int) -> int:
    """Count the rounds of merging that leave one list: 1 -> 0, 4 -> 1, 5 -> 2."""
    return ceil_div((lists - 1).bit_length(), 2)


@dataclass(slots=True)
class Sort:
    """Each of the `cores` sorts its run in passes of about `capacity`, before merging."""

    capacity: int
    cores: int
    run: Passes
    last_run: Passes

    @property
    def merging_cores(self) -> int:
        """How many cores merge before the last round, which one core does."""
        return ceil_div(self.cores, MERGE_WAYS) if self.cores > MERGE_WAYS else 0


def plan_sort(count: int, capacity: int, available: int) -> Sort | None:
    """Give None where no division is found within MOST_SHORTENINGS."""
    if count <= capacity:
        whole = in_capped_passes(count, capacity)
        return Sort(capacity, 1, whole, whole)
    cores, first_try = _share_out(count, capacity, available)
    # The last core makes as many passes as the others, so their runs shrink until it has enough.
    for shortenings in range(MOST_SHORTENINGS):
        run = in_capped_passes(first_try - shortenings * SORT_RUN, capacity)
        last_share = count - (cores - 1) * run.length
        last_run = in_passes(last_share, round_up(ceil_div(last_share, run.number), SORT_RUN))
        if last_run.number == run.number:
            return Sort(capacity, cores, run, last_run)
    return None


def _share_out(count: int, capacity: int, available: int) -> tuple[int, int]:
    """Give the cores, a power of four where there are enough, and the run of each but the last."""
    cores = min(MERGE_WAYS ** merge_rounds(ceil_div(count, capacity)), available)
    per_core = round_down(count // cores, SORT_RUN)
    if count - cores * per_core > SORT_RUN:
        per_core += SORT_RUN
        cores = ceil_div(count, per_core)
    return cores, per_core


def describe_sort(sort: Sort, unit: str) -> str:
    sentence = f"A core sorts up to {counted(sort.capacity, unit)} at once"
    if sort.cores == 1:
        passes = f", in {sort.last_run.number} passes" if sort.last_run.number > 1 else ""
        return f"{sentence}, and one core sorts all {sort.last_run.length}{passes}."
    last = "" if sort.last_run.length == sort.run.length else f" (the last {sort.last_run.length})"
    return (
        f"{sentence}, so {sort.cores} cores sort {sort.run.length} each{last}, and their lists "
        "are merged four at a time."
    )
