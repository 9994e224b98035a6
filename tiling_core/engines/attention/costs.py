"""Upstream's two ways to find a row's live blocks and weigh them."""

from tiling_core.engines.attention.geometry import Geometry, Window, block_cost
from tiling_core.engines.attention.rows import Arithmetic, Formulas, Numbers

# Quirk: a head's count of lines keeps 32 bits.
_LINE_MASK = 2**32 - 1


def _count(use: Arithmetic, geometry: Geometry, queries: Numbers, keys: Numbers) -> Numbers:
    lines, height = queries * geometry.group & _LINE_MASK, geometry.height
    return use.where(keys, (lines + (height - 1)) // height, 0)


def _measure(
    use: Arithmetic, geometry: Geometry, queries: Numbers, keys: Numbers, number: Numbers
) -> tuple[Numbers, ...]:
    top, width, window = number * geometry.height, geometry.width, geometry.window
    all_lines, low, high = queries * geometry.group, 0, keys - 1
    if window:
        bottom = use.least(top + geometry.height, all_lines) - 1
        first_token, last_token = _tokens(use, geometry, queries, top, bottom)
        left, right = _reach(window, queries - keys)
        low, high = use.most(first_token - left, low), use.least(last_token + right, high)
    lines, last = use.least((all_lines & _LINE_MASK) - top, geometry.height), high // width
    last_cost = block_cost(lines, use.least(keys - last * width, width))
    return low <= high, lines, low // width, last + 1, block_cost(lines, width), last_cost


def _tokens(
    use: Arithmetic, geometry: Geometry, queries: Numbers, top: Numbers, bottom: Numbers
) -> tuple[Numbers, Numbers]:
    """Give the first and last query token of the row with the lines `top` to `bottom`."""
    if not geometry.head_first:
        return top // geometry.group, bottom // geometry.group
    # Quirk: a row that spans two heads is taken to end one token past the query's last.
    one_head = top // queries == bottom // queries
    return use.where(one_head, top % queries, 0), use.where(one_head, bottom % queries, queries)


def _reach(window: Window, surplus: Numbers) -> tuple[Numbers, Numbers]:
    """Measure a window from the top left, where there are `surplus` more queries than keys."""
    return (
        window.left + surplus if window.left_from_end else window.left,
        window.right - surplus if window.right_from_end else window.right,
    )


# The lengths are tokens. A block costs by its true size.
BY_COST = Formulas(_count, _measure)


def is_trimmed(window: Window, surplus: int) -> bool:
    """Say whether BY_BLOCKS drops lines of a head that has `surplus` more than its keys."""
    left, right = _reach(window, surplus)
    return bool(right < 0 or surplus > left)


def _count_trimmed(use: Arithmetic, geometry: Geometry, lines: Numbers, keys: Numbers) -> Numbers:
    assert geometry.window
    surplus = lines - keys * geometry.group
    left, right = _reach(geometry.window, surplus)
    seeing = lines - use.most(-right, 0) - use.most(surplus - left, 0)
    return use.most((seeing + (geometry.height - 1)) // geometry.height, 0)


def _estimate(
    use: Arithmetic, geometry: Geometry, lines: Numbers, keys: Numbers, number: Numbers
) -> tuple[Numbers, ...]:
    assert geometry.window
    left, right = _reach(geometry.window, lines - keys * geometry.group)
    # Quirk: a row's first line is taken for a token, even where a head stacks several to a token.
    top, width = use.most(-right, 0) + number * geometry.height, geometry.width
    first = use.most((top - left) // width, 0)
    end = (use.least(top + right + width, keys) + (width - 1)) // width
    return first < end, geometry.height, first, end, 1, 1


# For schedules that keep rows whole. The queries' lengths and the window are in lines, of which a
# key counts as `group`. Lines that see no key are trimmed first, and every block costs 1.
BY_BLOCKS = Formulas(_count_trimmed, _estimate)
