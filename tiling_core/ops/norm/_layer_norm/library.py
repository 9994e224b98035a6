"""What the toolkit's own LayerNorm and Welford routines need of a tiler, on Ascend950."""

from typing import NamedTuple

from tiling_core.model.arith import ceil_div, ceil_power_of_two, f32, floor_power_of_two, round_up
from tiling_core.model.hardware import REGISTER_FLOATS
from tiling_core.wire.scalars import FLOAT, UINT32
from tiling_core.wire.structs import Member, Struct

# A register of a row leaves one partial sum.
_PARTIAL_SUMS_GRANULE = 2 * REGISTER_FLOATS


class PairwiseSum(NamedTuple):
    """A row of `length` is summed by folding it in half, as if it were `span` long."""

    length: int

    @property
    def span(self) -> int:
        return ceil_power_of_two(self.length)

    @property
    def fold(self) -> int:
        return self.span // 2

    @property
    def remaining(self) -> int:
        """The partial sums after the `halvings`, which one register holds."""
        return min(self.fold // REGISTER_FLOATS, REGISTER_FLOATS)

    @property
    def halvings(self) -> int:
        return max(0, (self.fold // REGISTER_FLOATS**2).bit_length() - 1)

    @property
    def head(self) -> int:
        return floor_power_of_two(self.length)


def scratch_bytes(length: int, rows: int) -> int:
    return 4 * (round_up(ceil_div(length, REGISTER_FLOATS), _PARTIAL_SUMS_GRANULE) + rows)


def welford_scratch_bytes(piece: int) -> int:
    partial_sums = floor_power_of_two(piece) // REGISTER_FLOATS
    return 4 * (piece + round_up(partial_sums, _PARTIAL_SUMS_GRANULE))


def _unused(names: str) -> list[Member]:
    return [Member(UINT32, name, "unused on Ascend950", 0) for name in names.split()]


SEPARATE_TILING = Struct(
    "LayerNormSeparateTiling",
    *_unused("aLength"),
    Member(UINT32, "rLength", "elements in a row", "length"),
    *_unused("halfAddRepeatTimes"),
    Member(UINT32, "rHeadLength", "the largest power of two within a row", "head"),
    Member(FLOAT, "k2Rec", "1 / the least power of two that holds a row", lambda row: 1 / row.span),
    Member(
        FLOAT,
        "k2RRec",
        "that power of two / the length of a row",
        lambda row: f32(row.span / f32(row.length)),
    ),
    *_unused("inputXSize meanVarSize numberOfTmpBuf varianceTmpTensorPos varianceTmpTensorSize"),
    *_unused("tmpBufSize"),
    Member(UINT32, "oneTmpSize", "log2 of rHeadLength", lambda row: row.head.bit_length() - 1),
    *_unused("firstTmpStartPos secondTmpStartPos thirdTmpStartPos loopRound inputRoundSize"),
    *_unused("inputTailSize inputTailPos meanVarRoundSize meanVarTailSize meanVarTailPos"),
    *_unused("arCurLength aCurLength"),
    Member(FLOAT, "rValueBack", "unused on Ascend950", 0),
)
