"""Power: the attributes choose the kernel. Arithmetic is binary32, and NaN compares false."""

import math
from typing import NamedTuple

from tiling_core.declare.call import Call
from tiling_core.model.arith import (
    f32,
)
from tiling_core.ops.elementwise._table import Chosen, declare
from tiling_core.wire.scalars import FLOAT
from tiling_core.wire.structs import Member

_TAIL = (
    Member(FLOAT, "scale", "the attribute, or the constant result", "problem.own.scale"),
    Member(FLOAT, "shift", "the attribute", "problem.own.shift"),
    Member(FLOAT, "power", "the attribute", "problem.own.power"),
    Member(
        FLOAT,
        "negScalar",
        "the sign of the result for a negative base: 1, -1 or NaN",
        "problem.own.sign_for_negative",
    ),
)


class _Scalars(NamedTuple):
    scale: float = 0.0
    shift: float = 0.0
    power: float = 0.0
    sign_for_negative: float = 0.0


def _about(a: float, b: float) -> bool:
    return abs(f32(a - b)) <= f32(f32(1e-8) + f32(f32(1e-5) * abs(b)))


def _raised(base: float, power: float) -> float:
    try:
        return f32(math.pow(base, power))
    except OverflowError:
        return -math.inf if base < 0 and power % 2 == 1 else math.inf


def _constant_power(shift: float, power: float, whole: bool) -> float | None:
    """Give (0 * x + shift) ^ power, or None where the kernel writes zeros."""
    if _about(power, 0):
        return 1.0
    if shift < 0:
        return _raised(shift, power) if whole else math.nan
    if _about(shift, 0):
        return math.inf if power < 0 else None
    return _raised(shift, power)


def _choose(call: Call) -> Chosen:
    scale, shift, power = call.attrs["scale"], call.attrs["shift"], call.attrs["power"]
    whole = math.isfinite(power) and f32(power - math.floor(power)) <= f32(1e-8)
    if _about(f32(scale * power), 0):
        constant = _constant_power(shift, power, whole)
        return ("zeros", _Scalars()) if constant is None else ("constant", _Scalars(constant))
    for exponent, variant in enumerate(("linear", "square", "cube"), 1):
        if _about(power, exponent):
            return variant, _Scalars(scale, shift)
    sign = (-1.0 if math.floor(power) % 2 else 1.0) if whole else math.nan
    return "positive" if power > 0 else "negative", _Scalars(scale, shift, power, sign)


OPERATOR = declare(__file__, choose=_choose, tail=_TAIL)
