"""How inputs become operands. `Operands` are the tensors, and the inferred output shape."""

import math

from tiling_core.declare.call import Call
from tiling_core.declare.rules import (
    empty_faults,
)
from tiling_core.engines.broadcast.problem import (
    too_many_elements,
)
from tiling_core.model.arith import (
    INT64_MAX,
)
from tiling_core.model.errors import Fault, refusal, refuse
from tiling_core.model.hazards import (
    VALUE_CHANGED,
)
from tiling_core.model.tensors import Shape, Tensor, show_shape

Operands = tuple[list[Tensor], Shape]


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


def widen(call: Call, name: str, value: float) -> float:
    """Widen an input's element to a 4-byte scalar.

    Quirk: the float16 exponent of an infinity or NaN is read as an ordinary one.
    """
    if math.isfinite(value) or call.inputs[name].dtype != "float16":
        return value
    read = 98304.0 if math.isnan(value) else math.copysign(65536.0, value)
    message = f"{name} is {value}, which upstream widens from float16 to {read:g}"
    call.warnings.append(VALUE_CHANGED.warning(message))
    return read
