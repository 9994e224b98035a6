"""What the engines share."""

from collections.abc import Callable, Sequence

from tiling_core.declare.operator import Call
from tiling_core.model.arith import unsigned
from tiling_core.model.errors import Fault, TilingError, refuse
from tiling_core.model.hazards import VALUE_WRAPPED, WarningItem
from tiling_core.model.platforms import Platform
from tiling_core.model.tensors import Shape, Tensor, show_shape
from tiling_core.model.wording import counted, quote

ARCHS = frozenset({3510})


def ub_too_small(platform: Platform, reserved: int, buffers: int, each: int) -> TilingError:
    """Refuse a UB that does not hold `reserved` bytes and `buffers` buffers of `each` bytes."""
    return refuse(
        "/platform/ub_bytes",
        f"a UB of {platform.ub_bytes} bytes holds no tile: this kernel needs {reserved} reserved "
        f"bytes and {counted(buffers, 'buffer')} of at least {each}, so ub_bytes must be "
        f"{reserved + buffers * each} or more",
    )


def empty_faults(call: Call, tensors: Sequence[Tensor]) -> list[Fault]:
    return [
        Fault(
            f"{tensor.pointer}/shape",
            f"{tensor.name} {show_shape(tensor.shape)} is empty, and upstream's tiler for "
            f"{call.op} refuses an empty tensor; there is nothing to launch",
        )
        for tensor in tensors
        if 0 in tensor.shape
    ]


def local_memory(platform: Platform, reserved: int, warnings: list[WarningItem]) -> int:
    """Give the UB less `reserved` bytes as a uint32, with a warning where it wraps."""
    size = platform.ub_bytes - reserved
    if size < 0:
        message = (
            f"local_memory_size should be {platform.ub_bytes} - {reserved} = {size}, which does "
            f"not fit uint32_t; {unsigned(size, 32)} is given"
        )
        warnings.append(VALUE_WRAPPED.warning(message))
    return unsigned(size, 32)


def elements_before(tile: int, length: int, step: int) -> int:
    """Count what precedes a tile, where row after row of `length` is cut into steps.

    Rows of 10 in steps of 4 give tiles of 4 4 2 4 4 2 ..., so 14 elements precede tile 4.
    """
    rows, within = divmod(tile, -(-length // step))
    return rows * length + within * step


def try_inference(call: Call, infer: Callable[[], Shape]) -> Shape | None:
    """Infer the output; that may fail without harm only where it was given."""
    try:
        return infer()
    except TilingError:
        if call.outputs is None:
            raise
        return None


def check_rank_limit(tensor: Tensor, most: int) -> None:
    if len(tensor.shape) > most:
        message = f"{tensor.name} has {len(tensor.shape)} dimensions, but {most} is the most"
        raise refuse(f"{tensor.pointer}/shape", message)


def check_element_limit(tensor: Tensor, elements: int) -> None:
    """Keep clear of where upstream's signed 64-bit arithmetic can overflow."""
    if elements >> 56:
        raise refuse(
            f"{tensor.pointer}/shape",
            f"{tensor.name} makes {quote(elements)} elements, but the limit is 2^56 - 1: from "
            "there on upstream's 64-bit arithmetic can overflow",
        )
