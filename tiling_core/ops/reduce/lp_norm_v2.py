"""LpNormV2: the axes are an attribute, in which repeats do no harm and none means all."""

from tiling_core.declare.call import Call
from tiling_core.declare.rules import read_axis
from tiling_core.engines.reduce.problem import Axes, Extras
from tiling_core.model.tensors import Tensor, show_shape
from tiling_core.ops.reduce._axes import every_axis, shape_after
from tiling_core.ops.reduce._norms import FLOAT16_EPSILON, MEMBERS, choose_norm
from tiling_core.ops.reduce._table import declare


def _axes(call: Call, x: Tensor) -> Axes:
    named, rank, shown = call.attrs["axes"], len(x.shape) or 1, f"x {show_shape(x.shape)}"
    distinct = {read_axis(axis, rank, "/attrs/axes", shown) for axis in named}
    reduced = sorted(distinct) or every_axis(x)
    return Axes(reduced, shape_after(x, reduced, call.attrs["keepdim"]), named)


def _choose(call: Call, axes: Axes) -> tuple[str, Extras]:
    epsilon = call.attrs["epsilon"]
    if call.inputs["x"].dtype == "float16" and epsilon <= FLOAT16_EPSILON:
        epsilon = FLOAT16_EPSILON if epsilon else 0.0
    return choose_norm(call, axes, epsilon)


OPERATOR = declare(__file__, axes=_axes, choose=_choose, tail=MEMBERS)
