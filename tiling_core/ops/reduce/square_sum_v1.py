"""SquareSumV1: the axes are an attribute."""

from tiling_core.declare.call import Call
from tiling_core.engines.reduce.problem import (
    Axes,
)
from tiling_core.model.errors import refuse
from tiling_core.model.tensors import Tensor
from tiling_core.ops.reduce._axes import as_tiled, every_axis, infer
from tiling_core.ops.reduce._table import declare


def _axes(call: Call, x: Tensor) -> Axes:
    named, pointer = call.attrs["axis"], "/attrs/axis"
    if named:
        return Axes(as_tiled(x, named, pointer), infer(call, x, named, pointer), named)
    if call.outputs is None:
        message = "axis is empty; name at least one axis, or give the output to reduce them all"
        raise refuse(pointer, message)
    return Axes(every_axis(x), None)


OPERATOR = declare(__file__, axes=_axes)
