"""Rules and limits on shapes that operators of several domains have."""

from collections.abc import Iterable
from math import prod

from tiling_core.declare.call import Call
from tiling_core.declare.rules import shape_fault
from tiling_core.declare.scope import check_ub_range, unbuilt
from tiling_core.model.arith import KIB
from tiling_core.model.errors import Fault
from tiling_core.model.tensors import Tensor, show_shape

# Past these, upstream's arithmetic can wrap, and its limits on the counts in one copy matter.
_LEAST_UB_BYTES, _MOST_UB_BYTES = 64 * KIB, 256 * KIB
_ELEMENT_LIMIT, _SIDE_LIMIT = 2**40, 2**30


def shown(tensor: Tensor) -> str:
    """Give "x [3, 4]"."""
    return f"{tensor.name} {show_shape(tensor.shape)}"


def likeness_faults(model: Tensor, tensors: Iterable[Tensor | None]) -> list[Fault]:
    """Each of the `tensors` that is present must have the shape of `model`."""
    return [
        shape_fault(tensor, f"have the shape of {model.name}, {show_shape(model.shape)}")
        for tensor in tensors
        if tensor and tensor.shape != model.shape
    ]


def check_not_empty(tensors: Iterable[Tensor]) -> None:
    """For a tiler that accepts an empty tensor, in a way that is not covered."""
    for tensor in tensors:
        if 0 in tensor.shape:
            raise unbuilt(f"{tensor.pointer}/shape", f"{shown(tensor)} is empty")


def check_copy_limits(call: Call) -> None:
    """For a kernel that copies rows from place to place: decline an unusual UB, or a huge input."""
    check_ub_range(call.platform, _LEAST_UB_BYTES, _MOST_UB_BYTES)
    for tensor in call.inputs.values():
        if not 0 < prod(tensor.shape) < _SIDE_LIMIT:
            _check_size(tensor)


def _check_size(tensor: Tensor) -> None:
    rows, length = prod(tensor.shape[:-1]), tensor.shape[-1]
    if rows * length >= _ELEMENT_LIMIT:
        excess = "2^40 elements"
    elif rows >= _SIDE_LIMIT:
        excess = "2^30 rows"
    elif length >= _SIDE_LIMIT:
        excess = "rows of 2^30 elements"
    else:
        return
    raise unbuilt(f"{tensor.pointer}/shape", f"{shown(tensor)} has {excess} or more")
