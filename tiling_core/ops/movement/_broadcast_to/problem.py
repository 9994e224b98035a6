"""The rules of repeating a tensor up to a shape, and the axes that are left once fused."""

import math
from collections.abc import Container

from tiling_core.declare.call import Call
from tiling_core.declare.rules import empty_faults, shape_fault
from tiling_core.engines.movement import check_inferred, integers_from_input
from tiling_core.engines.shapes import shown
from tiling_core.model.dtypes import BYTES
from tiling_core.model.errors import Fault, refusal, refuse
from tiling_core.model.tensors import Shape, Tensor, show_shape
from tiling_core.model.wording import quote
from tiling_core.ops.movement._axes import MAX_AXES

SHAPE_POINTER = "/inputs/shape/value"


class Problem:
    """The output's axes, which are by turns kept from x and repeated.

    An axis's strides count the elements after it, of x and of y.
    """

    def __init__(self, lengths: list[int], repeated: list[bool], element_bytes: int) -> None:
        self.lengths, self.repeated, self.element_bytes = lengths, repeated, element_bytes
        self.row, self.repeats_last = lengths[-1], repeated[-1]
        self.input_strides, self.output_strides = [0] * len(lengths), [0] * len(lengths)
        inputs = outputs = 1
        for axis in range(len(lengths) - 1, -1, -1):
            self.input_strides[axis], self.output_strides[axis] = inputs, outputs
            outputs *= lengths[axis]
            if not repeated[axis]:
                inputs *= lengths[axis]

    def steps_before(self, axis: int) -> tuple[int, int]:
        """Multiply the lengths of the kept axes before this one, and those of the repeated ones."""
        even, odd = math.prod(self.lengths[0:axis:2]), math.prod(self.lengths[1:axis:2])
        return (odd, even) if self.repeated[0] else (even, odd)


def inferred_shape(call: Call, keeping: Container[int]) -> Shape:
    """Read `shape`, in which the entries of `keeping` stand for that dimension of x."""
    x, entries = call.inputs["x"], integers_from_input(call, "shape")
    if len(entries) < (least := max(len(x.shape), 1)):
        message = f"shape is {quote(entries)}, but needs {least} or more entries for {shown(x)}"
        raise refuse(SHAPE_POINTER, message)
    if (lowest := min(entries)) < -1:
        message = (
            f"shape has the entry {lowest}, but each must be a length, or -1 to keep that of x"
        )
        raise refuse(SHAPE_POINTER, message)
    lengths = _padded(x.shape, len(entries))
    shape = tuple([lengths[axis] if n in keeping else n for axis, n in enumerate(entries)])
    check_inferred(shape, SHAPE_POINTER)
    if clash := _clash(x, shape):
        message = f"{shown(x)} does not broadcast to {show_shape(shape)}: {clash}"
        raise refusal(Fault(SHAPE_POINTER, message), Fault(f"{x.pointer}/shape", message))
    if faults := empty_faults(call, [x, *call.outputs.values()] if call.outputs else [x]):
        raise refusal(*faults)
    if 0 in shape:
        message = f"shape is {quote(entries)}, but upstream's tiler refuses an empty output"
        raise refuse(SHAPE_POINTER, message)
    return shape


def given_shape(x: Tensor, y: Tensor) -> Shape:
    """Take the target from a given output."""
    shape = y.shape or (1,)
    if len(shape) < len(x.shape):
        raise refuse(*shape_fault(y, f"have at least as many axes as {shown(x)}"))
    if clash := _clash(x, shape):
        raise refuse(*shape_fault(y, f"be a shape that {shown(x)} broadcasts to: {clash}"))
    return shape


def _padded(shape: Shape, rank: int) -> Shape:
    return (1,) * (rank - len(shape)) + shape


def _clash(x: Tensor, target: Shape) -> str:
    for axis in range(-len(x.shape), 0):
        if x.shape[axis] not in (1, target[axis]):
            return f"axis {axis} of x has {x.shape[axis]}, which is neither 1 nor {target[axis]}"
    return ""


def repeat_to(x: Tensor, target: Shape, pointer: str) -> Problem:
    """Drop the axes of length 1, and fuse neighbours of one sort. `pointer` gave the target."""
    if len(target) > MAX_AXES:
        message = f"y would have {len(target)} axes, but the kernel takes at most {MAX_AXES}"
        raise refuse(pointer, message)
    lengths: list[int] = []
    repeated: list[bool] = []
    for source, length in zip(_padded(x.shape, len(target)), target, strict=True):
        if length == 1:
            continue
        if repeated and repeated[-1] == (source == 1):
            lengths[-1] *= length
        else:
            lengths.append(length)
            repeated.append(source == 1)
    return Problem(lengths or [1], repeated or [False], BYTES[x.dtype])
