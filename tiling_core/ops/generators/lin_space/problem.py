"""LinSpace's rules, and what both of its tilers share."""

import math
from dataclasses import dataclass

from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.signature import Row
from tiling_core.model.arith import f32
from tiling_core.model.errors import Fault, refusal, refuse
from tiling_core.model.hazards import VALUE_CHANGED
from tiling_core.model.values import FLOAT16_MAX
from tiling_core.model.wording import counted

# In the order of the hundreds of the memory-based keys.
DTYPES = ("float32", "float16", "int8", "uint8", "int16", "int32", "bfloat16")
ROWS = [Row((dtype,) * 3) for dtype in DTYPES]


@dataclass(slots=True)
class Problem:
    """`start` and `stop` are binary32. `wide_count` says that `num` came as an int64."""

    start: float
    stop: float
    elements: int
    wide_count: bool
    dtype: str


def check(call: Call) -> tuple[Problem, Inferred]:
    start, stop, num = call.inputs["start"], call.inputs["stop"], call.inputs["num"]
    if not (start.value and stop.value and num.value) or (
        len(start.value) + len(stop.value) + len(num.value) != 3
    ):
        raise refusal(*_content_faults(call))
    elements = num.value[0]
    if elements < 0:
        raise refuse("/inputs/num/value", f"num is {elements}, but a count must be 0 or more")
    first, last = f32(start.value[0]), f32(stop.value[0])
    if start.dtype == "float16":
        first, last = _saturate(call, "start", first), _saturate(call, "stop", last)
    problem = Problem(first, last, elements, num.dtype == "int64", start.dtype)
    return problem, {"output": ((elements,), start.dtype)}


def _content_faults(call: Call) -> list[Fault]:
    return [
        Fault(
            f"{tensor.pointer}/value",
            f"{name} has {counted(len(tensor.value or ()), 'value')}, but the tiler reads exactly "
            f'one, as in {{"dtype": "{tensor.dtype}", "value": 1}}',
        )
        for name, tensor in call.inputs.items()
        if len(tensor.value or ()) != 1
    ]


def _saturate(call: Call, name: str, value: float) -> float:
    """Quirk: upstream's float16 type knows no infinity or NaN."""
    if math.isfinite(value):
        return value
    read = -FLOAT16_MAX if value < 0 else FLOAT16_MAX
    message = f"{name} is {value}, which upstream reads from float16 as {read:g}"
    call.warnings.append(VALUE_CHANGED.warning(message))
    return read


def step_between(start: float, stop: float, elements: int) -> float:
    return f32(f32(stop - start) / f32(elements - 1)) if elements > 1 else 0.0
