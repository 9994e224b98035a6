"""The fused operators' tilers take empty inputs, which this service does not cover."""

from collections.abc import Iterable

from tiling_core.declare.scope import unbuilt
from tiling_core.model.tensors import Tensor, show_shape


def check_not_empty(tensors: Iterable[Tensor]) -> None:
    for tensor in tensors:
        if 0 in tensor.shape:
            what = f"{tensor.name} {show_shape(tensor.shape)} is empty"
            raise unbuilt(f"{tensor.pointer}/shape", what)
