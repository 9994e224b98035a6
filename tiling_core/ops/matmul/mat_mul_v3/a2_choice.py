"""What MatMulV3's templates on A2 and A3 start from, and what they give."""

from dataclasses import dataclass

from tiling_core.ops.matmul._a2.plan import Plan
from tiling_core.ops.matmul._a2.wire import Matrix, as_matrix
from tiling_core.ops.matmul._product.buffers import STREAMED
from tiling_core.ops.matmul._product.problem import Product

WHOLE_K, K_IN_CORE, K_ACROSS_CORES, K_IN_CORE_BY_COLUMNS, K_IN_CORE_UNSTAGED = 0, 2, 3, 5, 6
DIRECT, REALIGNED, FROM_NZ = 0, 1, 2


@dataclass(slots=True)
class Start:
    """The opening plan, and the `grouped` one for the templates that keep no input in L1.

    Without `fits_l2`, the search for groups failed.
    """

    product: Product
    opening: Plan
    grouped: Plan
    fits_l2: bool


@dataclass(slots=True)
class Choice:
    """A finished plan, with the kernel that runs it."""

    matrix: Plan
    residency: int = STREAMED
    k_split: int = WHOLE_K
    way_out: int = DIRECT

    @property
    def wired(self) -> Matrix:
        return as_matrix(self.matrix)


def must_split_k(product: Product) -> bool:
    """Sums in groups are had by giving each core a part of K."""
    return product.grouped_sums and product.k >= 2048


def is_tiny_and_deep(product: Product) -> bool:
    return product.is_full_float32 and max(product.m, product.n) <= 64 and product.k >= 6144
