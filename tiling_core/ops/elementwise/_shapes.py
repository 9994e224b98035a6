"""How an elementwise operator's shapes must agree.

Each rule gives the tensor whose elements are tiled, and the inferred shape of the output (None
where inference would refuse, although the tiler takes the output that was given).
"""

from collections.abc import Callable, Sequence

from tiling_core.declare.call import Call
from tiling_core.model.errors import Fault, refusal
from tiling_core.model.hazards import READS_PAST_INPUT, Hazard
from tiling_core.model.tensors import Shape, Tensor, show_shape
from tiling_core.model.wording import quote

_INPUT_LEFT_UNREAD = Hazard(
    "input_left_unread",
    "The output has one element, so the kernel reads only one of a larger input.",
)
LOOSE_HAZARDS = (READS_PAST_INPUT, _INPUT_LEFT_UNREAD)

Agreed = tuple[Tensor, Shape | None]
Rule = Callable[[Call, list[Tensor]], Agreed]


def differs(call: Call, tensor: Tensor, first: Tensor, remark: str = "") -> Fault:
    message = (
        f"{tensor.name} is {show_shape(tensor.shape)}, but must have the shape of {first.name}, "
        f"{show_shape(first.shape)}: {call.op} does not broadcast{remark}"
    )
    return Fault(f"{tensor.pointer}/shape", message)


def check_one_shape(call: Call, tensors: Sequence[Tensor], scalar_is_vector: bool) -> None:
    first, faults = tensors[0], []
    for tensor in tensors:
        if tensor.shape != first.shape:
            both_single = {tensor.shape, first.shape} == {(), (1,)}
            if not (both_single and scalar_is_vector):
                faults.append(differs(call, tensor, first, ", nor take [] as [1]" * both_single))
    if faults:
        raise refusal(*faults)


def _same(call: Call, inputs: list[Tensor]) -> Agreed:
    check_one_shape(call, [*inputs, *(call.outputs or {}).values()], scalar_is_vector=True)
    return inputs[0], inputs[0].shape


def _identical(call: Call, inputs: list[Tensor]) -> Agreed:
    check_one_shape(call, [*inputs, *(call.outputs or {}).values()], scalar_is_vector=False)
    return inputs[0], inputs[0].shape


def pair_loosely(call: Call, inputs: list[Tensor], output: Tensor) -> None:
    """Quirk: a one-element tensor passes beside any shape, though nothing stretches it."""
    wanted = output.elements
    for tensor in inputs:
        has = tensor.elements
        if tensor.shape != output.shape and 1 not in (has, wanted):
            raise refusal(differs(call, output, tensor))
        if has != wanted:
            message = (
                f"{tensor.name} is {show_shape(tensor.shape)} and the output is "
                f"{show_shape(output.shape)}; upstream accepts that but does not broadcast, so the "
                f"kernel reads {quote(wanted)} of the {quote(has)} elements of {tensor.name}"
            )
            hazard = READS_PAST_INPUT if has < wanted else _INPUT_LEFT_UNREAD
            call.warnings.append(hazard.warning(message))


def _loose(call: Call, inputs: list[Tensor]) -> Agreed:
    if given := call.given_output:
        pair_loosely(call, inputs, given)
    return given or inputs[0], inputs[0].shape


def _count(call: Call, inputs: list[Tensor]) -> Agreed:
    if (given := call.given_output) and given.elements != inputs[0].elements:
        raise refusal(differs(call, given, inputs[0]))
    return _loose(call, inputs)


def _input(_: Call, inputs: list[Tensor]) -> Agreed:
    return inputs[0], inputs[0].shape


# By a record's `shapes`.
RULES: dict[str, Rule] = {
    "same": _same,
    "identical": _identical,
    "loose": _loose,
    "count": _count,
    "input": _input,
}
