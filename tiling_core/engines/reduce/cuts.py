"""Where a reduction's kept and reduced positions are cut into tiles.

Upstream tries steps one by one. Here the range of steps that fit is computed, and because a step
is judged only by how many tiles it makes, one step is tried for each count of tiles.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from tiling_core.engines.reduce.geometry import LINE_BYTES, Budget, Geometry
from tiling_core.engines.reduce.problem import Kernel
from tiling_core.model.arith import ceil_div, round_down, round_up

BUSY_ENOUGH = 0.95
KEPT_TILE_BYTES = 512


@dataclass(slots=True)
class Cut:
    """A tile takes `step` indexes of `position`. `why` names what set the step."""

    position: int
    step: int
    why: str


NO_CUT = Cut(-1, 1, "whole")

# Steps, each with the count of tiles that it makes.
_Trials = Iterator[tuple[int, int]]


def _busy(kept_tiles: int, reduced_tiles: int, cores: int) -> float:
    """The share of the cores that these tiles keep busy, cores on a kept tile being equal."""
    total = kept_tiles * reduced_tiles
    working = total // -(-total // cores)
    return (working - working % kept_tiles if working > kept_tiles else working) / cores


def _falling(geometry: Geometry, position: int, highest: int, lowest: int) -> _Trials:
    """Go down in whole grains, giving the largest step for each count of tiles."""
    length, repeats = geometry.dims[position], geometry.before[position]
    step, grain = highest, geometry.grain_at(position)
    while step >= lowest:
        pieces = ceil_div(length, step)
        yield step, repeats * pieces
        if step == 0:
            return
        step = (length - 1) // pieces // grain * grain


def _rising(geometry: Geometry, position: int, lowest: int, highest: int) -> _Trials:
    """Go up, giving the smallest step for each count of tiles."""
    length, repeats, step = geometry.dims[position], geometry.before[position], lowest
    while step <= highest:
        pieces = ceil_div(length, step)
        yield step, repeats * pieces
        if step >= length:
            return
        step = ceil_div(length, pieces - 1)


def cut_kept(geometry: Geometry, kernel: Kernel, capacity: int, cores: int) -> Cut:
    """Take as much of the kept positions as keeps the cores busy and leaves room to reduce."""
    dims, line = geometry.dims, geometry.line
    within_line = math.prod(geometry.padded[line + 1 + line % 2 :: 2])
    most_reduced = (
        geometry.tiles(line, geometry.line_step) if line % 2 else math.prod(dims[1:line:2])
    )
    room = capacity // within_line
    if len(dims) > 1:
        room = min(room, KEPT_TILE_BYTES // kernel.max_bytes)
    position = line - line % 2
    while True:
        length, grain = dims[position], geometry.grain_at(position)
        least = geometry.least_step(position)
        # With a single position, upstream's candidates go up in fours.
        last = round_down(length if len(dims) > 1 else length - (length - least) % 4, grain)
        highest = min(last, round_down(room // geometry.after[position], grain))
        lowest = round_down(least, grain)
        step = _busiest_step(geometry, position, lowest, highest, most_reduced, cores)
        why = "line" if step is None else "room" if step == highest < last else "cores"
        step = least if step is None else step
        if highest < last or step != length or position == 0:
            return Cut(position, max(step, 1), why)
        position -= 2


def _busiest_step(
    geometry: Geometry, position: int, lowest: int, highest: int, reduced_tiles: int, cores: int
) -> int | None:
    if len(geometry.dims) % 2:
        for step, tiles in _falling(geometry, position, highest, lowest):
            if _busy(tiles, reduced_tiles, cores) > BUSY_ENOUGH:
                return step
        return None
    best, most_busy = None, BUSY_ENOUGH
    for step, tiles in _rising(geometry, position, lowest, highest):
        busy = _busy(tiles, reduced_tiles, cores)
        if busy > most_busy:
            best, most_busy = step, busy
            if busy == 1:
                break
    return best


def cut_reduced(geometry: Geometry, kept: Cut, capacity: int, cores: int) -> Cut:
    """Cut the last reduced position that does not fit a tile whole, if there is one."""
    held = kept.step * geometry.after[kept.position]
    for position in range(geometry.line - 1 + geometry.line % 2, 0, -2):
        each = held * geometry.after[position]
        if each * geometry.padded[position] > capacity:
            break
    else:
        return NO_CUT
    length, grain = geometry.dims[position], geometry.grain_at(position)
    top = round_down(min(capacity // each, length), grain)
    kept_tiles, least = geometry.tiles(kept.position, kept.step), geometry.least_step(position)
    # Fewer kept tiles than cores are shared by equal groups, which may never be busy enough.
    reachable = kept_tiles > cores or round_down(cores, kept_tiles) / cores > BUSY_ENOUGH
    if top > least and reachable:
        for step, tiles in _falling(geometry, position, top, round_down(least + 1, grain)):
            if _busy(kept_tiles, tiles, cores) > BUSY_ENOUGH:
                return Cut(position, step, "room" if step == top else "cores")
    return Cut(position, top, "room")


def grow_kept(geometry: Geometry, kernel: Kernel, kept: Cut, budget: Budget, cores: int) -> Cut:
    """Where a tile holds the whole reduction, give the room that is left to the kept positions."""
    room = min(budget.capacity // geometry.reduced, budget.result_bytes // kernel.max_bytes)
    position, best, first = kept.position, kept, kept.step + 1
    while True:
        length, grain = geometry.dims[position], geometry.grain_at(position)
        after = geometry.after[position]
        last = round_up(length, grain)
        highest = min(last, round_down(room // after, grain))
        if position == 0 or (highest < last and first <= length):
            break
        position -= 2
        best, first = Cut(position, 1, "room"), 1
    if first > length:
        return best
    small = round_down(LINE_BYTES // kernel.min_bytes // after, grain)
    lowest = max(round_up(first, grain), small + 1)
    for step, tiles in _falling(geometry, position, highest, lowest):
        if tiles / round_up(tiles, cores) >= BUSY_ENOUGH:
            return Cut(position, step, "room" if step == highest < last else "cores")
    step = min(small, highest)
    return Cut(position, step, "line") if step >= first else best
