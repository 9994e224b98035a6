"""What an operator hands to the reduction engine: a shape in canonical form."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from tiling_core.declare.call import Call
from tiling_core.engines.common import check_element_limit
from tiling_core.model.dtypes import BYTES
from tiling_core.model.hazards import Hazard
from tiling_core.model.tensors import Shape, Tensor, show_shape
from tiling_core.model.wording import quote
from tiling_core.wire.keys import PackedKey
from tiling_core.wire.structs import Struct

WRONG_AXIS_REDUCED = Hazard(
    "wrong_axis_reduced", "An axis is named twice, and upstream then reduces another one as well."
)
MAX_AXES = 8
MAX_POSITIONS = 9
# Kernels exist for 1 to 4, 8 and 9 positions; other counts get this many of filler.
_PADDING = {5: 4, 6: 2, 7: 2}


@dataclass(frozen=True, slots=True)
class Kernel:
    """One compiled graph of an operator.

    `min_bytes` and `max_bytes` are its narrowest and widest elements. It keeps buffers for loading
    the input, for widened values before the reduction, and for results after it. The engine's
    members are nested in `struct` under the name `member`, if it has one. `key_values` are the
    operator's own key fields.
    """

    min_bytes: int
    max_bytes: int
    load_buffers: int
    work_buffers: int
    result_buffers: int
    variant: str
    key: PackedKey
    struct: Struct
    member: str | None
    key_values: tuple[int, ...]


@dataclass(slots=True)
class Extras:
    """What an operator's code adds to its row.

    That is further key fields, the source of its own members, its factor for a mean, and a sentence
    on why the request has this kernel.
    """

    key_values: tuple[int, ...] = ()
    own: Any = None
    mean_factor: float | None = None
    reason: str = ""


@dataclass(slots=True)
class Axes:
    """The axes that the tiler reduces (from 0 up, repeats kept), and those that the request named.

    `output` is the inferred shape, or None where inference would refuse although the tiler takes
    the output that was given.
    """

    reduced: Sequence[int]
    output: Shape | None
    named: Sequence[int] | None = None


@dataclass(slots=True)
class Reduction:
    """In `dims`, even positions are kept and odd ones reduced; the first `padding` are filler."""

    kernel: Kernel
    element_bytes: int
    shape: Shape
    axes: Axes
    dims: list[int]
    padding: int
    outputs: int
    extras: Extras

    @property
    def own(self) -> Any:
        return self.extras.own


def reduction_of(call: Call, kernel: Kernel, x: Tensor, axes: Axes, extras: Extras) -> Reduction:
    """Bring `x` to canonical form."""
    shape = x.shape or (1,)
    check_element_limit(x, math.prod(filter(None, shape)))
    reduced = set(axes.reduced)
    if len(reduced) < len(axes.reduced):
        _add_for_repeats(call, shape, axes.reduced, reduced)
    dims = [1]
    for axis, length in enumerate(shape):
        if length != 1 and len(dims) % 2 == (axis in reduced):
            dims.append(length)
        else:
            dims[-1] *= length
    padding = _PADDING.get(len(dims), 0)
    dims, outputs = [1] * padding + dims, math.prod(dims[::2])
    return Reduction(kernel, BYTES[x.dtype], shape, axes, dims, padding, outputs, extras)


def _add_for_repeats(call: Call, shape: Shape, axes: Sequence[int], reduced: set[int]) -> None:
    """Quirk: a repeated axis is marked again by its old number, after 1s have been dropped."""
    surviving = [axis for axis, length in enumerate(shape) if length != 1]
    for axis, times in Counter(axes).items():
        if times > 1 and axis < len(surviving) and surviving[axis] not in reduced:
            reduced.add(surviving[axis])
            message = (
                f"axis {axis} is named {times} times in {quote(axes)}; upstream then also reduces "
                f"axis {surviving[axis]} of {show_shape(shape)}. Name each axis once"
            )
            call.warnings.append(WRONG_AXIS_REDUCED.warning(message))
