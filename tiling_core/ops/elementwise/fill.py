"""Fill: the shape of the output is the content of an input."""

from tiling_core.declare.call import Call
from tiling_core.declare.records import Record
from tiling_core.declare.rules import check_single_element, try_inference
from tiling_core.engines.elementwise.shapes import Agreed
from tiling_core.model.errors import refuse
from tiling_core.model.tensors import MAX_RANK, Shape, Tensor, show_shape
from tiling_core.model.wording import quote
from tiling_core.ops.elementwise._table import declare


def _shape_in_dims(call: Call) -> Shape:
    shape = tuple(call.content("dims"))
    if len(shape) > MAX_RANK or min(shape, default=0) < 0:
        raise refuse(
            "/inputs/dims/value",
            f"dims is {quote(shape)}, but a shape has no negative entry, and {MAX_RANK} at most",
        )
    return shape


def _shapes(_: Record, call: Call) -> Agreed:
    dims, value = call.inputs["dims"], call.inputs["value"]
    if len(dims.shape) > 1:
        message = f"dims has the shape {show_shape(dims.shape)}, but must have rank 0 or 1"
        raise refuse("/inputs/dims/shape", message)
    check_single_element(value)
    shape = try_inference(call, lambda: _shape_in_dims(call))
    tiled = call.given_output or Tensor(dims.pointer, shape or (), value.dtype)
    return tiled, None if shape is None else [shape]


OPERATOR = declare(__file__, shapes=_shapes)
