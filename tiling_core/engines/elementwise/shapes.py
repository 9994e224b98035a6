"""How the shapes of an elementwise launch must agree.

Each rule gives the tensor whose elements are tiled, and the inferred shapes of the outputs.
"""

from collections.abc import Callable

from tiling_core.declare.call import Call
from tiling_core.declare.records import Record
from tiling_core.declare.rules import empty_faults
from tiling_core.engines.common import INPUT_LEFT_UNREAD, check_element_limit
from tiling_core.engines.records import (
    Shapes,
    differs,
    first_output,
    infer_shapes,
    present_inputs,
    unequal_shapes,
)
from tiling_core.model.arith import ceil_div
from tiling_core.model.dtypes import BITS
from tiling_core.model.errors import refusal
from tiling_core.model.hazards import READS_PAST_INPUT
from tiling_core.model.tensors import Shape, Tensor, show_shape
from tiling_core.model.wording import quote

LOOSE_HAZARDS = (READS_PAST_INPUT, INPUT_LEFT_UNREAD)

Agreed = tuple[Tensor, Shapes]
Rule = Callable[[Record, Call], Agreed]


def run_length(call: Call, tiled: Tensor) -> tuple[int, str]:
    """Give the length of the flat run, and its unit."""
    elements, unit = tiled.elements, "element"
    if elements == 0:
        raise refusal(*empty_faults(call, [tiled]))
    if BITS[tiled.dtype] == 4:
        # Two 4-bit elements are handled as one byte.
        elements, unit = ceil_div(elements, 2), "byte"
    check_element_limit(tiled, elements)
    return elements, unit


def _all_shaped(call: Call, shape: Shape) -> bool:
    """The usual request, which passes every rule."""
    for tensor in call.inputs.values():  # noqa: SIM110 (a generator would take longer)
        if tensor.shape != shape:
            return False
    return True


def _one_shape(scalar_is_vector: bool) -> Rule:
    def rule(record: Record, call: Call) -> Agreed:
        first = call.inputs[record.first_input]
        if call.outputs or call.lists or not _all_shaped(call, first.shape):
            inputs = call.lists.get(record.first_input) or present_inputs(record, call)
            tensors = [*inputs, *(call.outputs or {}).values()]
            if faults := unequal_shapes(call, tensors, scalar_is_vector):
                raise refusal(*faults)
        return first, infer_shapes(record, call)

    return rule


def pair_loosely(record: Record, call: Call, tiled: Tensor) -> None:
    """Quirk: a one-element tensor passes beside any shape, though nothing stretches it."""
    wanted = tiled.elements
    for name in record.inputs:
        tensor = call.inputs.get(name)
        if tensor is None or tensor.shape == tiled.shape or name in record.single:
            continue
        has = tensor.elements
        if 1 not in (has, wanted):
            is_given = tiled is first_output(record, call)
            raise refusal(
                differs(call, tiled, tensor) if is_given else differs(call, tensor, tiled)
            )
        if has != wanted and not (has and name in record.read_once):
            message = (
                f"{name} is {show_shape(tensor.shape)} and the output is "
                f"{show_shape(tiled.shape)}; upstream accepts that but does not broadcast, so the "
                f"kernel reads {quote(wanted)} of the {quote(has)} elements of {name}"
            )
            hazard = READS_PAST_INPUT if has < wanted else INPUT_LEFT_UNREAD
            call.warnings.append(hazard.warning(message))


def _inferred_output(record: Record, call: Call, shape: Shape) -> Tensor:
    """An input of its shape stands for it, so that a refusal points into the request."""
    for name in record.inputs:
        if (tensor := call.inputs.get(name)) and tensor.shape == shape:
            return tensor
    return Tensor(f"/outputs/{next(iter(record.outputs))}", shape, call.rows[0].dtypes[-1])


def loose(record: Record, call: Call) -> Agreed:
    first, shapes = call.inputs[record.first_input], infer_shapes(record, call)
    if not call.outputs and _all_shaped(call, first.shape):
        return first, shapes
    given = first_output(record, call)
    tiled = given or _inferred_output(record, call, shapes[0] if shapes else ())
    pair_loosely(record, call, tiled)
    return tiled, shapes


def _count(record: Record, call: Call) -> Agreed:
    first = call.inputs[record.first_input]
    if (given := first_output(record, call)) and given.elements != first.elements:
        raise refusal(differs(call, given, first))
    return loose(record, call)


def _input(record: Record, call: Call) -> Agreed:
    return call.inputs[record.first_input], infer_shapes(record, call)


def _first(record: Record, call: Call) -> Agreed:
    pair_loosely(record, call, call.inputs[record.first_input])
    return _input(record, call)


# By a record's `shapes`. The last two do not read the output's shape.
RULES: dict[str, Rule] = {
    "same": _one_shape(scalar_is_vector=True),
    "identical": _one_shape(scalar_is_vector=False),
    "loose": loose,
    "count": _count,
    "first": _first,
    "input": _input,
}
