"""What a caller tells the toolkit's matmul tiling library through its setters."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from tiling_core.model.arith import KIB
from tiling_core.model.formats import ND
from tiling_core.model.platforms import A2, A3, Platform

NZ = "NZ"
UNSET = -1


class Axes(NamedTuple):
    """One figure for each axis of C[m, n] = A[m, k] B[k, n]."""

    m: int
    n: int
    k: int


NOT_SET = Axes(UNSET, UNSET, UNSET)


class Layout(NamedTuple):
    """The extents of an operand of a batched call. For C, `head_size` counts columns."""

    batch: int = 0
    sequence: int = 0
    heads: int = 0
    groups: int = 0
    head_size: int = 0


NO_LAYOUT = Layout()


@dataclass(slots=True, eq=False)
class Operand:
    """A, B, C or the bias. One that is `held` lies in L1 already, in space that the caller owns."""

    dtype: str = "float32"
    format: str = ND
    transposed: bool = False
    held: bool = False


_SUMS = Operand()


@dataclass(slots=True, eq=False)
class Buffers:
    """The bytes that the library may plan with, and whether it takes the chip for an A2 or A3."""

    l1: int
    l0a: int
    l0b: int
    l0c: int
    ub: int
    bias_table: int
    is_a2: bool


# Constructed without a platform, the library assumes an Ascend910B1 on any chip.
DEFAULT_BUFFERS = Buffers(
    512 * KIB - 256, 64 * KIB, 64 * KIB, 128 * KIB, 192 * KIB - 256, KIB, True
)


@lru_cache(maxsize=256)
def buffers_of(platform: Platform) -> Buffers:
    is_a2 = platform.family in (A2, A3)
    return Buffers(
        l1=platform.l1_bytes,
        l0a=platform.l0a_bytes,
        l0b=platform.l0b_bytes,
        l0c=platform.l0c_bytes,
        ub=platform.ub_bytes,
        # Quirk: the library knows the bias table of A2 and A3 alone.
        bias_table=DEFAULT_BUFFERS.bias_table if is_a2 else 0,
        is_a2=is_a2,
    )


@dataclass(slots=True)
class Settings:
    """`matrices` is SetOrgShape, with A's K; `b_depth` is B's, where that is another.

    `shape` is SetShape, the part to multiply; None stands for all of the matrices. `cores` is
    SetDim. `fix_split` asks for a base block, and `align_n` for a multiple of a held B's columns.
    `iterate_order` is SetTraverse: 0 for M first, 1 for N first. `norm_config` is the Norm
    template in place of MDL. With `normal_batches`, SetBatchInfoForNormal gave the layouts.
    """

    matrices: Axes
    a: Operand
    b: Operand
    c: Operand = _SUMS
    bias: Operand | None = None
    buffers: Buffers = DEFAULT_BUFFERS
    cores: int = 1
    shape: Axes | None = None
    b_depth: int | None = None
    single_shape: Axes = NOT_SET
    fix_split: Axes = NOT_SET
    align_n: int = UNSET
    split_k: bool = False
    iterate_order: int | None = None
    dequant_tensor: bool = False
    outer_product: bool = False
    norm_config: bool = False
    sparse: bool = False
    a_layout: Layout = NO_LAYOUT
    b_layout: Layout = NO_LAYOUT
    c_layout: Layout = NO_LAYOUT
    normal_batches: bool = False
    batch_count: int = 0
