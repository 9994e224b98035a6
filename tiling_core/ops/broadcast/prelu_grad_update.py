"""PReluGradUpdate: the weights lie along the channel axis."""

from dataclasses import replace

from tiling_core.declare.call import Call
from tiling_core.declare.rules import shape_fault
from tiling_core.engines.common import INPUT_LEFT_UNREAD
from tiling_core.model.errors import refusal
from tiling_core.model.tensors import Shape, show_shape
from tiling_core.ops.broadcast._operands import Operands
from tiling_core.ops.broadcast._table import declare


def _along_channels(weights: Shape, rank: int) -> Shape:
    if len(weights) >= 2 and len(weights) == rank - 1:
        return (1, *weights)
    # Quirk: only the first dimension is used, wherever the weights have their elements.
    return (1, (weights or (1,))[0], *[1] * (rank - 2)) if rank >= 2 else (1,)


def _operands(call: Call) -> Operands:
    grads, features, weights = call.inputs["grads"], call.inputs["features"], call.inputs["weights"]
    if weights.elements != 1 and features.shape[1:2] != (weights.elements,):
        rule = (
            "have one element, or one for each channel on axis 1 of features "
            f"{show_shape(features.shape)}"
        )
        raise refusal(shape_fault(weights, rule))
    operand = replace(weights, shape=_along_channels(weights.shape, len(features.shape)))
    if operand.elements < weights.elements:
        message = (
            f"weights {show_shape(weights.shape)} is taken as {show_shape(operand.shape)}, so only "
            f"{operand.elements} of its {weights.elements} elements are read; give it as a vector"
        )
        call.warnings.append(INPUT_LEFT_UNREAD.warning(message))
    return [grads, features, operand], features.shape


OPERATOR = declare(__file__, operands=_operands, hazards=[INPUT_LEFT_UNREAD])
