"""What Exp and Log share. Arithmetic is binary32, and a comparison with NaN is false."""

from collections.abc import Callable

from tiling_core.declare.call import Call
from tiling_core.model.arith import (
    f32,
)
from tiling_core.ops.elementwise._table import Chosen

EPSILON = 2.0**-23


def with_base(call: Call, factor: float, same: Callable[[float, float], bool]) -> Chosen:
    scale, shift = call.attrs["scale"], call.attrs["shift"]
    plain = same(scale, 1) and same(shift, 0) and abs(f32(factor - 1)) < EPSILON
    return "plain" if plain else "general", [scale, shift, factor]
