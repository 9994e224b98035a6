"""What a record's common fields ask of a request, whichever engine then tiles it."""

import math
from collections.abc import Sequence

from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.records import THE_OUTPUT, Record
from tiling_core.declare.rules import shape_fault
from tiling_core.declare.signature import Row
from tiling_core.engines.broadcast.problem import broadcast_shape
from tiling_core.model.errors import Fault, TilingError, refusal
from tiling_core.model.hazards import Hazard
from tiling_core.model.tensors import Shape, Tensor, show_shape

_OUTPUTS_UNEQUAL = Hazard(
    "outputs_unequal", "The kernel writes all outputs alike, but they differ in element count."
)

# Of each output in order; None where inference would refuse, although the tiler takes the outputs
# that were given.
Shapes = Sequence[Shape] | None


def hazards_of(record: Record) -> list[Hazard]:
    return [_OUTPUTS_UNEQUAL] if len(record.outputs) > 1 else []


def present_inputs(record: Record, call: Call) -> list[Tensor]:
    """List the inputs in the signature's order, not the request's."""
    return [*filter(None, map(call.inputs.get, record.inputs))]


def first_output(record: Record, call: Call) -> Tensor | None:
    """Give the output whose shape the tilers read, if the request gave it."""
    return call.outputs[next(iter(record.outputs))] if call.outputs else None


def differs(call: Call, tensor: Tensor, first: Tensor, remark: str = "") -> Fault:
    other = f"the input {first.name}" if first.name == tensor.name else first.name
    rule = f"have the shape of {other}, {show_shape(first.shape)}"
    return shape_fault(tensor, f"{rule}: {call.op} does not broadcast{remark}")


def unequal_shapes(call: Call, tensors: Sequence[Tensor], scalar_is_vector: bool) -> list[Fault]:
    """Give a fault for each tensor that is not shaped like the first."""
    faults = []
    for tensor in tensors:
        if tensor.shape == tensors[0].shape:
            continue
        if {tensor.shape, tensors[0].shape} != {(), (1,)}:
            faults.append(differs(call, tensor, tensors[0]))
        elif not scalar_is_vector:
            faults.append(differs(call, tensor, tensors[0], ", nor take [] as [1]"))
    return faults


def _named(record: Record, call: Call, names: Sequence[str]) -> list[Tensor]:
    tensors = (first_output(record, call) if n == THE_OUTPUT else call.inputs.get(n) for n in names)
    return [tensor for tensor in tensors if tensor]


def check_shapes(record: Record, call: Call) -> None:
    """Apply `equal`, `identical` and `single`."""
    faults = []
    for names, scalar_is_vector in ((record.equal, True), (record.identical, False)):
        if names:
            faults += unequal_shapes(call, _named(record, call, names), scalar_is_vector)
    for name in record.single:
        if call.inputs[name].elements != 1:
            faults.append(shape_fault(call.inputs[name], "have exactly one element"))
    if faults:
        raise refusal(*faults)


def infer_shapes(record: Record, call: Call) -> Shapes:
    inputs = call.inputs
    if not record.infer_from:
        return [inputs[record.first_input].shape] * len(record.outputs)
    shapes = []
    try:
        for names in record.shape_sources:
            shapes.append(broadcast_shape([*map(inputs.__getitem__, names)]))
    except TilingError:
        if call.outputs is None:
            raise
        return None
    return shapes


def _word(record: Record, call: Call, name: str) -> str:
    if name in record.attrs:
        return str(call.attrs[name]).lower()
    if name in record.optional:
        return "given" if name in call.inputs else "absent"
    return "single" if call.inputs[name].elements == 1 else "tensor"


def _variant_of(record: Record, call: Call) -> str:
    return ",".join([f"{name}={_word(record, call, name)}" for name in record.variant_from])


def _row_of(call: Call, variant: str) -> Row:
    return next(row for row in call.rows if row.facts.variant == variant)


def pick_row(record: Record, call: Call, variant: str = "") -> Row:
    """Give the first row of the call's dtypes in this variant, or in that of `variant_from`."""
    if record.variant_from:
        variant = _variant_of(record, call)
    return _row_of(call, variant) if variant else call.rows[0]


def outputs_of(record: Record, call: Call, row: Row, shapes: Shapes) -> Inferred | None:
    """Give the inferred outputs, and warn if the launch's own differ from each other in size."""
    if len(record.outputs) == 1:
        (name,) = record.outputs
        return None if shapes is None else {name: (shapes[0], row.dtypes[-1])}
    given = call.outputs and [call.outputs[name].shape for name in record.outputs]
    if used := given or shapes:
        _warn_of_unequal(call, [*zip(record.outputs, used, strict=True)])
    if shapes is None:
        return None
    described = zip(shapes, row.dtypes[len(record.inputs) :], strict=True)
    return dict(zip(record.outputs, described, strict=True))


def _warn_of_unequal(call: Call, outputs: list[tuple[str, Shape]]) -> None:
    (first, written), *others = outputs
    for name, shape in others:
        if math.prod(shape) != math.prod(written):
            message = (
                f"the output {name} is {show_shape(shape)}, but the kernel writes it as it does "
                f"{first}, which is {show_shape(written)}"
            )
            call.warnings.append(_OUTPUTS_UNEQUAL.warning(message))
