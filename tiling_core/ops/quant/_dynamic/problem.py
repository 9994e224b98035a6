"""The rules of DynamicQuant and DynamicQuantV2, which leave rows to quantise."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.rules import shape_fault
from tiling_core.engines.rows import check_row_limits, describe_rows, padded_length
from tiling_core.engines.shapes import likeness_faults
from tiling_core.model.arith import f32
from tiling_core.model.dtypes import BYTES
from tiling_core.model.errors import Fault, refusal
from tiling_core.model.hazards import ATTR_IGNORED, EMPTY_LAUNCH, INPUT_IGNORED, WarningItem
from tiling_core.model.platforms import A5
from tiling_core.model.tensors import Shape, Tensor, show_shape
from tiling_core.model.wording import listed, quote
from tiling_core.ops.quant._dtypes import agreed_dtype, int4_faults

PER_TOKEN, PER_TENSOR, PER_CHANNEL = MODES = ("pertoken", "pertensor", "perchannel")
RESERVED_UB_BYTES = 1024

_MOST_EXPERTS = 1024
_HIFLOAT8_MAX = 32768.0
# A dst_type_max below this counts as not given.
_LEAST_MAX = f32(1e-6)


class Problem(NamedTuple):
    """x is `rows` of `length`, which the UB holds `padded`. `experts` is 0 without groups.

    `mode`, `is_symmetrical` and `result_max` are as the tiler takes them, not always as given.
    """

    shape: Shape
    dtype: str
    result: str
    rows: int
    length: int
    padded: int
    has_smooth: bool
    has_group_index: bool
    experts: int
    has_offset: bool
    mode: str
    is_symmetrical: bool
    result_max: float

    def describe(self) -> str:
        sentence = describe_rows("x", self.rows, self.length, self.padded)
        if self.experts:
            return f"{sentence} Each is smoothed by one of {self.experts} experts' scales."
        return f"{sentence} It is smoothed first." if self.has_smooth else sentence


def check(call: Call) -> tuple[Problem, Inferred]:
    x, result = call.inputs["x"], agreed_dtype(call)
    rows, length = math.prod(x.shape[:-1]), math.prod(x.shape[-1:])
    check_row_limits(call.platform, x, rows, length)
    if len(x.shape) < 2:
        raise refusal(shape_fault(x, f"have two axes or more, such as [1, {length}]"))
    has_offset = "quant_mode" in call.attrs
    # Quirk: before Ascend950 the tiler reads none of V2's attributes, though inference does.
    attrs = call.attrs if call.platform.family == A5 else {}
    has_smooth, groups = "smooth_scales" in call.inputs, call.inputs.get("group_index")
    result_max = attrs.get("dst_type_max", 0.0)
    problem = Problem(
        shape=x.shape,
        dtype=x.dtype,
        result=result,
        rows=rows,
        length=length,
        padded=padded_length(length, BYTES[x.dtype]),
        has_smooth=has_smooth,
        has_group_index=groups is not None,
        experts=groups.shape[-1] if has_smooth and groups and groups.shape else 0,
        has_offset=has_offset,
        mode=attrs.get("quant_mode", PER_TOKEN),
        is_symmetrical=attrs.get("is_symmetrical", True),
        result_max=_HIFLOAT8_MAX if result_max < _LEAST_MAX else result_max,
    )
    scales = _scale_shape(x.shape, call.attrs.get("quant_mode", PER_TOKEN))
    if faults := [*_input_faults(call, x, problem), *_output_faults(call, problem, scales)]:
        raise refusal(*faults)
    call.warnings += _warnings(call, problem)
    inferred = {"y": (x.shape, result), "scale": (scales, "float32")}
    return problem, inferred | ({"offset": inferred["scale"]} if has_offset else {})


def _scale_shape(shape: Shape, mode: str) -> Shape:
    if mode == PER_TENSOR:
        return (1,)
    return shape[:-2] + shape[-1:] if mode == PER_CHANNEL else shape[:-1]


def _input_faults(call: Call, x: Tensor, problem: Problem) -> Iterator[Fault]:
    if call.platform.family == A5:
        yield from _attribute_faults(call, problem)
    elif problem.length == 0:
        yield shape_fault(x, f"have a last axis above 0 before {A5}")
    yield from int4_faults(x, problem.result)
    if problem.has_smooth:
        yield from _group_faults(call, problem) or _smooth_faults(call, problem)


def _attribute_faults(call: Call, problem: Problem) -> Iterator[Fault]:
    if problem.mode not in MODES:
        message = f"quant_mode is {quote(problem.mode)}, but must be {listed(map(quote, MODES))}"
        yield Fault("/attrs/quant_mode", message, MODES)
    result_max = call.attrs.get("dst_type_max", 0.0)
    if result_max < 0 or result_max > _HIFLOAT8_MAX:
        message = f"dst_type_max is {result_max:g}, but must be from 0 to {_HIFLOAT8_MAX:g}"
        yield Fault("/attrs/dst_type_max", message)


def _group_faults(call: Call, problem: Problem) -> list[Fault]:
    groups, least = call.inputs.get("group_index"), int(call.platform.family == A5)
    if groups is None:
        return []
    if problem.mode == PER_CHANNEL:
        message = f'group_index is given, but quant_mode "{PER_CHANNEL}" has no experts; drop it'
        return [Fault(groups.pointer, message)]
    if not least <= problem.experts <= _MOST_EXPERTS:
        return [shape_fault(groups, f"have a last axis of 1 to {_MOST_EXPERTS} experts")]
    return []


def _smooth_faults(call: Call, problem: Problem) -> list[Fault]:
    smooth = call.inputs["smooth_scales"]
    if problem.mode == PER_CHANNEL:
        shape, meaning = problem.shape[-2:-1], "a scale for each index of x's second-last axis"
    elif problem.experts:
        shape, meaning = (problem.experts, problem.length), "a row of x for each expert"
    else:
        shape, meaning = (problem.length,), "a scale for each column of x"
    if smooth.shape == shape:
        return []
    return [shape_fault(smooth, f"be {show_shape(shape)}: {meaning}")]


def _output_faults(call: Call, problem: Problem, inferred_scales: Shape) -> Iterator[Fault]:
    if problem.mode not in MODES:
        return
    scales = _scale_shape(problem.shape, problem.mode)
    if call.outputs is None:
        if inferred_scales != scales:
            message = (
                f"quant_mode is {quote(call.attrs['quant_mode'])}, for which scale is inferred as "
                f"{show_shape(inferred_scales)}, but before {A5} the tiler knows only "
                f'"{PER_TOKEN}" and needs {show_shape(scales)}'
            )
            yield Fault("/attrs/quant_mode", message, [PER_TOKEN])
        return
    yield from likeness_faults(call.inputs["x"], [call.outputs["y"]])
    checks_offset = problem.has_offset and call.platform.family == A5
    for name in ("scale", "offset") if checks_offset else ("scale",):
        if call.outputs[name].shape != scales:
            rule = f'be {show_shape(scales)}, as the tiler\'s mode is "{problem.mode}"'
            yield shape_fault(call.outputs[name], rule)


def _warnings(call: Call, problem: Problem) -> Iterator[WarningItem]:
    on_a5 = call.platform.family == A5
    launches_nothing = on_a5 and 0 in problem.shape
    if problem.has_group_index and not problem.has_smooth and not launches_nothing:
        yield INPUT_IGNORED.warning("group_index is ignored, as there are no smooth_scales")
    if on_a5:
        return
    if call.attrs.get("is_symmetrical"):
        message = f"is_symmetrical is true, but before {A5} the kernel always finds an offset"
        yield ATTR_IGNORED.warning(message)
    if (mode := call.attrs.get("quant_mode", PER_TOKEN)) != PER_TOKEN:
        message = f'quant_mode is {quote(mode)}, but before {A5} it is always "{PER_TOKEN}"'
        yield ATTR_IGNORED.warning(message)
    if problem.rows == 0:
        message = f"x {show_shape(problem.shape)} has no rows, but a core is launched; skip it"
        yield EMPTY_LAUNCH.warning(message)
