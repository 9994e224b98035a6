"""The rules that the splits share, and the matrix that they cut."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from tiling_core.declare.call import Call
from tiling_core.declare.rules import shape_fault
from tiling_core.declare.signature import Port
from tiling_core.engines.movement import (
    MAX_TENSORS,
    check_list_length,
    check_output_count,
    check_scope,
)
from tiling_core.engines.shapes import check_not_empty
from tiling_core.model.dtypes import BYTES
from tiling_core.model.errors import refuse
from tiling_core.model.hardware import BLOCK_BYTES
from tiling_core.model.tensors import Tensor
from tiling_core.model.wording import counted
from tiling_core.ops.movement._matrix import describe_widths

DTYPES = (
    "int32", "uint32", "int64", "uint64", "int16", "uint16", "float16", "bfloat16", "float32",
    "int8", "uint8", "bool",
)  # fmt: skip
NO_OUTPUT = -1

AXIS_MEANING = "the axis to cut along; a negative one counts from the end"
X = Port("x", "the tensor to cut")
AXIS = Port("split_dim", AXIS_MEANING, reads_value=True)
NOTES = f"`y` is a list of at most {MAX_TENSORS} tensors. An empty `x` is not covered."


class Sizes(NamedTuple):
    """What the kernel is told of SplitV's `size_splits`, which it reads again on the device.

    The output at `rest_index` was given as -1 and has `rest_length`. `filled_index` is an output
    that is not empty.
    """

    rest_index: int = NO_OUTPUT
    rest_length: int = 0
    filled_index: int = NO_OUTPUT
    are_int32: bool = False

    @property
    def are_given(self) -> bool:
        return self.filled_index != NO_OUTPUT


class Problem(NamedTuple):
    """x is a matrix of `rows` by `columns`, of which output i gets `lengths[i] * inner` columns."""

    axis: int
    rows: int
    columns: int
    lengths: Sequence[int]
    inner: int
    element_bytes: int
    equal_lengths: bool
    sizes: Sizes

    @property
    def outputs(self) -> int:
        return len(self.lengths)

    @property
    def elements(self) -> int:
        return self.rows * self.columns

    @property
    def block(self) -> int:
        return BLOCK_BYTES // self.element_bytes

    @property
    def widths(self) -> list[int]:
        return [length * self.inner for length in self.lengths]


def checked_input(call: Call) -> Tensor:
    check_scope(call)
    x = call.inputs["x"]
    if not x.shape:
        raise refuse(*shape_fault(x, "have an axis to be cut along"))
    return x


def read_count(call: Call, name: str) -> int:
    count: int = call.attrs[name]
    if count < 1:
        message = f"{name} is {count}, but must be the number of outputs, which is 1 or more"
        raise refuse(f"/attrs/{name}", message)
    return count


def check_outputs(call: Call, name: str) -> None:
    """Once the rules hold, check the outputs against the attribute that counts them."""
    check_not_empty([call.inputs["x"]])
    check_list_length(call.attrs[name], f"/attrs/{name}", "y")
    check_output_count(call, "y", call.attrs[name])


def cut_into(x: Tensor, axis: int, lengths: Sequence[int], sizes: Sizes) -> Problem:
    inner = math.prod(x.shape[axis + 1 :])
    return Problem(
        axis=axis,
        rows=math.prod(x.shape[:axis]),
        columns=x.shape[axis] * inner,
        lengths=lengths,
        inner=inner,
        element_bytes=BYTES[x.dtype],
        equal_lengths=lengths.count(lengths[0]) == len(lengths),
        sizes=sizes,
    )


def cut_equally(x: Tensor, axis: int, count: int) -> Problem:
    """One output is the whole of x, and is tiled from the first axis whichever was named."""
    axis = axis if count > 1 else 0
    return cut_into(x, axis, [x.shape[axis] // count] * count, Sizes())


def describe(problem: Problem) -> str:
    return (
        f"Seen from axis {problem.axis}, x is a matrix of {counted(problem.rows, 'row')} by "
        f"{counted(problem.columns, 'column')} of {counted(problem.element_bytes, 'byte')}, cut "
        f"into {counted(problem.outputs, 'output')} of {describe_widths(problem.widths)}."
    )
