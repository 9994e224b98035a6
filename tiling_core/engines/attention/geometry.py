"""How attention is cut into blocks, which of them a mask leaves, and what one costs."""

from typing import NamedTuple

from tiling_core.model.arith import ceil_div

# A head, a row and a column. A head is one KV head of one sequence.
Position = tuple[int, int, int]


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
    return 6 * ceil_div(lines, 16) + 10 * ceil_div(tokens, 64)
