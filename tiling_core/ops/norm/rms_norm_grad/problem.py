"""The rules of RmsNormGrad, and the problem that they leave."""

import math
from typing import NamedTuple

from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.rules import empty_faults, shape_fault
from tiling_core.declare.scope import unbuilt
from tiling_core.engines.shapes import likeness_faults
from tiling_core.model.errors import Fault, refusal
from tiling_core.model.formats import ND
from tiling_core.model.platforms import A5
from tiling_core.model.tensors import Tensor, show_shape
from tiling_core.ops.norm._shapes import (
    Matrix,
    as_matrix,
    gamma_faults,
    rank_faults,
    statistic_shape,
)


class Problem(NamedTuple):
    x: Matrix
    deterministic: bool


def check(call: Call) -> tuple[Problem, Inferred]:
    x, gamma, outputs = call.inputs["x"], call.inputs["gamma"], call.outputs or {}
    matrix = as_matrix(call, x, len(gamma.shape))
    if matrix.length == 0:
        raise unbuilt(f"{x.pointer}/shape", f"the rows of x {show_shape(x.shape)} have no elements")
    faults = rank_faults(x) + likeness_faults(x, [call.inputs["dy"], outputs.get("dx")])
    faults += gamma_faults(gamma, x) or _rstd_faults(call.inputs["rstd"], x, len(gamma.shape))
    faults += likeness_faults(gamma, [outputs.get("dgamma")])
    faults += _format_faults(call) if call.platform.family == A5 else empty_faults(call, [x])
    if faults:
        raise refusal(*faults)
    inferred = {"dx": (x.shape, x.dtype), "dgamma": (gamma.shape, "float32")}
    return Problem(matrix, call.deterministic), inferred


def _rstd_faults(rstd: Tensor, x: Tensor, row_axes: int) -> list[Fault]:
    leading = x.shape[:-row_axes]
    padded = rstd.shape + (1,) * len(leading)
    if padded[: len(leading)] == leading and rstd.elements == math.prod(leading):
        return []
    usual = show_shape(statistic_shape(x, row_axes))
    return [shape_fault(rstd, f"hold one value for each row of x, as {usual} does")]


def _format_faults(call: Call) -> list[Fault]:
    return [
        Fault(
            f"{tensor.pointer}/format",
            f"{name} has the format {tensor.format}, but on {A5} {call.op} takes only {ND}",
            [ND],
        )
        for name, tensor in call.inputs.items()
        if tensor.format != ND
    ]
