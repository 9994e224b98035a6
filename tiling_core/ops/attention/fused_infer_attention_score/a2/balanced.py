"""The balanced tiler: blocks shared by cost among cube cores, and split rows merged in pieces."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from tiling_core.declare.grid import Grid
from tiling_core.declare.template import Readback, Shares
from tiling_core.engines.attention.blocks import Blocks
from tiling_core.engines.attention.division import Division, best_division, one_idle_core
from tiling_core.engines.attention.merging import SplitRow, assign_slots
from tiling_core.engines.attention.readback import Stretch, grid_from, shares_from
from tiling_core.model.arith import ceil_div, ceil_power_of_two, round_down, round_up
from tiling_core.model.platforms import Platform
from tiling_core.model.wording import counted
from tiling_core.ops.attention.fused_infer_attention_score import scope, wording
from tiling_core.ops.attention.fused_infer_attention_score.a2.route import Routed
from tiling_core.ops.attention.fused_infer_attention_score.masks import BAND_MODES
from tiling_core.ops.attention.fused_infer_attention_score.problem import Attention
from tiling_core.ops.attention.fused_infer_attention_score.rules import FAST_SIZES

MLA, FAST_GQA, GENERAL_GQA = "MLA", "fast GQA", "general GQA"
PIECE_LINES = 8
ALIGNMENT = 32

_USUAL_WIDTH = 512
_MASKED_WIDTH = 1024
_KEYLESS_EXTENT = 1024
_GQA_HEIGHT = 512
_MLA_HEIGHTS = range(128, 257)
_SHORT_QUERY = 16


@dataclass(slots=True)
class Plan:
    """Without lengths there are no `blocks`. `merge_ends` has each vector core's last piece."""

    kernel: str
    cubes: int
    height: int
    width: int
    blocks: Blocks | None = None
    division: Division = field(default_factory=lambda: Division([], [], []))
    splits: Sequence[SplitRow] = ()
    merge_ends: Sequence[tuple[int, int]] = ()


def kv_extent(attention: Attention) -> int:
    return attention.lengths.kv_extent or _KEYLESS_EXTENT


def plan(routed: Routed, platform: Platform) -> Plan:
    attention, cubes = routed.attention, platform.aic_cores
    kernel, lengths = _kernel(attention), attention.lengths
    if not lengths.known:
        return Plan(kernel, cubes, _MLA_HEIGHTS[-1] if kernel == MLA else _GQA_HEIGHT, _USUAL_WIDTH)
    height, width = _block_size(attention, kernel, cubes)
    scope.check_rows(attention.frame, lengths.queries, attention.heads.group, height)
    blocks = attention.blocks(height, width)
    scope.check_blocks(attention.frame, blocks)
    if blocks.total_blocks:
        division = best_division(blocks, cubes)
    else:
        is_all_masked = any(map(min, lengths.queries, lengths.keys))
        division = one_idle_core(0 if is_all_masked else blocks.heads.stop)
    _, splits = assign_slots(division)
    merge_ends = _share_pieces(splits, 2 * division.cores) if splits else []
    return Plan(kernel, cubes, height, width, blocks, division, splits, merge_ends)


def _kernel(attention: Attention) -> str:
    heads = attention.heads
    if heads.latent:
        return GENERAL_GQA if attention.has_sink else MLA
    return FAST_GQA if heads.joined or heads.size in FAST_SIZES else GENERAL_GQA


def _is_short(attention: Attention, kernel: str) -> bool:
    is_packed = attention.frame.layout.packed
    return kernel != MLA and not is_packed and attention.lengths.query_extent <= _SHORT_QUERY


def _block_size(attention: Attention, kernel: str, cubes: int) -> tuple[int, int]:
    """A short query takes wider blocks, and pays for them in height."""
    is_short, group, page = (
        _is_short(attention, kernel),
        attention.heads.group,
        attention.frame.page,
    )
    width = _USUAL_WIDTH
    if is_short:
        width = 8192 if group < 5 else 4096 if group < 10 else 2048
    if attention.mask.mode in BAND_MODES:
        width = min(width, _MASKED_WIDTH)
    if 0 < page < width:
        width = round_down(width, page)
    width = min(width, kv_extent(attention))
    if kernel == MLA:
        return _mla_height(attention, cubes), width
    times_wider = ceil_power_of_two(ceil_div(round_up(width, ALIGNMENT), _USUAL_WIDTH))
    return _GQA_HEIGHT // times_wider, width


