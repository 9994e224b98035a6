"""A tensor's `value`, rounded to the tensor's dtype."""

import math
from collections.abc import Sequence
from typing import Any

from tiling_core.model.arith import f32
from tiling_core.model.dtypes import BITS
from tiling_core.model.errors import refuse
from tiling_core.model.wording import quote

# JSON has no such numbers, so requests and answers spell them as these strings.
NON_FINITE = {"inf": math.inf, "-inf": -math.inf, "nan": math.nan}

INTEGER_RANGES = (
    {name: (-(2 ** (n - 1)), 2 ** (n - 1) - 1) for name, n in BITS.items() if "int" in name}
    | {name: (0, 2**n - 1) for name, n in BITS.items() if "uint" in name}
    | {"bool": (0, 1)}
)

FLOAT16_MAX = 65504.0
# Significant bits, the exponent of the smallest subnormal, and the largest finite value.
_FLOAT_FORMATS = {
    "float16": (11, -24, FLOAT16_MAX),
    "bfloat16": (8, -133, 255 * 2.0**120),
    "float32": (24, -149, (2**24 - 1) * 2.0**104),
    "float64": (53, -1074, (2**53 - 1) * 2.0**971),
}


def spell_float(value: float) -> float | str:
    """Give a float as an answer holds it."""
    return value if math.isfinite(value) else str(value)


def round_float(value: float, dtype: str) -> float:
    """Round to one of the four ordinary float dtypes, ties to even; overflow gives infinity."""
    if dtype == "float32":
        return f32(value)
    digits, smallest, largest = _FLOAT_FORMATS[dtype]
    try:
        if not math.isfinite(value):
            return value
        unit = max(math.frexp(value)[1] - digits, smallest)
        size = math.ldexp(round(math.ldexp(abs(value), -unit)), unit)
    except OverflowError:
        return math.inf if value > 0 else -math.inf
    return math.copysign(size if size <= largest else math.inf, value)


def read_float(given: float | str, dtype: str, pointer: str, name: str) -> float:
    """Read a number, or the spelling of a non-finite one, as a value of a float dtype."""
    if isinstance(given, str):
        if given not in NON_FINITE:
            message = f'{name} is {quote(given)}, but must be a number, "inf", "-inf" or "nan"'
            raise refuse(pointer, message)
        return NON_FINITE[given]
    rounded = round_float(given, dtype)
    if math.isinf(rounded) and rounded != given:
        largest = _FLOAT_FORMATS[dtype][2]
        raise refuse(
            pointer,
            f"{name} is {quote(given)}, which overflows {dtype} (the largest is {largest:.8g}); "
            'for an infinity, write "inf" or "-inf"',
        )
    return rounded


def read_values(given: Sequence[Any], dtype: str, pointer: str, name: str) -> Sequence[Any]:
    """Give the elements as the tensor holds them: ints for an integer dtype, else floats."""
    if bounds := INTEGER_RANGES.get(dtype):
        low, high = bounds
        for item in given:
            if type(item) is not int or not low <= item <= high:
                return [_read_integer(item, dtype, pointer, name) for item in given]
        return given
    # No tiler reads the content of the other dtypes (complex, or 8 bits and fewer).
    wide, floats = dtype if dtype in _FLOAT_FORMATS else "float64", []
    for item in given:
        if type(item) is bool:
            raise refuse(pointer, f"{name} is {dtype}, and true and false are values only for bool")
        floats.append(read_float(item, wide, pointer, name))
    return floats


def _read_integer(item: float | str, dtype: str, pointer: str, name: str) -> int:
    low, high = INTEGER_RANGES[dtype]
    if isinstance(item, bool) and dtype != "bool":
        raise refuse(pointer, f"{name} is {dtype}, and true and false are values only for bool")
    if isinstance(item, str) or (isinstance(item, float) and not item.is_integer()):
        raise refuse(pointer, f"{name} has the value {quote(item)}, but {dtype} holds integers")
    if not low <= item <= high:
        message = f"{name} has the value {quote(item)}, but {dtype} holds {low} to {high}"
        raise refuse(pointer, message)
    return int(item)
