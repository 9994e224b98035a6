"""Swish: a scale of -1 or 0 has a shorter kernel."""

import math

from tiling_core.declare.call import Call
from tiling_core.model.arith import f32
from tiling_core.model.hazards import Hazard
from tiling_core.ops.elementwise._table import Chosen, declare

_EPSILON = 2.0**-23
_SCALE_MISREAD = Hazard("scale_misread", "Swish takes an infinite scale for -1 or for 0.")


def _choose(call: Call) -> Chosen:
    scale = taken = call.attrs["scale"]
    if math.isinf(scale):
        # Quirk: upstream's tolerance grows with the scale, so an infinity is close to a constant.
        taken = -1 if scale < 0 else 0
        message = f"scale is {scale}, for which upstream picks the kernel of a scale of {taken}"
        call.warnings.append(_SCALE_MISREAD.warning(message))
    if abs(f32(taken + 1)) <= _EPSILON:
        return "minus_one", [scale]
    return "zero" if abs(taken) <= _EPSILON else "other", [scale]


OPERATOR = declare(__file__, choose=_choose, hazards=[_SCALE_MISREAD])
