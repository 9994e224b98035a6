"""Rules that many operators have."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from tiling_core.declare.call import Call
from tiling_core.model.errors import Fault, TilingError, refuse
from tiling_core.model.tensors import Tensor, show_shape

_T = TypeVar("_T")


def shape_fault(tensor: Tensor, rule: str) -> Fault:
    """Give "x is [3, 4], but must " and the rule."""
    message = f"{tensor.name} is {show_shape(tensor.shape)}, but must {rule}"
    return Fault(f"{tensor.pointer}/shape", message)


def empty_faults(call: Call, tensors: Iterable[Tensor]) -> list[Fault]:
    return [
        Fault(
            f"{tensor.pointer}/shape",
            f"{tensor.name} {show_shape(tensor.shape)} is empty, and upstream's tiler for "
            f"{call.op} refuses an empty tensor; there is nothing to launch",
        )
        for tensor in tensors
        if 0 in tensor.shape
    ]


def check_rank_limit(tensor: Tensor, most: int) -> None:
    if len(tensor.shape) > most:
        message = f"{tensor.name} has {len(tensor.shape)} dimensions, but {most} is the most"
        raise refuse(f"{tensor.pointer}/shape", message)


def check_single_element(tensor: Tensor) -> None:
    if tensor.elements != 1:
        raise refuse(*shape_fault(tensor, "have exactly one element"))


def check_channel_formats(call: Call) -> None:
    """For an operator that finds its channel axis by the attribute `data_format`."""
    data_format = call.attrs["data_format"]
    for tensor in (*call.inputs.values(), *(call.outputs or {}).values()):
        if tensor.format not in ("ND", data_format):
            message = (
                f'format is "{tensor.format}" but data_format is "{data_format}"; upstream may '
                "then follow the tensor's, which this service does not cover"
            )
            raise refuse(f"{tensor.pointer}/format", message, code="not_covered")


def read_axis(axis: int, rank: int, pointer: str, of: str) -> int:
    """Give an axis from 0 up. `of` names what has this rank, as in "x [3, 4]"."""
    if not -rank <= axis < rank:
        rule = f"it must be from {-rank} to {rank - 1}" if rank else "a scalar has no axis"
        raise refuse(pointer, f"axis {axis} is out of range for {of}: {rule}", range(-rank, rank))
    return axis % rank


def try_inference(call: Call, infer: Callable[[], _T]) -> _T | None:
    """Infer the outputs; that may fail without harm only where they were given."""
    try:
        return infer()
    except TilingError:
        if call.outputs is None:
            raise
        return None
