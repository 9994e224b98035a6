"""The templates that share out elements, not tiles: a plain copy, and threads."""

from tiling_core.declare.template import Declined, Readback, Shares, Template
from tiling_core.engines.movement import spread_clause
from tiling_core.engines.rows import Spread
from tiling_core.model.arith import ceil_div, round_up, runs
from tiling_core.model.platforms import Platform
from tiling_core.model.wording import counted
from tiling_core.ops.movement.transpose import wire
from tiling_core.ops.movement.transpose.five_axes import for_threads, without_tiles
from tiling_core.ops.movement.transpose.problem import Problem, describe
from tiling_core.ops.movement.transpose.tiles import dealt_in
from tiling_core.ops.movement.transpose.wire import Cut, Plan

_SMALL_BYTES = 4_000_000
_RUN_BYTES = 128
_ORDER_CHANGES = Declined("the order of the elements changes")


def _plan_copy(problem: Problem, platform: Platform) -> Plan | Declined:
    if problem.rank > 1:
        return _ORDER_CHANGES
    cores = platform.aiv_cores if problem.elements >= platform.aiv_cores else 1
    each, rest = divmod(problem.elements, cores)
    buffer = Cut(piece=platform.ub_bytes // 2 // problem.element_bytes)
    return Plan(wire.COPY_KEY, cores, each, rest, without_tiles(problem), input_cut=buffer)


def _copy_steps(problem: Problem, plan: Plan) -> list[str]:
    dealt = spread_clause(Spread(plan.cores, plan.each, plan.rest), "element")
    return [
        describe(problem),
        f"Block dim is {plan.cores}, and {dealt}. Half of the UB holds {plan.input_cut.piece}.",
    ]


def _plan_threads(problem: Problem, platform: Platform) -> Plan | Declined:
    elements, size = problem.elements, problem.element_bytes
    if elements * size >= _SMALL_BYTES:
        return Declined(f"x has {elements * size} bytes, and the limit is {_SMALL_BYTES - 1}")
    # Quirk: the even share is rounded down first, so block dim can exceed the cores.
    each = round_up(elements // platform.aiv_cores, _RUN_BYTES // size) or 1
    cores = ceil_div(elements, each)
    return Plan(wire.THREADS_KEY, cores, each, elements % each, for_threads(problem))


def _thread_steps(problem: Problem, plan: Plan) -> list[str]:
    if plan.each == 1:
        sizing = "There are fewer elements than cores, so each takes one"
    else:
        sizing = (
            f"A core's run of y is an even share, rounded down to whole elements and then up to "
            f"{_RUN_BYTES} bytes: {counted(plan.each, 'element')}"
        )
    last = f", and the last core takes {plan.rest}" if plan.rest else ""
    return [describe(problem), f"{sizing}. Block dim is {plan.cores}{last}."]


def _thread_shares(problem: Problem, tiling: Readback) -> Shares:
    cores, each, last = dealt_in(tiling)
    return Shares(runs(cores, each, last or each), problem.elements)


COPY = Template(
    name="copy",
    when="where the order of the elements stays",
    plan=_plan_copy,
    launch=wire.launch,
    steps=_copy_steps,
    shares=lambda problem, tiling: Shares(dealt_in(tiling).shares, problem.elements),
)
THREADS = Template(
    name="threads",
    when=f"to a tensor of fewer than {_SMALL_BYTES} bytes",
    plan=_plan_threads,
    launch=wire.launch,
    steps=_thread_steps,
    shares=_thread_shares,
)
