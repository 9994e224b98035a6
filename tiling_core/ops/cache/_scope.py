"""The parts and the sizes that this domain's operators are covered for."""

from collections.abc import Iterable
from math import prod

from tiling_core.declare.call import Call
from tiling_core.declare.scope import check_ub_range, unbuilt
from tiling_core.model.arith import KIB
from tiling_core.model.tensors import Tensor, show_shape

# Past these, upstream's limits on the counts in one copy begin to matter.
_LEAST_UB_BYTES, _MOST_UB_BYTES = 64 * KIB, 256 * KIB
_ELEMENT_LIMIT, _SIDE_LIMIT = 2**40, 2**30


def check_scope(call: Call) -> None:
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
    what = f"{tensor.name} {show_shape(tensor.shape)} has {excess} or more"
    raise unbuilt(f"{tensor.pointer}/shape", what)


def check_not_empty(tensors: Iterable[Tensor]) -> None:
    """For a tiler that accepts an empty tensor, in a way that is not covered."""
    for tensor in tensors:
        if 0 in tensor.shape:
            what = f"{tensor.name} {show_shape(tensor.shape)} is empty"
            raise unbuilt(f"{tensor.pointer}/shape", what)
