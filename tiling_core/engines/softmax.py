"""The toolkit's softmax helper, where it is given all the scratch memory that it can use."""

from operator import attrgetter
from typing import NamedTuple

from tiling_core.engines.rows import Passes, in_passes
from tiling_core.model.hardware import BLOCK_BYTES
from tiling_core.wire.scalars import UINT32
from tiling_core.wire.structs import Member, Struct

# Whole basic blocks take a faster path, whose steps have fewer elements than the limit.
_BASIC_ROWS, _BASIC_LENGTH = 8, 64
_STEP_LIMIT = 16384


class Softmax(NamedTuple):
    """Rows of `length` are taken in `steps`. A row's maximum fills `reduced` elements."""

    steps: Passes
    length: int
    reduced: int


def plan_softmax(rows: int, length: int, element_bytes: int) -> Softmax:
    """Plan for rows that are padded to whole blocks, and shorter than 16384 elements."""
    step = rows
    if rows > _BASIC_ROWS and rows % _BASIC_ROWS == 0 and length % _BASIC_LENGTH == 0:
        while step * length >= _STEP_LIMIT:
            step //= 2
    return Softmax(in_passes(rows, step), length, BLOCK_BYTES // element_bytes)


def softmax_scratch_bytes(length: int, element_bytes: int) -> int:
    """Give the float32 scratch of one row: a copy of it, its maximum and a basic block's row."""
    return 4 * (length + BLOCK_BYTES // element_bytes + _BASIC_LENGTH)


def _matrix(prefix: str, what: str, rows: str, length: str) -> list[Member]:
    get_rows, get_length = attrgetter(rows), attrgetter(length)
    return [
        Member(UINT32, f"{prefix}M", f"rows of {what}", rows),
        Member(UINT32, f"{prefix}K", f"elements in a row of {what}", length),
        Member(
            UINT32,
            f"{prefix}Size",
            f"elements of {what}",
            lambda softmax: get_rows(softmax) * get_length(softmax),
        ),
    ]


# Its members read a `Softmax`.
SOFTMAX_TILING = Struct(
    "SoftMaxTiling",
    *_matrix("src", "the input", "steps.length", "length"),
    *_matrix("outMax", "the maxima", "steps.length", "reduced"),
    *_matrix("split", "a step's input", "steps.each", "length"),
    *_matrix("reduce", "a step's maxima", "steps.each", "reduced"),
    Member(UINT32, "rangeM", "full steps", "steps.whole"),
    Member(UINT32, "tailM", "rows after the full steps", "steps.rest"),
    Member(
        UINT32,
        "tailSplitSize",
        "elements of those rows",
        lambda softmax: softmax.steps.rest * softmax.length,
    ),
    Member(
        UINT32,
        "tailReduceSize",
        "elements of their maxima",
        lambda softmax: softmax.steps.rest * softmax.reduced,
    ),
    align=8,
)
