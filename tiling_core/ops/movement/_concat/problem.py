"""The rules of joining tensors, and the matrices that they amount to."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice

from tiling_core.declare.call import Inferred
from tiling_core.declare.rules import shape_fault
from tiling_core.engines.movement import check_inferred
from tiling_core.engines.shapes import shown
from tiling_core.model.dtypes import BITS, BYTES
from tiling_core.model.errors import MAX_ERRORS, Fault, refusal, refuse
from tiling_core.model.hardware import BLOCK_BYTES
from tiling_core.model.tensors import Shape, Tensor
from tiling_core.model.wording import counted
from tiling_core.ops.movement._matrix import describe_widths


@dataclass(slots=True)
class Problem:
    """Matrices of `rows` rows that lie side by side: tensor i has `widths[i]` of the `columns`.

    `inner` counts the elements after the axis, and `unaligned` the tensors whose rows are not whole
    blocks. A column of 4-bit floats is one byte, and so holds a pair.
    """

    axis: int
    rows: int
    widths: Sequence[int]
    columns: int
    inner: int
    element_bytes: int
    in_pairs: bool
    equal_widths: bool
    unaligned: int

    @property
    def tensors(self) -> int:
        return len(self.widths)

    @property
    def elements(self) -> int:
        return self.rows * self.columns

    @property
    def unit(self) -> int:
        """The columns that every tensor's width is a multiple of, as upstream counts them."""
        return self.widths[0] if self.equal_widths else self.inner


def check_has_axes(first: Tensor) -> None:
    if not first.shape:
        rule = "have an axis to be joined on; Pack stacks scalars"
        raise refuse(*shape_fault(first, rule))


def joined_shape(tensors: Sequence[Tensor], axis: int) -> Shape:
    """Give the shape of the output, or refuse the tensors that differ from the first."""
    first = tensors[0].shape
    expected, length, misfits = [*first], 0, []
    for tensor in tensors:
        if len(tensor.shape) == len(first):
            expected[axis] = tensor.shape[axis]
            length += expected[axis]
        if tensor.shape != tuple(expected):
            misfits.append(tensor)
    if misfits:
        raise refusal(*_faults(misfits, f"match {shown(tensors[0])} on every axis but {axis}"))
    joined = (*first[:axis], length, *first[axis + 1 :])
    check_inferred(joined, "/inputs/x")
    return joined


def join(tensors: Sequence[Tensor], axis: int) -> tuple[Problem, Inferred]:
    shape = joined_shape(tensors, axis)
    inner = math.prod(shape[axis + 1 :])
    widths = [tensor.shape[axis] * inner for tensor in tensors]
    return _side_by_side(tensors, axis, widths), {"y": (shape, tensors[0].dtype)}


def stack(tensors: Sequence[Tensor], axis: int) -> tuple[Problem, Inferred]:
    first = tensors[0]
    if misfits := [tensor for tensor in tensors if tensor.shape != first.shape]:
        raise refusal(*_faults(misfits, f"have the shape of {shown(first)} to be stacked on it"))
    shape = (*first.shape[:axis], len(tensors), *first.shape[axis:])
    check_inferred(shape, "/inputs/x")
    widths = [math.prod(first.shape[axis:])] * len(tensors)
    return _side_by_side(tensors, axis, widths), {"y": (shape, first.dtype)}


def _faults(misfits: Sequence[Tensor], rule: str) -> list[Fault]:
    return [shape_fault(tensor, rule) for tensor in islice(misfits, MAX_ERRORS)]


def _side_by_side(tensors: Sequence[Tensor], axis: int, widths: list[int]) -> Problem:
    shape, dtype = tensors[0].shape, tensors[0].dtype
    element_bytes, in_pairs = BYTES[dtype], BITS[dtype] == 4
    if in_pairs:
        if odd := [tensor for tensor, width in zip(tensors, widths, strict=True) if width % 2]:
            rule = f"have an even count of elements from axis {axis} on, as {dtype} moves in pairs"
            raise refusal(*_faults(odd, rule))
        widths = [width // 2 for width in widths]
    block = BLOCK_BYTES // element_bytes
    rows, inner = math.prod(shape[:axis]), math.prod(shape[axis + 1 :])
    equal_widths = widths.count(widths[0]) == len(widths)
    unaligned = len([width for width in widths if width % block])
    return Problem(
        axis, rows, widths, sum(widths), inner, element_bytes, in_pairs, equal_widths, unaligned
    )


def describe(problem: Problem) -> str:
    column = (
        "a pair of 4-bit floats" if problem.in_pairs else counted(problem.element_bytes, "byte")
    )
    return (
        f"Seen from axis {problem.axis}, y is a matrix of {counted(problem.rows, 'row')} by "
        f"{counted(problem.columns, 'column')} of {column}, filled by "
        f"{counted(problem.tensors, 'tensor')} of {describe_widths(problem.widths)}."
    )
