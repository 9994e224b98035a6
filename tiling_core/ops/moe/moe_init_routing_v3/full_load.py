"""Whether a request is small enough for the kernel that does all its stages in the UB."""

from collections.abc import Callable
from typing import NamedTuple

from tiling_core.declare.template import Declined
from tiling_core.engines.sort import SORT_RUN
from tiling_core.model.arith import round_up
from tiling_core.model.hardware import BLOCK_BYTES
from tiling_core.ops.moe._schedule import in_blocks
from tiling_core.ops.moe.moe_init_routing_v3.problem import DYNAMIC, MX_COPY, STATIC, TO_MX, Problem
from tiling_core.ops.moe.moe_init_routing_v3.stages import piece_bytes

WHEN = "where one core sorts all pairs at once, and every stage fits the UB"
_PAIR_BYTES, _RESERVED_BYTES = 36, 1024


class FullLoad(NamedTuple):
    """A family's figures for a kernel that does all stages in the UB.

    It has `count_buffers` of counts. Static quantisation takes `static_bytes` for each padded
    element beside the row itself, and `dynamic_bytes` gives what the dynamic one takes for a row.
    """

    count_buffers: int
    static_bytes: int
    dynamic_bytes: Callable[[int], int]

    def _needs(self, problem: Problem, cores: int) -> int:
        indexes = _PAIR_BYTES * round_up(problem.pairs, SORT_RUN)
        counts = self.count_buffers * in_blocks(8 * problem.experts)
        return indexes + counts + _RESERVED_BYTES + self._row_bytes(problem, cores)

    def _row_bytes(self, problem: Problem, cores: int) -> int:
        if problem.mode == DYNAMIC:
            return self.dynamic_bytes(problem.hidden) + 2 * BLOCK_BYTES
        tokens, row = _tokens_held(problem, cores), piece_bytes(problem, problem.hidden)
        if problem.mode == STATIC:
            return tokens * (row + self.static_bytes * in_blocks(problem.hidden))
        return tokens * row + BLOCK_BYTES

    def decline(self, problem: Problem, cores: int, capacity: int) -> Declined | None:
        if problem.mode in (MX_COPY, TO_MX):
            return Declined("it has no kernel for MX dtypes")
        if problem.pairs > capacity:
            return Declined(f"there are {problem.pairs} pairs, and a core sorts {capacity} at once")
        if (needed := self._needs(problem, cores)) >= problem.ub_bytes:
            return Declined(f"it needs {needed} bytes, and must stay below {problem.ub_bytes}")
        return None


def _tokens_held(problem: Problem, cores: int) -> int:
    """A core's run of pairs may start and end within a token."""
    if problem.is_expert_parallel:
        return 1
    whole, left_over = divmod(problem.tokens, cores)
    return whole + (1 if left_over <= 1 else 2)
