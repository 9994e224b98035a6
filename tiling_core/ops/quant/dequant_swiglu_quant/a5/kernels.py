"""What Ascend950's kernels share: the cost of a row, and the digits of a key."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

from tiling_core.engines.rows import Fit, describe_misfit, fit_rows
from tiling_core.model.arith import round_up
from tiling_core.model.dtypes import BYTES
from tiling_core.model.errors import refuse
from tiling_core.model.hardware import BLOCK_BYTES, BLOCK_FLOATS, FLOAT_BYTES
from tiling_core.model.wording import listed
from tiling_core.ops.quant.dequant_swiglu_quant.a5.rules import ROUND_MODES
from tiling_core.ops.quant.dequant_swiglu_quant.problem import Problem
from tiling_core.wire.scalars import INT64
from tiling_core.wire.structs import Member

RESERVED_BYTES = 1024
ROUNDING = Member(
    INT64,
    "roundMode",
    ", ".join(f"{code} {mode}" for code, mode in enumerate(ROUND_MODES)),
    lambda figures: ROUND_MODES.index(figures.problem.round_mode),
)

# In the order of their digits in a key.
_BIASES = ("", "int32", "float32", "float16", "bfloat16")
_ROW_EXTRA_BYTES = 96


class Uses(NamedTuple):
    """The optional inputs that a key names. `bias` is a dtype's digit, or 0."""

    bias: int
    activation_scale: bool
    quant_scale: bool
    quant_offset: bool
    group_index: bool

    def describe(self, *, any_bias: bool = False) -> str:
        names = [name for name, is_used in self._asdict().items() if is_used]
        if self.bias and not any_bias:
            names[0] = f"a bias of {_BIASES[self.bias]}"
        return f"with {listed(names, 'and')}" if names else "with no optional input"


def uses_of(problem: Problem) -> Uses:
    return Uses(
        bias=_BIASES.index(problem.bias),
        activation_scale=problem.has_activation_scale,
        quant_scale=problem.has_quant_scale,
        quant_offset=problem.has_quant_offset,
        group_index=problem.groups > 0,
    )


def every_use(is_dynamic: bool) -> Iterator[Uses]:
    """List what the rules allow: a static kernel has quant_scale, and a dynamic one no offset."""
    either = (False, True)
    for uses in map(Uses._make, product(range(len(_BIASES)), either, either, either, either)):
        is_allowed = (not uses.quant_offset) if is_dynamic else uses.quant_scale
        if is_allowed:
            yield uses


def bias_bytes(problem: Problem) -> int:
    return BYTES[problem.bias] if problem.bias else 0


def float_row_bytes(problem: Problem) -> int:
    """Give the size of a row of y in float32."""
    return FLOAT_BYTES * round_up(problem.columns, BLOCK_FLOATS)


def fit_whole_rows(problem: Problem, room: int, extra_row_bytes: int) -> Fit:
    """Refuse an x of which not one row fits."""
    columns = problem.columns
    # Each half of x has two buffers, and so has y.
    row_bytes = (
        4 * round_up(columns * problem.element_bytes, BLOCK_BYTES)
        + 2 * round_up(columns, BLOCK_BYTES)
        + (FLOAT_BYTES + bias_bytes(problem)) * round_up(columns, BLOCK_FLOATS)
        + _ROW_EXTRA_BYTES
    )
    fit = fit_rows(room, row_bytes + extra_row_bytes)
    if fit.rows == 0:
        message = (
            f"rows of {columns} elements of y must fit the UB whole, but {describe_misfit(fit)}"
        )
        raise refuse("/inputs/x/shape", message)
    return fit
