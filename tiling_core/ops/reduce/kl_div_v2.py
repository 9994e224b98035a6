"""KLDivV2 adds two key fields, a member, and a choice of kernel to the reduction engine."""

import math

from tiling_core.declare.call import Call
from tiling_core.engines.reduce.problem import (
    Axes,
    Extras,
)
from tiling_core.model.arith import (
    f32,
)
from tiling_core.model.errors import refuse
from tiling_core.model.tensors import Tensor, show_shape
from tiling_core.ops.reduce._axes import (
    every_axis,
)
from tiling_core.ops.reduce._table import declare
from tiling_core.wire.keys import number
from tiling_core.wire.scalars import FLOAT
from tiling_core.wire.structs import Member

_REDUCTIONS = ("none", "mean", "sum", "batchmean")

_PARAMS = (
    number("reduction", 8, "none, mean, sum or batchmean, from 0 up", range(len(_REDUCTIONS))),
    number("logTarget", 8, "the attribute log_target", range(2)),
)
_EMPTY_VALUE = Member(
    FLOAT,
    "emptyValue",
    "the result for an empty x; -0.1 where it is not used",
    "problem.own",
)


def _axes(call: Call, x: Tensor) -> Axes:
    reduction = call.attrs["reduction"]
    if reduction == "none":
        return Axes([], x.shape)
    if (given := call.given_output) and given.elements != 1:
        message = f"y is {show_shape(given.shape)}, but must have exactly one element"
        raise refuse("/outputs/y/shape", f'{message} where reduction is "{reduction}"')
    return Axes(every_axis(x), ())


def _choose(call: Call, _: Axes) -> tuple[str, Extras]:
    """Give the row's variant, and the operator's own part of the tiling."""
    reduction, log_target = call.attrs["reduction"], call.attrs["log_target"]
    shape = call.inputs["x"].shape or (1,)
    by_batch = reduction == "batchmean" and shape[0] != 0
    empty_value = f32(-0.1)
    if 0 in shape and reduction != "none":
        empty_value = 0.0 if reduction == "sum" or by_batch else math.nan
    extras = Extras(
        key_values=(_REDUCTIONS.index(reduction), int(log_target)),
        own=empty_value,
        mean_factor=f32(1 / float(shape[0])) if by_batch else None,
    )
    variant = "mean" if "mean" in reduction else "sum"
    return f"{variant}_log" if log_target else variant, extras


OPERATOR = declare(__file__, axes=_axes, choose=_choose, params=_PARAMS, head=[_EMPTY_VALUE])
