"""How attention is cut into blocks, which of them a mask leaves, and what one costs."""

from typing import NamedTuple

from tiling_core.model.arith import ceil_div

# A head, a row and a column. A head is one KV head of one sequence.
Position = tuple[int, int, int]

LINE_STEP, LINE_STEP_COST = 16, 6
TOKEN_STEP, TOKEN_STEP_COST = 64, 10


class Window(NamedTuple):
    """A query token sees from `left` keys before its own place to `right` keys after it.

    An edge that is `from_end` lines the last query up with the last key, not the first with the
    first.
    """

    left: int
    right: int
    left_from_end: bool
    right_from_end: bool


class Geometry(NamedTuple):
    """A block is `height` query lines by `width` tokens; `group` query heads share a KV head.

    Lines are ordered by token and then by head, unless `head_first`. Without a `window`, every
    query sees every key.
    """

    kv_heads: int
    group: int
    height: int
    width: int
    window: Window | None
    head_first: bool


def block_cost(lines: int, tokens: int) -> int:
    """Upstream's estimate: a sum, not an area."""
    for_lines = LINE_STEP_COST * ceil_div(lines, LINE_STEP)
    return for_lines + TOKEN_STEP_COST * ceil_div(tokens, TOKEN_STEP)
