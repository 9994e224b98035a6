"""The two structs, which differ in what upstream writes and in one last member."""

from typing import NamedTuple

from tiling_core.declare.template import Readback, Shares
from tiling_core.engines.rows import Passes, Spread, leading_shares
from tiling_core.ops.quant._dynamic.problem import Problem
from tiling_core.wire.scalars import FLOAT, INT64, UINT32
from tiling_core.wire.structs import Member, Struct

_MOST_ROWS_PER_PASS = 255


class RowData(NamedTuple):
    """The members that divide rows. None is left as the thread's last call set it."""

    cores: int
    leading_cores: int
    length: int | None = None
    leading_rows: int | None = None
    other_rows: int | None = None
    leading_pass: int | None = None
    other_pass: int | None = None
    piece: int | None = None
    whole_pieces: int | None = None
    rest: int | None = None
    experts: int | None = None
    padded_experts: int | None = None
    ub_bytes: int | None = None


class BlockData(NamedTuple):
    """The members that cut matrices into blocks, where each column has its own scale."""

    matrices: int | None = None
    block_matrices: int | None = None
    last_matrices: int | None = None
    matrix_blocks: int | None = None
    rows: int | None = None
    block_rows: int | None = None
    last_rows: int | None = None
    row_blocks: int | None = None
    columns: int | None = None
    block_columns: int | None = None
    last_columns: int | None = None
    column_blocks: int | None = None
    register_columns: int | None = None
    registers: int | None = None
    blocks: int | None = None
    leading_blocks: int | None = None
    other_blocks: int | None = None


def spread_data(problem: Problem, spread: Spread, fit: int, pieces: Passes) -> RowData:
    """A pass takes up to `fit` rows, or one of a row's `pieces`."""
    per_pass = min(max(fit, 1), _MOST_ROWS_PER_PASS)
    return RowData(
        cores=max(1, min(spread.cores, spread.rows)),
        leading_cores=spread.longer,
        length=problem.length,
        leading_rows=spread.most,
        other_rows=spread.least,
        leading_pass=min(per_pass, spread.most),
        other_pass=min(per_pass, spread.least),
        piece=pieces.each,
        whole_pieces=pieces.whole,
        rest=pieces.rest,
        experts=problem.experts,
    )


def row_shares(problem: Problem, tiling: Readback) -> Shares:
    data = tiling.decoded
    each = data["rowPerHeadCore"], data["rowPerTailCore"]
    return leading_shares(problem.rows, data["coreNum"], data["headCoreNum"], *each)


_FOR_OLDER_CHIPS = (
    "sizeH", "sizeX", "sizeZOut", "sizeCopyRow", "numCopyRow", "numHeadCore", "numTailCore",
    "numHeadTimes", "numTailTimes", "numLastTailRow", "alignType",
)  # fmt: skip
_BLOCK_MEMBERS = [
    Member(INT64, "totalBatchLen", "matrices", "plan.blocks.matrices"),
    Member(INT64, "mLen", "rows of a matrix", "plan.blocks.rows"),
    Member(INT64, "mBlockSize", "rows of a block; 0 for all", "plan.blocks.block_rows"),
    Member(INT64, "mTailBlockSize", "rows of the lowest block", "plan.blocks.last_rows"),
    Member(INT64, "mBlockNum", "blocks down a matrix", "plan.blocks.row_blocks"),
    Member(INT64, "nLen", "columns of a matrix", "plan.blocks.columns"),
    Member(INT64, "nBlockSize", "columns of a block", "plan.blocks.block_columns"),
    Member(INT64, "nTailBlockSize", "columns of the rightmost block", "plan.blocks.last_columns"),
    Member(INT64, "nBlockNum", "blocks across a matrix", "plan.blocks.column_blocks"),
    Member(INT64, "nBaseSize", "columns that fill a register", "plan.blocks.register_columns"),
    Member(INT64, "nBaseLoopNum", "registers across a block", "plan.blocks.registers"),
    Member(INT64, "blockPerHead", "blocks on a leading core", "plan.blocks.leading_blocks"),
    Member(INT64, "blockPerTail", "blocks on each other core", "plan.blocks.other_blocks"),
    Member(INT64, "totalBlockNum", "blocks", "plan.blocks.blocks"),
    Member(INT64, "batchBlockSize", "matrices that a block spans", "plan.blocks.block_matrices"),
    Member(INT64, "batchTailBlockSize", "those of the last block", "plan.blocks.last_matrices"),
    Member(INT64, "batchBlockNum", "blocks along the matrices", "plan.blocks.matrix_blocks"),
]


def _row_members(unused: int | None) -> list[Member]:
    return [
        Member(UINT32, "coreNum", "cores launched", "plan.data.cores"),
        Member(UINT32, "rowLen", "elements in a row", "plan.data.length"),
        Member(UINT32, "headCoreNum", "leading cores, which take more", "plan.data.leading_cores"),
        Member(UINT32, "rowPerHeadCore", "rows on a leading core", "plan.data.leading_rows"),
        Member(UINT32, "rowPerTailCore", "rows on each other core", "plan.data.other_rows"),
        Member(
            UINT32, "multiRowNumHeadCore", "rows in a leading core's pass", "plan.data.leading_pass"
        ),
        Member(UINT32, "multiRowNumTailCore", "rows in another's pass", "plan.data.other_pass"),
        Member(UINT32, "innerLoopEle", "elements in a piece of a long row", "plan.data.piece"),
        Member(UINT32, "innerLoopTimes", "full pieces of a long row", "plan.data.whole_pieces"),
        Member(UINT32, "innerLoopTail", "elements after the full pieces", "plan.data.rest"),
        Member(UINT32, "groupNum", "experts; 0 without groups", "plan.data.experts"),
        Member(UINT32, "alignGroupNum", "experts, padded to 32 bytes", "plan.data.padded_experts"),
        Member(UINT32, "hasSmooth", "1 with smooth_scales", "problem.has_smooth"),
        Member(UINT32, "unused", "unused", unused),
        Member(UINT32, "ubSize", "bytes of the UB", "plan.data.ub_bytes"),
        *(
            Member(UINT32, name, "for older chips; unused here", unused)
            for name in _FOR_OLDER_CHIPS
        ),
    ]


A2_STRUCT = Struct(
    "DynamicQuantTilingData",
    *_row_members(unused=0),
    *(member._replace(meaning="for Ascend950; 0 here", source=0) for member in _BLOCK_MEMBERS),
)
A5_STRUCT = Struct(
    "DynamicQuantTilingDataArch35",
    *_row_members(unused=None),
    *_BLOCK_MEMBERS,
    Member(FLOAT, "dstTypeMax", "the top of a hifloat8 result's range", "problem.result_max"),
    generic=True,
)
A5_EMPTY_STRUCT = Struct(A5_STRUCT.name, generic=True)
