"""Exp: the default attributes have a shorter kernel."""

import math

from tiling_core.declare.call import Call
from tiling_core.model.arith import (
    f32,
)
from tiling_core.model.errors import refuse
from tiling_core.ops.elementwise._logarithms import EPSILON, with_base
from tiling_core.ops.elementwise._table import Chosen, declare


def _close(a: float, b: float) -> bool:
    """Quirk: an infinity is close to everything finite."""
    return abs(f32(a - b)) <= f32(EPSILON * max(abs(a), abs(b)))


def _choose(call: Call) -> Chosen:
    base = call.attrs["base"]
    if _close(base, -1):
        return with_base(call, 1.0, _close)
    if base <= f32(1e-6):
        raise refuse("/attrs/base", f"base is {base:g}, but must be above 1e-6, or -1 for e")
    return with_base(call, f32(math.log(base)), _close)


OPERATOR = declare(__file__, choose=_choose)
