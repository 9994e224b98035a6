"""The struct of each family. Their first members differ only in type."""

from tiling_core.wire.scalars import INT16, INT32, INT64, UINT32, Scalar
from tiling_core.wire.structs import Member, Struct

_HAS_OFFSET = ("1 with offset", "problem.has_offset")
_SCALES_TWICE = ("1 to multiply by the scale twice", "problem.scales_twice")
_ROUNDING = ("0 round, 1 floor, 2 ceil, 3 trunc, 4 round to float8, 5 hybrid", "problem.rounding")
_DEALT_AXIS = "the merged axis that is dealt to cores; 11 is axis 1 within each row"


def _division(count: Scalar, axis: Scalar) -> list[Member]:
    return [
        Member(count, "numCore", "cores that get work", "plan.way.cores"),
        Member(axis, "blockAxis", _DEALT_AXIS, "plan.way.axis.value"),
        Member(axis, "ubAxis", "the merged axis that is cut into tiles", "plan.tile.axis.value"),
        Member(INT64, "dim0", "the axes before the scaled one, merged", "problem.outer"),
        Member(INT64, "dim1", "the scaled axis; all of x where one scale serves", "problem.scaled"),
        Member(INT64, "dim2", "the axis after the scaled one, or 1", "problem.inner"),
        Member(INT64, "blockUnion", "cores in a group, or 1 without any", "plan.way.group_cores"),
        Member(INT64, "blockFactor", "a core's run along the dealt axis", "plan.way.deal.per_core"),
        Member(INT64, "blockTailFactor", "the run of a group's last core", "plan.way.deal.last"),
        Member(INT64, "baseN", "rows of a tile", "plan.tile.rows"),
        Member(INT64, "baseLen", "columns of a tile", "plan.tile.columns"),
    ]


A2_STRUCT = Struct(
    "AscendQuantV2TilingData",
    *_division(UINT32, INT32),
    Member(INT16, "hasOffset", *_HAS_OFFSET),
    Member(INT16, "sqrtMode", *_SCALES_TWICE),
    Member(INT16, "roundMode", *_ROUNDING),
    Member(INT16, "reserve1", "unused"),
    *(Member(INT64, name, "for FRACTAL_NZ; 0 here") for name in ("E", "K", "N", "needCoreNum")),
    zeroed=True,
)
A5_STRUCT = Struct(
    "QuantizeTilingData",
    *_division(INT64, INT64),
    Member(INT64, "hasZeroPoint", *_HAS_OFFSET),
    Member(INT64, "axis", "unused"),
    Member(INT64, "roundMode", *_ROUNDING),
    Member(INT64, "sqrtMode", *_SCALES_TWICE),
)
