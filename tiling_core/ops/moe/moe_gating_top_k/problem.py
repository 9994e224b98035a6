"""The rules of MoeGatingTopK."""

from typing import NamedTuple

from tiling_core.declare.call import Call
from tiling_core.declare.rules import shape_fault
from tiling_core.engines.shapes import check_copy_limits, check_not_empty
from tiling_core.engines.sort import SORT_RUN
from tiling_core.model.arith import round_up
from tiling_core.model.errors import Fault
from tiling_core.model.platforms import A5
from tiling_core.ops.moe._rules import (
    Outputs,
    attr_fault,
    exact_fault,
    output_fault,
    raise_any,
    range_fault,
    rank_fault,
)

SOFTMAX, SIGMOID, SOFTPLUS = range(3)
BEST_TWO = 1
_MOST_EXPERTS = 2048


class Groups(NamedTuple):
    """The experts form `number` groups of `size`, of which a token keeps the best `kept`."""

    number: int
    size: int
    kept: int

    @property
    def padded_size(self) -> int:
        return round_up(self.size, SORT_RUN)

    @property
    def is_flat(self) -> bool:
        """Whether the groups change nothing in the choice."""
        return self.kept == self.number or self.size == 1


class Problem(NamedTuple):
    tokens: int
    experts: int
    kept: int
    groups: Groups
    has_bias: bool
    group_scoring: int
    scoring: int
    renormalises: int
    writes_scores: bool
    scaling: float
    epsilon: float


def check(call: Call) -> tuple[Problem, Outputs]:
    check_copy_limits(call)
    check_not_empty(call.inputs.values())
    x, attrs = call.inputs["x"], call.attrs
    raise_any(rank_fault(x, "tokens", "experts"))
    tokens, experts = x.shape
    raise_any(
        shape_fault(x, f"have at most {_MOST_EXPERTS} experts")
        if experts > _MOST_EXPERTS
        else None,
        exact_fault(call.inputs.get("bias"), (experts,), "one value for each expert of x"),
        range_fault(call, "k", experts, "the experts in x"),
        _grouping_fault(call, experts),
        _scoring_fault(call),
    )
    problem = Problem(
        tokens=tokens,
        experts=experts,
        kept=attrs["k"],
        groups=_read_groups(call, experts),
        has_bias="bias" in call.inputs,
        group_scoring=attrs["group_select_mode"],
        scoring=attrs["norm_type"],
        renormalises=attrs["renorm"],
        writes_scores=attrs["out_flag"],
        scaling=attrs["routed_scaling_factor"],
        epsilon=attrs["eps"],
    )
    return problem, _infer(call, problem)


def _grouping_fault(call: Call, experts: int) -> Fault | None:
    groups = call.attrs["group_count"]
    if groups < 1 or experts % groups:
        return attr_fault(call, "group_count", f"be positive and divide the {experts} experts of x")
    return range_fault(call, "k_group", groups, "which is group_count")


def _scoring_fault(call: Call) -> Fault | None:
    if call.attrs["norm_type"] != SOFTPLUS or call.platform.family == A5:
        return None
    rule = f"be 0 or 1 on {call.platform.name}: only Ascend950 has softplus"
    return attr_fault(call, "norm_type", rule)._replace(allowed=(SOFTMAX, SIGMOID))


def _read_groups(call: Call, experts: int) -> Groups:
    number = call.attrs["group_count"]
    groups = Groups(number, experts // number, kept=call.attrs["k_group"])
    why = f"the experts in k_group {groups.kept} groups of {groups.size}"
    too_many_kept = range_fault(call, "k", groups.kept * groups.size, why)
    if groups.is_flat and call.platform.family == A5:
        groups = Groups(number=1, size=experts, kept=1)
    raise_any(too_many_kept, _group_size_fault(call, groups))
    return groups


def _group_size_fault(call: Call, groups: Groups) -> Fault | None:
    if call.attrs["group_select_mode"] == BEST_TWO and groups.size == 1:
        rule = "be 0 where a group has one expert, as 1 adds up a group's best two"
        return attr_fault(call, "group_select_mode", rule)
    if not groups.is_flat and groups.number * groups.padded_size > _MOST_EXPERTS:
        rule = (
            f"be smaller: each group of {groups.size} is padded to {groups.padded_size}, which "
            f"makes {groups.number * groups.padded_size} scores, and {_MOST_EXPERTS} is the most"
        )
        return attr_fault(call, "group_count", rule)
    return None


def _infer(call: Call, problem: Problem) -> Outputs:
    x, chosen = call.inputs["x"], (problem.tokens, problem.kept)
    inferred = {
        "y": (chosen, x.dtype),
        "expert_idx": (chosen, "int32"),
        "out": (x.shape, "float32"),
    }
    if call.outputs:
        raise_any(
            output_fault(call, inferred, "y"),
            output_fault(call, inferred, "expert_idx"),
            output_fault(call, inferred, "out")
            if problem.writes_scores
            else rank_fault(call.outputs["out"], "tokens", "experts"),
        )
    return inferred
