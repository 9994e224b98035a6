"""Choosing the length of a piece so that its tiles keep the cores busy, and dealing them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from tiling_core.declare.template import Readback
from tiling_core.engines.movement import spread_clause
from tiling_core.engines.rows import Spread, spread_rows
from tiling_core.model.arith import ceil_div
from tiling_core.ops.movement.transpose.wire import Cut, Plan
from tiling_core.wire.structs import Decoded

_BUSY_TENTHS = 9


@dataclass(slots=True)
class Repeated:
    """An axis of `length` that is to be cut, and occurs `repeats` times, for `cores` cores."""

    length: int
    repeats: int
    cores: int

    def tiles(self, piece: int) -> int:
        return self.repeats * ceil_div(self.length, piece)

    def leaves_cores_idle(self, piece: int) -> bool:
        return self.tiles(piece) < self.cores

    def spread(self, piece: int) -> int:
        """Shorten a piece until nine cores in ten have a tile."""
        pieces = ceil_div(_BUSY_TENTHS * self.cores, 10 * self.repeats)
        if pieces > 1:
            piece = min(piece, (self.length - 1) // (pieces - 1))
        return max(piece, 1)

    def levelled(self, piece: int) -> int:
        """Give the shortest piece that makes as many full rounds of the cores as this one."""
        most_tiles = (self.tiles(piece) // self.cores + 1) * self.cores - 1
        return ceil_div(self.length, most_tiles // self.repeats)


def repeated(lengths: Sequence[int], axis: int, cores: int) -> Repeated:
    return Repeated(lengths[axis], math.prod(lengths[:axis]), cores)


def deal_tiles(tiles: int, cores: int) -> Spread:
    return spread_rows(tiles, min(tiles, cores))


def describe_cut(side: str, cut: Cut) -> str:
    tail = f", which leave {cut.tail} over" if cut.tail else ""
    return f"{side} axis {cut.axis} is cut into pieces of {cut.piece}{tail}"


def describe_tiles(plan: Plan) -> str:
    dealt = Spread(plan.cores, plan.each, plan.rest)
    return f"Block dim is {plan.cores}, and {spread_clause(dealt, 'tile')}."


def members_in(tiling: Readback) -> Decoded:
    members: Decoded = tiling.decoded["transposeOpTiling"]
    return members


def dealt_in(tiling: Readback) -> Spread:
    members = members_in(tiling)
    return Spread(members["realCoreNum"], members["blkFactor"], members["blkTailFactor"])
