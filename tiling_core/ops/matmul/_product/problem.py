"""A matrix product, y[M, N] = x1[M, K] x2[K, N] + bias, on one part."""

from dataclasses import dataclass, field, replace
from typing import NamedTuple

from tiling_core.engines.cube.job import LINE_BYTES
from tiling_core.model.arith import MIB, round_up
from tiling_core.model.dtypes import BYTES
from tiling_core.model.platforms import Platform

# The cube unit multiplies fractals of 16 rows by 32 bytes.
FRACTAL, FRACTAL_ROW_BYTES = 16, 32
# The longest row that one copy instruction of A2 and A3 can stride over.
LONGEST_ROW = 65535
SYSTEM_WORKSPACE = 20 * MIB
BATCH_RANK = 4


def pad(length: int) -> int:
    """Round up to whole fractals."""
    return (length + FRACTAL - 1) // FRACTAL * FRACTAL


@dataclass(slots=True, eq=False)
class Stored:
    """One matrix of an input as it lies in memory."""

    rows: int
    width: int


class BatchAxes(NamedTuple):
    """A tensor's axes before its last two, padded in front with ones."""

    first: int = 1
    second: int = 1
    third: int = 1
    fourth: int = 1


_ONES = BatchAxes()


@dataclass(slots=True, eq=False)
class Batch:
    """How many matrices x1, x2 and y hold, and along which axes.

    `folded` is how many matrices of x1 have become the rows of one.
    """

    x1: int = 1
    x2: int = 1
    y: int = 1
    x1_axes: BatchAxes = _ONES
    x2_axes: BatchAxes = _ONES
    y_axes: BatchAxes = _ONES
    has_own_biases: bool = False
    folded: int = 1

    @property
    def is_paired(self) -> bool:
        """Whether each matrix of x1 has its own of x2, so that nothing is broadcast."""
        return self.x1_axes == self.x2_axes

    @property
    def biases(self) -> int:
        return self.y if self.has_own_biases else 1


_ONE_MATRIX = Batch()


@dataclass(slots=True)
class Product:
    """`element_bytes` is that of both inputs, and `bias_bytes` is 0 without a bias.

    HF32 is float32 with a shorter fraction. `grouped_sums` asks for float32 sums to be taken in
    groups, which loses less precision. K is contiguous in neither input if `only_x1_transposed`,
    and in both, as in a Linear layer, if `only_x2_transposed`.
    """

    chip: Platform
    m: int
    n: int
    k: int
    x1_transposed: bool
    x2_transposed: bool
    dtype: str
    y_dtype: str
    bias_dtype: str | None
    hf32: bool = False
    x1_nz: bool = False
    x2_nz: bool = False
    batch: Batch = _ONE_MATRIX
    grouped_sums: bool = False
    avoids_tensor_api: bool = False
    has_scale: bool = False
    element_bytes: int = field(init=False)
    y_bytes: int = field(init=False)
    bias_bytes: int = field(init=False)
    cores: int = field(init=False)
    is_half: bool = field(init=False)
    is_full_float32: bool = field(init=False)
    fractal_width: int = field(init=False)
    only_x1_transposed: bool = field(init=False)
    only_x2_transposed: bool = field(init=False)

    def __post_init__(self) -> None:
        self.element_bytes, self.y_bytes = BYTES[self.dtype], BYTES[self.y_dtype]
        self.bias_bytes = BYTES[self.bias_dtype] if self.bias_dtype else 0
        self.cores = self.chip.aic_cores
        self.is_half = self.element_bytes == 2
        self.is_full_float32 = self.element_bytes == 4 and not self.hf32
        self.fractal_width = FRACTAL_ROW_BYTES // self.element_bytes
        self.only_x1_transposed = self.x1_transposed and not self.x2_transposed
        self.only_x2_transposed = self.x2_transposed and not self.x1_transposed

    @property
    def has_two_vectors_a_cube(self) -> bool:
        return self.chip.aiv_cores == 2 * self.chip.aic_cores

    @property
    def x1(self) -> Stored:
        return Stored(self.k, self.m) if self.x1_transposed else Stored(self.m, self.k)

    @property
    def x2(self) -> Stored:
        return Stored(self.n, self.k) if self.x2_transposed else Stored(self.k, self.n)

    @property
    def unfolded_m(self) -> int:
        return self.m // self.batch.folded

    @property
    def y_elements(self) -> int:
        return self.batch.y * self.m * self.n

    @property
    def total_bytes(self) -> int:
        """Of all of x1, x2 and y."""
        inputs = (self.batch.x1 * self.m + self.batch.x2 * self.n) * self.k
        return inputs * self.element_bytes + self.y_elements * self.y_bytes

    @property
    def pair_bytes(self) -> int:
        """Of one matrix of x1 and one of x2, padded as in L1."""
        return (pad(self.m) + pad(self.n)) * pad(self.k) * self.element_bytes

    def elements_in(self, size: int) -> int:
        return size // self.element_bytes

    def fills_lines(self, length: int) -> bool:
        return length * self.element_bytes % LINE_BYTES == 0

    def nz_bytes(self, matrix: Stored) -> int:
        return pad(matrix.rows) * round_up(matrix.width, self.fractal_width) * self.element_bytes

    def mirrored(self) -> "Product":
        """Give the product of the transposes, in which x1 and x2 have changed places."""
        return replace(
            self,
            m=self.n,
            n=self.m,
            x1_transposed=not self.x2_transposed,
            x2_transposed=not self.x1_transposed,
        )
