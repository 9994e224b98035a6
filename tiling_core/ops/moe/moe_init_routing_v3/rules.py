"""The rules of MoeInitRoutingV3, and the limits of what is covered."""

from collections.abc import Iterator

from tiling_core.declare.call import Call
from tiling_core.declare.rules import shape_fault
from tiling_core.declare.scope import unbuilt
from tiling_core.engines.shapes import check_copy_limits, shown
from tiling_core.model.arith import KIB
from tiling_core.model.errors import Fault
from tiling_core.model.hazards import OUTPUT_DIFFERS
from tiling_core.model.platforms import A5
from tiling_core.model.tensors import Tensor
from tiling_core.model.wording import listed
from tiling_core.ops.moe._rules import (
    FLOATS,
    Outputs,
    attr_fault,
    exact_fault,
    output_fault,
    raise_any,
    range_fault,
    rank_fault,
)
from tiling_core.ops.moe.moe_init_routing_v3.problem import (
    COPY,
    DYNAMIC,
    EXPERT_AND_COUNT,
    MODES,
    MX_BLOCK,
    MX_COPY,
    MX_DTYPES,
    STATIC,
    TO_MX,
    Problem,
    infer,
    mx_scale_shape,
)

_A2_QUANT_MODES = (-1, 0, 1)
_UNBUILT_A5_QUANT_MODES = (6, 7, 8, 11, 12, 13)
_QUANTISABLE = {STATIC: FLOATS, DYNAMIC: FLOATS, TO_MX: ("float16", "bfloat16")}
_MOST_EXPERTS, _MOST_LISTED_EXPERTS = 10240, 5120
_A5_RESERVED_BYTES, _LEAST_USABLE_BYTES = 64 * KIB, 96 * KIB
_PAIR_LIMIT = 2**26


def check(call: Call) -> tuple[Problem, Outputs]:
    _check_scope(call)
    raise_any(
        _quant_mode_fault(call),
        range_fault(call, "expert_num", _MOST_EXPERTS, "the number of experts in the model")
        or _expert_range_fault(call),
        _counts_flag_fault(call),
        *_token_faults(call.inputs["x"], call.inputs["expert_idx"]),
    )
    problem = _read(call)
    raise_any(
        _active_num_fault(call, problem), _dtype_fault(problem), *_scale_faults(call, problem)
    )
    inferred = infer(problem)
    if call.outputs:
        raise_any(*_output_faults(call, problem, inferred))
        _warn_of_other_dtypes(call, inferred)
    _check_size(call, problem)
    return problem, inferred


def _is_a5(call: Call) -> bool:
    return call.platform.family == A5


def _usable_ub(call: Call) -> int:
    return call.platform.ub_bytes - (_A5_RESERVED_BYTES if _is_a5(call) else 0)


def _active_experts(call: Call) -> range:
    return range(*call.attrs["active_expert_range"] or [call.attrs["expert_num"]])


def _read(call: Call) -> Problem:
    x, attrs = call.inputs["x"], call.attrs
    (tokens, hidden), kept = x.shape, call.inputs["expert_idx"].shape[1]
    mode, rows = MODES[attrs["quant_mode"]], tokens * kept
    if attrs["active_num"] > 0 and not _is_a5(call):
        rows = min(rows, attrs["active_num"])
    return Problem(
        x=x,
        scale=call.inputs.get("scale"),
        has_offset="offset" in call.inputs,
        tokens=tokens,
        hidden=hidden,
        kept=kept,
        rows=rows,
        experts=attrs["expert_num"],
        active=_active_experts(call),
        capacity=attrs["expert_capacity"],
        quant_mode=attrs["quant_mode"],
        mode=MX_COPY if mode == COPY and x.dtype in MX_DTYPES else mode,
        count_type=attrs["expert_tokens_num_type"],
        writes_counts=attrs["expert_tokens_num_flag"],
        index_type=attrs["row_idx_type"],
        ub_bytes=_usable_ub(call),
    )


def _check_scope(call: Call) -> None:
    check_copy_limits(call)
    if call.attrs["drop_pad_mode"]:
        raise unbuilt("/attrs/drop_pad_mode", "drop_pad_mode is 1, a capacity for each expert")
    if _is_a5(call) and call.attrs["quant_mode"] in _UNBUILT_A5_QUANT_MODES:
        what = f"quant_mode is {call.attrs['quant_mode']}, not {listed(MODES)}"
        raise unbuilt("/attrs/quant_mode", what)
    if _usable_ub(call) < _LEAST_USABLE_BYTES:
        what = (
            f"ub_bytes is {call.platform.ub_bytes}, of which this kernel may use "
            f"{_usable_ub(call)}, below {_LEAST_USABLE_BYTES}"
        )
        raise unbuilt("/platform/ub_bytes", what)


def _check_size(call: Call, problem: Problem) -> None:
    if problem.pairs >= _PAIR_LIMIT:
        what = f"expert_idx has {problem.pairs} elements, which is 2^26 or more"
        raise unbuilt("/inputs/expert_idx/shape", what)
    if not problem.is_empty:
        return
    empty = problem.x if problem.hidden == 0 else call.inputs["expert_idx"]
    what = f"{shown(empty)} is empty"
    if not _is_a5(call) and problem.tokens:
        raise unbuilt(f"{empty.pointer}/shape", f"{what}, though it has tokens")
    if 0 < call.attrs["active_num"] < problem.pairs:
        raise unbuilt("/attrs/active_num", f"{what}, and active_num drops some of its rows")


