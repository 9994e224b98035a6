"""The plan that every template of MoeInitRoutingV3 makes, and its sentences and shares."""

from collections.abc import Callable
from dataclasses import dataclass

from tiling_core.declare.template import Declined, Launch, Readback, Shares, Template
from tiling_core.engines.rows import dealt_shares, describe_deal, describe_passes
from tiling_core.engines.sort import describe_sort
from tiling_core.model.hardware import BLOCK_BYTES, WORKSPACE_BYTES
from tiling_core.model.platforms import Platform
from tiling_core.model.wording import counted
from tiling_core.ops.moe._schedule import Schedule
from tiling_core.ops.moe.moe_init_routing_v3.problem import (
    DYNAMIC,
    TO_MX,
    Problem,
)
from tiling_core.ops.moe.moe_init_routing_v3.stages import Copying, Stages

EMPTY_KEY = 3000000
# What drop_pad_mode 1 adds to a key.
PADDING_TERM = 100
INDEX_KINDS = ("gather indexes", "scatter indexes")
SORT_KINDS = ("one sort", "sorts that are merged")

_WORKSPACE_PAIR_BYTES, _WORKSPACE_CORE_BYTES = 28, 64
_NOT_EMPTY = Declined("there are rows to route")


@dataclass(slots=True)
class Plan:
    """An empty request has no `stages`. The fields after them belong to one family each."""

    key: int
    block_dim: int
    workspace: int
    stages: Stages | None = None
    mapping: Schedule | None = None
    padding: Copying | None = None
    filters_first: bool = False
    input_buffers: int | None = None


def plan_of(problem: Problem, platform: Platform, key: int, stages: Stages) -> Plan:
    workspace = (
        WORKSPACE_BYTES
        + _WORKSPACE_PAIR_BYTES * problem.pairs
        + _WORKSPACE_CORE_BYTES * platform.aiv_cores
        + 4 * problem.active_experts
        + BLOCK_BYTES
    )
    if problem.mode in (DYNAMIC, TO_MX):
        workspace += 4 * stages.cores * problem.hidden
    return Plan(key, stages.cores, workspace, stages)


def _plan_empty(problem: Problem, platform: Platform) -> Plan | Declined:
    if not problem.is_empty:
        return _NOT_EMPTY
    return Plan(EMPTY_KEY, block_dim=1, workspace=WORKSPACE_BYTES)


def _steps(problem: Problem, plan: Plan) -> list[str]:
    stages = plan.stages
    if stages is None:
        return ["One core is launched, and it has no rows to copy."]
    served = f"{problem.active_experts} of" if problem.is_expert_parallel else "all of"
    return [
        f"expert_idx holds {counted(problem.pairs, 'pair')} of a token and an expert, "
        f"{problem.kept} for each token, and this rank serves {served} "
        f"{counted(problem.experts, 'expert')}.",
        describe_sort(stages.sort, "pair"),
        f"Then the pairs are counted by expert, and each one's row is {problem.mode}.",
        describe_deal(stages.deal, "pair"),
        describe_passes(stages.copying.pairs.run, unit="pair"),
        describe_passes(stages.copying.columns, "A row", "element"),
    ]


def _shares(problem: Problem, readback: Readback) -> Shares | None:
    if problem.is_empty:
        return None
    stage = readback.decoded["gatherOutComputeParamsOp"]
    per_core, last = stage["perCoreIndicesElements"], stage["lastCoreIndicesElements"]
    return dealt_shares(problem.pairs, stage["needCoreNum"], per_core, last, "pairs")


def templates(
    launch: Callable[[Problem, Plan], Launch],
    *ways: tuple[str, str, Callable[[Problem, Platform], Plan | Declined]],
) -> list[Template[Problem, Plan]]:
    """Make a family's templates from the name, `when` and plan of each but the empty one."""
    empty = ("empty", "where x or expert_idx is empty", _plan_empty)
    return [
        Template(name=name, when=when, plan=plan, launch=launch, steps=_steps, shares=_shares)
        for name, when, plan in (empty, *ways)
    ]
