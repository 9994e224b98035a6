"""PReluGradReduce: updates is summed over the axes of features that share a weight."""

from tiling_core.declare.call import Call
from tiling_core.declare.rules import shape_fault
from tiling_core.engines.reduce.problem import Axes
from tiling_core.model.errors import refusal, refuse
from tiling_core.model.tensors import Tensor, show_shape
from tiling_core.ops.reduce._axes import every_axis
from tiling_core.ops.reduce._table import declare

_CHANNEL_AXIS = 1


def _axes(call: Call, updates: Tensor) -> Axes:
    features, weights = call.inputs["features"], call.inputs["weights"]
    is_shared = weights.elements == 1
    if not is_shared and 2 <= len(weights.shape) == len(features.shape) - 1:
        message = (
            f"weights {show_shape(weights.shape)} has one dimension less than features "
            f"{show_shape(features.shape)}; upstream then compares them one axis out of step and "
            "reads past the end of the shorter, so there is no one answer. Give weights as a vector"
        )
        raise refuse("/inputs/weights/shape", message, code="not_covered")
    reduced = [axis for axis in every_axis(features) if is_shared or axis != _CHANNEL_AXIS]
    if reduced[-1] not in every_axis(updates):
        rule = f"have axis {reduced[-1]}, a summed axis of features {show_shape(features.shape)}"
        raise refusal(shape_fault(updates, rule))
    return Axes(reduced, weights.shape)


OPERATOR = declare(__file__, axes=_axes)