def _quant_mode_fault(call: Call) -> Fault | None:
    allowed = tuple(MODES) if _is_a5(call) else _A2_QUANT_MODES
    if call.attrs["quant_mode"] in allowed:
        return None
    rule = f"be {listed(allowed)} on {call.platform.name}"
    return attr_fault(call, "quant_mode", rule)._replace(allowed=allowed)


def _expert_range_fault(call: Call) -> Fault | None:
    bounds, experts = call.attrs["active_expert_range"], call.attrs["expert_num"]
    is_legal = len(bounds) == 2 and 0 <= bounds[0] < bounds[1] <= experts
    if not is_legal and (bounds or _is_a5(call)):
        rule = f"be [first, end] with 0 <= first < end <= expert_num, such as [0, {experts}]"
        return attr_fault(call, "active_expert_range", rule)
    highest = experts if _is_a5(call) else _active_experts(call).stop
    if call.attrs["expert_tokens_num_type"] == EXPERT_AND_COUNT and highest > _MOST_LISTED_EXPERTS:
        rule = f"be 0 or 1 with {highest} experts: 2 lists at most {_MOST_LISTED_EXPERTS}"
        return attr_fault(call, "expert_tokens_num_type", rule)
    return None


def _counts_flag_fault(call: Call) -> Fault | None:
    if call.attrs["expert_tokens_num_flag"] or not _is_a5(call):
        return None
    return attr_fault(call, "expert_tokens_num_flag", "be true: Ascend950 always writes the counts")


def _token_faults(x: Tensor, chosen: Tensor) -> tuple[Fault | None, ...]:
    ranks = rank_fault(x, "tokens", "hidden"), rank_fault(chosen, "tokens", "k")
    if any(ranks) or x.shape[0] == chosen.shape[0]:
        return ranks
    return (shape_fault(chosen, f"have {x.shape[0]} rows, one for each token of x"),)


def _active_num_fault(call: Call, problem: Problem) -> Fault | None:
    most_rows = call.attrs["active_num"]
    if _is_a5(call) and not problem.is_empty and most_rows not in (-1, problem.pairs):
        rule = f"be -1 or {problem.pairs}, the elements of expert_idx: Ascend950 drops no rows"
        return attr_fault(call, "active_num", rule)
    if most_rows < -1:
        return attr_fault(call, "active_num", "be the most rows to write, or -1 for all")
    return None


def _dtype_fault(problem: Problem) -> Fault | None:
    allowed = _QUANTISABLE.get(problem.mode)
    if allowed is None or problem.x.dtype in allowed:
        return None
    message = f"x is {problem.x.dtype}, but quant_mode {problem.quant_mode} takes {listed(allowed)}"
    return Fault("/inputs/x/dtype", message, allowed)


def _scale_faults(call: Call, problem: Problem) -> Iterator[Fault | None]:
    scale, mode = problem.scale, problem.mode
    if mode == STATIC:
        for name in ("scale", "offset"):
            if name not in call.inputs:
                yield Fault(f"/inputs/{name}", f"quant_mode 0 needs {name}, a float32 of shape [1]")
            yield exact_fault(call.inputs.get(name), (1,), "quant_mode 0 has one for all of x")
    elif mode == COPY:
        yield exact_fault(scale, (problem.tokens,), "quant_mode -1 copies one for each token")
    elif mode == MX_COPY:
        shape = mx_scale_shape(problem.tokens, problem.hidden)
        yield exact_fault(scale, shape, f"one for every {MX_BLOCK} elements of x, in twos")
    elif mode == DYNAMIC:
        why = "quant_mode 1 takes a row for each active expert"
        shape = problem.active_experts, problem.hidden
        if _is_a5(call):
            yield exact_fault(scale, shape, why)
        elif scale and scale.shape != (1, problem.hidden):
            yield exact_fault(scale, shape, f"{why}, or one row for all")


def _output_faults(call: Call, problem: Problem, inferred: Outputs) -> Iterator[Fault | None]:
    yield output_fault(call, inferred, "expanded_x")
    yield output_fault(call, inferred, "expanded_row_idx")
    if problem.writes_counts:
        yield output_fault(call, inferred, "expert_tokens_count_or_cumsum")
    makes_scales = problem.mode in (DYNAMIC, TO_MX)
    if (problem.has_scale and problem.mode != STATIC) or (makes_scales and _is_a5(call)):
        yield output_fault(call, inferred, "expanded_scale")
    given = call.outputs["expanded_x"] if call.outputs else None
    makes_int8 = problem.mode in (STATIC, DYNAMIC)
    if given and makes_int8 and _is_a5(call) and given.dtype != "int8":
        message = f"expanded_x is {given.dtype}, but quant_mode {problem.quant_mode} makes int8"
        yield Fault(f"{given.pointer}/dtype", message, ["int8"])


def _warn_of_other_dtypes(call: Call, inferred: Outputs) -> None:
    """The dtype rows serve all modes, so a given output may match the row of another."""
    for name, given in (call.outputs or {}).items():
        dtype = inferred[name][1]
        if given.dtype != dtype:
            message = f"{name} is given as {given.dtype}, but would be inferred as {dtype}"
            call.warnings.append(OUTPUT_DIFFERS.warning(message))
