"""The struct of each family, and the form of a dtype row."""

from tiling_core.declare.signature import Row
from tiling_core.wire.scalars import FLOAT, UINT32, UINT64
from tiling_core.wire.structs import Member, Struct


def dtype_row(x: str, scale: str, zero_point: str, result: str) -> Row:
    return Row((x, x, x, scale, scale, zero_point, zero_point, x, result, result, x), result)


_ROWS = ("rows", "problem.rows")
_LENGTH = ("elements in a row", "problem.length")
_PER_CORE = ("rows on each core but the last", "plan.deal.per_core")
_EPSILON = Member(FLOAT, "epsilon", "added to the mean square", "problem.epsilon")
_MEAN_FACTOR = Member(FLOAT, "avgFactor", "1 / the length of a row", "problem.mean_factor")
_DIVIDES = Member(UINT32, "divMode", "1 to divide by the scales, 0 to multiply", "problem.divides")

A2_STRUCT = Struct(
    "AddRMSNormQuantTilingData",
    Member(UINT32, "numRow", *_ROWS),
    Member(UINT32, "numCol", *_LENGTH),
    Member(UINT32, "blockFactor", *_PER_CORE),
    Member(UINT32, "rowFactor", "rows in a batch; always 64", 64),
    Member(UINT32, "ubFactor", "elements in a tile of the UB", "plan.tile"),
    _EPSILON,
    _MEAN_FACTOR,
    Member(UINT32, "hasZeroPoints1", "1 with zero_points1", "problem.uses.zero_points1"),
    Member(UINT32, "hasBeta", "1 with beta", "problem.uses.beta"),
    _DIVIDES,
    Member(UINT32, "hasScales2", "1 with scales2", "problem.uses.scales2"),
    Member(UINT32, "hasZeroPoints2", "1 where zero_points2 counts", "problem.uses.zero_points2"),
)
A5_STRUCT = Struct(
    "AddRmsNormQuantRegbaseTilingData",
    Member(UINT64, "numM", *_ROWS),
    Member(UINT64, "numN", *_LENGTH),
    Member(UINT64, "baseM", "rows in a pass", "plan.rows_per_pass"),
    Member(UINT64, "baseN", "elements of a row in a pass", "plan.tile.length"),
    Member(UINT64, "baseNReduceAlign", "baseN, padded to 512 bytes", "plan.tile.summed"),
    Member(UINT64, "baseNDtypeAlign", "baseN, padded to 32 bytes", "plan.tile.padded"),
    Member(UINT64, "powerLoop", "pieces of a row that are summed pairwise", "plan.paired"),
    Member(UINT64, "powerSplit", "the element at which the pairwise sum folds", "plan.fold"),
    Member(UINT64, "mPerCore", *_PER_CORE),
    Member(UINT64, "mLastCore", "rows on the last core", "plan.deal.last"),
    _MEAN_FACTOR,
    _EPSILON,
    _DIVIDES,
)
