"""A product of 8-bit matrices, and how its sums are scaled."""

from typing import NamedTuple

from tiling_core.ops.matmul._product.problem import FRACTAL, Product

# Such a scale holds its factor in the form that the cube core's output stage reads.
PACKED_SCALES = ("uint64", "int64")


class Problem(NamedTuple):
    """`scales_columns`: `scale` has a number for each column, not one for all of x2.

    `pertoken_scale` either `scales_rows`, or `scales_x1` as a whole. With `uses_vectors` the vector
    cores apply the scales, and otherwise the cube core does as it writes out.
    """

    product: Product
    scale_bytes: int
    scales_columns: bool
    scales_rows: bool
    scales_x1: bool
    uses_vectors: bool

    @property
    def matrices_together(self) -> int:
        """Count the matrices that are dealt together; the vector kernel takes each in turn."""
        return 1 if self.uses_vectors else self.product.batch.y

    @property
    def column_scale_bytes(self) -> int:
        return self.scale_bytes if self.scales_columns else 0

    @property
    def row_grain(self) -> int:
        return self.product.fractal_width if self.product.x1_transposed else FRACTAL

    @property
    def column_grain(self) -> int:
        return FRACTAL if self.product.x2_transposed else self.product.fractal_width
