"""LogAddExp: the default attributes have a shorter kernel."""

import math

from tiling_core.declare.call import Call
from tiling_core.engines.broadcast.problem import (
    pack_scalars,
)
from tiling_core.model.arith import (
    f32,
)
from tiling_core.model.errors import refuse
from tiling_core.ops.broadcast._table import (
    Choice,
    declare,
)


def _choose(call: Call) -> Choice:
    base, scale, shift = call.attrs["base"], call.attrs["scale"], call.attrs["shift"]
    if base <= 0 and base != -1:
        raise refuse("/attrs/base", f"base is {base:g}, but must be above 0, or -1 for e")
    if (base, scale, shift) == (-1, 1, 0):
        return Choice(
            "plain", reason="base, scale and shift are the defaults, so there are no scalars."
        )
    log_base = f32(math.log(base)) if base > 0 and base != 1 else 1.0
    scalars = pack_scalars(-scale, shift, log_base, f32(1 / log_base))
    return Choice(
        "general", scalars, "base, scale or shift is not the default, so the full formula runs."
    )


OPERATOR = declare(__file__, choose=_choose)
