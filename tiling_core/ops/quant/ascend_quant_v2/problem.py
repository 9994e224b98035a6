"""The rules of AscendQuantV2, which merge x into three axes around the one that is scaled."""

import math
from collections.abc import Iterator
from typing import Literal, NamedTuple

from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.rules import empty_faults, shape_fault
from tiling_core.declare.scope import check_ub_range, unbuilt
from tiling_core.engines.rows import LEAST_UB_BYTES, MOST_UB_BYTES
from tiling_core.model.dtypes import BYTES
from tiling_core.model.errors import Fault, refusal
from tiling_core.model.hazards import Hazard
from tiling_core.model.platforms import A5
from tiling_core.model.tensors import Shape, Tensor, show_shape
from tiling_core.model.wording import listed, quote
from tiling_core.ops.quant._dtypes import agreed_dtype, int4_faults

ROW_INSIDE_BYTE = Hazard(
    "row_inside_byte", "Rows of a 4-bit result have an odd length, so some begin inside a byte."
)

# What one scale serves: all of x, a column, or a row of each matrix.
Mode = Literal["tensor", "channel", "head"]

_MOST_ELEMENTS = 2**48 - 1
_INTEGER_ROUNDINGS = {"round": 0, "floor": 1, "ceil": 2, "trunc": 3}
_ROUNDINGS = {
    "int8": _INTEGER_ROUNDINGS,
    "int4": _INTEGER_ROUNDINGS,
    "float8_e4m3fn": {"round": 4},
    "float8_e5m2": {"round": 4},
    "hifloat8": {"round": 0, "hybrid": 5},
}


class Problem(NamedTuple):
    """x is `outer` by `scaled` by `inner`. `rounding` is the kernel's code for `round_mode`."""

    mode: Mode
    outer: int
    scaled: int
    inner: int
    element_bytes: int
    has_offset: bool
    scales_twice: bool
    rounding: int

    @property
    def parameters(self) -> int:
        """How many tensors have a tile beside that of x."""
        return 0 if self.mode == "tensor" else 1 + self.has_offset


def check(call: Call) -> tuple[Problem, Inferred]:
    x, on_a5 = call.inputs["x"], call.platform.family == A5
    result, round_mode = agreed_dtype(call), call.attrs["round_mode"]
    _check_scope(call, x)
    faults = [*_scale_faults(call, x), *_rounding_faults(round_mode, result)]
    if on_a5:
        faults += empty_faults(call, [x]) + int4_faults(x, result)
    elif int4_faults(x, result):
        message = f"x is {show_shape(x.shape)}, and two int4 share a byte; make its last axis even"
        call.warnings.append(ROW_INSIDE_BYTE.warning(message))
    if faults:
        raise refusal(*faults)
    mode, (outer, scaled, inner) = _merge(_shape(x), call.attrs["axis"], call.inputs["scale"])
    problem = Problem(
        mode=mode,
        outer=outer,
        scaled=scaled,
        inner=inner,
        element_bytes=BYTES[x.dtype],
        has_offset="offset" in call.inputs,
        scales_twice=call.attrs["sqrt_mode"],
        rounding=_ROUNDINGS[result][round_mode],
    )
    return problem, {"y": (x.shape, result)}


def _shape(tensor: Tensor) -> Shape:
    return tensor.shape or (1,)


def _check_scope(call: Call, x: Tensor) -> None:
    check_ub_range(call.platform, LEAST_UB_BYTES, MOST_UB_BYTES)
    if x.elements > _MOST_ELEMENTS:
        raise unbuilt(f"{x.pointer}/shape", f"x has {quote(x.elements)} elements, above 2^48 - 1")
    if x.elements == 0 and call.platform.family != A5:
        raise unbuilt(f"{x.pointer}/shape", f"x {show_shape(x.shape)} is empty, before {A5}")


def _scale_faults(call: Call, x: Tensor) -> Iterator[Fault]:
    scale, offset, axis = call.inputs["scale"], call.inputs.get("offset"), call.attrs["axis"]
    shape = _shape(x)
    last_two = range(len(shape))[-2:]
    axes = [*(index - len(shape) for index in last_two), *last_two]
    if axis not in axes:
        message = (
            f"axis is {axis}, but must be one of the last two of x {show_shape(x.shape)}: "
            f"{listed(axes)}"
        )
        yield Fault("/attrs/axis", message, axes)
    elif _shape(scale) not in (shapes := _scale_shapes(shape, axis % len(shape))):
        choices = listed(map(show_shape, dict.fromkeys(shapes)))
        yield shape_fault(scale, f"be {choices}: one value, or one for each index of axis {axis}")
    if offset and _shape(offset) != _shape(scale):
        yield shape_fault(offset, f"have the shape of scale, {show_shape(scale.shape)}")


def _scale_shapes(shape: Shape, axis: int) -> list[Shape]:
    ones = (1,) * len(shape)
    return [(1,), (shape[axis],), ones, (*ones[:axis], shape[axis], *ones[axis + 1 :])]


def _rounding_faults(round_mode: str, result: str) -> Iterator[Fault]:
    if round_mode not in (offered := _ROUNDINGS[result]):
        choices = listed(map(quote, offered))
        message = f"round_mode is {quote(round_mode)}, but for {result} must be {choices}"
        yield Fault("/attrs/round_mode", message, [*offered])


def _merge(shape: Shape, axis: int, scale: Tensor) -> tuple[Mode, Shape]:
    if scale.elements == 1:
        return "tensor", (1, math.prod(shape), 1)
    axis %= len(shape)
    inner = math.prod(shape[axis + 1 :])
    return "head" if inner > 1 else "channel", (math.prod(shape[:axis]), shape[axis], inner)
