"""How the broadcast engine sizes a tile and deals tiles to cores."""

import math
from bisect import bisect_left
from dataclasses import dataclass

from tiling_core.engines.broadcast.problem import Broadcast, too_many_elements
from tiling_core.engines.common import ub_too_small
from tiling_core.model.arith import (
    INT64_MAX,
    ceil_div,
    cut,
    round_down,
    round_up,
    signed,
    trunc_div,
)
from tiling_core.model.dtypes import BYTES
from tiling_core.model.errors import TilingError, refusal
from tiling_core.model.platforms import Platform

SHORT_MODE = 202
ONE_AXIS_MODE = 201
DEEP_NDDMA_MODE = 2
LINE_BYTES = 512
ONE_AXIS_GRANULE_BYTES = 128
LONG_ROW_BYTES = 4096
SMALL_TILE_BYTES = 8192
_NARROW_DTYPES = frozenset({"int8", "uint8", "int16", "uint16", "float16", "bfloat16"})
_SPREAD_STEP = 128
_SPREAD_FLOOR = 512


@dataclass(slots=True)
class Tiles:
    """A tile is `step` along `axis` and the whole of each later axis.

    That axis takes `per_axis` tiles, the last of `last_step`. There are `total` in all, of which
    `cores` cores take `per_core` each and the last `last_core`.
    """

    axis: int
    step: int
    per_axis: int
    last_step: int
    total: int
    per_core: int
    cores: int
    last_core: int


@dataclass(slots=True)
class Plan:
    """`room` is what one of the `buffers` can hold, in elements, and `capacity` what it is given.

    `limit` names what made the two differ. `stretch_in_ub` is the rule that makes the vector unit
    stretch, with the operand that meets it, or None for NDDMA.
    """

    platform: Platform
    mode: int
    buffers: int
    room: int
    capacity: int
    limit: str
    tiles: Tiles
    stretch_in_ub: tuple[str, int] | None = None


def plan(problem: Broadcast, platform: Platform) -> Plan:
    graph = problem.variant.graph
    if len(problem.axes.dims) > 1:
        return several_axes(problem, platform)
    if graph.suits_short_struct:
        return _one_axis_short(problem, platform)
    return one_axis(problem, platform)


def _no_tile(problem: Broadcast, platform: Platform, buffers: int, each: int) -> TilingError:
    return ub_too_small(platform, problem.variant.graph.extra_bytes, buffers, each)


def deal(axis: int, length: int, step: int, outer: int, cores: int, least: int = 1) -> Tiles:
    per_axis, last_step = cut(length, step)
    count = per_axis * outer
    per_core = max(ceil_div(count, cores), least)
    used, last_core = cut(count, per_core)
    return Tiles(axis, step, per_axis, last_step, count, per_core, used, last_core)


