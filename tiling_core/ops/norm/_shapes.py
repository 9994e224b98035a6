"""A norm sees its input as rows, each of which is the trailing axes. Rules on that view."""

import math
from typing import NamedTuple

from tiling_core.declare.call import Call
from tiling_core.declare.rules import shape_fault
from tiling_core.engines.rows import check_row_limits, describe_rows, padded_length, reciprocal
from tiling_core.model.dtypes import BYTES
from tiling_core.model.errors import Fault
from tiling_core.model.tensors import Shape, Tensor, show_shape

_MOST_AXES = 8


class Matrix(NamedTuple):
    """A tensor as `rows` of `length` elements; the UB holds a row `padded` to whole blocks."""

    name: str
    dtype: str
    element_bytes: int
    rows: int
    length: int
    padded: int

    @property
    def mean_factor(self) -> float:
        return reciprocal(self.length)

    def describe(self) -> str:
        return describe_rows(self.name, self.rows, self.length, self.padded)


def as_matrix(call: Call, x: Tensor, row_axes: int) -> Matrix:
    """Make rows of the last `row_axes` axes, or refuse a request that is outside the limits."""
    leading = max(len(x.shape) - row_axes, 0)
    rows, length = math.prod(x.shape[:leading]), math.prod(x.shape[leading:])
    check_row_limits(call.platform, x, rows, length)
    size = BYTES[x.dtype]
    return Matrix(x.name, x.dtype, size, rows, length, padded_length(length, size))


def statistic_shape(x: Tensor, row_axes: int) -> Shape:
    """Give the shape of one value for each row: [4, 8, 128] -> [4, 8, 1]."""
    return x.shape[: len(x.shape) - row_axes] + (1,) * row_axes


def rank_faults(x: Tensor) -> list[Fault]:
    is_legal = 1 <= len(x.shape) <= _MOST_AXES
    return [] if is_legal else [shape_fault(x, f"have 1 to {_MOST_AXES} axes")]


def gamma_faults(gamma: Tensor, x: Tensor) -> list[Fault]:
    if gamma.shape and gamma.shape == x.shape[-len(gamma.shape) :]:
        return []
    sample = f", such as {show_shape(x.shape[-1:])}" if x.shape else ""
    rule = f"be one or more trailing axes of {x.name} {show_shape(x.shape)}{sample}"
    return [shape_fault(gamma, rule)]
