"""The structs of A2 and A3 that more than one operator has.

An operator's plan has the `Plan` of one matrix as its `matrix`.
"""

from dataclasses import dataclass

from tiling_core.engines.cube.wire import TCUBE_TILING, CubeTiling
from tiling_core.ops.matmul._a2.plan import Plan
from tiling_core.ops.matmul._product.library import add_library_members, cube_tiling
from tiling_core.ops.matmul._product.members import batch_axes, batch_counts
from tiling_core.wire.scalars import UINT32
from tiling_core.wire.structs import Member, Struct

CONVERSION_MEANING = "0 if vector cores first convert an input to NZ, else 1"


def _cube(plan: Plan) -> CubeTiling:
    product = plan.product
    cube = cube_tiling(product, plan.block, plan.share, plan.loads, plan.cores, plan.l0c_buffers)
    cube.iterate_order, cube.batch_count = plan.iterate_order, plan.loaded_matrices
    add_library_members(cube, product)
    if not plan.keeps_library_sizes:
        cube.l1_bytes = cube.l0c_bytes = 0
    return cube


_GROUPS = Struct(
    "L2cacheTilePara",
    Member(UINT32, "mTileCntL2", "groups of tiles along M", "down"),
    Member(UINT32, "nTileCntL2", "groups of tiles along N", "across"),
    Member(UINT32, "mTileBlock", "tiles of a group along M", "rows"),
    Member(UINT32, "nTileBlock", "tiles of a group along N", "columns"),
    Member(UINT32, "calOrder", "a group is walked: 0 diagonally, 1 row by row", "is_row_by_row"),
    align=8,
)

_FLAGS = Struct(
    "MatMulRunInfo",
    Member(UINT32, "transA", "whether or how x1 is transposed", "x1_order"),
    Member(UINT32, "transB", "whether or how x2 is transposed", "x2_order"),
    Member(UINT32, "nd2nzA", "1 if vector cores first convert x1 to NZ", "matrix.x1.is_converted"),
    Member(UINT32, "nd2nzB", "1 if vector cores first convert x2 to NZ", "matrix.x2.is_converted"),
    Member(UINT32, "isNzA", "1 if x1 can be read as NZ as it lies", "matrix.x1.is_read_as_nz"),
    Member(UINT32, "isNzB", "1 if x2 can be read as NZ as it lies", "matrix.x2.is_read_as_nz"),
    Member(UINT32, "isHf32", "1 if HF32 is asked for", "matrix.product.hf32"),
    align=8,
)

# Quirk: upstream works the flag out after it has stored it.
_L2_USE = Struct(
    "L2cacheUseInfo", Member(UINT32, "l2CacheFlag", "tensors that use L2; always 0", 0), align=8
)


@dataclass(slots=True)
class Matrix:
    """What the struct of one matrix reads. An order is a flag, or a permutation's digits."""

    matrix: Plan
    x1_order: int
    x2_order: int


def as_matrix(plan: Plan) -> Matrix:
    return Matrix(plan, plan.product.x1_transposed, plan.product.x2_transposed)


MATRIX = Struct(
    "MatmulTilingData",
    Member(
        TCUBE_TILING,
        "matmulTiling",
        "the shape, the blocks and the buffers",
        lambda figures: _cube(figures.matrix),
    ),
    Member(_GROUPS, "tileL2cacheTiling", "how tiles are grouped for L2", "matrix.groups"),
    Member(_FLAGS, "matmulRunInfo", "how the inputs are read"),
    Member(_L2_USE, "l2cacheUseInfo", "hints for L2"),
    Member(UINT32, "baseAN", "rows of x1 converted to NZ at a time", "matrix.x1.tile.rows"),
    Member(UINT32, "baseAD", "columns of x1 converted at a time", "matrix.x1.tile.width"),
    Member(UINT32, "baseBN", "rows of x2 converted to NZ at a time", "matrix.x2.tile.rows"),
    Member(UINT32, "baseBD", "columns of x2 converted at a time", "matrix.x2.tile.width"),
    source="plan.wired",
    align=8,
)


@dataclass(slots=True)
class BatchWalk:
    """How many matrices are converted at a time, loaded as pairs, or held of each input."""

    converted: int
    pairs: int = 0
    held_x1: int = 0
    held_x2: int = 0


BATCH = Struct(
    "MultiBatchInfo",
    Member(UINT32, "batchUsedCoreNum", "cube cores with work", "matrix.cores"),
    *batch_counts("matrix.product.batch"),
    *batch_axes("matrix.product.batch"),
    Member(UINT32, "iterBatch", "whole pairs of matrices loaded at a time, or 0", "walk.pairs"),
    Member(
        UINT32,
        "biasWithBatch",
        "1 if each matrix has its own bias",
        "matrix.product.batch.has_own_biases",
    ),
    Member(UINT32, "mOri", "M before the batch joined the rows", "matrix.product.unfolded_m"),
    Member(UINT32, "batchTileBlock", "matrices converted to NZ at a time", "walk.converted"),
    Member(UINT32, "aBatch", "whole matrices of x1 held in L1, or 0", "walk.held_x1"),
    Member(UINT32, "bBatch", "whole matrices of x2 held in L1, or 0", "walk.held_x2"),
    source="plan",
    align=8,
)
