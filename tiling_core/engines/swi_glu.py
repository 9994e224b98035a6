"""The struct that SwiGlu, its gradient and its quantising form have in common."""

from typing import NamedTuple

from tiling_core.wire.scalars import UINT32, UINT64
from tiling_core.wire.structs import Member, Struct


class SwiGluData(NamedTuple):
    """The values of `SWI_GLU_STRUCT`, which a plan keeps as its `data`. None is not written."""

    rows: int | None
    columns: int | None
    tile_rows: int | None
    tile_columns: int | None
    is_aligned: bool | None
    is_double_buffered: bool | None = False
    activates_left: bool | None = False
    lacks_bias: bool | None = False
    lacks_quant_scale: bool | None = False
    lacks_activation_scale: bool | None = False
    cores: int | None = 0
    unused: int | None = 0


_QUANTISING = "only where the result is quantised"
SWI_GLU_STRUCT = Struct(
    "SwiGluTilingData",
    Member(UINT32, "is32BAligned", "1 where half a row fills whole 32-byte blocks", "is_aligned"),
    Member(UINT32, "isDoubleBuffer", "1 to copy while computing", "is_double_buffered"),
    Member(UINT64, "rowLen", "rows", "rows"),
    Member(UINT64, "colLen", "elements in half a row", "columns"),
    Member(UINT32, "baseRowLen", "rows of a tile", "tile_rows"),
    Member(UINT32, "baseColLen", "columns of a tile", "tile_columns"),
    Member(UINT32, "activateLeft", f"1 to gate by the first half; {_QUANTISING}", "activates_left"),
    Member(UINT32, "biasIsEmpty", "1 for an int32 x without bias", "lacks_bias"),
    Member(
        UINT32, "quantScaleIsEmpty", f"1 without quant_scale; {_QUANTISING}", "lacks_quant_scale"
    ),
    Member(
        UINT32,
        "activateScaleIsEmpty",
        "1 for an int32 x without activation_scale",
        "lacks_activation_scale",
    ),
    Member(UINT64, "swiColLen", "unused", "unused"),
    Member(UINT64, "perRowLen", "unused", "unused"),
    Member(UINT64, "modRowLen", "unused", "unused"),
    Member(UINT32, "usedCoreNum", f"cores launched; {_QUANTISING}", "cores"),
    source="plan.data",
)
