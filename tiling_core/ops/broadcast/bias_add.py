"""BiasAdd: the bias lies along the channel axis."""

from dataclasses import replace

from tiling_core.declare.call import Call
from tiling_core.declare.rules import check_channel_formats, empty_faults
from tiling_core.model.errors import Fault, refusal, refuse
from tiling_core.model.tensors import show_shape
from tiling_core.ops.broadcast._operands import Operands
from tiling_core.ops.broadcast._table import declare


def _operands(call: Call) -> Operands:
    check_channel_formats(call)
    x, bias, data_format = call.inputs["x"], call.inputs["bias"], call.attrs["data_format"]
    rank, faults = len(x.shape), []
    if rank < 2:
        message = f"x has the shape {show_shape(x.shape)}, but must have rank 2 or more"
        faults.append(Fault("/inputs/x/shape", message))
    if len(bias.shape) > 1:
        message = f"bias has the shape {show_shape(bias.shape)}, but must have rank 1"
        faults.append(Fault("/inputs/bias/shape", message))
    if faults := faults or empty_faults(call, [x]):
        raise refusal(*faults)
    axis = 1 if data_format[1] == "C" else rank - 1
    if bias.elements != x.shape[axis]:
        raise refuse(
            "/inputs/bias/shape",
            f"bias is {show_shape(bias.shape)}, but must be [{x.shape[axis]}]: under {data_format} "
            f"the channels of x {show_shape(x.shape)} are on axis {axis}",
        )
    shape = (1,) * axis + (x.shape[axis],) + (1,) * (rank - 1 - axis)
    return [x, replace(bias, shape=shape)], x.shape


OPERATOR = declare(__file__, operands=_operands)
