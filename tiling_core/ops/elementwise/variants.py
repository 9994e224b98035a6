"""The operators whose attributes choose a kernel, or are converted on their way into the struct.

Each function gives the row's variant ("" where there is one row for a dtype) and the members that
upstream writes after the engine's. Arithmetic is binary32, and a comparison with NaN is false.
"""

import math
import struct
from collections.abc import Callable

from tiling_core.declare.operator import Call
from tiling_core.model.arith import f32, one_nan, unsigned
from tiling_core.model.dtypes import BITS
from tiling_core.model.errors import refuse
from tiling_core.model.hazards import Hazard
from tiling_core.model.values import FLOAT16_MAX, INTEGER_RANGES, round_float
from tiling_core.wire.structs import Members

FILL_SATURATED = Hazard("fill_saturated", "Fills stores ±65504 for a value that float16 lacks.")
FILL_OVERFLOWED = Hazard("fill_overflowed", "Fills stores an infinity for a finite bfloat16 value.")
FILL_OUT_OF_RANGE = Hazard("fill_out_of_range", "The value of Fills is outside its integer dtype.")

Chosen = tuple[str, Members]

_EPSILON = 2.0**-23
# By decimal place from the tens up: the bounds that Round's kernel compares an int32 with.
_ROUND_BOUNDS = (
    2147483645, -2147483600, 2147483499, -2147480000, 2147450000, -2147000000, 2145000000,
    -2100000000,
)  # fmt: skip


def _close(a: float, b: float) -> bool:
    """Exp's test. Quirk: an infinity is close to everything finite."""
    return abs(f32(a - b)) <= f32(_EPSILON * max(abs(a), abs(b)))


def _near(a: float, b: float) -> bool:
    """Log's test."""
    return abs(f32(a - b)) < f32(100 * _EPSILON * max(abs(a), abs(b), 1))


def _about(a: float, b: float) -> bool:
    """Power's test."""
    return abs(f32(a - b)) <= f32(f32(1e-8) + f32(f32(1e-5) * abs(b)))


def _with_base(call: Call, factor: float, same: Callable[[float, float], bool]) -> Chosen:
    scale, shift = call.attrs["scale"], call.attrs["shift"]
    plain = same(scale, 1) and same(shift, 0) and abs(f32(factor - 1)) < _EPSILON
    return "plain" if plain else "general", {"scalarData": [scale, shift, factor]}


def _exp(call: Call) -> Chosen:
    base = call.attrs["base"]
    if _close(base, -1):
        return _with_base(call, 1.0, _close)
    if base <= f32(1e-6):
        raise refuse("/attrs/base", f"base is {base:g}, but must be above 1e-6, or -1 for e")
    return _with_base(call, f32(math.log(base)), _close)


def _log(call: Call) -> Chosen:
    base = call.attrs["base"]
    if _near(base, -1):
        return _with_base(call, 1.0, _near)
    if base <= 0 or _near(base, 1):
        message = f"base is {base:.8g}, but must be above 0 and not about 1, or -1 for e"
        raise refuse("/attrs/base", message)
    return _with_base(call, f32(1 / math.log(base)), _near)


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


def _power(call: Call) -> Chosen:
    scale, shift, power = call.attrs["scale"], call.attrs["shift"], call.attrs["power"]
    whole = math.isfinite(power) and f32(power - math.floor(power)) <= f32(1e-8)
    tail = {"scale": 0.0, "shift": 0.0, "power": 0.0, "negScalar": 0.0}
    if _about(f32(scale * power), 0):
        constant = _constant_power(shift, power, whole)
        return ("zeros", tail) if constant is None else ("constant", tail | {"scale": constant})
    tail.update(scale=scale, shift=shift)
    for exponent, variant in enumerate(("linear", "square", "cube"), 1):
        if _about(power, exponent):
            return variant, tail
    sign = (-1.0 if math.floor(power) % 2 else 1.0) if whole else math.nan
    return "positive" if power > 0 else "negative", tail | {"power": power, "negScalar": sign}


def _round(call: Call) -> Chosen:
    places = call.attrs["decimals"]
    if call.inputs["x"].dtype != "int32":
        if abs(places) > 38:
            return "overflow", {"decimals": math.inf}
        variant = "positive" if places > 0 else "negative"
        return (
            (variant, {"decimals": f32(10 ** abs(places))})
            if places
            else ("whole", {"decimals": 0})
        )
    if places >= 0:
        return "copy", {}
    if places >= -8:
        tail = {"power": 10**-places, "num": _ROUND_BOUNDS[-places - 1]}
        return "odd" if places % 2 else "even", tail
    if places == -9:
        return "nine", {}
    return "constant", {"num": -(2**31) if places < -308 else 0}


def _integer_fill(call: Call, value: float, dtype: str) -> int:
    # An x86-64 conversion gives the most negative number for NaN and for anything out of range.
    low, high = INTEGER_RANGES["int64" if dtype == "int64" else "int32"]
    whole = int(value) if math.isfinite(value) and low <= int(value) <= high else None
    stored = low if whole is None else whole
    least, most = INTEGER_RANGES[dtype]
    if whole is None or not least <= whole <= most:
        kept = (stored - least) % (most - least + 1) + least
        message = f"value is {value:g}, but {dtype} holds {least} to {most}; {kept} is stored"
        call.warnings.append(FILL_OUT_OF_RANGE.warning(message))
    return stored if dtype == "int64" else unsigned(stored, BITS[dtype])


def _fills(call: Call) -> Chosen:
    """Store the value's bytes, in the output's dtype, at the low end of an int64."""
    value, dtype = one_nan(call.attrs["value"]), call.inputs["x"].dtype
    if dtype in INTEGER_RANGES:
        return "", {"value": _integer_fill(call, value, dtype)}
    stored = round_float(value, dtype)
    if dtype == "float16" and not math.isfinite(stored):
        stored = math.copysign(FLOAT16_MAX, stored)
        message = f"value is {value:g}, which upstream turns into the float16 {stored:g}"
        call.warnings.append(FILL_SATURATED.warning(message))
    elif math.isinf(stored) and math.isfinite(value):
        message = f"value is {value:.8g}, which overflows bfloat16; {stored} is stored"
        call.warnings.append(FILL_OVERFLOWED.warning(message))
    raw = struct.pack("<e" if dtype == "float16" else "<f", stored)
    return "", {"value": int.from_bytes(raw[-BITS[dtype] // 8 :], "little")}


CHOOSERS: dict[str, Callable[[Call], Chosen]] = {
    "Exp": _exp,
    "Fills": _fills,
    "Log": _log,
    "Power": _power,
    "Round": _round,
}
HAZARDS = {"Fills": (FILL_SATURATED, FILL_OVERFLOWED, FILL_OUT_OF_RANGE)}
