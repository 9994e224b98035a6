"""The operators whose attributes or constant inputs choose a kernel or become its scalars."""

import math
from typing import NamedTuple

from tiling_core.declare.operator import Call
from tiling_core.engines.broadcast.problem import pack_scalars
from tiling_core.model.arith import f32
from tiling_core.model.errors import Fault, refusal, refuse
from tiling_core.model.hazards import VALUE_CHANGED


class Choice(NamedTuple):
    """`key` picks among the rows of the call's dtypes; None takes the first."""

    key: int | None = None
    scalars: bytes = b""
    reason: str = ""


def widen(call: Call, name: str, value: float) -> float:
    """Widen an input's element to a 4-byte scalar.

    Quirk: the float16 exponent of an infinity or NaN is read as an ordinary one.
    """
    if math.isfinite(value) or call.inputs[name].dtype != "float16":
        return value
    read = 98304.0 if math.isnan(value) else math.copysign(65536.0, value)
    message = f"{name} is {value}, which upstream widens from float16 to {read:g}"
    call.warnings.append(VALUE_CHANGED.warning(message))
    return read


def axpy(call: Call) -> Choice:
    return Choice(scalars=pack_scalars(call.attrs["alpha"]))


def is_close(call: Call) -> Choice:
    attrs = call.attrs
    if faults := [
        Fault(f"/attrs/{name}", f"{name} is {attrs[name]:g}, but a tolerance must be 0 or more")
        for name in ("rtol", "atol")
        if attrs[name] < 0
    ]:
        raise refusal(*faults)
    return Choice(int(attrs["equal_nan"]), pack_scalars(attrs["rtol"], attrs["atol"]))


def log_add_exp(call: Call) -> Choice:
    base, scale, shift = call.attrs["base"], call.attrs["scale"], call.attrs["shift"]
    if base <= 0 and base != -1:
        raise refuse("/attrs/base", f"base is {base:g}, but must be above 0, or -1 for e")
    if (base, scale, shift) == (-1, 1, 0):
        return Choice(0, reason="base, scale and shift are the defaults, so there are no scalars.")
    log_base = f32(math.log(base)) if base > 0 and base != 1 else 1.0
    scalars = pack_scalars(-scale, shift, log_base, f32(1 / log_base))
    return Choice(1, scalars, "base, scale or shift is not the default, so the full formula runs.")


def truncate_div(call: Call) -> Choice:
    x1, x2 = call.inputs["x1"], call.inputs["x2"]
    if x2.shape or "float" not in x2.dtype:
        return Choice(0)
    # The value is required even by the int32 kernel, which takes no scalar.
    (divisor,) = call.content("x2")
    if x1.dtype == "int32":
        return Choice(1, reason="x2 is a float of rank 0, which sets canUseMul.")
    divisor = widen(call, "x2", divisor)
    if divisor == 0 or math.isinf(divisor):
        reciprocal = math.copysign(0.0 if divisor else math.inf, divisor)
    else:
        guess = f32(1 / divisor)
        reciprocal = f32(guess * f32(2 - f32(divisor * guess)))
    reason = "x2 is a float of rank 0, so the kernel multiplies by its reciprocal."
    return Choice(1, pack_scalars(reciprocal), reason)
