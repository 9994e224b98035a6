"""What BatchMatMulV3's templates on A2 and A3 start from, what they give, and its wire."""

from dataclasses import dataclass
from typing import NamedTuple

from tiling_core.ops.matmul._a2.plan import Plan
from tiling_core.ops.matmul._a2.wire import (
    BATCH,
    CONVERSION_MEANING,
    MATRIX,
    BatchWalk,
    Matrix,
    as_matrix,
)
from tiling_core.ops.matmul._product.buffers import STREAMED
from tiling_core.ops.matmul._product.problem import Product
from tiling_core.wire.keys import PackedKey, Param
from tiling_core.wire.scalars import UINT64
from tiling_core.wire.structs import Member, Struct

# In the key, this stands where the resident input would.
ON_VECTORS = 3


@dataclass(slots=True)
class Start:
    """The plan for one matrix, as it is and `retuned` for the batch.

    With `has_equal_batches`, x1 and x2 were given with the same batch axes, and at least one.
    """

    product: Product
    single: Plan
    retuned: Plan
    has_equal_batches: bool


class VectorRuns(NamedTuple):
    cores: int
    rows_per_core: int
    rows_in_ub: int
    x1_elements: int
    x2_elements: int
    rows: int
    m: int
    k: int
    padded_k: int


@dataclass(slots=True)
class Choice:
    """A finished plan, with the kernel that runs it. `converted_bytes` are in the workspace."""

    matrix: Plan
    walk: BatchWalk
    converted_bytes: int
    residency: int = STREAMED
    converts: bool = False
    writes_several: bool = False
    vector: VectorRuns | None = None

    @property
    def wired(self) -> Matrix:
        return as_matrix(self.matrix)


def choice_of(plan: Plan, residency: int = STREAMED) -> Choice:
    # Quirk: the flags, tiles and workspace of a conversion stay, though the key asks for none.
    return Choice(plan, BatchWalk(plan.product.batch.y), plan.converted_bytes, residency)


KEY = PackedKey(
    Param("MULTIBATCHL1FULLLOAD", 4, (0, 1), "1 if L1 holds several whole matrices of x1"),
    Param("MULTIBATCH", 4, (0, 1), "1 if several whole pairs are taken at a time"),
    Param(
        "LOADMODE", 4, (0, 1, 2, 3), "what stays in L1: 0 nothing, 1 x1, 2 x2; 3 uses vector cores"
    ),
    Param("ISMULTIBATCHOUT", 4, (0, 1), "1 if several results are written at a time"),
    Param("MIXND2NZ", 4, (0, 1), CONVERSION_MEANING),
)

_UNUSED = ("copyLoop", "copyTail", "lastCopyLoop", "lastCopyTail")
_VECTOR = Struct(
    "VectorTilingInfo",
    Member(UINT64, "coreNumber", "vector cores with work", "cores"),
    Member(UINT64, "coreData", "rows of x1 on each core but the last", "rows_per_core"),
    *(Member(UINT64, name, "unused; 0", 0) for name in _UNUSED),
    Member(UINT64, "rowsPerCore", "rows in UB at a time", "rows_in_ub"),
    Member(UINT64, "aTotalSize", "elements of x1", "x1_elements"),
    Member(UINT64, "bTotalSize", "elements of x2", "x2_elements"),
    Member(UINT64, "cTotalSize", "elements of y", "rows"),
    Member(UINT64, "dimSizeSecondLast", "rows of one matrix of x1", "m"),
    Member(UINT64, "dimSizeLast", "length of the summed axis", "k"),
    Member(UINT64, "alignedDimSizeLast", "that length, padded to 32 bytes", "padded_k"),
    Member(UINT64, "bRowsPerBatch", "elements in one matrix of x2", "k"),
)

STRUCT = Struct(
    "BatchMatmulTilingData",
    Member(MATRIX, "matmulTiling", "the tiling of one matrix"),
    Member(BATCH, "multiBatchInfo", "the batch, and how it is walked"),
    Member(_VECTOR, "vectorTilingInfo", "for the vector template; else zeros", "plan.vector"),
    zeroed=True,
)