def _one_axis_short(problem: Broadcast, platform: Platform) -> Plan:
    graph, elements, cores = problem.variant.graph, problem.elements, platform.aiv_cores
    buffers = graph.buffers_nddma + graph.extra_buffers
    lines = trunc_div(platform.ub_bytes - graph.extra_bytes, buffers * LINE_BYTES)
    # Quirk: a negative room is not caught, and a one-line tile is not compared with the room.
    if lines == 0:
        raise _no_tile(problem, platform, buffers, LINE_BYTES)
    room, line = lines * LINE_BYTES // graph.max_bytes, LINE_BYTES // graph.min_bytes
    if elements < cores * line:
        tile, limit = line, "line"
    elif elements < cores * room or room < 0:
        tile, limit = round_down(elements // cores, LINE_BYTES // graph.max_bytes), "cores"
    else:
        tile, limit = room, "ub"
    # Upstream keeps the tile in an int32. Where that is not positive it divides by zero, except
    # for one tile of exactly 2^31 elements.
    step = signed(tile, 32) if elements != 1 << 31 else tile
    if step <= 0:
        raise _no_tile(problem, platform, buffers, LINE_BYTES)
    # Two tiles on a core let loading overlap computing.
    tiles = deal(0, elements, step, 1, cores, least=2)
    return Plan(platform, SHORT_MODE, buffers, room, tile, limit, tiles)


def one_axis(problem: Broadcast, platform: Platform) -> Plan:
    graph, elements, cores = problem.variant.graph, problem.elements, platform.aiv_cores
    buffers, size = graph.buffers_nddma + graph.extra_buffers, graph.max_bytes
    room = (
        round_down((platform.ub_bytes - graph.extra_bytes) // buffers, ONE_AXIS_GRANULE_BYTES)
        // size
    )
    if room <= 0:
        raise _no_tile(problem, platform, buffers, ONE_AXIS_GRANULE_BYTES)
    if elements + room - 1 > INT64_MAX:
        raise refusal(*too_many_elements(problem.operands, problem.output))
    tile, limit = room, "ub"
    tiles = deal(0, elements, tile, 1, cores)
    if tiles.cores < cores // 2 and room * size * buffers > SMALL_TILE_BYTES:
        wanted = round_up(2 * elements // cores * size, ONE_AXIS_GRANULE_BYTES) // size
        least = round_down(SMALL_TILE_BYTES // buffers, ONE_AXIS_GRANULE_BYTES) // size
        tile = max(min(room, wanted), least)
        limit = "least" if tile > wanted else "half" if tile < room else "ub"
        tiles = deal(0, elements, tile, 1, cores)
    return Plan(platform, ONE_AXIS_MODE, buffers, room, tile, limit, tiles)


def _stretch_in_ub(problem: Broadcast) -> tuple[str, int] | None:
    graph, axes = problem.variant.graph, problem.axes
    if graph.nddma_only:
        return None
    anywhere = 0
    for pattern in axes.stretched:
        anywhere |= pattern
    if outer_only := anywhere & ~axes.stretched[-1]:
        for index in graph.copy_order:
            row_bytes = axes.lengths[-1] * BYTES[problem.operands[index].dtype]
            if outer_only >> index & 1 and signed(row_bytes, 64) >= LONG_ROW_BYTES:
                return "long", index
    first = (anywhere & -anywhere).bit_length() - 1
    dtype = problem.operands[first].dtype
    if dtype in _NARROW_DTYPES and axes.dims[-1] * BYTES[dtype] % 32 == 0:
        return "narrow", first
    return None


def _split(dims: list[int], capacity: int, cores: int) -> Tiles:
    """Cut the last axis at which the rest of the output is more than a buffer holds."""
    axis, inner = len(dims) - 1, 1
    while axis > 0 and inner * dims[axis] <= capacity:
        inner *= dims[axis]
        axis -= 1
    return deal(axis, dims[axis], capacity // inner, math.prod(dims[:axis]), cores)


def _mode(tile_axes: int, in_ub: bool) -> int:
    if in_ub:
        return 100 + tile_axes if tile_axes <= 4 else 109
    return 1 if tile_axes <= 5 else DEEP_NDDMA_MODE


def several_axes(problem: Broadcast, platform: Platform) -> Plan:
    graph, dims, cores = problem.variant.graph, problem.axes.dims, platform.aiv_cores
    in_ub = _stretch_in_ub(problem)
    buffers = (graph.buffers_ub if in_ub else graph.buffers_nddma) + graph.extra_buffers
    granule = graph.capacity_step or 256 // graph.min_bytes
    free = platform.ub_bytes - graph.extra_bytes
    room = round_down(free // (buffers * graph.max_bytes), granule)
    if room <= 0:
        least = max(granule, _SPREAD_STEP) if graph.spread else granule
        raise _no_tile(problem, platform, buffers, least * graph.max_bytes)
    capacity, limit = room, "ub"
    tiles = _split(dims, capacity, cores)
    if graph.spread and tiles.cores < cores:
        if room < _SPREAD_STEP:
            raise _no_tile(problem, platform, buffers, _SPREAD_STEP * graph.max_bytes)
        capacity, limit = _spread(dims, room, tiles.per_core * cores), "spread"
        tiles = _split(dims, capacity, cores)
    mode = _mode(len(dims) - tiles.axis, in_ub is not None)
    return Plan(platform, mode, buffers, room, capacity, limit, tiles, in_ub)


def _spread(dims: list[int], room: int, goal: int) -> int:
    """Shrink the capacity in steps until it gives `goal` tiles or is small, then go one back.

    A smaller capacity never gives fewer tiles, so the step can be found by bisection.
    """
    trials = range(room - _SPREAD_STEP, _SPREAD_FLOOR, -_SPREAD_STEP)
    taken = bisect_left(trials, goal, key=lambda capacity: _split(dims, capacity, 1).total)
    # Quirk: rounding up can pass the room.
    return round_up(room - taken * _SPREAD_STEP, _SPREAD_STEP)
