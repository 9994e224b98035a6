"""The rules of RotaryPositionEmbedding that hold on every family."""

from collections.abc import Callable
from math import prod
from typing import NamedTuple

from tiling_core.declare.call import Call
from tiling_core.declare.rules import empty_faults, shape_fault
from tiling_core.declare.signature import Row
from tiling_core.model.errors import Fault, refusal
from tiling_core.model.tensors import Shape, Tensor, show_shape
from tiling_core.ops.cache._rope.rules import FLOATS, HALF, INTERLEAVE, QUARTER, Pairing, sin_faults

ROWS = [Row((dtype,) * 5) for dtype in FLOATS]
# By `mode`.
PAIRINGS = (HALF, INTERLEAVE, QUARTER, Pairing("interleave then half", 2))


class Problem(NamedTuple):
    """`x_axes` and `cos_axes` are the three before the head size; rank 3 gains a leading 1."""

    x: Tensor
    cos: Tensor
    x_axes: Shape
    cos_axes: Shape
    head_size: int
    mode: int

    @property
    def rows(self) -> int:
        return prod(self.x_axes)


def read_problem(call: Call, family_faults: Callable[[Call], list[Fault]]) -> Problem:
    """`family_faults` may count on an x of rank 3 or 4."""
    x, cos = call.inputs["x"], call.inputs["cos"]
    faults = empty_faults(call, (x, cos))
    if len(x.shape) in (3, 4):
        faults = (faults or _broadcast_faults(x, cos)) + family_faults(call)
    else:
        faults.append(shape_fault(x, "have rank 3 or 4, with the head size last"))
    if faults := faults + sin_faults(call):
        raise refusal(*faults)
    x_axes, cos_axes = (1, *x.shape)[-4:-1], (1, *cos.shape)[-4:-1]
    return Problem(x, cos, x_axes, cos_axes, x.shape[-1], call.attrs["mode"])


def _broadcast_faults(x: Tensor, cos: Tensor) -> list[Fault]:
    if len(cos.shape) != len(x.shape):
        rule = "have the rank of x {}; write 1 for each axis that shares it"
    elif cos.shape[-1] != x.shape[-1]:
        rule = "end in the head size of x {}"
    elif any(own not in (1, length) for own, length in zip(cos.shape, x.shape, strict=True)):
        rule = "have on each axis the length of x {}, or 1"
    else:
        return []
    return [shape_fault(cos, rule.format(show_shape(x.shape)))]
