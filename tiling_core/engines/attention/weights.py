"""A rougher measure of rows, for schedules that keep them whole: each live block weighs 1."""

from collections.abc import Sequence

import numpy as np

from tiling_core.engines.attention.geometry import Geometry
from tiling_core.engines.attention.rows import LiveRows, number_rows, pieces, totals_before


def weighed_rows(
    geometry: Geometry, head_lines: Sequence[int], kv_lengths: Sequence[int]
) -> tuple[LiveRows, bool]:
    """Give the rows, and whether lines that see no key were trimmed from some head.

    The window is measured in lines, and a key counts as `geometry.group` of them.
    """
    window, height, width = geometry.window, geometry.height, geometry.width
    assert window
    lines, keys = np.array(head_lines, np.int64), np.array(kv_lengths, np.int64)
    surplus = lines - keys * geometry.group
    left = window.left + surplus * window.left_from_end
    right = window.right - surplus * window.right_from_end
    top = np.minimum(np.maximum(-right, 0), lines)
    trimmed = top + np.minimum(np.maximum(surplus - left, 0), lines)
    counts = pieces(lines - trimmed, height)
    sequence, number = number_rows(counts)
    # Quirk: a row's first line is taken for a token, even where a head stacks several to a token.
    line = top[sequence] + number * height
    first = np.maximum((line - left[sequence]) // width, 0)
    end = np.minimum(pieces(line + right[sequence], width) + 1, pieces(keys, width)[sequence])
    live = first < end
    if not live.all():
        sequence, number, first, end = (a[live] for a in (sequence, number, first, end))
    points, starts = totals_before(end - first), sequence.searchsorted(np.arange(len(lines) + 1))
    before, ones = points[starts], [1] * len(number)
    rows = LiveRows(
        numbers=number.tolist(),
        lines=[height] * len(number),
        firsts=first.tolist(),
        ends=end.tolist(),
        costs=ones,
        last_costs=ones,
        points=points.tolist(),
        starts=starts.tolist(),
        head_blocks=(before[1:] - before[:-1]).tolist(),
        counts=counts.tolist(),
    )
    return rows, bool(trimmed.any())
