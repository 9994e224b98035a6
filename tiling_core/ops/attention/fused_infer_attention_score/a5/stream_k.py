"""StreamK: live blocks shared by cost, with rows split where that saves enough."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from operator import sub

from tiling_core.declare.grid import Grid
from tiling_core.declare.template import Declined, Readback, Shares
from tiling_core.engines.attention.blocks import Blocks
from tiling_core.engines.attention.division import (
    Division,
    Policy,
    best_division,
    divide,
    one_idle_core,
)
from tiling_core.engines.attention.geometry import block_cost
from tiling_core.engines.attention.merging import Merge, assign_merges, assign_slots
from tiling_core.engines.attention.readback import Stretch, grid_from, shares_from
from tiling_core.model.arith import MIB
from tiling_core.model.platforms import Platform
from tiling_core.model.wording import counted
from tiling_core.ops.attention.fused_infer_attention_score import scope, wording
from tiling_core.ops.attention.fused_infer_attention_score.a5.check import Problem
from tiling_core.ops.attention.fused_infer_attention_score.a5.key import ratio_of
from tiling_core.ops.attention.fused_infer_attention_score.problem import CAUSAL, Attention

SQUARE, WIDE = (128, 128), (64, 256)
_BLOCKS_TO_SAVE = 9


@dataclass(slots=True)
class Choice:
    """Splitting rows must save more than `margin` on the `whole_load` of a plan without splits."""

    splitting: Division
    whole_load: int = 0
    margin: int = 0


@dataclass(slots=True)
class Plan:
    """Without lengths there are no `blocks`, and without live blocks no `choice`."""

    platform: Platform
    division: Division
    blocks: Blocks | None = None
    choice: Choice | None = None
    slots: Sequence[int] = ()
    merges: Sequence[Merge] = ()


def block_size(attention: Attention) -> tuple[int, int]:
    lengths = attention.lengths
    is_short = lengths.query_extent <= 64 and lengths.kv_extent > 128
    return WIDE if is_short and not attention.heads.joined else SQUARE


def plan(problem: Problem, platform: Platform) -> Plan | Declined:
    attention = problem.attention
    if attention is None:
        return Declined("the request is empty")
    if reason := _why_not(attention, platform):
        return Declined(reason)
    if not attention.lengths.known:
        return Plan(platform, Division([], [], []))
    blocks = _blocks(attention)
    scope.check_blocks(attention.frame, blocks)
    if not blocks.total_blocks:
        return Plan(platform, one_idle_core(blocks.heads.stop), blocks, slots=[0])
    division, choice = _choose(blocks, platform.aic_cores)
    slots, splits = assign_slots(division)
    merges = assign_merges(splits, division.cores * ratio_of(platform))
    return Plan(platform, division, blocks, choice, slots, merges)


def _why_not(attention: Attention, platform: Platform) -> str:
    heads, lengths, mask = attention.heads, attention.lengths, attention.mask
    if heads.rope:
        return "there are rope tensors"
    if not (heads.joined or heads.size == heads.value_size == 128):
        return f"the head sizes are {heads.size} and {heads.value_size}, not 128 or 192 and 128"
    if attention.has_sink:
        return "there are sinks"
    if attention.frame.layout.query.name == "NTD":
        return "the query's layout is NTD"
    if mask.tensor and mask.mode != CAUSAL:
        return f"there is a mask under sparse_mode {mask.mode}, not {CAUSAL}"
    at_once = min(lengths.batch * heads.kv, platform.aic_cores)
    size = 2 * at_once * lengths.kv_extent * (heads.size + heads.value_size)
    if 2 * size < platform.l2_bytes:
        return ""
    return (
        f"the {counted(at_once, 'KV head')} of {lengths.kv_extent} tokens that the cores read at "
        f"once take {size / MIB:.1f} MiB, which is half or more of the {platform.l2_bytes // MIB} "
        "MiB of L2"
    )


def _blocks(attention: Attention) -> Blocks:
    return attention.blocks(*block_size(attention))


def _choose(blocks: Blocks, cubes: int) -> tuple[Division, Choice]:
    splitting = best_division(blocks, cubes)
    if not (tallest_cut := max(splitting.cut_lines)):
        return splitting, Choice(splitting)
    margin = _BLOCKS_TO_SAVE * block_cost(tallest_cut, blocks.geometry.width)
    allowed, points = splitting.dearest + margin, blocks.rows.points
    dearest_row = max(map(sub, points[1:], points))
    if dearest_row > allowed:
        return splitting, Choice(splitting, dearest_row, margin)
    policy = Policy(splits=False, floor=dearest_row)
    whole = divide(blocks, blocks.heads, splitting.cores, policy)
    whole_load = whole.dearest
    return splitting if whole_load > allowed else whole, Choice(splitting, whole_load, margin)


def steps(problem: Problem, plan: Plan) -> list[str]:
    call, blocks, choice = wording.describe_call(problem.work), plan.blocks, plan.choice
    if blocks is None:
        return [call, wording.GRAPH_MODE, "This template then gives no tiling data at all."]
    height, width = block_size(problem.work)
    why = ", as the queries are short and the keys are not" if (height, width) == WIDE else ""
    sentences = [
        call,
        f"A block is {height} query lines by {width} KV tokens{why}.",
        wording.describe_blocks(blocks),
    ]
    if choice is None:
        return [*sentences, "No query sees a key, so one core is launched, with nothing to do."]
    search = wording.describe_search(blocks, choice.splitting, plan.platform.aic_cores)
    return [*sentences, *search, _describe_decoding(plan, choice)]


def _describe_decoding(plan: Plan, choice: Choice) -> str:
    if not choice.margin:
        return "Flash decoding does not apply, because every core's share ends with a whole row."
    if not plan.merges:
        return (
            f"Flash decoding does not apply: whole rows put {choice.whole_load} on the dearest of "
            f"{counted(plan.division.cores, 'core')}, and splitting must save more than "
            f"{_BLOCKS_TO_SAVE} blocks ({choice.margin}), so rows stay whole."
        )
    rows = counted(len({split.slot for split, _, _ in plan.merges}), "split row")
    return (
        f"Flash decoding applies: whole rows put at least {choice.whole_load} on one core, so "
        f"splitting saves more than {_BLOCKS_TO_SAVE} blocks ({choice.margin}). It leaves {rows}, "
        f"merged by {counted(len(plan.merges), 'vector core')}."
    )


def _stretches(tiling: Readback) -> Iterator[Stretch]:
    for core, (is_used, *words) in enumerate(tiling.decoded["fiaMetaData"]["FAMetadata"]):
        if is_used:
            yield Stretch(core, tuple(words[:3]), tuple(words[3:6]))


def shares(problem: Problem, tiling: Readback) -> Shares | None:
    if not tiling.decoded:
        return None
    return shares_from(_blocks(problem.work), _stretches(tiling), tiling.block_dim or 0)


def grid(problem: Problem, tiling: Readback) -> Grid | None:
    return grid_from(_blocks(problem.work), _stretches(tiling)) if tiling.decoded else None