def _mla_height(attention: Attention, cubes: int) -> int:
    """Prefer a height that makes the rows of equal sequences a multiple of the cores."""
    lengths, frame = attention.lengths, attention.frame
    rows = cubes // math.gcd(lengths.batch, cubes)
    height, rest = divmod(attention.heads.group * lengths.query_extent, rows)
    if frame.layout.packed and not frame.paged:
        # Quirk: it is the running totals that are compared, so they must stand still.
        are_equal = not any(lengths.keys[1:])
    else:
        are_equal = min(lengths.keys) == max(lengths.keys)
    fits = rows > 1 and not rest and height in _MLA_HEIGHTS
    return height if fits and are_equal else _MLA_HEIGHTS[-1]


def _share_pieces(splits: list[SplitRow], vectors: int) -> list[tuple[int, int]]:
    """A vector core takes pieces while their middles lie within its share of what is left."""
    counts = [ceil_div(split.lines, PIECE_LINES) for split in splits]
    left = sum(count * split.parts for count, split in zip(counts, splits, strict=True))
    cores, load, previous, ends = min(sum(counts), vectors), 0, (0, 0), []
    for index, split in enumerate(splits):
        weight = split.parts
        for piece in range(counts[index]):
            if cores * (weight + 2 * load) > 2 * left:
                ends.append(previous)
                cores, left, load = cores - 1, left - load, 0
            load, previous = load + weight, (index, piece)
    return [*ends, previous]


def steps(routed: Routed, plan: Plan) -> list[str]:
    attention, blocks = routed.attention, plan.blocks
    sentences = [wording.describe_call(attention)]
    if routed.single:
        sentences.append(
            "A decode of one token in this layout ignores sparse_mode and actual_seq_lengths."
        )
    if blocks is None:
        return [*sentences, f"The kernel is {plan.kernel}.", wording.GRAPH_MODE]
    why = ", as the queries are short" if plan.width > _USUAL_WIDTH else ""
    sentences += [
        f"The kernel is {plan.kernel}, and a block is {plan.height} query lines by {plan.width} KV "
        f"tokens{why}.",
        wording.describe_blocks(blocks),
    ]
    if not blocks.total_blocks:
        return [*sentences, "No query sees a key, so one core is launched, with nothing to do."]
    decoding = "Flash decoding does not apply, because every core's share ends with a whole row."
    if plan.splits:
        decoding = (
            f"Flash decoding applies, as shares end inside {counted(len(plan.splits), 'row')}; "
            f"the parts are merged by {counted(len(plan.merge_ends), 'vector core')}."
        )
    return [*sentences, *wording.describe_search(blocks, plan.division, plan.cubes), decoding]


def _read_blocks(routed: Routed, tiling: Readback) -> Blocks:
    size = tiling.decoded["innerSplitParams"]
    return routed.attention.blocks(size["mBaseSize"], size["s2BaseSize"])


def _stretches(tiling: Readback) -> Iterator[Stretch]:
    table, start = tiling.decoded["outerSplitParams"], (0, 0, 0)
    for core in range(tiling.decoded["baseParams"]["usedCoreNum"]):
        end = table["bN2End"][core], table["gS1End"][core], table["s2End"][core]
        yield Stretch(core, start, end)
        start = end


def shares(routed: Routed, tiling: Readback) -> Shares | None:
    if not routed.attention.lengths.known:
        return None
    return shares_from(_read_blocks(routed, tiling), _stretches(tiling), tiling.block_dim or 0)


def grid(routed: Routed, tiling: Readback) -> Grid | None:
    if not routed.attention.lengths.known:
        return None
    return grid_from(_read_blocks(routed, tiling), _stretches(tiling))
