"""Which axes a reducing operator reduces, and the shape that it infers."""

import math
from collections.abc import Callable, Collection, Sequence

from tiling_core.declare.call import Call
from tiling_core.declare.rules import (
    try_inference,
)
from tiling_core.engines.reduce.problem import (
    Axes,
)
from tiling_core.model.errors import TilingError, refuse
from tiling_core.model.hazards import (
    Hazard,
)
from tiling_core.model.tensors import Shape, Tensor, show_shape
from tiling_core.model.wording import counted, quote

OUTPUT_TOO_LARGE = Hazard(
    "output_too_large",
    "An empty list of axes reduces everything, but the output has more than one element.",
)

Rule = Callable[[Call, Tensor], Axes]


def every_axis(x: Tensor) -> range:
    return range(len(x.shape) or 1)


def whole(_: Call, x: Tensor) -> Axes:
    return Axes(every_axis(x), ())


def _out_of_range(x: Tensor, axis: int, pointer: str, laps: int = 1) -> TilingError:
    rank = len(x.shape) or 1
    message = (
        f"axis {axis} is out of range for {x.name} {show_shape(x.shape)}: it must be from "
        f"{-laps * rank} to {rank - 1}"
    )
    return refuse(pointer, message, range(-laps * rank, rank))


def as_tiled(x: Tensor, named: Sequence[int], pointer: str, laps: int = 1) -> list[int]:
    rank = len(x.shape) or 1
    if len(named) > rank:
        message = (
            f"{quote(named)} names {len(named)} axes, but {x.name} {show_shape(x.shape)} has "
            f"{counted(rank, 'dimension')}"
        )
        raise refuse(pointer, message)
    for axis in named:
        if not -laps * rank <= axis < rank:
            raise _out_of_range(x, axis, pointer, laps)
    return [axis % rank for axis in named]


def infer(call: Call, x: Tensor, named: Sequence[int], pointer: str, laps: int = 1) -> Shape:
    rank, keep = len(x.shape), call.attrs["keep_dims"]
    reduced: set[int] = set()
    for axis in named:
        # Quirk: without keep_dims, inference stops reading once every dimension is named.
        if not keep and len(reduced) == rank:
            break
        if not min(-laps * rank, -1) <= axis < (rank or 1):
            raise _out_of_range(x, axis, pointer, laps if rank else 1)
        reduced.add(axis % (rank or 1))
    return shape_after(x, reduced, keep)


def shape_after(x: Tensor, reduced: Collection[int], keep: bool) -> Shape:
    if keep:
        return tuple([1 if axis in reduced else length for axis, length in enumerate(x.shape)])
    return tuple([length for axis, length in enumerate(x.shape) if axis not in reduced])


def from_tensor(empty_axes: str) -> Rule:
    """Read the input `axes`. An empty list means `keep` all, follow the `attr`, or `refuse`."""
    pointer = "/inputs/axes/value"

    def rule(call: Call, x: Tensor) -> Axes:
        inferred = try_inference(call, lambda: infer(call, x, call.content("axes"), pointer))
        output = given.shape if (given := call.given_output) else inferred or ()
        if math.prod(output) == 1:
            # Quirk: a single output element means every axis, whatever the list says.
            return Axes(
                every_axis(x), inferred, call.inputs["axes"].value if inferred is not None else None
            )
        if named := call.content("axes"):
            return Axes(as_tiled(x, named, pointer), inferred, named)
        if empty_axes == "refuse":
            message = f"axes is empty, which crashes upstream's {call.op}; name at least one axis"
            raise refuse(pointer, message)
        if empty_axes == "keep" or call.attrs["noop_with_empty_axes"]:
            return Axes([], inferred)
        message = (
            "axes is empty and noop_with_empty_axes is false, so everything is reduced to one "
            f"element, but the output is {show_shape(output)}"
        )
        call.warnings.append(OUTPUT_TOO_LARGE.warning(message))
        return Axes(every_axis(x), inferred)

    return rule
