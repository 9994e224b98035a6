"""Fills: the attribute is converted to the dtype on its way into the struct."""

import math
import struct

from tiling_core.declare.call import Call
from tiling_core.model.arith import (
    one_nan,
    unsigned,
)
from tiling_core.model.dtypes import BITS
from tiling_core.model.hazards import (
    Hazard,
)
from tiling_core.model.values import FLOAT16_MAX, INTEGER_RANGES, round_float
from tiling_core.ops.elementwise._table import Chosen, declare
from tiling_core.wire.scalars import INT64
from tiling_core.wire.structs import Member

_SATURATED = Hazard("fill_saturated", "Fills stores ±65504 for a value that float16 lacks.")
_OVERFLOWED = Hazard("fill_overflowed", "Fills stores an infinity for a finite bfloat16 value.")
_OUT_OF_RANGE = Hazard("fill_out_of_range", "The value of Fills is outside its integer dtype.")
_VALUE = Member(
    INT64, "value", "the attribute in the dtype of the output, at the low end", "problem.own"
)


def _integer_fill(call: Call, value: float, dtype: str) -> int:
    # An x86-64 conversion gives the most negative number for NaN and for anything out of range.
    low, high = INTEGER_RANGES["int64" if dtype == "int64" else "int32"]
    whole = int(value) if math.isfinite(value) and low <= int(value) <= high else None
    stored = low if whole is None else whole
    least, most = INTEGER_RANGES[dtype]
    if whole is None or not least <= whole <= most:
        kept = (stored - least) % (most - least + 1) + least
        message = f"value is {value:g}, but {dtype} holds {least} to {most}; {kept} is stored"
        call.warnings.append(_OUT_OF_RANGE.warning(message))
    return stored if dtype == "int64" else unsigned(stored, BITS[dtype])


def _choose(call: Call) -> Chosen:
    """Store the value's bytes, in the output's dtype, at the low end of an int64."""
    value, dtype = one_nan(call.attrs["value"]), call.inputs["x"].dtype
    if dtype in INTEGER_RANGES:
        return "", _integer_fill(call, value, dtype)
    stored = round_float(value, dtype)
    if dtype == "float16" and not math.isfinite(stored):
        stored = math.copysign(FLOAT16_MAX, stored)
        message = f"value is {value:g}, which upstream turns into the float16 {stored:g}"
        call.warnings.append(_SATURATED.warning(message))
    elif math.isinf(stored) and math.isfinite(value):
        message = f"value is {value:.8g}, which overflows bfloat16; {stored} is stored"
        call.warnings.append(_OVERFLOWED.warning(message))
    raw = struct.pack("<e" if dtype == "float16" else "<f", stored)
    return "", int.from_bytes(raw[-BITS[dtype] // 8 :], "little")


OPERATOR = declare(
    __file__, choose=_choose, tail=[_VALUE], hazards=[_SATURATED, _OVERFLOWED, _OUT_OF_RANGE]
)
