"""The rules of MoeGatingTopKSoftmax."""

from typing import NamedTuple

from tiling_core.declare.call import Call
from tiling_core.declare.rules import empty_faults, shape_fault
from tiling_core.declare.signature import Row
from tiling_core.engines.rows import padded_length
from tiling_core.engines.shapes import check_copy_limits
from tiling_core.engines.sort import SORT_RUN
from tiling_core.model.arith import round_up
from tiling_core.model.errors import Fault
from tiling_core.model.tensors import Tensor, show_shape
from tiling_core.model.wording import counted
from tiling_core.ops.moe._rules import FLOATS, Outputs, exact_fault, raise_any, range_fault

ROWS = [Row((dtype, "bool", dtype, "int32", "int32")) for dtype in FLOATS]
_MOST_KEPT = 1024


class Problem(NamedTuple):
    """The UB holds a row `padded` to whole sort runs, and `kept_padded` 4-byte results for it."""

    x: Tensor
    tokens: int
    experts: int
    padded: int
    kept: int
    kept_padded: int
    has_finished: bool

    def describe(self) -> str:
        padding = f" ({self.padded} with padding)" if self.padded > self.experts else ""
        return (
            f"x has {counted(self.tokens, 'token')}, a row each, and each keeps {self.kept} of "
            f"{counted(self.experts, 'expert')}{padding}."
        )


def check(call: Call) -> tuple[Problem, Outputs]:
    check_copy_limits(call)
    x, kept = call.inputs["x"], call.attrs["k"]
    rule = "have rank 2 or 3: [tokens, experts] or [batch, tokens, experts]"
    raise_any(None if len(x.shape) in (2, 3) else shape_fault(x, rule), *empty_faults(call, [x]))
    leading, experts = x.shape[:-1], x.shape[-1]
    why = "the experts in x" if experts <= _MOST_KEPT else "the most that the kernel keeps"
    raise_any(
        exact_fault(call.inputs.get("finished"), leading, "one flag for each row of x"),
        range_fault(call, "k", min(experts, _MOST_KEPT), why),
        *(_output_fault(output, x) for output in (call.outputs or {}).values()),
    )
    problem = Problem(
        x=x,
        tokens=x.elements // experts,
        experts=experts,
        padded=round_up(experts, SORT_RUN),
        kept=kept,
        kept_padded=padded_length(kept, element_bytes=4),
        has_finished="finished" in call.inputs,
    )
    shape = (*leading, kept)
    return problem, {
        "y": (shape, x.dtype),
        "expert_idx": (shape, "int32"),
        "row_idx": (shape, "int32"),
    }


def _output_fault(output: Tensor, x: Tensor) -> Fault | None:
    if output.shape[:-1] == x.shape[:-1]:
        return None
    return shape_fault(output, f"match x {show_shape(x.shape)} in all but its last dimension")
