"""The rules on shapes and attributes that these operators share."""

from collections.abc import Mapping

from tiling_core.declare.call import Call
from tiling_core.declare.rules import shape_fault
from tiling_core.model.errors import Fault, refusal
from tiling_core.model.tensors import Shape, Tensor, show_shape
from tiling_core.model.wording import quote

# In the order in which most keys number them.
FLOATS = ("float32", "float16", "bfloat16")


# The shape and dtype of each output.
Outputs = Mapping[str, tuple[Shape, str]]


def raise_any(*faults: Fault | None) -> None:
    """Refuse with all the rules that are broken; one that holds gives None."""
    if any(faults):
        raise refusal(*filter(None, faults))


def rank_fault(tensor: Tensor | None, *axes: str) -> Fault | None:
    """A tensor that is present must have these axes."""
    if tensor is None or len(tensor.shape) == len(axes):
        return None
    return shape_fault(tensor, f"have rank {len(axes)}: [{', '.join(axes)}]")


def exact_fault(tensor: Tensor | None, shape: Shape, why: str) -> Fault | None:
    """A tensor that is present must have this shape."""
    if tensor is None or tensor.shape == shape:
        return None
    return shape_fault(tensor, f"be {show_shape(shape)}: {why}")


def output_fault(call: Call, inferred: Outputs, name: str) -> Fault | None:
    given = call.outputs[name] if call.outputs else None
    return exact_fault(given, inferred[name][0], "the inputs and attributes make it so")


def weights_fault(weights: Tensor | None, indexes: Tensor) -> Fault | None:
    """Weights [tokens, k] that are present must match the list of row indexes."""
    if weights is None or weights.elements == indexes.elements:
        return None
    rule = f"have {indexes.elements} elements, one for each of {indexes.name}"
    return shape_fault(weights, rule)


def attr_fault(call: Call, name: str, rule: str) -> Fault:
    """Give "k is 0, but must " and the rule."""
    return Fault(f"/attrs/{name}", f"{name} is {quote(call.attrs[name])}, but must {rule}")


def range_fault(call: Call, name: str, most: int, why: str) -> Fault | None:
    """An attribute must be from 1 to `most`."""
    if 1 <= call.attrs[name] <= most:
        return None
    return attr_fault(call, name, f"be from 1 to {most}, {why}")
