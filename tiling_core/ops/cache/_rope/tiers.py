"""An even spread as the structs write it: front cores, and other cores that take one less."""

from typing import NamedTuple

from tiling_core.engines.rows import describe_spread, spread_rows


class Tiers(NamedTuple):
    """`other_each` is set even where there are no other cores."""

    cores: int = 0
    front_cores: int = 0
    front_each: int = 0
    other_cores: int = 0
    other_each: int = 0


def in_tiers(count: int, available: int) -> Tiers:
    """100 over 48 -> 4 front cores of 3, and 44 others of 2."""
    spread, cores = spread_rows(count, available), min(count, available)
    return Tiers(cores, spread.fullest, spread.most, cores - spread.fullest, spread.least)


def describe_tiers(tiers: Tiers, count: int, unit: str) -> str:
    return describe_spread(spread_rows(count, tiers.cores), unit)
