"""How inputs become operands, for the operators that do not simply broadcast them.

Each function gives the operands and the inferred shape, or None for a shape that inference would
refuse although the tiler takes the output that was given.
"""

from dataclasses import replace

from tiling_core.declare.operator import Call
from tiling_core.engines.broadcast.problem import too_many_elements
from tiling_core.engines.common import empty_faults
from tiling_core.model.arith import INT64_MAX
from tiling_core.model.errors import Fault, refusal, refuse
from tiling_core.model.tensors import Shape, Tensor, show_shape

Operands = tuple[list[Tensor], Shape | None]


def rank_faults(call: Call, tensor: Tensor, most: int) -> list[Fault]:
    """Refuse a rank above `most`, and rank 0 unless the output is given: inference refuses it."""
    if 1 <= len(tensor.shape) <= most or (not tensor.shape and call.outputs):
        return []
    ranks = "rank 1" if most == 1 else f"rank 1 or {most}"
    advice = "" if tensor.shape else "; write [1], or give the output"
    message = f"{tensor.name} has the shape {show_shape(tensor.shape)}, but must have {ranks}"
    return [Fault(f"{tensor.pointer}/shape", message + advice)]


def outer_product(call: Call, rows: Tensor, columns: Tensor) -> Operands:
    """Take vectors [n] and [m] as [n, 1] and [m], for an output [n, m]."""
    if len(rows.shape) != 1 or len(columns.shape) != 1:
        faults = rank_faults(call, rows, 1) + rank_faults(call, columns, 1)
        if faults:
            raise refusal(*faults)
    shape = (rows.shape or (1,)) + (columns.shape or (1,))
    if 0 in shape:
        raise refusal(*empty_faults(call, [rows, columns]))
    if shape[0] * shape[1] > INT64_MAX:
        raise refusal(*too_many_elements([rows, columns], shape))
    if (given := call.given_output) and given.shape != shape:
        raise refuse(
            f"{given.pointer}/shape",
            f"{given.name} is {show_shape(given.shape)}, but the outer product of {rows.name} and "
            f"{columns.name} is {show_shape(shape)}",
        )
    return [Tensor(rows.pointer, (shape[0], 1), rows.dtype), columns], shape


def ger(call: Call) -> Operands:
    return outer_product(call, call.inputs["x1"], call.inputs["x2"])


def bias_add(call: Call) -> Operands:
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


def masked_fill(call: Call) -> None:
    value = call.inputs["value"]
    if value.elements != 1:
        message = (
            f"value has the shape {show_shape(value.shape)}, but must have exactly one element"
        )
        raise refuse("/inputs/value/shape", message)


def select(call: Call) -> Operands:
    """Align the condition with the first axis of x1, not the last."""
    condition, x1, x2 = call.inputs["condition"], call.inputs["x1"], call.inputs["x2"]
    shape, faults = x1.shape or (1,), []
    if (x2.shape or (1,)) != shape:
        message = (
            f"x2 is {show_shape(x2.shape)}, but must have the shape of x1, {show_shape(shape)}"
        )
        faults.append(Fault("/inputs/x2/shape", f"{message}; SelectV2 broadcasts them"))
    if len(condition.shape) > len(shape):
        message = (
            f"condition {show_shape(condition.shape)} has more dimensions than x1 "
            f"{show_shape(x1.shape)}, but may have {len(shape)} at most"
        )
        faults.append(Fault("/inputs/condition/shape", message))
    if faults:
        raise refusal(*faults)
    padded = condition.shape + (1,) * (len(shape) - len(condition.shape))
    return [replace(condition, shape=padded), x1, x2], x1.shape
