"""The library prefers sizes that divide a length, and lengths that have many divisors."""

from bisect import bisect_right
from functools import lru_cache

from tiling_core.model.arith import ceil_div, ceil_power_of_two, floor_power_of_two, round_up

# No search asks for a larger divisor: L0A holds 128 fractals, and 128 cores is the most covered.
LARGEST_DIVISOR = 128
_LARGEST_POWER = 4096
_DIVISOR_COUNTS = {
    number: sum(number % divisor == 0 for divisor in range(1, number + 1))
    for number in range(1, LARGEST_DIVISOR + 1)
}


def ceil_or_zero(dividend: int, divisor: int) -> int:
    """Divide, rounding up. The library's own helper gives 0 for a divisor of 0."""
    return ceil_div(dividend, divisor) if divisor else 0


@lru_cache(maxsize=4096)
def _small_divisors(number: int) -> tuple[int, ...]:
    return tuple(d for d in range(1, min(number, LARGEST_DIVISOR) + 1) if number % d == 0)


def divisors(number: int, most: int) -> tuple[int, ...]:
    """List the divisors up to `most`, ascending: (24, 7) -> 1 2 3 4 6."""
    found = _small_divisors(number)
    return found[: bisect_right(found, most)]


def _divisors_near(number: int, pivot: int, most: int) -> tuple[int, ...]:
    """Give the divisors on either side of `pivot`, or the two below if the next is above `most`."""
    if number == 1:
        return (1,)
    found = _small_divisors(number)
    end = bisect_right(found, pivot)
    if end < len(found) and found[end] <= most:
        end += 1
    return found[max(end - 2, 0) : end]


@lru_cache(maxsize=4096)
def sizes_near(length: int, pivot: int, most: int, most_of_power: int) -> tuple[int, ...]:
    """List the divisors near `pivot` of a length and of the power of two in it, descending."""
    power = floor_power_of_two(min(length, _LARGEST_POWER))
    sizes = {*_divisors_near(length, pivot, most), *_divisors_near(power, pivot, most_of_power)}
    return tuple(sorted(sizes, reverse=True))


def largest_divisor(number: int, most: int) -> int:
    """Give the largest divisor up to `most`; a `most` below 1 is given back."""
    if number <= most:
        return number
    divisor = most
    while divisor > 0 and number % divisor:
        divisor -= 1
    return divisor


def round_goal(fractals: int) -> int:
    """Give the power of two toward which a length is padded."""
    if fractals < 16:
        return fractals
    # Quirk: 16 falls through every range of upstream's table, as lengths above 1024 do.
    return 2048 if fractals == 16 or fractals > 1024 else ceil_power_of_two(fractals)


@lru_cache(maxsize=4096)
def _is_smooth(fractals: int) -> bool:
    if fractals <= 8:
        return True
    found = _small_divisors(fractals)
    low = max(_DIVISOR_COUNTS[divisor] for divisor in found if divisor <= 64)
    high = max((_DIVISOR_COUNTS[divisor] for divisor in found if divisor > 64), default=0)
    return low > 2 and (fractals <= LARGEST_DIVISOR or low + high > 4)


def smoothed(fractals: int, goal: int) -> int:
    """Step toward `goal` until the length has divisors enough to choose blocks from: 13 -> 14."""
    while fractals != goal and not _is_smooth(fractals):
        fractals += 1 if fractals < goal else -1
    return fractals


def aligned_share(length: int, parts: int, alignment: int) -> tuple[int, bool]:
    """Give one part's share, and whether it is ragged: rounding it up would leave a part idle.

    An alignment of 0 is none.
    """
    share = ceil_div(length, parts)
    if not alignment or parts == 1:
        return share, False
    aligned = round_up(share, alignment)
    return (aligned, False) if aligned < ceil_div(length, parts - 1) else (share, True)
