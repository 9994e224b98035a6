"""What the two gradients of Elu share."""

from tiling_core.declare.call import Call
from tiling_core.declare.records import Record
from tiling_core.declare.rules import shape_fault
from tiling_core.engines.elementwise.shapes import Agreed, loose
from tiling_core.model.errors import refusal
from tiling_core.model.tensors import show_shape


def grads_match(record: Record, call: Call) -> Agreed:
    """Beyond the loose rule, grads has the shape of activations or of the output."""
    output, shapes = loose(record, call)
    grads, activations = call.inputs["grads"], call.inputs["activations"]
    if (grads.shape or (1,)) not in (activations.shape or (1,), output.shape or (1,)):
        rule = (
            f"have the shape of activations, {show_shape(activations.shape)}, or that of the "
            f"output, {show_shape(output.shape)}"
        )
        raise refusal(shape_fault(grads, rule))
    return output, shapes
