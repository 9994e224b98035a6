"""The rules of the Add operators, and their short forms, in which outputs are not wanted."""

from typing import NamedTuple

from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.rules import shape_fault
from tiling_core.declare.scope import unbuilt
from tiling_core.engines.shapes import likeness_faults
from tiling_core.model.errors import Fault, refusal
from tiling_core.model.hazards import NO_PREBUILT_KERNEL
from tiling_core.model.platforms import A5
from tiling_core.model.tensors import Tensor, show_shape
from tiling_core.ops.norm._rms.problem import Problem, input_faults, make_problem
from tiling_core.ops.norm._shapes import as_matrix, gamma_faults, statistic_shape

# What each form adds to the key.
ALL_OUTPUTS, WITHOUT_RSTD, RESULT_ONLY = 0, 100, 1000


class Variant(NamedTuple):
    """The names of the normalised `result` and of the `total` x1 + x2."""

    result: str
    total: str
    has_short_kernels: bool


def check(variant: Variant, call: Call) -> tuple[Problem, Inferred]:
    x, gamma, form = call.inputs["x1"], call.inputs["gamma"], _form(variant, call)
    row_axes = len(gamma.shape) if form == ALL_OUTPUTS else 1
    matrix = as_matrix(call, x, row_axes)
    if form != ALL_OUTPUTS and call.platform.family == A5:
        what = f"rstd has no elements, a form that {A5}'s tiler ignores as it miscounts the rows"
        raise unbuilt("/outputs/rstd/shape", what)
    shaped_like_x = [variant.result] if form == RESULT_ONLY else [variant.result, variant.total]
    faults = input_faults(call, x)
    faults += likeness_faults(x, [call.inputs["x2"], *map((call.outputs or {}).get, shaped_like_x)])
    faults += _full_form_faults(call, x) if form == ALL_OUTPUTS else _short_form_faults(gamma, x)
    if faults:
        raise refusal(*faults)
    inferred = dict.fromkeys(shaped_like_x, (x.shape, x.dtype))
    if form == ALL_OUTPUTS:
        inferred["rstd"] = (statistic_shape(x, row_axes), "float32")
    elif x.dtype == "float32" or not variant.has_short_kernels:
        message = (
            f"rstd has no elements, but the kernel of {call.op} has no branch for that form in "
            f"{x.dtype}; give rstd its full shape"
        )
        call.warnings.append(NO_PREBUILT_KERNEL.warning(message))
    return make_problem(call, x, matrix, form), inferred


def _form(variant: Variant, call: Call) -> int:
    if not call.outputs or call.outputs["rstd"].elements:
        return ALL_OUTPUTS
    return WITHOUT_RSTD if call.outputs[variant.total].elements else RESULT_ONLY


def _full_form_faults(call: Call, x: Tensor) -> list[Fault]:
    gamma = call.inputs["gamma"]
    if (faults := gamma_faults(gamma, x)) or not call.outputs:
        return faults
    rstd, shape = call.outputs["rstd"], statistic_shape(x, len(gamma.shape))
    rule = f"be {show_shape(shape)}: x1 with 1 on the axes that gamma spans"
    return [] if rstd.shape == shape else [shape_fault(rstd, rule)]


def _short_form_faults(gamma: Tensor, x: Tensor) -> list[Fault]:
    shape = (1, *x.shape[-1:])
    rule = f"be {show_shape(shape)} where rstd has no elements, as only the last axis is normalised"
    return [] if gamma.shape == shape else [shape_fault(gamma, rule)]
