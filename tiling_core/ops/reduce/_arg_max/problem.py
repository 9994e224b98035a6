"""x seen from the axis, and what an element and a result cost in UB."""

import math
from typing import NamedTuple

from tiling_core.declare.call import Call
from tiling_core.engines.movement import INDEX_DTYPES
from tiling_core.engines.shapes import check_not_empty
from tiling_core.model.arith import round_down
from tiling_core.model.dtypes import BYTES
from tiling_core.model.hardware import BLOCK_BYTES, REGISTER_BYTES
from tiling_core.model.wording import counted

_LEAST_SHARED_BYTES = 4096
_MIXED_INDEX_BYTES = 16


class Problem(NamedTuple):
    """x is `planes` by `length` by `columns`, and is searched along the `length`.

    Sizes are in bytes. bfloat16 `is_widened` to float32 to be `compared`. An index takes
    `index_room` in UB, and has the size `working_index` until the end.
    """

    planes: int
    length: int
    columns: int
    element: int
    compared: int
    index_bytes: int
    index_room: int
    working_index: int
    is_widened: bool
    is_integer: bool

    @property
    def results(self) -> int:
        return self.planes * self.columns

    @property
    def block(self) -> int:
        return BLOCK_BYTES // self.element

    @property
    def vector(self) -> int:
        return REGISTER_BYTES // self.compared

    @property
    def copies(self) -> int:
        return 2 if self.is_widened else 1

    @property
    def axis_bytes(self) -> int:
        return self.length * self.compared

    @property
    def row_bytes(self) -> int:
        """The bytes of one step along the axis."""
        return self.columns * self.compared

    @property
    def result_bytes(self) -> int:
        return self.compared + self.index_room

    @property
    def search_bytes(self) -> int:
        """The bytes of one result together with all of its input."""
        widened = self.axis_bytes + self.compared if self.is_widened else 0
        narrow_index = 4 if self.index_bytes == 8 else 0
        return self.axis_bytes + self.result_bytes + widened + narrow_index

    @property
    def is_tiny(self) -> bool:
        return self.results * self.length * self.index_bytes < _LEAST_SHARED_BYTES

    def in_vectors(self, count: int) -> int:
        """Round down to whole vectors, unless there is less than one."""
        return round_down(count, self.vector) or count


def read_problem(call: Call, axis: int, index_dtype: str) -> Problem:
    x = call.inputs["x"]
    check_not_empty([x])
    shape, is_integer, is_widened = x.shape or (1,), x.dtype in INDEX_DTYPES, x.dtype == "bfloat16"
    is_mixed = is_integer and x.dtype != index_dtype
    return Problem(
        planes=math.prod(shape[:axis]),
        length=shape[axis],
        columns=math.prod(shape[axis + 1 :]),
        element=BYTES[x.dtype],
        compared=BYTES["float32" if is_widened else x.dtype],
        index_bytes=BYTES[index_dtype],
        index_room=_MIXED_INDEX_BYTES if is_mixed else BYTES[index_dtype],
        working_index=BYTES["int64" if x.dtype == "int64" else "int32"],
        is_widened=is_widened,
        is_integer=is_integer,
    )


def describe(problem: Problem) -> str:
    if problem.columns == 1:
        shape = counted(problem.planes, "row")
    else:
        shape = f"{counted(problem.planes, 'plane')} of {problem.columns} columns"
    tiny = " That is so little that it is tiled for one core." if problem.is_tiny else ""
    return (
        f"Seen from the axis, x is {shape}, each searched along "
        f"{counted(problem.length, 'element')} that compare at {problem.compared} bytes.{tiny}"
    )
