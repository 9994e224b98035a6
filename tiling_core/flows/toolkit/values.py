"""Numbers as the toolkit sends them, and as it stores them in a constant tensor."""

import math
from collections.abc import Mapping
from typing import Any

from tiling_core.model.arith import INT64_MIN
from tiling_core.model.errors import refuse
from tiling_core.model.values import FLOAT16_MAX, INTEGER_RANGES, round_float, spell_float
from tiling_core.model.wording import counted

# The toolkit's JSON parser reads any other whole number as a float.
_PARSED_INTEGERS = range(INT64_MIN, 2**64)


def restored(fields: Mapping[str, Any], pointer: str, name: str) -> object:
    """Put back the non-finite floats, which the toolkit sends as nulls with a description."""
    value, described = fields.get(name), fields.get(f"{name}_null_desc")
    words = (
        [w for w in described if w is not None]
        if isinstance(described, list | tuple)
        else [described]
    )
    if not isinstance(value, list | tuple):
        return words[0] if value is None and words else value
    nulls = sum(item is None for item in value)
    if nulls and (described is None or nulls != len(words)):
        message = f"{name} has {counted(nulls, 'null')}, and {name}_null_desc must name each"
        raise refuse(f"{pointer}/{name}_null_desc", f'{message} as "inf", "-inf" or "nan"')
    remaining = iter(words)
    return [next(remaining) if item is None else item for item in value]


def as_stored(value: object, dtype: str) -> object:
    """Convert a constant as the toolkit does. What is no number is left to be refused."""
    if isinstance(value, list):
        return [_converted(item, dtype) for item in value]
    return _converted(value, dtype)


def _converted(item: Any, dtype: str) -> object:
    if type(item) not in (int, float) or dtype == "bool":
        return item
    if dtype in INTEGER_RANGES:
        return _cast_to_integer(item, dtype)
    if dtype not in ("float16", "bfloat16", "float32"):
        return item
    try:
        single = round_float(float(item), "float32")
    except OverflowError:
        return item
    if dtype == "float32" or not math.isfinite(single):
        return spell_float(single)
    narrowed = _half(abs(single)) if dtype == "float16" else _brain_float(abs(single))
    return spell_float(math.copysign(narrowed, single))


def _cast_to_integer(item: float, dtype: str) -> float:
    """C wraps an integer and drops a fraction, but leaves a float out of range undefined."""
    low, high = INTEGER_RANGES[dtype]
    if isinstance(item, int) and item in _PARSED_INTEGERS:
        return (item - low) % (high - low + 1) + low
    return int(item) if low - 1 < item < high + 1 else item


def _half(size: float) -> float:
    # Quirk: a tie is rounded away from zero, not to even: 2049 becomes 2050.
    step = _spacing(size, digits=11, smallest=-24)
    rounded = math.floor(size / step + 0.5) * step
    return rounded if rounded <= FLOAT16_MAX else math.inf


def _brain_float(size: float) -> float:
    # Quirk: bfloat16 is cut off, not rounded: 0.1 becomes 0.099609375.
    step = _spacing(size, digits=8, smallest=-133)
    return math.floor(size / step) * step


def _spacing(size: float, digits: int, smallest: int) -> float:
    """Give the gap between neighbours of `digits` significant bits, at least 2 ** `smallest`."""
    return math.ldexp(1, max(math.frexp(size)[1] - digits, smallest))
