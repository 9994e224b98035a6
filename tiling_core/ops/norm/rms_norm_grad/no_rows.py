"""RmsNormGrad of no rows on Ascend950, which only writes zeros to dgamma."""

from typing import NamedTuple

from tiling_core.declare.scope import unbuilt
from tiling_core.declare.template import Declined, Launch, Readback, Shares, Template
from tiling_core.engines.rows import Passes, dealt_shares, describe_passes, in_passes
from tiling_core.model.arith import ceil_div, floor_power_of_two
from tiling_core.model.hardware import WORKSPACE_BYTES
from tiling_core.model.platforms import Platform
from tiling_core.model.wording import counted
from tiling_core.ops.norm.rms_norm_grad.problem import Problem
from tiling_core.wire.keys import PlainKey
from tiling_core.wire.scalars import UINT32, UINT64
from tiling_core.wire.structs import Member, Struct
from tiling_core.wire.wires import Wire

_KEY = 8000
_KEYS = PlainKey({_KEY: "no rows, so dgamma is zeroed"})
_MOST_FOR_ONE_CORE = 8192
_COLUMN_COST = 8

_STRUCT = Struct(
    "RmsNormGradEmptyTilingData",
    Member(UINT32, "usedCoreNumDG", "cores that get columns", "plan.cores"),
    Member(UINT64, "colsPerCoreDG", "columns on each core but the last", "plan.run.length"),
    Member(UINT64, "cols", "elements of dgamma", "problem.x.length"),
    Member(UINT32, "ubSize", "bytes of UB", "platform.ub_bytes"),
    Member(UINT64, "colsPerUBDG", "columns in a pass", "plan.run.each"),
    Member(
        UINT64,
        "coreUbBlockCount",
        "passes before a core's last",
        lambda figures: figures.plan.run.number - 1,
    ),
    Member(UINT64, "tailUbCols", "columns in a core's last pass", "plan.run.last"),
    Member(
        UINT64,
        "lastCoreBlockCount",
        "passes before the last core's last",
        lambda figures: figures.plan.last_run.number - 1,
    ),
    Member(UINT64, "lastCoreTailUbCols", "columns in that last pass", "plan.last_run.last"),
    Member(UINT64, "colsLastCoreDG", "columns on the last core", "plan.last_run.length"),
)
WIRE = Wire(_KEYS, [_STRUCT])


class _Plan(NamedTuple):
    available: int
    cores: int
    run: Passes
    last_run: Passes


def _plan(problem: Problem, platform: Platform) -> _Plan | Declined:
    if problem.x.rows:
        return Declined("x has rows")
    columns = problem.x.length
    cores = 1 if columns <= _MOST_FOR_ONE_CORE else platform.aiv_cores
    per_core = ceil_div(columns, cores)
    last = columns - per_core * (cores - 1)
    if last <= 0:
        what = f"x has no rows, and with {cores} cores the last gets none of {columns} columns"
        raise unbuilt("/platform/aiv_cores", what)
    fit = platform.ub_bytes // _COLUMN_COST
    per_pass = per_core if per_core <= fit else floor_power_of_two(fit)
    return _Plan(
        platform.aiv_cores, cores, in_passes(per_core, per_pass), in_passes(last, per_pass)
    )


def _launch(_: Problem, plan: _Plan) -> Launch:
    return Launch(
        key=_KEYS.pack(_KEY),
        block_dim=plan.available,
        workspaces=[WORKSPACE_BYTES],
        struct=_STRUCT,
        schedule_mode=1,
    )


def _steps(problem: Problem, plan: _Plan) -> list[str]:
    return [
        f"x has no rows, so the only work is to zero {counted(problem.x.length, 'column')} of "
        f"dgamma. One core does up to {_MOST_FOR_ONE_CORE}, and all share more.",
        describe_passes(plan.run, unit="column"),
        f"Block dim is {plan.available} whatever the number of cores with work. The key is {_KEY}.",
    ]


def _shares(problem: Problem, tiling: Readback) -> Shares:
    members = tiling.decoded
    return dealt_shares(
        problem.x.length,
        cores=members["usedCoreNumDG"],
        per_core=members["colsPerCoreDG"],
        last=members["colsLastCoreDG"],
        unit="columns",
    )


TEMPLATE = Template(
    name="empty", when="to an empty x", plan=_plan, launch=_launch, steps=_steps, shares=_shares
)
