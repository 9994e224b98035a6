"""A pairwise sum over the pieces of an axis that is too long for the UB."""

from typing import NamedTuple

from tiling_core.engines.rows import Passes, in_passes
from tiling_core.ops.activation._softmax.problem import power_below


class PiecewiseSum(NamedTuple):
    """The pieces past the first `leaves`, a power of two, are added to those first."""

    pieces: Passes
    leaves: int

    @property
    def folded(self) -> int:
        return self.pieces.whole - self.leaves

    @property
    def levels(self) -> int:
        return max(self.leaves.bit_length(), 1)


def sum_in_pieces(length: int, piece: int) -> PiecewiseSum:
    pieces = in_passes(length, piece)
    return PiecewiseSum(pieces, power_below(pieces.number))
