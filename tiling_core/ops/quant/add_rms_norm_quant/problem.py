"""The rules of AddRmsNormQuant. Ascend950's tiler applies them; before it, they only warn."""

import math
from collections.abc import Iterator
from typing import NamedTuple

from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.rules import shape_fault
from tiling_core.declare.scope import unbuilt
from tiling_core.engines.rows import check_row_limits, describe_rows, reciprocal
from tiling_core.engines.shapes import check_not_empty, likeness_faults
from tiling_core.model.dtypes import BYTES
from tiling_core.model.errors import Fault, refusal
from tiling_core.model.hazards import INPUT_IGNORED, SHAPE_MISMATCH
from tiling_core.model.platforms import A5
from tiling_core.model.tensors import Tensor, show_shape
from tiling_core.model.wording import listed
from tiling_core.ops.quant._dtypes import result_dtype

_MOST_AXES = 8


class Options(NamedTuple):
    """Which optional inputs the kernel uses."""

    beta: bool
    zero_points1: bool
    scales2: bool
    zero_points2: bool

    def names(self) -> list[str]:
        return [name for name, is_used in self._asdict().items() if is_used]


class Problem(NamedTuple):
    """x1 is `rows` of `length`. The sizes are those of one element."""

    rows: int
    length: int
    element_bytes: int
    scale_bytes: int
    zero_point_bytes: int
    uses: Options
    epsilon: float
    divides: bool

    @property
    def mean_factor(self) -> float:
        return reciprocal(self.length)

    def describe(self) -> str:
        also = listed(self.uses.names(), "and")
        sentence = describe_rows("x1", self.rows, self.length)
        return (
            f"{sentence} Beside gamma and scales1, the UB must hold {also}." if also else sentence
        )


def check(call: Call) -> tuple[Problem, Inferred]:
    inputs, result = call.inputs, result_dtype(call)
    x, gamma = inputs["x1"], inputs["gamma"]
    check_not_empty(inputs.values())
    if scalar := next((tensor for tensor in (x, gamma) if not tensor.shape), None):
        raise unbuilt(f"{scalar.pointer}/shape", f"{scalar.name} is a scalar")
    rows = math.prod(x.shape[: -len(gamma.shape)])
    check_row_limits(call.platform, x, rows, gamma.elements)
    _apply_rules(call, x, gamma)
    zero_points = inputs.get("zero_points1") or inputs.get("zero_points2")
    problem = Problem(
        rows=rows,
        length=gamma.elements,
        element_bytes=BYTES[x.dtype],
        scale_bytes=BYTES[inputs["scales1"].dtype],
        zero_point_bytes=BYTES[zero_points.dtype] if zero_points else 0,
        uses=_options(call),
        epsilon=call.attrs["epsilon"],
        divides=call.attrs["div_mode"],
    )
    second = x.shape if "scales2" in inputs and inputs["scales2"].shape else (1,)
    return problem, {"y1": (x.shape, result), "y2": (second, result), "x": (x.shape, x.dtype)}


def _options(call: Call) -> Options:
    uses = Options(*(name in call.inputs for name in Options._fields))
    if call.platform.family == A5 or uses.scales2 or not uses.zero_points2:
        return uses
    message = f"zero_points2 is ignored, as before {A5} it counts only together with scales2"
    call.warnings.append(INPUT_IGNORED.warning(message))
    return uses._replace(zero_points2=False)


def _apply_rules(call: Call, x: Tensor, gamma: Tensor) -> None:
    faults = [*_shape_faults(call, x, gamma)]
    if faults and (call.platform.family == A5 or len(gamma.shape) > len(x.shape)):
        raise refusal(*faults)
    call.warnings += (
        SHAPE_MISMATCH.warning(f"{fault.message}; the tiler does not check that before {A5}")
        for fault in faults
    )


def _shape_faults(call: Call, x: Tensor, gamma: Tensor) -> Iterator[Fault]:
    inputs, outputs, scales = call.inputs, call.outputs or {}, call.inputs["scales1"]
    if gamma.shape != x.shape[-len(gamma.shape) :]:
        yield shape_fault(gamma, f"be one or more trailing axes of x1 {show_shape(x.shape)}")
    for tensor in (x, scales):
        if len(tensor.shape) > _MOST_AXES:
            yield shape_fault(tensor, f"have at most {_MOST_AXES} axes")
    if scales.elements != gamma.elements or scales.shape[-1:] != gamma.shape[-1:]:
        rule = f"have the element count and the last axis of gamma {show_shape(gamma.shape)}"
        yield shape_fault(scales, rule)
    second = outputs.get("y2") if "scales2" in inputs else None
    yield from likeness_faults(x, [inputs["x2"], outputs.get("y1"), second, outputs.get("x")])
    yield from likeness_faults(gamma, [inputs.get("beta")])
    yield from likeness_faults(scales, map(inputs.get, ("scales2", "zero_points1", "zero_points2")))
