"""How an elementwise operator's shapes must agree.

Each rule gives the tensor whose elements are tiled, and the inferred shape of the output (None
where inference would refuse, although the tiler takes the output that was given).
"""

from collections.abc import Callable, Sequence

from tiling_core.declare.operator import Call
from tiling_core.engines.broadcast.problem import broadcast_shape
from tiling_core.engines.common import try_inference
from tiling_core.model.errors import Fault, refusal, refuse
from tiling_core.model.hazards import READS_PAST_INPUT, Hazard
from tiling_core.model.tensors import Shape, Tensor, show_shape
from tiling_core.model.wording import quote
from tiling_core.request.form import MAX_RANK

INPUT_LEFT_UNREAD = Hazard(
    "input_left_unread",
    "The output has one element, so the kernel reads only one of a larger input.",
)

Agreed = tuple[Tensor, Shape | None]
Rule = Callable[[Call, list[Tensor]], Agreed]


def _differs(call: Call, tensor: Tensor, first: Tensor, remark: str = "") -> Fault:
    message = (
        f"{tensor.name} is {show_shape(tensor.shape)}, but must have the shape of {first.name}, "
        f"{show_shape(first.shape)}: {call.op} does not broadcast{remark}"
    )
    return Fault(f"{tensor.pointer}/shape", message)


def _one_shape(call: Call, tensors: Sequence[Tensor], scalar_is_vector: bool) -> None:
    first, faults = tensors[0], []
    for tensor in tensors:
        if tensor.shape != first.shape:
            both_single = {tensor.shape, first.shape} == {(), (1,)}
            if not (both_single and scalar_is_vector):
                faults.append(_differs(call, tensor, first, ", nor take [] as [1]" * both_single))
    if faults:
        raise refusal(*faults)


def _single_element(tensor: Tensor) -> None:
    if tensor.elements != 1:
        message = f"{tensor.name} is {show_shape(tensor.shape)}, but must have exactly one element"
        raise refuse(f"{tensor.pointer}/shape", message)


def _same(call: Call, inputs: list[Tensor]) -> Agreed:
    _one_shape(call, [*inputs, *(call.outputs or {}).values()], scalar_is_vector=True)
    return inputs[0], inputs[0].shape


def _identical(call: Call, inputs: list[Tensor]) -> Agreed:
    _one_shape(call, [*inputs, *(call.outputs or {}).values()], scalar_is_vector=False)
    return inputs[0], inputs[0].shape


def _pair_loosely(call: Call, inputs: list[Tensor], output: Tensor) -> None:
    """Quirk: a one-element tensor passes beside any shape, though nothing stretches it."""
    wanted = output.elements
    for tensor in inputs:
        has = tensor.elements
        if tensor.shape != output.shape and 1 not in (has, wanted):
            raise refusal(_differs(call, output, tensor))
        if has != wanted:
            message = (
                f"{tensor.name} is {show_shape(tensor.shape)} and the output is "
                f"{show_shape(output.shape)}; upstream accepts that but does not broadcast, so the "
                f"kernel reads {quote(wanted)} of the {quote(has)} elements of {tensor.name}"
            )
            hazard = READS_PAST_INPUT if has < wanted else INPUT_LEFT_UNREAD
            call.warnings.append(hazard.warning(message))


def _loose(call: Call, inputs: list[Tensor]) -> Agreed:
    if given := call.given_output:
        _pair_loosely(call, inputs, given)
    return given or inputs[0], inputs[0].shape


def _count(call: Call, inputs: list[Tensor]) -> Agreed:
    if (given := call.given_output) and given.elements != inputs[0].elements:
        raise refusal(_differs(call, given, inputs[0]))
    return _loose(call, inputs)


def _input(_: Call, inputs: list[Tensor]) -> Agreed:
    return inputs[0], inputs[0].shape


def _fused_mul_add_n(call: Call, inputs: list[Tensor]) -> Agreed:
    _one_shape(call, inputs[:2], scalar_is_vector=False)
    _single_element(inputs[2])
    return _input(call, inputs)


def _masked_scale(call: Call, inputs: list[Tensor]) -> Agreed:
    x, mask = inputs
    agree = x.shape == mask.shape or x.elements == mask.elements == 1
    if given := call.given_output:
        _pair_loosely(call, inputs, given)
    elif not agree:
        raise refusal(_differs(call, mask, x))
    return given or x, broadcast_shape(inputs) if agree else None


def _shape_in_dims(call: Call) -> Shape:
    shape = tuple(call.content("dims"))
    if len(shape) > MAX_RANK or min(shape, default=0) < 0:
        raise refuse(
            "/inputs/dims/value",
            f"dims is {quote(shape)}, but a shape has no negative entry, and {MAX_RANK} at most",
        )
    return shape


def _fill(call: Call, inputs: list[Tensor]) -> Agreed:
    dims, value = inputs
    if len(dims.shape) > 1:
        message = f"dims has the shape {show_shape(dims.shape)}, but must have rank 0 or 1"
        raise refuse("/inputs/dims/shape", message)
    _single_element(value)
    shape = try_inference(call, lambda: _shape_in_dims(call))
    return call.given_output or Tensor(dims.pointer, shape or (), value.dtype), shape


# By a record's `shapes`, or by the operator where it has a rule of its own.
RULES: dict[str, Rule] = {
    "same": _same,
    "identical": _identical,
    "loose": _loose,
    "count": _count,
    "input": _input,
    "Fill": _fill,
    "FusedMulAddN": _fused_mul_add_n,
    "MaskedScale": _masked_scale,
}
HAZARDS = {"loose": (READS_PAST_INPUT, INPUT_LEFT_UNREAD)}
