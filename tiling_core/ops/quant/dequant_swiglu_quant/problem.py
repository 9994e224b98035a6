"""What every tiler of DequantSwigluQuant reads from a request, and the rules that they share."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.rules import read_axis, shape_fault
from tiling_core.declare.signature import Row
from tiling_core.engines.rows import check_row_limits
from tiling_core.model.dtypes import BYTES
from tiling_core.model.errors import Fault, refusal
from tiling_core.model.tensors import Shape, Tensor, show_shape
from tiling_core.model.wording import counted, listed, quote
from tiling_core.ops.quant._dtypes import HALVES

STATIC, DYNAMIC = QUANT_MODES = ("static", "dynamic")
# The inputs that turn an int32 x back into floats.
DEQUANTISERS = ("weight_scale", "activation_scale", "bias")
# The dtypes of x and of bias.
MIXES = [
    *(("int32", bias) for bias in ("float32", *HALVES, "int32")),
    *((x, "float32") for x in HALVES),
]


def dtype_row(x: str, bias: str, group_index: str = "int64", result: str = "int8") -> Row:
    scale = "float32"
    return Row((x, scale, scale, bias, scale, scale, group_index, result, scale), result)


class Problem(NamedTuple):
    """x is `rows` of `length`, and y has the shape `halved`. `groups` is 0 without group_index.

    `bias` is that input's dtype, or empty where the kernel uses none.
    """

    shape: Shape
    halved: Shape
    axis: int
    dtype: str
    result: str
    rows: int
    length: int
    bias: str
    has_activation_scale: bool
    quant_scale: Tensor | None
    has_quant_offset: bool
    group_index: Tensor | None
    groups: int
    is_dynamic: bool
    activates_left: bool
    dst_type: int
    round_mode: str
    swiglu_mode: int
    clamp_limit: float
    glu_alpha: float
    glu_bias: float

    @property
    def columns(self) -> int:
        """The length of a row of y."""
        return self.halved[-1]

    @property
    def element_bytes(self) -> int:
        return BYTES[self.dtype]

    @property
    def dequantises(self) -> bool:
        return self.dtype == "int32"

    @property
    def lacks_activation_scale(self) -> bool:
        return self.dequantises and not self.has_activation_scale

    @property
    def has_quant_scale(self) -> bool:
        return self.quant_scale is not None

    @property
    def has_pairs(self) -> bool:
        """Whether group_index holds an expert beside each count."""
        return self.group_index is not None and len(self.group_index.shape) == 2

    @property
    def activates_right(self) -> bool:
        return not self.activates_left

    def inferred(self) -> Inferred:
        return {"y": (self.halved, self.result), "scale": (self.halved[:-1], "float32")}

    def describe(self) -> str:
        groups = f", in {counted(self.groups, 'group')}" if self.groups else ""
        scales = "a scale found for each row" if self.is_dynamic else "given scales"
        return (
            f"x is {counted(self.rows, 'row')} of {self.length} {self.dtype}{groups}. SwiGlu "
            f"leaves rows of {self.columns}, which become {self.result} with {scales}."
        )


def check_limits(call: Call, x: Tensor) -> None:
    check_row_limits(call.platform, x, math.prod(x.shape[:-1]), math.prod(x.shape[-1:]))


def split_axis(call: Call, x: Tensor) -> int:
    of = f"x {show_shape(x.shape)}"
    return read_axis(call.attrs["activate_dim"], len(x.shape), "/attrs/activate_dim", of)


def read_problem(call: Call, x: Tensor, axis: int, quant_mode: str, result: str) -> Problem:
    """Refuse the faults on which other rules depend."""
    faults = []
    if x.shape[axis] % 2:
        faults.append(shape_fault(x, f"be even on axis {axis}, which SwiGlu halves"))
    if quant_mode not in QUANT_MODES:
        modes = listed(map(quote, QUANT_MODES))
        message = f"quant_mode is {quote(call.attrs['quant_mode'])}, but must be {modes}"
        faults.append(Fault("/attrs/quant_mode", message, QUANT_MODES))
    if faults:
        raise refusal(*faults)
    inputs, attrs = call.inputs, call.attrs
    bias, groups = inputs.get("bias"), inputs.get("group_index")
    return Problem(
        shape=x.shape,
        halved=(*x.shape[:axis], x.shape[axis] // 2, *x.shape[axis + 1 :]),
        axis=axis,
        dtype=x.dtype,
        result=result,
        rows=math.prod(x.shape[:-1]),
        length=x.shape[-1],
        bias=bias.dtype if bias and x.dtype == "int32" else "",
        has_activation_scale="activation_scale" in inputs,
        quant_scale=inputs.get("quant_scale"),
        has_quant_offset="quant_offset" in inputs,
        group_index=groups,
        groups=math.prod(groups.shape[:1]) if groups else 0,
        is_dynamic=quant_mode == DYNAMIC,
        activates_left=attrs["activate_left"],
        dst_type=attrs["dst_type"],
        round_mode=attrs["round_mode"],
        swiglu_mode=attrs["swiglu_mode"],
        clamp_limit=attrs["clamp_limit"],
        glu_alpha=attrs["glu_alpha"],
        glu_bias=attrs["glu_bias"],
    )


def missing_faults(call: Call, name: str, why: str) -> Iterator[Fault]:
    if name not in call.inputs:
        yield Fault(f"/inputs/{name}", f"{name} is missing, but {why} needs it")


def dequantiser_faults(call: Call, problem: Problem) -> Iterator[Fault]:
    """For an int32 x."""
    yield from missing_faults(call, "weight_scale", "an int32 x")
    scales = call.inputs.get("activation_scale")
    if scales and scales.elements != problem.rows:
        yield shape_fault(scales, f"hold {counted(problem.rows, 'element')}, one for each row of x")


def dynamic_offset_faults(problem: Problem) -> Iterator[Fault]:
    if problem.is_dynamic and problem.has_quant_offset:
        message = f'quant_offset is given, but quant_mode "{DYNAMIC}" takes none; leave it out'
        yield Fault("/inputs/quant_offset", message)


def swiglu_mode_faults(problem: Problem) -> Iterator[Fault]:
    if problem.swiglu_mode not in (0, 1):
        message = f"swiglu_mode is {problem.swiglu_mode}, but must be 0 or 1"
        yield Fault("/attrs/swiglu_mode", message, (0, 1))


def shape_rule(shapes: Sequence[Shape], meaning: str) -> str:
    return f"be {listed(map(show_shape, dict.fromkeys(shapes)))}: {meaning}"
