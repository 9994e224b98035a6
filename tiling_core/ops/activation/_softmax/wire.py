"""The keys and structs of a softmax."""

from tiling_core.declare.template import Figures
from tiling_core.engines.kernel_table import KernelTable
from tiling_core.model.arith import ceil_div
from tiling_core.model.hardware import REGISTER_FLOATS, WORKSPACE_BYTES
from tiling_core.wire.scalars import INT64, UINT16, UINT32
from tiling_core.wire.structs import Member, Struct

SHORT_ROWS_KEY, WHOLE_ROWS_KEY, LONG_ROWS_KEY = 500, 1000, 2000
WHOLE_COLUMNS_KEY, LONG_COLUMNS_KEY = 10000, 20000
# The sum of whole columns adds this many rows at a time.
GROUP_ROWS = 8


def _registers(figures: Figures) -> int:
    return ceil_div(figures.plan.padded, REGISTER_FLOATS)


def _tail_row(row: int) -> Member:
    return Member(
        UINT32,
        f"remainderTailOffset{row}",
        f"where row {row} of that group starts, or the tile's end",
        lambda figures: figures.plan.fold.tail_row_offsets[row],
    )


_ROWS = Member(INT64, "a", "rows", "problem.outer")
_LENGTH = Member(INT64, "r", "the length of the axis", "problem.length")
_CORE_ROWS = Member(INT64, "aBlockFactor", "rows on each core but the last", "plan.rows.per_core")
_TOTAL_LENGTH = _LENGTH._replace(name="totalRLen")
_COLUMNS = Member(INT64, "totalA0Len", "columns of a plane", "problem.inner")
_TILES = (
    Member(INT64, "totalTiles", "tiles", "plan.tiles.rows"),
    Member(INT64, "tilesPerCore", "tiles on each core but the last", "plan.tiles.per_core"),
)
_CORES = Member(INT64, "usedCoreNums", "cores launched", "plan.tiles.cores")
_PLANE_TILES = Member(INT64, "a0Outer", "tiles in a plane", "plan.across.number")
_TILE_WIDTHS = (
    Member(INT64, "tileA0Len", "softmaxes in a tile", "plan.across.each"),
    Member(INT64, "tileA0Tail", "those in a last tile", "plan.across.last"),
)

_SHORT_ROWS = Struct(
    "SoftmaxV2ArSmallRTilingData",
    _ROWS._replace(name="totalA0Len"),
    _TOTAL_LENGTH,
    *_TILES,
    *_TILE_WIDTHS,
    Member(INT64, "rTileBase", "output elements in 32 bytes", "plan.granule"),
    Member(INT64, "rAligned", "the axis, padded to a multiple of that", "plan.padded"),
)
_WHOLE_ROWS = Struct(
    "SoftmaxV2ARTilingData",
    _ROWS,
    _LENGTH,
    Member(INT64, "rAligned", "the axis, padded to 32 bytes of input", "plan.padded"),
    Member(INT64, "ubFactor", "rows in a pass", "plan.pass_rows"),
    _CORE_ROWS,
    Member(INT64, "rLoopCount", "vector registers of float32 in a row", _registers),
)
_LONG_ROWS = Struct(
    "SoftmaxV2ArRecomputeTilingData",
    _ROWS,
    _LENGTH,
    Member(INT64, "ubFactor", "elements in a piece of a row", "plan.sum.pieces.each"),
    Member(INT64, "ubFactorTail", "elements after the full pieces", "plan.sum.pieces.rest"),
    _CORE_ROWS,
    Member(INT64, "aLoopCountCeil", "pieces of a row", "plan.sum.pieces.number"),
    Member(INT64, "basicBlockLoop", "pieces that are summed pairwise", "plan.sum.leaves"),
    Member(INT64, "mainFoldCount", "full pieces that are first added to those", "plan.sum.folded"),
)
_WHOLE_COLUMNS = Struct(
    "SoftmaxV2ARATilingData",
    Member(INT64, "totalA1Len", "planes", "problem.outer"),
    _TOTAL_LENGTH,
    _COLUMNS,
    *_TILES,
    _CORES,
    Member(INT64, "a1Outer", "planes again", "problem.outer"),
    Member(INT64, "tileA1Len", "planes in a tile: always 1", 1),
    Member(INT64, "tileA1Tail", "planes again", "problem.outer"),
    _PLANE_TILES,
    *_TILE_WIDTHS,
    Member(UINT16, "binaryAddK", "levels of the sum that add four", "plan.fold.four_way_levels"),
    Member(UINT16, "binaryAddLast", "1 if one that adds two follows", "plan.fold.two_way_levels"),
    Member(UINT16, "binaryAddInnerLoop", "groups of 8 rows before the fold", "plan.fold.groups"),
    Member(UINT16, "remainderLoopCount", "groups folded onto them", "plan.fold.folded_groups"),
    Member(UINT16, "quotientLoopCount", "groups that get none", "plan.fold.plain_groups"),
    Member(UINT16, "remainderTailCount", "rows in the last folded group", "plan.fold.tail_rows"),
    Member(UINT32, "remainderOffset", "where the folded rows start", "plan.fold.offset"),
    Member(UINT32, "baseLineOffset", "elements in a group", "plan.fold.group_elements"),
    Member(UINT32, "validNumInXUb", "elements in a tile", "plan.fold.tile_elements"),
    Member(UINT32, "quotientTailOffset", "where the last fold lands", "plan.fold.target_offset"),
    Member(UINT32, "remainderTailOffset", "where that group starts", "plan.fold.tail_offset"),
    *map(_tail_row, range(GROUP_ROWS)),
)
_LONG_COLUMNS = Struct(
    "SoftmaxV2ARARecomputeTilingData",
    _TOTAL_LENGTH,
    _COLUMNS,
    *_TILES,
    _CORES,
    _PLANE_TILES._replace(name="tileA0Outer"),
    *_TILE_WIDTHS,
    Member(INT64, "binAddRFactor", "rows in a piece of the axis", "plan.sum.pieces.each"),
    Member(INT64, "binAddRLoop", "full pieces", "plan.sum.pieces.whole"),
    Member(INT64, "binAddRTotalLoop", "all pieces", "plan.sum.pieces.number"),
    Member(INT64, "binAddRTail", "rows in the last", "plan.sum.pieces.last"),
    Member(INT64, "binAddBasicBlockLoop", "pieces that are summed pairwise", "plan.sum.leaves"),
    Member(INT64, "binAddMainFoldCount", "full pieces first added to those", "plan.sum.folded"),
    Member(INT64, "binAddCacheBufferCount", "partial sums that are kept", "plan.sum.levels"),
    Member(
        INT64,
        "binAddResultCacheID",
        "which of them ends as the total",
        lambda figures: figures.plan.sum.levels - 1,
    ),
)

KERNELS = KernelTable(
    WORKSPACE_BYTES,
    {
        _SHORT_ROWS: {SHORT_ROWS_KEY: "short rows, transposed in UB"},
        _WHOLE_ROWS: {WHOLE_ROWS_KEY: "rows that fit the UB"},
        _LONG_ROWS: {LONG_ROWS_KEY: "long rows, read more than once"},
        _WHOLE_COLUMNS: {WHOLE_COLUMNS_KEY: "columns that fit the UB"},
        _LONG_COLUMNS: {LONG_COLUMNS_KEY: "long columns, read more than once"},
    },
)
