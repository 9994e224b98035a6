"""What the engines share."""

from tiling_core.model.arith import ceil_div, unsigned
from tiling_core.model.errors import TilingError, refuse
from tiling_core.model.hazards import VALUE_WRAPPED, Hazard, WarningItem
from tiling_core.model.platforms import Platform
from tiling_core.model.tensors import Tensor
from tiling_core.model.wording import counted, quote

ON_3510 = "on architecture 3510"

INPUT_LEFT_UNREAD = Hazard(
    "input_left_unread", "The kernel reads only part of an input, such as its first element."
)


def ub_too_small(platform: Platform, reserved: int, buffers: int, each: int) -> TilingError:
    """Refuse a UB that does not hold `reserved` bytes and `buffers` buffers of `each` bytes."""
    return refuse(
        "/platform/ub_bytes",
        f"a UB of {platform.ub_bytes} bytes holds no tile: this kernel needs {reserved} reserved "
        f"bytes and {counted(buffers, 'buffer')} of at least {each}, so ub_bytes must be "
        f"{reserved + buffers * each} or more",
    )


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
    rows, within = divmod(tile, ceil_div(length, step))
    return rows * length + within * step


def check_element_limit(tensor: Tensor, elements: int) -> None:
    """Keep clear of where upstream's signed 64-bit arithmetic can overflow."""
    if elements >> 56:
        raise refuse(
            f"{tensor.pointer}/shape",
            f"{tensor.name} makes {quote(elements)} elements, but the limit is 2^56 - 1: from "
            "there on upstream's 64-bit arithmetic can overflow",
        )
