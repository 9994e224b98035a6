"""The rules on x, and the plane that they leave: rows by half of what follows them."""

import math
from typing import NamedTuple

from tiling_core.declare.call import Call
from tiling_core.declare.rules import empty_faults, read_axis, shape_fault
from tiling_core.declare.scope import check_ub_range, unbuilt
from tiling_core.declare.signature import Attr, Row
from tiling_core.engines.rows import LEAST_UB_BYTES, MOST_UB_BYTES
from tiling_core.model.dtypes import BYTES
from tiling_core.model.errors import TilingError, refusal, refuse
from tiling_core.model.hardware import BLOCK_BYTES
from tiling_core.model.hazards import Hazard
from tiling_core.model.platforms import ASCEND_310P
from tiling_core.model.tensors import Shape, Tensor, show_shape
from tiling_core.model.wording import counted, quote

DIM = Attr("dim", "int", "the axis of x that is halved; a negative one counts from the end", -1)
ODD_AXIS = Hazard(
    "odd_axis_halved", "The axis to halve is odd, so the kernel's halves meet inside one slice."
)

_LINE_BYTES = 512
_310P_HALF_ROW_BYTES = 64
_ELEMENTS_LIMIT = 2**36
_EMPTY_ROW_LIMIT = 2**56


class Plane(NamedTuple):
    """The result as `rows` by `columns`. Each row of x holds a row of both halves."""

    dtype: str
    element_bytes: int
    rows: int
    columns: int

    @property
    def block(self) -> int:
        return BLOCK_BYTES // self.element_bytes

    @property
    def line(self) -> int:
        """The elements in a cache line."""
        return _LINE_BYTES // self.element_bytes

    def describe(self) -> str:
        return (
            f"Halved at dim, x gives a plane of {counted(self.rows, 'row')} by "
            f"{counted(self.columns, 'column')}."
        )


def dtype_rows(ports: int, *, with_bfloat16: bool) -> list[Row]:
    dtypes = ("float16", "float32", "bfloat16") if with_bfloat16 else ("float16", "float32")
    return [Row((dtype,) * ports) for dtype in dtypes]


def check_scope(call: Call) -> None:
    x = call.inputs["x"]
    check_ub_range(call.platform, LEAST_UB_BYTES, MOST_UB_BYTES)
    if x.elements >= _ELEMENTS_LIMIT:
        raise unbuilt(f"{x.pointer}/shape", f"x has {quote(x.elements)} elements, 2^36 or more")


def read_dim(call: Call) -> int:
    shape = call.inputs["x"].shape
    return read_axis(call.attrs["dim"], len(shape), "/attrs/dim", f"x {show_shape(shape)}")


def halved_shape(x: Tensor, axis: int) -> Shape | None:
    """Give the shape of either half, or None where the axis is odd."""
    half, odd = divmod(x.shape[axis], 2)
    return None if odd else (*x.shape[:axis], half, *x.shape[axis + 1 :])


def odd_axis(x: Tensor, axis: int) -> TilingError:
    return refuse(*shape_fault(x, f"be even on axis {axis}, which dim halves"))


def read_plane(call: Call, axis: int) -> Plane:
    """A plane with no rows is left to the tiler, as the search takes some of those."""
    x = call.inputs["x"]
    length, size = math.prod(x.shape[axis:]), BYTES[x.dtype]
    if length >= _EMPTY_ROW_LIMIT:
        raise unbuilt(
            f"{x.pointer}/shape", f"a row of x has {quote(length)} elements, 2^56 or more"
        )
    if length == 0:
        raise refusal(*empty_faults(call, [x]))
    # Quirk: upstream tests the whole row, so an odd axis passes if a later one is even.
    if length % 2:
        raise odd_axis(x, axis)
    half_bytes = length // 2 * size
    if call.platform.family == ASCEND_310P and half_bytes % _310P_HALF_ROW_BYTES:
        rule = (
            f"have halves of whole {_310P_HALF_ROW_BYTES}-byte blocks on {ASCEND_310P}; from axis "
            f"{axis} on, a half has {half_bytes} bytes"
        )
        raise refuse(*shape_fault(x, rule))
    if x.shape[axis] % 2:
        message = (
            f"axis {axis} of x {show_shape(x.shape)} is odd; upstream halves the {length} elements "
            "from there on all the same, which is not a split along that axis"
        )
        call.warnings.append(ODD_AXIS.warning(message))
    return Plane(x.dtype, size, math.prod(x.shape[:axis]), length // 2)
