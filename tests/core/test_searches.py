"""The reduction's searches, and spreading, against scans that try every step."""

import math

from hypothesis import assume, given
from hypothesis import strategies as st

from tests.core.test_cover import LENGTHS, inputs_of, platforms
from tests.support import tensor, tiling_of
from tiling_core import TilingError
from tiling_core.model.arith import ceil_div, round_down, round_up
from tiling_core.request.registry import find_operator

# A scan may stop this far past the last step that could fit.
SOME_MORE = 100


def busy(kept, reduced, cores):
    working = kept * reduced // ceil_div(kept * reduced, cores)
    return (round_down(working, kept) if working > kept else working) / cores


def scan_kept(g, kernel, capacity, cores):
    count = len(g.dims)
    within = math.prod(g.padded[i] for i in range(g.line + 1, count) if i % 2)
    most = g.tiles(g.line, g.line_step) if g.line % 2 else math.prod(g.dims[1 : g.line : 2])
    for i in range(g.line // 2 * 2, -1, -2):
        limit = min(capacity // within, math.inf if count == 1 else 512 // kernel.max_bytes)
        raw = range(g.least_step(i), g.dims[i] + 1, 4 if count == 1 else 1)[: limit + SOME_MORE]
        steps = [round_down(step, g.grain_at(i)) for step in raw]
        fit = {s: busy(g.tiles(i, s), most, cores) for s in steps if s * g.after[i] <= limit}
        good = [s for s in fit if fit[s] > 0.95]
        best = max(good, key=None if count % 2 else fit.get, default=g.least_step(i))
        if not (len(fit) == len(set(steps)) and best == g.dims[i] and i):
            return i, max(best, 1)
    raise AssertionError


def scan_reduced(g, kept, capacity, cores):
    held = kept[1] * g.after[kept[0]]
    for i in reversed(range(1, g.line + 1, 2)):
        if held * g.after[i] * g.padded[i] > capacity:
            top = round_down(min(capacity // (held * g.after[i]), g.dims[i]), g.grain_at(i))
            steps = (round_down(s, g.grain_at(i)) for s in range(top, g.least_step(i), -1))
            return i, next(
                (s for s in steps if busy(g.tiles(*kept), g.tiles(i, s), cores) > 0.95), top
            )
    return None


def scan_growth(g, kernel, kept, budget, cores):
    room = min(budget.capacity // g.reduced, budget.result_bytes // kernel.max_bytes)
    for i in range(kept[0], -1, -2):
        best, first = (kept[1], kept[1] + 1) if i == kept[0] else (1, 1)
        steps = [
            round_up(step, g.grain_at(i))
            for step in range(first, g.dims[i] + 1)[: room + SOME_MORE]
        ]
        fit = [step for step in steps if step * g.after[i] <= room]
        for step in fit:
            tiles = g.tiles(i, step)
            if (
                step * g.after[i] <= 256 // kernel.min_bytes
                or tiles / round_up(tiles, cores) >= 0.95
            ):
                best = step
        if fit != steps or i == 0:
            return i, best
    raise AssertionError


@given(st.data(), platforms(), st.lists(LENGTHS, min_size=1, max_size=7))
def test_reduction_cuts(data, platform, shape):
    op = find_operator(data.draw(st.sampled_from(["ReduceSum", "ReduceProd", "ReduceAll"])))
    axes = data.draw(st.lists(st.integers(0, len(shape) - 1), unique=True))
    inputs = inputs_of(data, op, [shape]) | {"axes": tensor("int64", value=axes)}
    try:
        tiling = tiling_of(op.name, {"platform": platform, "inputs": inputs})
    except TilingError:
        assume(False)
    plan, kernel, cores = (
        tiling.figures.plan,
        tiling.figures.problem.kernel,
        tiling.call.platform.aiv_cores,
    )
    kept = scan_kept(plan.geometry, kernel, plan.budget.capacity, cores)
    reduced = scan_reduced(plan.geometry, kept, plan.budget.capacity, cores)
    if reduced is None:
        kept, reduced = scan_growth(plan.geometry, kernel, kept, plan.budget, cores), (-1, 1)
    assert [(cut.position, cut.step) for cut in (plan.kept, plan.reduced)] == [kept, reduced]


@given(platforms(), st.lists(st.integers(2, 200), min_size=3, max_size=3))
def test_spreading(platform, dims):
    def tiles(capacity):
        axis = max([a for a in range(3) if math.prod(dims[a:]) > capacity], default=0)
        step = capacity // math.prod(dims[axis + 1 :])
        return ceil_div(dims[axis], step) * math.prod(dims[:axis])

    inputs = {"x1": tensor("half", *dims), "x2": tensor("half", dims[1], 1)}
    try:
        plan = tiling_of("FloorMod", {"platform": platform, "inputs": inputs}).figures.plan
    except TilingError:
        assume(False)
    assume(plan.limit == "spread")
    goal, capacity = round_up(tiles(plan.room), plan.platform.aiv_cores), plan.room - 128
    while capacity > 512 and tiles(capacity) < goal:
        capacity -= 128
    assert plan.capacity == round_up(capacity + 128, 128)
