"""Sharing the three loops around a tile among the cores."""

from collections.abc import Sequence
from dataclasses import dataclass

from tiling_core.model.arith import ceil_div
from tiling_core.ops.movement._broadcast_to.problem import Problem
from tiling_core.ops.movement._broadcast_to.tile import Tile

# The loops, as the kernel numbers them.
KEPT, REPEATED, CUT = range(3)
LOOP_NAMES = {
    KEPT: "the kept axes outside a tile",
    REPEATED: "the repeated axes outside a tile",
    CUT: "the cut axis",
}
NO_SECOND_LOOP = 0


@dataclass(slots=True)
class Sharing:
    """`loop` is shared in `ways`, and each such share of `second_loop` in `second_ways`.

    `lengths` are a core's three loops, and `last_lengths` those of the last share of `loop`.
    """

    loop: int
    ways: int
    lengths: Sequence[int]
    last_lengths: Sequence[int]
    second_loop: int
    second_ways: int


def share_loops(problem: Problem, tile: Tile, cores: int) -> Sharing:
    whole = [*problem.steps_before(tile.axis), problem.lengths[tile.axis]]
    turns = [whole[KEPT], whole[REPEATED], ceil_div(whole[CUT], tile.steps)]
    is_cut = whole[CUT] > tile.steps
    loop = _best_loop(turns, cores, is_cut)
    ways = _occupied(turns[loop], cores)
    lengths, last_lengths = whole.copy(), whole.copy()
    lengths[loop] = ceil_div(turns[loop], cores) * (tile.steps if loop == CUT else 1)
    last_lengths[loop] -= (ways - 1) * lengths[loop]
    second_loop, second_ways = NO_SECOND_LOOP, 1
    if ways <= cores // 2 and (second_loop := _second_loop(loop, turns, is_cut)):
        second_ways = _occupied(turns[second_loop], cores // ways)
    return Sharing(loop, ways, lengths, last_lengths, second_loop, second_ways)


def _occupied(turns: int, cores: int) -> int:
    return ceil_div(turns, ceil_div(turns, cores))


def _best_loop(turns: Sequence[int], cores: int, is_cut: bool) -> int:
    """Find the first loop that divides evenly among the cores, or else occupies most of them."""
    best, best_score = KEPT, 0
    for loop in (KEPT, CUT, REPEATED):
        score = _occupied(turns[loop], cores) if turns[loop] % cores else 2 * cores
        if score > best_score:
            best, best_score = loop, score
    if best == CUT and is_cut and turns[KEPT] > 1 and _occupied(turns[CUT], cores) < cores // 2:
        # The cut axis can then be shared second, which the kept axes cannot.
        return KEPT
    return best


def _second_loop(first: int, turns: Sequence[int], is_cut: bool) -> int:
    if first != CUT and is_cut and (first == REPEATED or turns[CUT] >= turns[REPEATED]):
        return CUT
    return REPEATED if first != REPEATED and turns[REPEATED] > 1 else NO_SECOND_LOOP
