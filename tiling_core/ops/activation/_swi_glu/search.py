"""The search for the tile that keeps most cores busy with the fewest tiles."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from tiling_core.model.arith import ceil_div, round_down, round_up
from tiling_core.model.platforms import Platform
from tiling_core.ops.activation._swi_glu.plane import Plane

# One copy moves at most this many rows, and skips this many blocks (or unaligned bytes) between.
_MOST_ROWS_IN_A_COPY = 4095
_LONGEST_SKIP = 65535


class Cost(NamedTuple):
    """Bytes of UB for an element of a tile: in each set of buffers, and in scratch beside them."""

    buffered: int
    scratch: int

    def total(self, buffers: int) -> int:
        return buffers * self.buffered + self.scratch


# By the bytes of an element.
Costs = Mapping[int, Cost]


class Choice(NamedTuple):
    """The best of the `tried` tiles for `buffers` sets of buffers, which hold `capacity`."""

    buffers: int
    element_cost: int
    capacity: int
    tried: int
    rows: int
    columns: int
    tiles: int


def is_aligned(plane: Plane) -> bool:
    return plane.columns % plane.block == 0


def choose_tile(plane: Plane, platform: Platform, costs: Costs) -> Choice:
    """Prefer two sets of buffers, unless one set gives every core exactly one tile."""
    cost, cores = costs[plane.element_bytes], platform.aiv_cores
    double = _search(plane, platform, cost, buffers=2)
    if cores < double.tiles <= 2 * cores:
        single = _search(plane, platform, cost, buffers=1)
        if single.tiles == cores:
            return single
    return double


def _search(plane: Plane, platform: Platform, cost: Cost, buffers: int) -> Choice:
    capacity = _capacity(plane, platform, cost.total(buffers))
    cores, height, width = platform.aiv_cores, plane.rows, plane.columns

    def count(rows: int, columns: int) -> int:
        return ceil_div(height, rows) * ceil_div(width, columns)

    def merit(tile: tuple[int, int]) -> tuple[int, ...]:
        rows, columns = tile
        tiles, whole_tiles = count(rows, columns), (height // rows) * (width // columns)
        return min(tiles, cores), -tiles, rows * columns, whole_tiles

    candidates = [*_candidates(plane, capacity)]
    best = max(candidates, key=merit)
    return Choice(buffers, cost.total(buffers), capacity, len(candidates), *best, count(*best))


def _capacity(plane: Plane, platform: Platform, element_cost: int) -> int:
    return round_down(platform.ub_bytes // element_cost, plane.block)


def _narrowest_reaching(plane: Plane) -> int:
    """Give the least width from whose end one copy can skip to the next row of x."""
    skip = (
        _LONGEST_SKIP * plane.block if is_aligned(plane) else _LONGEST_SKIP // plane.element_bytes
    )
    return 2 * plane.columns - skip


def _widest(plane: Plane, capacity: int) -> int:
    return plane.columns if plane.columns <= capacity else round_down(capacity, plane.line)


def is_out_of_reach(plane: Plane, platform: Platform, costs: Costs) -> bool:
    """Tell whether rows lie so far apart that a tile has one, and there is no search."""
    capacity = _capacity(plane, platform, costs[plane.element_bytes].total(buffers=2))
    return _widest(plane, capacity) < _narrowest_reaching(plane)


def _candidates(plane: Plane, capacity: int) -> Iterator[tuple[int, int]]:
    """List rows and columns, from the widest tile down by cache lines."""
    block, line, narrowest = plane.block, plane.line, _narrowest_reaching(plane)
    columns, most_rows = _widest(plane, capacity), min(plane.rows, _MOST_ROWS_IN_A_COPY)
    if columns < narrowest:
        yield 1, columns
        return
    while True:
        rows = min(capacity // round_up(columns, block), most_rows)
        if rows > 1 and columns < narrowest:
            return
        # Quirk: where the width divides the row, upstream tests a last tile of no columns.
        if rows == 1 or plane.columns % columns >= narrowest:
            yield rows, columns
        if columns <= line or rows == most_rows:
            return
        columns = round_down(columns - 1, line)
