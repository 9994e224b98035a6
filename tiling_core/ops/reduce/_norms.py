"""What LpNormV2 and Renorm share: the order of the norm picks the kernel."""

import math
from typing import NamedTuple

from tiling_core.declare.call import Call
from tiling_core.engines.reduce.problem import Axes, Extras
from tiling_core.model.arith import f32
from tiling_core.wire.scalars import FLOAT
from tiling_core.wire.structs import Member

# Below this, an epsilon would vanish in float16.
FLOAT16_EPSILON = f32(1e-7)
_TOLERANCE = f32(1e-6)

MEMBERS = (
    Member(FLOAT, "epsilon", "the small number that keeps a norm from 0", "problem.own.epsilon"),
    Member(FLOAT, "p", "the order of the norm", "problem.own.order"),
    Member(
        FLOAT, "recp", "1 / p where the kernel takes a general root, else 0", "problem.own.root"
    ),
)


class _Scalars(NamedTuple):
    epsilon: float
    order: float
    root: float
    limit: float | None


def _variant(order: float, is_trivial: bool) -> str:
    if order == 0:
        return "p0"
    if is_trivial:
        return "p1"
    if math.isinf(order):
        return "inf" if order > 0 else "minus_inf"
    for whole in (1, 2, 3):
        if abs(f32(order - whole)) <= f32(_TOLERANCE * max(abs(order), whole)):
            return f"p{whole}"
    return "other"


def choose_norm(
    call: Call, axes: Axes, epsilon: float, limit: float | None = None
) -> tuple[str, Extras]:
    order, shape = call.attrs["p"], call.inputs["x"].shape or (1,)
    # The norm of one element is its absolute value, for any order but 0.
    is_trivial = all(shape[axis] == 1 for axis in axes.reduced)
    variant = _variant(order, is_trivial)
    root = f32(1 / order) if variant in ("p3", "other") else 0.0
    why = "Each norm is of one element" if is_trivial and order else f"p is {order:g}"
    reason = f"{why}, which chooses the kernel's {variant} variant."
    return variant, Extras(own=_Scalars(epsilon, order, root, limit), reason=reason)
