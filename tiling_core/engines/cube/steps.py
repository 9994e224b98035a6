"""How many base blocks along K one load of L1 takes, where a formula decides it."""

from tiling_core.engines.cube.job import LINE_BYTES
from tiling_core.model.arith import round_down


def nested(one: int, other: int) -> tuple[int, int]:
    """Round the larger count of steps down to a multiple of the smaller: 7, 2 -> 6, 2."""
    return (one - one % other, other) if one > other else (one, other - other % one)


def in_whole_lines(steps: int, step_k: int, step_bytes: int, whole_k: int) -> int:
    """Shorten a load that leaves part of K out, so that its rows are whole lines."""
    line = 2 * LINE_BYTES if steps * step_bytes > 2 * LINE_BYTES else LINE_BYTES
    if steps * step_k < whole_k and steps * step_bytes > LINE_BYTES and line % step_bytes == 0:
        return round_down(steps, line // step_bytes)
    return steps
