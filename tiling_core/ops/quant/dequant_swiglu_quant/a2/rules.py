"""The rules before Ascend950, where a request with group_index goes to another tiler."""

from collections.abc import Iterator

from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.rules import shape_fault
from tiling_core.declare.scope import unbuilt
from tiling_core.engines.shapes import check_not_empty
from tiling_core.model.errors import Fault, refusal
from tiling_core.model.hazards import ATTR_IGNORED, INPUT_IGNORED, WarningItem
from tiling_core.model.platforms import A5
from tiling_core.model.tensors import Shape, Tensor, show_shape
from tiling_core.ops.quant._dtypes import result_dtype
from tiling_core.ops.quant.dequant_swiglu_quant.problem import (
    DEQUANTISERS,
    Problem,
    check_limits,
    dequantiser_faults,
    dynamic_offset_faults,
    missing_faults,
    read_problem,
    shape_rule,
    split_axis,
    swiglu_mode_faults,
)

_GROUPED_LENGTH_MULTIPLE = 64


def check(call: Call) -> tuple[Problem, Inferred]:
    x, groups, mode = call.inputs["x"], call.inputs.get("group_index"), call.attrs["quant_mode"]
    result = result_dtype(call)
    check_limits(call, x)
    check_not_empty(call.inputs.values())
    if not x.shape:
        raise unbuilt(f"{x.pointer}/shape", "x is a scalar")
    if (axis := split_axis(call, x)) != len(x.shape) - 1:
        what = f"activate_dim is axis {axis}, but before {A5} the last is halved whatever it says"
        raise unbuilt("/attrs/activate_dim", what)
    # Quirk: only the tiler without groups takes quant_mode in any case.
    problem = read_problem(call, x, axis, mode if groups else mode.lower(), result)
    if groups and call.outputs and (y := call.outputs["y"]).shape != problem.halved:
        what = f"y is {show_shape(y.shape)}, not {show_shape(problem.halved)}, with group_index"
        raise unbuilt(f"{y.pointer}/shape", what)
    faults = [*dequantiser_faults(call, problem)] if problem.dequantises else []
    faults += _grouped_faults(call, problem, groups) if groups else _plain_faults(call, problem)
    if faults:
        raise refusal(*faults)
    call.warnings += _warnings(call, problem)
    return problem, problem.inferred()


def _warnings(call: Call, problem: Problem) -> Iterator[WarningItem]:
    for name in DEQUANTISERS:
        if name in call.inputs and not problem.dequantises:
            message = f"{name} is ignored, as x is {problem.dtype} and only int32 is dequantised"
            yield INPUT_IGNORED.warning(message)
    if problem.swiglu_mode and not problem.groups:
        message = f"swiglu_mode is {problem.swiglu_mode}, but without group_index 0 is used"
        yield ATTR_IGNORED.warning(message)


def _column_tensors(call: Call, problem: Problem) -> list[Tensor]:
    """Give the inputs that have a value for each column of x, where the kernel uses them."""
    names = ("weight_scale", "bias") if problem.dequantises else ()
    return [call.inputs[name] for name in names if name in call.inputs]


def _plain_faults(call: Call, problem: Problem) -> Iterator[Fault]:
    if len(problem.shape) < 2:
        yield shape_fault(call.inputs["x"], f"have two axes or more, such as [1, {problem.length}]")
    for tensor in _column_tensors(call, problem):
        if tensor.elements != problem.length:
            yield shape_fault(tensor, f"hold {problem.length} elements, one for each column of x")
    quantisers = [problem.quant_scale]
    if problem.quant_scale and not problem.is_dynamic:
        yield from missing_faults(call, "quant_offset", "a static quant_scale")
        quantisers.append(call.inputs.get("quant_offset"))
    for tensor in filter(None, quantisers):
        if tensor.elements not in (1, problem.columns):
            yield shape_fault(tensor, f"hold 1 element, or {problem.columns} for the columns of y")


def _grouped_faults(call: Call, problem: Problem, groups: Tensor) -> Iterator[Fault]:
    x = call.inputs["x"]
    if x.dtype == "float16":
        message = f"x is float16, but with group_index it must be int32 or bfloat16 before {A5}"
        yield Fault(f"{x.pointer}/dtype", message, ("int32", "bfloat16"))
    if problem.length % _GROUPED_LENGTH_MULTIPLE:
        multiple = f"a multiple of {_GROUPED_LENGTH_MULTIPLE}"
        yield shape_fault(x, f"have a last axis that is {multiple} where group_index is given")
    yield from swiglu_mode_faults(problem)
    if x.dtype == "bfloat16" and len(groups.shape) != 1:
        yield shape_fault(groups, "have exactly one axis where x is bfloat16")
    elif problem.has_pairs and (problem.bias or problem.swiglu_mode):
        yield shape_fault(groups, "have one axis with bias or swiglu_mode 1")
    for tensor in _column_tensors(call, problem):
        yield from _group_row_faults(tensor, problem.groups, problem.length, "x")
    yield from dynamic_offset_faults(problem)
    if not problem.is_dynamic:
        yield from _static_faults(call, problem)
    elif problem.quant_scale:
        yield from _group_row_faults(problem.quant_scale, problem.groups, problem.columns, "y")


def _group_row_faults(tensor: Tensor, groups: int, length: int, of: str) -> Iterator[Fault]:
    shapes: list[Shape] = [(groups, length), (length,)] if groups == 1 else [(groups, length)]
    if tensor.shape not in shapes:
        yield shape_fault(tensor, shape_rule(shapes, f"a row of {of} for each group"))


def _static_faults(call: Call, problem: Problem) -> Iterator[Fault]:
    groups, columns = problem.groups, problem.columns
    sound = []
    for name in ("quant_scale", "quant_offset"):
        yield from missing_faults(call, name, "static quantisation with group_index")
        if tensor := call.inputs.get(name):
            shape = tensor.shape
            if shape == (groups,) or (
                len(shape) > 1 and (shape[0], shape[-1]) == (groups, columns)
            ):
                sound.append(tensor)
            else:
                meaning = "a value or a row of y for each group"
                yield shape_fault(tensor, shape_rule([(groups,), (groups, columns)], meaning))
    if len({len(tensor.shape) == 1 for tensor in sound}) > 1:
        scale, offset = sound
        yield shape_fault(offset, f"have the form of quant_scale, {show_shape(scale.shape)}")
