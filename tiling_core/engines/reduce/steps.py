"""A reduction's plan in sentences."""

from tiling_core.engines.reduce.cuts import BUSY_ENOUGH, NO_CUT, Cut
from tiling_core.engines.reduce.geometry import LINE_BYTES, PARTIALS_BYTES
from tiling_core.engines.reduce.problem import Reduction
from tiling_core.engines.reduce.tiler import Plan
from tiling_core.engines.reduce.wire import key_of, uses_nddma
from tiling_core.model.tensors import show_shape
from tiling_core.model.wording import counted, quote
from tiling_core.wire.keys import describe_key

_REASONS = {
    "room": "the most that its share of the UB holds",
    "cores": f"chosen to keep {BUSY_ENOUGH:.0%} of the cores busy",
    "line": f"set by the {LINE_BYTES}-byte cache line, as no step keeps {BUSY_ENOUGH:.0%} of the "
    "cores busy and fits",
}


def steps(problem: Reduction, plan: Plan) -> list[str]:
    kinds = ", ".join(f"{n} {'reduced' if i % 2 else 'kept'}" for i, n in enumerate(problem.dims))
    sentences = [
        f"The input {show_shape(problem.shape)} is reduced over {_axes(problem)}. With neighbours "
        f"of one kind merged, and a kept position first, its positions are: {kinds}."
    ]
    if problem.extras.reason:
        sentences.append(problem.extras.reason)
    if problem.outputs == 0:
        sentences.append("The output is empty: every core is launched and does nothing.")
    elif 0 in problem.dims:
        sentences.append("The input is empty, so the kernel fills the output with a constant.")
        sentences += [_budget(plan), _cut(plan, plan.kept), _sharing(plan)]
    else:
        whole = "A tile holds the whole reduction, so no reduced position is cut."
        reduced = whole if plan.reduced is NO_CUT else _cut(plan, plan.reduced)
        sentences += [_budget(plan), _cut(plan, plan.kept), reduced, _sharing(plan)]
        if uses_nddma(problem, plan):
            sentences.append("Rows are shorter than 32 bytes, so the multi-dimensional DMA copies.")
    return [*sentences, f"The key is {describe_key(key_of(problem, plan))}."]


def _axes(problem: Reduction) -> str:
    reduced, named = sorted(set(problem.axes.reduced)), problem.axes.named
    tiled = f"axes {show_shape(reduced)}" if reduced else "no axis"
    if not named or [*named] == reduced:
        return tiled
    asked = f"axes {quote(named)}"
    if sorted({axis % len(problem.shape) for axis in named}) == reduced:
        return f"{asked}, counted from the front {show_shape(reduced)}"
    return f"{asked}; one element is left, so the tiler treats every axis as reduced"


def _budget(plan: Plan) -> str:
    return (
        f"A UB of {plan.platform.ub_bytes} bytes, less {PARTIALS_BYTES} for partial results, gives "
        f"load buffers of {plan.budget.load_bytes} bytes and result buffers of "
        f"{plan.budget.result_bytes}: a tile may hold {plan.budget.capacity} elements."
    )


def _cut(plan: Plan, cut: Cut) -> str:
    kind = "reduced" if cut.position % 2 else "kept"
    return (
        f"The {kind} position {cut.position}, of length {plan.geometry.dims[cut.position]}, is cut "
        f"into steps of {cut.step}, {_REASONS[cut.why]}: "
        f"{counted(plan.geometry.tiles(cut.position, cut.step), f'{kind} tile')}."
    )


def _sharing(plan: Plan) -> str:
    sharing = plan.sharing
    used = f"{sharing.cores} of {counted(plan.platform.aiv_cores, 'core')} get work"
    if sharing.groups == 1:
        return f"A core takes up to {counted(sharing.kept_per_core, 'kept tile')} whole, so {used}."
    return (
        f"There are fewer kept tiles than cores, so {sharing.groups} cores share each, taking "
        f"up to {counted(sharing.reduced_per_core, 'reduced tile')}; {used}. They add up "
        "through the workspace, so they are scheduled together."
    )
