"""Renorm: every axis but one is reduced."""

from tiling_core.declare.call import Call
from tiling_core.engines.reduce.problem import Axes, Extras
from tiling_core.model.arith import f32
from tiling_core.model.errors import refuse
from tiling_core.model.tensors import Tensor, show_shape
from tiling_core.ops.reduce._axes import every_axis, shape_after
from tiling_core.ops.reduce._norms import FLOAT16_EPSILON, MEMBERS, choose_norm
from tiling_core.ops.reduce._table import declare
from tiling_core.wire.scalars import FLOAT
from tiling_core.wire.structs import Member

_EPSILON = f32(1e-12)
_LIMIT = Member(FLOAT, "maxnorm", "the largest norm that a slice may have", "problem.own.limit")


def _axes(call: Call, x: Tensor) -> Axes:
    kept, axes = call.attrs["dim"], every_axis(x)
    if kept not in axes:
        message = f"dim is {kept}, but must be from 0 to {axes[-1]} for x {show_shape(x.shape)}"
        raise refuse("/attrs/dim", f"{message}; Renorm does not count from the end", axes)
    if not x.shape and call.outputs is None:
        message = "dim is 0, but x is a scalar and has no axis; write [1], or give the output"
        raise refuse("/attrs/dim", message)
    reduced = [axis for axis in axes if axis != kept]
    return Axes(reduced, shape_after(x, reduced, keep=True) if x.shape else None)


def _choose(call: Call, axes: Axes) -> tuple[str, Extras]:
    epsilon = FLOAT16_EPSILON if call.inputs["x"].dtype == "float16" else _EPSILON
    return choose_norm(call, axes, epsilon, call.attrs["maxnorm"])


OPERATOR = declare(__file__, axes=_axes, choose=_choose, tail=[*MEMBERS, _LIMIT])
