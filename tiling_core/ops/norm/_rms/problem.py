"""The rules of the RMS norms, and the problem that they leave."""

from typing import NamedTuple

from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.rules import empty_faults, shape_fault
from tiling_core.declare.signature import Attr, Port, Signature
from tiling_core.engines.shapes import likeness_faults
from tiling_core.model.dtypes import BYTES
from tiling_core.model.errors import Fault, refusal
from tiling_core.model.platforms import A2, A3, Platform
from tiling_core.model.tensors import Tensor, show_shape
from tiling_core.ops.norm._shapes import (
    Matrix,
    as_matrix,
    gamma_faults,
    rank_faults,
    statistic_shape,
)

_RESERVED_UB_BYTES = 1024

# The limits of the small-batch variant: on a row, and on the one or two axes before it.
_SMALL_BATCH_LENGTH = 5120
_SMALL_BATCH_AXES = (512, 8)

GAMMA = Port("gamma", "the scale; its shape is the trailing axes that are normalised")
RSTD = Port("rstd", "1 / sqrt(mean square + epsilon) of each row")
EPSILON = Attr("epsilon", "float", "added to the mean square; not negative", 1e-6)
SIGNATURE = Signature(
    inputs=[Port("x", "the values, of 1 to 8 axes"), GAMMA],
    outputs=[Port("y", "the result, in the shape of x"), RSTD],
    attrs=[EPSILON],
)


class Problem(NamedTuple):
    """`form_key` is what leaving outputs out adds to the key of an Add operator."""

    x: Matrix
    gamma_bytes: int
    epsilon: float
    is_small_batch: bool
    form_key: int = 0


def usable_ub(platform: Platform) -> int:
    return platform.ub_bytes - _RESERVED_UB_BYTES


def check(call: Call) -> tuple[Problem, Inferred]:
    x, gamma = call.inputs["x"], call.inputs["gamma"]
    matrix = as_matrix(call, x, len(gamma.shape))
    faults = input_faults(call, x) + gamma_faults(gamma, x)
    if call.outputs:
        faults += likeness_faults(x, [call.outputs["y"]]) + _rstd_faults(call.outputs["rstd"], x)
    if faults:
        raise refusal(*faults)
    rstd_shape = statistic_shape(x, len(gamma.shape))
    return make_problem(call, x, matrix), {"y": (x.shape, x.dtype), "rstd": (rstd_shape, "float32")}


def input_faults(call: Call, x: Tensor) -> list[Fault]:
    faults = rank_faults(x) + empty_faults(call, [x])
    if (epsilon := call.attrs["epsilon"]) < 0:
        faults.append(Fault("/attrs/epsilon", f"epsilon is {epsilon:g}, but must not be negative"))
    return faults


def _rstd_faults(rstd: Tensor, x: Tensor) -> list[Fault]:
    """Quirk: upstream compares the axes that rstd has, and not how many they are."""
    lengths = x.shape + (1,) * len(rstd.shape)
    if all(given in (1, length) for given, length in zip(rstd.shape, lengths, strict=False)):
        return []
    return [shape_fault(rstd, f"be 1, or as long as x {show_shape(x.shape)}, on each axis")]


def make_problem(call: Call, x: Tensor, matrix: Matrix, form_key: int = 0) -> Problem:
    gamma = call.inputs["gamma"]
    is_small_batch = (
        call.platform.family in (A2, A3)
        and matrix.element_bytes == BYTES[gamma.dtype] == 2
        and len(gamma.shape) == 1
        and matrix.length <= _SMALL_BATCH_LENGTH
        and len(x.shape) in (2, 3)
        and all(size <= most for size, most in zip(x.shape[:-1], _SMALL_BATCH_AXES, strict=False))
    )
    return Problem(matrix, BYTES[gamma.dtype], call.attrs["epsilon"], is_small_batch, form_key)
