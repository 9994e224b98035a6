"""Log: the default attributes have a shorter kernel."""

import math

from tiling_core.declare.call import Call
from tiling_core.model.arith import (
    f32,
)
from tiling_core.model.errors import refuse
from tiling_core.ops.elementwise._logarithms import EPSILON, with_base
from tiling_core.ops.elementwise._table import Chosen, declare


def _near(a: float, b: float) -> bool:
    return abs(f32(a - b)) < f32(100 * EPSILON * max(abs(a), abs(b), 1))


def _choose(call: Call) -> Chosen:
    base = call.attrs["base"]
    if _near(base, -1):
        return with_base(call, 1.0, _near)
    if base <= 0 or _near(base, 1):
        message = f"base is {base:.8g}, but must be above 0 and not about 1, or -1 for e"
        raise refuse("/attrs/base", message)
    return with_base(call, f32(1 / math.log(base)), _near)


OPERATOR = declare(__file__, choose=_choose)
