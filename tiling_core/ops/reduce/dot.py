"""Dot: two vectors of one shape are reduced whole."""

from tiling_core.declare.call import Call
from tiling_core.engines.reduce.problem import (
    Axes,
)
from tiling_core.model.errors import refuse
from tiling_core.model.tensors import Tensor, show_shape
from tiling_core.ops.reduce._axes import every_axis
from tiling_core.ops.reduce._table import declare


def _axes(call: Call, x: Tensor) -> Axes:
    y = call.inputs["input_y"]
    if (y.shape or (1,)) != (x.shape or (1,)):
        message = f"input_y is {show_shape(y.shape)}, but input_x is {show_shape(x.shape)}"
        raise refuse("/inputs/input_y/shape", f"{message}; they must have one shape")
    for tensor in (x, y):
        if len(tensor.shape) != 1 and call.outputs is None:
            message = f"{tensor.name} is {show_shape(tensor.shape)}, but must have rank 1"
            raise refuse(f"{tensor.pointer}/shape", f"{message}, unless the output is given")
    return Axes(every_axis(x), ())


OPERATOR = declare(__file__, axes=_axes)
