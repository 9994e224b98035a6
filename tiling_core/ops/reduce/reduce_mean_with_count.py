"""ReduceMeanWithCount: the axes are an attribute, and none means all."""

from tiling_core.declare.call import Call
from tiling_core.declare.rules import try_inference
from tiling_core.engines.reduce.problem import (
    Axes,
)
from tiling_core.model.tensors import Tensor
from tiling_core.ops.reduce._axes import as_tiled, every_axis, infer
from tiling_core.ops.reduce._table import declare


def _axes(call: Call, x: Tensor) -> Axes:
    """Quirk: the rank is added to a negative axis twice, so it may go down to -2 x the rank."""
    named, pointer = call.attrs["axes"] or every_axis(x), "/attrs/axes"
    axes = as_tiled(x, named, pointer, laps=2)
    return Axes(
        axes,
        try_inference(call, lambda: infer(call, x, named, pointer, laps=2)),
        call.attrs["axes"],
    )


OPERATOR = declare(__file__, axes=_axes)
