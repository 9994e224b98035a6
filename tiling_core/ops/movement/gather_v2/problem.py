"""GatherV2's rules, and x seen as tables of rows."""

import math
from typing import NamedTuple

from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.scope import unbuilt
from tiling_core.engines.movement import axis_from_input, check_inferred, check_scope
from tiling_core.engines.shapes import shown
from tiling_core.model.dtypes import BYTES
from tiling_core.model.errors import refuse
from tiling_core.model.tensors import Shape, Tensor, show_shape
from tiling_core.model.wording import counted

WORD_SIZES = (1, 2, 4, 8)


class Problem(NamedTuple):
    """Each of the `batches` has `tables` tables of `table_rows` rows, and `lookups` in each.

    Rows move in words: the widest integers that divide them, whatever the dtype.
    """

    batches: int
    tables: int
    table_rows: int
    lookups: int
    row_bytes: int
    word_bytes: int
    index_bytes: int
    x_elements: int
    takes_negative: bool

    @property
    def row_words(self) -> int:
        return self.row_bytes // self.word_bytes

    @property
    def indexes(self) -> int:
        return self.batches * self.lookups

    @property
    def output_rows(self) -> int:
        return self.batches * self.tables * self.lookups

    @property
    def output_words(self) -> int:
        return self.output_rows * self.row_words

    @property
    def is_one_table(self) -> bool:
        return self.batches * self.tables == 1


def check(call: Call) -> tuple[Problem, Inferred]:
    check_scope(call)
    x, indices = call.inputs["x"], call.inputs["indices"]
    shape = x.shape or (1,)
    axis = axis_from_input(call, "axis", x, len(shape))
    batch_axes = _read_batch_axes(call.attrs["batch_dims"], x, indices, axis)
    output = (*shape[:axis], *indices.shape[batch_axes:], *shape[axis + 1 :])
    _check_output(output, indices)
    row_bytes = math.prod(shape[axis + 1 :]) * BYTES[x.dtype]
    problem = Problem(
        batches=math.prod(shape[:batch_axes]),
        tables=math.prod(shape[batch_axes:axis]),
        table_rows=shape[axis],
        lookups=math.prod(indices.shape[batch_axes:]),
        row_bytes=row_bytes,
        word_bytes=math.gcd(row_bytes, WORD_SIZES[-1]),
        index_bytes=BYTES[indices.dtype],
        x_elements=x.elements,
        takes_negative=call.attrs["negative_index_support"],
    )
    return problem, {"y": (output, x.dtype)}


def _read_batch_axes(given: int, x: Tensor, indices: Tensor, axis: int) -> int:
    if given == 0:
        return 0
    rank = len(indices.shape)
    count = given + rank if given < 0 else given
    if abs(given) > rank:
        rule = f"{shown(indices)} allows only {-rank} to {rank}"
    elif count > axis:
        rule = f"its {count} batch axes must lie before the axis to gather along, which is {axis}"
    elif not x.shape:
        rule = "it must be 0 for a scalar x"
    elif x.shape[:count] != indices.shape[:count]:
        rule = f"{shown(x)} and {shown(indices)} differ in their first {counted(count, 'length')}"
    else:
        return count
    raise refuse("/attrs/batch_dims", f"batch_dims is {given}, but {rule}")


def _check_output(shape: Shape, indices: Tensor) -> None:
    if 0 in shape:
        blamed = "indices" if 0 in indices.shape else "x"
        raise unbuilt(f"/inputs/{blamed}/shape", f"y would be {show_shape(shape)}, which is empty")
    check_inferred(shape, "/inputs/indices/shape")


def describe(problem: Problem) -> str:
    batches = f" in each of {problem.batches} batches" if problem.batches > 1 else ""
    return (
        f"x is {counted(problem.tables, 'table')}{batches}. A table has "
        f"{counted(problem.table_rows, 'row')} and gets {counted(problem.lookups, 'lookup')}. A "
        f"row has {counted(problem.row_bytes, 'byte')}, and moves in "
        f"{problem.word_bytes}-byte words."
    )
