"""BiasAddGrad: every axis but the channel is reduced."""

from tiling_core.declare.call import Call
from tiling_core.declare.rules import check_channel_formats
from tiling_core.engines.reduce.problem import (
    Axes,
)
from tiling_core.model.errors import refuse
from tiling_core.model.tensors import Tensor, show_shape
from tiling_core.ops.reduce._axes import every_axis
from tiling_core.ops.reduce._table import declare


def _axes(call: Call, x: Tensor) -> Axes:
    check_channel_formats(call)
    if len(x.shape) < 2:
        message = f"x has the shape {show_shape(x.shape)}, but must have rank 2 or more"
        raise refuse("/inputs/x/shape", message)
    channel = 1 if call.attrs["data_format"] == "NCHW" else len(x.shape) - 1
    return Axes([axis for axis in every_axis(x) if axis != channel], (x.shape[channel],))


OPERATOR = declare(__file__, axes=_axes)
