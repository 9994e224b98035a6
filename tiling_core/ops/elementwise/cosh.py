"""Cosh's own tiler: every core is offered work, however little there is."""

from tiling_core.declare.operator import Readback, Template
from tiling_core.engines import elementwise as engine
from tiling_core.engines.common import ARCHS, ub_too_small
from tiling_core.engines.elementwise.tiler import Elementwise, Plan, describe_kernel
from tiling_core.engines.elementwise.wire import Layout
from tiling_core.engines.split import Split, describe_split, split_across_cores
from tiling_core.model.arith import ceil_div, round_down, round_up, runs
from tiling_core.model.platforms import Platform
from tiling_core.wire.structs import INT64, Member, Struct

_RUN_GRANULE = 32
_PASS_GRANULE = 64

LAYOUT = Layout(
    Struct(
        "CoshTilingData",
        Member(INT64, "totalNum", "elements in all"),
        Member(INT64, "blockFactor", "elements on each core but the last"),
        Member(INT64, "ubFactor", "elements in one pass through the UB"),
    ),
    lambda problem, plan: {
        "totalNum": problem.elements,
        "blockFactor": plan.split.per_core,
        "ubFactor": plan.chunk,
    },
)


def _plan(problem: Elementwise, platform: Platform) -> Plan:
    if problem.elements == 0:
        return Plan(platform, 1, Split(1, 0, 0), 0)
    buffers, size = problem.kernel.buffers, problem.kernel.max_bits // 8
    room = round_down(platform.ub_bytes // (buffers * size), _PASS_GRANULE)
    if room == 0:
        raise ub_too_small(platform, 0, buffers, _PASS_GRANULE * size)
    split = split_across_cores(problem.elements, platform.aiv_cores, _RUN_GRANULE)
    chunk = min(room, round_up(split.per_core, _PASS_GRANULE))
    return Plan(platform, platform.aiv_cores, split, chunk)


def _steps(problem: Elementwise, plan: Plan) -> list[str]:
    if problem.elements == 0:
        return [
            "x is empty: one core is launched and does nothing.",
            describe_kernel(problem.kernel),
        ]
    passes = ceil_div(plan.split.per_core, plan.chunk)
    return [
        describe_split(plan.split, problem.elements, plan.worthwhile, _RUN_GRANULE),
        f"A whole run fits the UB, so it is one pass of up to {plan.chunk} elements."
        if passes == 1
        else f"A UB of {plan.platform.ub_bytes} bytes, shared by {problem.kernel.buffers} buffers, "
        f"limits a pass to {plan.chunk} elements, so a run takes {passes}.",
        describe_kernel(problem.kernel),
    ]


def _shares(_: Elementwise, tiling: Readback) -> list[int]:
    cores, each = tiling.block_dim or 0, tiling.decoded["blockFactor"]
    return runs(cores, each, tiling.decoded["totalNum"] - (cores - 1) * each)


TEMPLATE = Template(
    name="Cosh",
    archs=ARCHS,
    when="on architecture 3510",
    plan=_plan,
    launch=engine.TEMPLATE.launch,
    steps=_steps,
    work=engine.TEMPLATE.work,
    shares=_shares,
)
