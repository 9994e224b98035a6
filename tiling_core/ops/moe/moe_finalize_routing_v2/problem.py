"""The rules of MoeFinalizeRoutingV2."""

from dataclasses import dataclass

from tiling_core.declare.call import Call
from tiling_core.declare.rules import shape_fault
from tiling_core.declare.scope import unbuilt
from tiling_core.engines.shapes import check_copy_limits, check_not_empty
from tiling_core.model.dtypes import BYTES
from tiling_core.model.errors import Fault
from tiling_core.model.wording import quote
from tiling_core.ops.moe._rules import (
    Outputs,
    exact_fault,
    output_fault,
    raise_any,
    rank_fault,
    weights_fault,
)

# The axes of expanded_x under each drop_pad_mode.
_PLAIN, _PADDED = ("rows", "hidden"), ("experts", "capacity", "hidden")
MODES = {0: _PLAIN, 1: _PADDED, 2: _PLAIN, 3: _PADDED}

SPECIAL_INPUTS = ("x", "a1", "a2", "v")
SPECIAL_RANGES = ("zero_expert_range", "copy_expert_range", "constant_expert_range")
NO_RANGE = [-1, -1]


@dataclass(slots=True)
class Problem:
    """Each of the `tokens` is the sum of `kept` rows. `experts` and `capacity` are 0 if unknown."""

    mode: int
    tokens: int
    kept: int
    hidden: int
    experts: int
    capacity: int
    leading_dimension: int
    element_bytes: int
    weight_dtype: str | None
    residuals: int
    has_bias: bool


def check(call: Call) -> tuple[Problem, Outputs]:
    _check_scope(call)
    inputs = call.inputs
    raise_any(
        _mode_fault(call),
        rank_fault(inputs["expanded_row_idx"], "tokens * k"),
        rank_fault(inputs.get("scales"), "tokens", "k"),
        rank_fault(inputs.get("bias"), "experts", "hidden"),
    )
    raise_any(weights_fault(inputs.get("scales"), inputs["expanded_row_idx"]))
    problem = _read(call)
    shape, chosen = (problem.tokens, problem.hidden), (problem.tokens, problem.kept)
    inferred = {"y": (shape, inputs["expanded_x"].dtype)}
    raise_any(
        _row_count_fault(call, problem),
        exact_fault(inputs.get("x1"), shape, "a residual has the output's shape"),
        exact_fault(inputs.get("x2"), shape, "a residual has the output's shape"),
        _companion_fault(call, "x2", "x1", "give a single residual as x1"),
        exact_fault(inputs.get("expert_idx"), chosen, "the shape of scales, or one column without"),
        _companion_fault(call, "bias", "expert_idx", "it tells which row of bias to add"),
        _bias_fault(call, problem),
        output_fault(call, inferred, "y"),
    )
    return problem, inferred


def _check_scope(call: Call) -> None:
    check_copy_limits(call)
    check_not_empty(call.inputs.values())
    for name in SPECIAL_INPUTS:
        if name in call.inputs:
            raise unbuilt(f"/inputs/{name}", f"{name} is given, for copy or constant experts")
    for name in SPECIAL_RANGES:
        if call.attrs[name] != NO_RANGE:
            raise unbuilt(f"/attrs/{name}", f"{name} is {quote(call.attrs[name])}, not {NO_RANGE}")


def _read(call: Call) -> Problem:
    inputs, mode = call.inputs, call.attrs["drop_pad_mode"]
    expanded, scales, bias = inputs["expanded_x"], inputs.get("scales"), inputs.get("bias")
    tokens, kept = scales.shape if scales else (inputs["expanded_row_idx"].elements, 1)
    if MODES[mode] is _PADDED:
        experts, capacity = expanded.shape[:2]
    else:
        experts, capacity = bias.shape[0] if bias else 0, 0
    return Problem(
        mode=mode,
        tokens=tokens,
        kept=kept,
        hidden=expanded.shape[-1],
        experts=experts,
        capacity=capacity,
        leading_dimension=expanded.shape[0],
        element_bytes=BYTES[expanded.dtype],
        weight_dtype=scales.dtype if scales else None,
        residuals=("x1" in inputs) + ("x2" in inputs),
        has_bias=bias is not None,
    )


def _mode_fault(call: Call) -> Fault | None:
    mode = call.attrs["drop_pad_mode"]
    fault = rank_fault(call.inputs["expanded_x"], *MODES[mode])
    return fault and fault._replace(message=f"{fault.message}, as drop_pad_mode is {mode}")


def _row_count_fault(call: Call, problem: Problem) -> Fault | None:
    """Only upstream's inference has this rule."""
    pairs = problem.tokens * problem.kept
    if problem.capacity or call.outputs or problem.leading_dimension == pairs:
        return None
    rule = f"have {pairs} rows, one for each of expanded_row_idx, unless the request gives outputs"
    return shape_fault(call.inputs["expanded_x"], rule)


def _companion_fault(call: Call, name: str, needed: str, advice: str) -> Fault | None:
    if name not in call.inputs or needed in call.inputs:
        return None
    return Fault(f"/inputs/{name}", f"{name} is given, so {needed} is needed too: {advice}")


def _bias_fault(call: Call, problem: Problem) -> Fault | None:
    bias = call.inputs.get("bias")
    if fault := exact_fault(bias, (problem.experts, problem.hidden), "one row for each expert"):
        return fault
    if bias and problem.experts < problem.kept:
        return shape_fault(bias, f"have at least {problem.kept} rows, the experts of one token")
    return None
