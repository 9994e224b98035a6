"""Which axes each reducing operator reduces, and the shape that it infers.

Each rule gives the axes (from 0 up, repeats kept) and the inferred shape, or None where inference
would refuse although the tiler takes the output that was given.
"""

import math
from collections.abc import Callable, Sequence

from tiling_core.declare.operator import Call
from tiling_core.engines.common import try_inference
from tiling_core.model.errors import TilingError, refuse
from tiling_core.model.hazards import Hazard
from tiling_core.model.tensors import Shape, Tensor, show_shape
from tiling_core.model.wording import counted, quote

OUTPUT_TOO_LARGE = Hazard(
    "output_too_large",
    "An empty list of axes reduces everything, but the output has more than one element.",
)

Axes = tuple[Sequence[int], Shape | None]
Rule = Callable[[Call, Tensor], Axes]


def _every_axis(x: Tensor) -> range:
    return range(len(x.shape) or 1)


def _out_of_range(x: Tensor, axis: int, pointer: str, laps: int = 1) -> TilingError:
    rank = len(x.shape) or 1
    message = (
        f"axis {axis} is out of range for {x.name} {show_shape(x.shape)}: it must be from "
        f"{-laps * rank} to {rank - 1}"
    )
    return refuse(pointer, message, range(-laps * rank, rank))


def _as_tiled(x: Tensor, named: Sequence[int], pointer: str, laps: int = 1) -> list[int]:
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


def _infer(call: Call, x: Tensor, named: Sequence[int], pointer: str, laps: int = 1) -> Shape:
    rank, keep = len(x.shape), call.attrs["keep_dims"]
    reduced: set[int] = set()
    for axis in named:
        # Quirk: without keep_dims, inference stops reading once every dimension is named.
        if not keep and len(reduced) == rank:
            break
        if not min(-laps * rank, -1) <= axis < (rank or 1):
            raise _out_of_range(x, axis, pointer, laps if rank else 1)
        reduced.add(axis % (rank or 1))
    if keep:
        return tuple([1 if axis in reduced else length for axis, length in enumerate(x.shape)])
    return tuple([length for axis, length in enumerate(x.shape) if axis not in reduced])


def from_tensor(empty_axes: str) -> Rule:
    """Read the input `axes`. An empty list means `keep` all, follow the `attr`, or `refuse`."""
    pointer = "/inputs/axes/value"

    def rule(call: Call, x: Tensor) -> Axes:
        inferred = try_inference(call, lambda: _infer(call, x, call.content("axes"), pointer))
        output = given.shape if (given := call.given_output) else inferred or ()
        if math.prod(output) == 1:
            # Quirk: a single output element means every axis, whatever the list says.
            return _every_axis(x), inferred
        if named := call.content("axes"):
            return _as_tiled(x, named, pointer), inferred
        if empty_axes == "refuse":
            message = f"axes is empty, which crashes upstream's {call.op}; name at least one axis"
            raise refuse(pointer, message)
        if empty_axes == "keep" or call.attrs["noop_with_empty_axes"]:
            return [], inferred
        message = (
            "axes is empty and noop_with_empty_axes is false, so everything is reduced to one "
            f"element, but the output is {show_shape(output)}"
        )
        call.warnings.append(OUTPUT_TOO_LARGE.warning(message))
        return _every_axis(x), inferred

    return rule


def square_sum(call: Call, x: Tensor) -> Axes:
    named, pointer = call.attrs["axis"], "/attrs/axis"
    if named:
        return _as_tiled(x, named, pointer), _infer(call, x, named, pointer)
    if call.outputs is None:
        message = "axis is empty; name at least one axis, or give the output to reduce them all"
        raise refuse(pointer, message)
    return _every_axis(x), None


def mean_with_count(call: Call, x: Tensor) -> Axes:
    """Quirk: the rank is added to a negative axis twice, so it may go down to -2 x the rank."""
    named, pointer = call.attrs["axes"] or _every_axis(x), "/attrs/axes"
    axes = _as_tiled(x, named, pointer, laps=2)
    return axes, try_inference(call, lambda: _infer(call, x, named, pointer, laps=2))


def bias_add_grad(call: Call, x: Tensor) -> Axes:
    if len(x.shape) < 2:
        message = f"x has the shape {show_shape(x.shape)}, but must have rank 2 or more"
        raise refuse("/inputs/x/shape", message)
    channel = 1 if call.attrs["data_format"] == "NCHW" else len(x.shape) - 1
    return [axis for axis in _every_axis(x) if axis != channel], (x.shape[channel],)


def dot(call: Call, x: Tensor) -> Axes:
    y = call.inputs["input_y"]
    if (y.shape or (1,)) != (x.shape or (1,)):
        message = f"input_y is {show_shape(y.shape)}, but input_x is {show_shape(x.shape)}"
        raise refuse("/inputs/input_y/shape", f"{message}; they must have one shape")
    for tensor in (x, y):
        if len(tensor.shape) != 1 and call.outputs is None:
            message = f"{tensor.name} is {show_shape(tensor.shape)}, but must have rank 1"
            raise refuse(f"{tensor.pointer}/shape", f"{message}, unless the output is given")
    return _every_axis(x), ()


def kl_div(call: Call, x: Tensor) -> Axes:
    reduction = call.attrs["reduction"]
    if reduction == "none":
        return [], x.shape
    if (given := call.given_output) and given.elements != 1:
        message = f"y is {show_shape(given.shape)}, but must have exactly one element"
        raise refuse("/outputs/y/shape", f'{message} where reduction is "{reduction}"')
    return _every_axis(x), ()
