"""Work that is dealt to cores, and goes through each core's UB in passes."""

from collections.abc import Callable
from dataclasses import dataclass

from tiling_core.engines.rows import Deal, Passes, describe_deal, describe_passes, in_passes
from tiling_core.model.arith import round_up
from tiling_core.model.hardware import BLOCK_BYTES


@dataclass(slots=True)
class Schedule:
    """Every core makes the passes of `run`, but the last makes those of `last_run`."""

    deal: Deal
    run: Passes
    last_run: Passes

    def describe(self, unit: str) -> list[str]:
        return [describe_deal(self.deal, unit), describe_passes(self.run, unit=unit)]


def cut_each(deal: Deal, cut: Callable[[int, int], Passes], most: int) -> Schedule:
    """Cut the last core's share on its own, so that its passes may have another size."""
    run = cut(deal.per_core, most)
    return Schedule(deal, run, run if deal.last == deal.per_core else cut(deal.last, most))


def cut_alike(deal: Deal, run: Passes) -> Schedule:
    """Give the last core passes of the others' size."""
    return Schedule(deal, run, in_passes(deal.last, run.each))


def in_blocks(size: int) -> int:
    """Give the bytes of the UB that a buffer of `size` bytes takes."""
    return round_up(size, BLOCK_BYTES)
