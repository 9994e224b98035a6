"""How attention is cut into blocks, which of them a mask leaves, and what one costs."""

from dataclasses import dataclass

# A head, a row and a column. A head is one KV head of one sequence.
Position = tuple[int, int, int]


@dataclass(slots=True)
class Window:
    """A query token sees from `left` keys before its own place to `right` keys after it.

    An edge that is `from_end` lines the last query up with the last key, not the first with the
    first.
    """

    left: int
    right: int
    left_from_end: bool
    right_from_end: bool


@dataclass(slots=True)
class Geometry:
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
    """Upstream's estimate: a sum, not an area, over started runs of 16 lines and 64 tokens."""
    return 6 * ((lines + 15) // 16) + 10 * ((tokens + 63) // 64)
