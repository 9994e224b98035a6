"""CdistGrad: the axis of the second points is reduced, and p picks the kernel."""

import math
from typing import NamedTuple

from tiling_core.declare.call import Call
from tiling_core.declare.rules import shape_fault
from tiling_core.engines.reduce.problem import Axes, Extras
from tiling_core.model.arith import f32
from tiling_core.model.errors import refusal
from tiling_core.model.tensors import Tensor
from tiling_core.ops.reduce._axes import shape_after
from tiling_core.ops.reduce._table import declare
from tiling_core.wire.scalars import FLOAT
from tiling_core.wire.structs import Member

_TAIL = (
    Member(FLOAT, "powCdist", "p - 1, the power of a distance", "problem.own.of_distance"),
    Member(FLOAT, "powDiff", "p - 2, the power of a difference", "problem.own.of_difference"),
)


class _Powers(NamedTuple):
    of_distance: float
    of_difference: float


def _axes(_: Call, grad: Tensor) -> Axes:
    if len(grad.shape) < 2:
        raise refusal(shape_fault(grad, "have rank 2 or more: its last axis but one is reduced"))
    reduced = [len(grad.shape) - 2]
    return Axes(reduced, shape_after(grad, reduced, keep=False))


def _variant(order: float) -> str:
    if math.isinf(order) or order == -1:
        return "inf"
    if order in (0, 1, 2):
        return f"p{int(order)}"
    return "large" if order > 2 else "other"


def _choose(call: Call, _: Axes) -> tuple[str, Extras]:
    order = call.attrs["p"]
    variant = _variant(order)
    reason = f"p is {order:g}, which chooses the kernel's {variant} variant."
    return variant, Extras(own=_Powers(f32(order - 1), f32(order - 2)), reason=reason)


OPERATOR = declare(__file__, axes=_axes, choose=_choose, tail=_TAIL)
