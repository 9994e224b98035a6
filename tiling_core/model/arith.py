"""Integer and binary32 arithmetic, as the host C++ does it."""

import math
import struct

KIB = 1 << 10
MIB = 1 << 20
INT64_MIN = -(1 << 63)
INT64_MAX = (1 << 63) - 1

_pack_binary32, _unpack_binary32 = struct.Struct("<f").pack, struct.Struct("<f").unpack
_BINARY64_DIGITS = 53
_EXACT_IN_BINARY64 = 1 << _BINARY64_DIGITS


def ceil_div(a: int, b: int) -> int:
    """Divide, rounding up. A zero divisor gives `a`, as upstream's helper does."""
    return -(-a // b) if b else a


def trunc_div(a: int, b: int) -> int:
    """Divide as C does, toward zero: -7 / 2 -> -3."""
    return a // b if (a < 0) == (b < 0) else -(-a // b)


def round_up(a: int, multiple: int) -> int:
    return (a + multiple - 1) // multiple * multiple


def round_down(a: int, multiple: int) -> int:
    return a // multiple * multiple


def unsigned(value: int, bits: int) -> int:
    """Keep the low bits: unsigned(-1, 32) -> 4294967295."""
    return value & ((1 << bits) - 1)


def signed(value: int, bits: int) -> int:
    """Keep the low bits and read them in two's complement: signed(255, 8) -> -1."""
    half = 1 << (bits - 1)
    return ((value + half) & (2 * half - 1)) - half


def cut(length: int, piece: int) -> tuple[int, int]:
    """Cut a run into pieces; give their count and the size of the last: 300 by 64 -> (5, 44)."""
    count = ceil_div(length, piece)
    return count, length - (count - 1) * piece


def last_piece(length: int, piece: int) -> int:
    """Give the size of the last piece of a run: 300 by 64 -> 44, and 128 by 64 -> 64."""
    return piece - (-length % piece) if piece else length


def floor_power_of_two(value: int) -> int:
    """Give the largest power of two that is at most a positive `value`."""
    return 1 << (value.bit_length() - 1)


def ceil_power_of_two(value: int) -> int:
    """Give the least power of two that is at least `value`."""
    return 1 << max(value - 1, 0).bit_length()


def runs(count: int, each: int, last: int) -> list[int]:
    """Undo `cut`: (5, 64, 44) -> [64, 64, 64, 64, 44]."""
    return [each] * (count - 1) + [last] if count > 0 else []


def f32(value: float) -> float:
    """Round to the nearest binary32, ties to even; an overflow gives an infinity."""
    try:
        if type(value) is int:
            value = float(_round_to_odd(value) if abs(value) > _EXACT_IN_BINARY64 else value)
        rounded: float = _unpack_binary32(_pack_binary32(value))[0]
    except OverflowError:
        return math.inf if value > 0 else -math.inf
    return rounded


def one_nan(value: float) -> float:
    """Upstream's NaN has the sign that its host CPU gives it; ours is always 0x7FC00000."""
    return value if value == value else math.nan


def _round_to_odd(value: int) -> int:
    """Shorten an integer to binary64's digits so that the rounding after it is the only one."""
    dropped = abs(value).bit_length() - _BINARY64_DIGITS
    kept = value >> dropped
    return (kept | (kept << dropped != value)) << dropped
