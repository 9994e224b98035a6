"""The rules on Ascend950, where a scalar counts as [1]."""

import math
from collections.abc import Iterator, Sequence

from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.rules import empty_faults, shape_fault
from tiling_core.engines.shapes import check_not_empty
from tiling_core.model.dtypes import CODES
from tiling_core.model.errors import Fault, refusal
from tiling_core.model.tensors import Shape, Tensor, show_shape
from tiling_core.model.wording import listed, quote
from tiling_core.ops.quant._dtypes import FLOAT8S, result_dtype, spell_codes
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

FLOAT4S = ("float4_e2m1", "float4_e1m2")
RESULTS = ("int8", *FLOAT8S, *FLOAT4S)
# In the order of their codes.
ROUND_MODES = ("rint", "round", "floor", "ceil", "trunc")

_RESULT_CODES = [CODES[result] for result in RESULTS]
_MOST_AXES = 8


def check(call: Call) -> tuple[Problem, Inferred]:
    x, result = call.inputs["x"], result_dtype(call)
    check_limits(call, x)
    check_not_empty(tensor for tensor in call.inputs.values() if tensor is not x)
    if not 2 <= len(x.shape) <= _MOST_AXES:
        raise refusal(shape_fault(x, f"have 2 to {_MOST_AXES} axes"))
    if faults := empty_faults(call, [x]):
        raise refusal(*faults)
    problem = read_problem(call, x, split_axis(call, x), call.attrs["quant_mode"], result)
    faults = [
        *_output_faults(call, problem),
        *_attribute_faults(problem),
        *_group_faults(problem),
        *_dequantiser_faults(call, problem),
        *_quantiser_faults(call, problem),
    ]
    if faults:
        raise refusal(*faults)
    return problem, problem.inferred()


def _unless_shaped(tensor: Tensor | None, shapes: Sequence[Shape], meaning: str) -> Iterator[Fault]:
    if tensor and (tensor.shape or (1,)) not in shapes:
        yield shape_fault(tensor, shape_rule(shapes, meaning))


def _output_faults(call: Call, problem: Problem) -> Iterator[Fault]:
    outputs, halved = call.outputs or {}, problem.halved
    yield from _unless_shaped(outputs.get("y"), [halved], f"x with axis {problem.axis} halved")
    yield from _unless_shaped(outputs.get("scale"), [halved[:-1]], "y without its last axis")
    if problem.result in FLOAT4S and problem.columns % 2:
        rule = f"give y an even last axis, not {problem.columns}: two {problem.result} share a byte"
        yield shape_fault(call.inputs["x"], rule)


def _attribute_faults(problem: Problem) -> Iterator[Fault]:
    if problem.dst_type not in _RESULT_CODES:
        message = f"dst_type is {problem.dst_type}, but must be {spell_codes(RESULTS)}"
        yield Fault("/attrs/dst_type", message, _RESULT_CODES)
    yield from swiglu_mode_faults(problem)
    if not 0 < problem.clamp_limit < math.inf:
        message = f"clamp_limit is {problem.clamp_limit:g}, but must be positive and finite"
        yield Fault("/attrs/clamp_limit", message)
    if problem.round_mode not in (offered := _round_modes(problem.result)):
        message = (
            f"round_mode is {quote(problem.round_mode)}, but for {problem.result} must be "
            f"{listed(map(quote, offered))}"
        )
        yield Fault("/attrs/round_mode", message, offered)


def _round_modes(result: str) -> Sequence[str]:
    if result in FLOAT4S:
        return ROUND_MODES
    return ["round" if result == "hifloat8" else "rint"]


def _group_faults(problem: Problem) -> Iterator[Fault]:
    if (groups := problem.group_index) is None:
        return
    if len(groups.shape) > 2:
        yield shape_fault(groups, "have at most two axes")
    if problem.axis != len(problem.shape) - 1:
        message = (
            f"group_index is given, so activate_dim must be the last axis of x "
            f"{show_shape(problem.shape)}, but it is axis {problem.axis}"
        )
        yield Fault(groups.pointer, message)


def _dequantiser_faults(call: Call, problem: Problem) -> Iterator[Fault]:
    if not problem.dequantises:
        for tensor in filter(None, map(call.inputs.get, DEQUANTISERS)):
            message = f"{tensor.name} is given, but x is {problem.dtype}; only int32 takes it"
            yield Fault(tensor.pointer, message)
        return
    yield from dequantiser_faults(call, problem)
    length = problem.length
    biases: list[Shape]
    if problem.groups:
        meaning = "a row of x for each group"
        weights = biases = [(problem.groups, length)]
    else:
        meaning, biases = "a value for each column of x", [(length,), (1, length)]
        weights = [*biases, (length, 1)]
    yield from _unless_shaped(call.inputs.get("weight_scale"), weights, meaning)
    yield from _unless_shaped(call.inputs.get("bias"), biases, meaning)


def _quantiser_faults(call: Call, problem: Problem) -> Iterator[Fault]:
    scale, offset = problem.quant_scale, call.inputs.get("quant_offset")
    if problem.is_dynamic:
        yield from dynamic_offset_faults(problem)
        yield from _unless_shaped(scale, *_smoothing_shapes(problem))
        return
    yield from missing_faults(call, "quant_scale", 'quant_mode "static"')
    faults = [
        fault for tensor in (scale, offset) if tensor for fault in _static_faults(tensor, problem)
    ]
    yield from faults
    if scale and offset and not faults and offset.elements != scale.elements:
        yield shape_fault(offset, f"hold as many elements as quant_scale {show_shape(scale.shape)}")


def _smoothing_shapes(problem: Problem) -> tuple[list[Shape], str]:
    groups, columns = problem.groups, problem.columns
    if not groups:
        return [(columns,), (1, columns)], "a value for each column of y"
    # Quirk: one axis is held against the groups and the columns alike.
    flat: list[Shape] = [(columns,)] if groups == columns else []
    return [(groups, columns), *flat], "a row of y for each group"


def _static_faults(tensor: Tensor, problem: Problem) -> Iterator[Fault]:
    groups, columns = problem.groups, problem.columns
    if groups:
        shapes = [(groups,), (groups, 1), (groups, columns)]
        yield from _unless_shaped(tensor, shapes, "a value or a row of y for each group")
    # Quirk: without groups, the length of a single row is not checked.
    elif len(tensor.shape) != 2 or tensor.shape[0] != 1:
        shapes = [(1,), (columns,), (1, columns)]
        yield from _unless_shaped(tensor, shapes, "one value, or one for each column of y")
