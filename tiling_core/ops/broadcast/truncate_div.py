"""TruncateDiv: a scalar divisor becomes a factor."""

import math

from tiling_core.declare.call import Call
from tiling_core.engines.broadcast.problem import (
    pack_scalars,
)
from tiling_core.model.arith import (
    f32,
)
from tiling_core.model.hazards import (
    VALUE_CHANGED,
)
from tiling_core.ops.broadcast._operands import widen
from tiling_core.ops.broadcast._table import (
    Choice,
    declare,
)


def _choose(call: Call) -> Choice:
    x1, x2 = call.inputs["x1"], call.inputs["x2"]
    if x2.shape or "float" not in x2.dtype:
        return Choice("divide")
    # The value is required even by the int32 kernel, which takes no scalar.
    (divisor,) = call.content("x2")
    if x1.dtype == "int32":
        return Choice("multiply", reason="x2 is a float of rank 0, which sets canUseMul.")
    divisor = widen(call, "x2", divisor)
    if divisor == 0 or math.isinf(divisor):
        reciprocal = math.copysign(0.0 if divisor else math.inf, divisor)
    else:
        guess = f32(1 / divisor)
        reciprocal = f32(guess * f32(2 - f32(divisor * guess)))
    reason = "x2 is a float of rank 0, so the kernel multiplies by its reciprocal."
    return Choice("multiply", pack_scalars(reciprocal), reason)


OPERATOR = declare(__file__, choose=_choose, hazards=[VALUE_CHANGED])
