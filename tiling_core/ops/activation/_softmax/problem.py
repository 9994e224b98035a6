"""The rules of a softmax, and its input seen from the axis."""

import math
from typing import NamedTuple

from tiling_core.declare.call import Call
from tiling_core.declare.rules import check_rank_limit, empty_faults, read_axis
from tiling_core.engines.movement import check_same_shape
from tiling_core.engines.shapes import shown
from tiling_core.model.arith import ceil_power_of_two
from tiling_core.model.dtypes import BYTES
from tiling_core.model.errors import refusal, refuse
from tiling_core.model.tensors import Tensor
from tiling_core.model.wording import counted, quote

_MAX_AXES = 8


class Problem(NamedTuple):
    """The input is `outer` by `length` by `inner`, and each softmax runs along the `length`."""

    outer: int
    length: int
    inner: int
    input_bytes: int
    output_bytes: int


def read_problem(call: Call, source: Tensor, output_dtype: str) -> Problem:
    check_same_shape(call.given_output, source)
    check_rank_limit(source, _MAX_AXES)
    if 0 in source.shape:
        raise refusal(*empty_faults(call, [source]))
    shape, axes = source.shape or (1,), call.attrs["axes"] or [-1]
    if len(axes) > 1:
        message = f"axes is {quote(axes)}, but may name only one axis; fuse them by reshaping"
        raise refuse("/attrs/axes", message)
    axis = read_axis(axes[0], len(shape), "/attrs/axes", shown(source))
    outer, inner = math.prod(shape[:axis]), math.prod(shape[axis + 1 :])
    if shape[axis] == 1:
        outer, inner = 1, outer * inner
    return Problem(outer, shape[axis], inner, BYTES[source.dtype], BYTES[output_dtype])


def power_below(count: int) -> int:
    """Give the largest power of two that is less than a count, or 0 for 1: 8 -> 4."""
    return ceil_power_of_two(count) // 2


def describe(problem: Problem) -> str:
    length = counted(problem.length, "element")
    if problem.inner == 1:
        return f"The input is {counted(problem.outer, 'row')}, each a softmax of {length}."
    return (
        f"The input is {counted(problem.outer, 'plane')} of {problem.inner} columns, each column a "
        f"softmax of {length}."
    )
