"""The general template: whole rows in runs or dealt in turn, or heads cut along the KV axis."""

from collections.abc import Sequence
from dataclasses import dataclass

from tiling_core.declare.template import Declined
from tiling_core.engines.attention.blocks import Blocks
from tiling_core.engines.attention.costs import BY_BLOCKS
from tiling_core.engines.attention.geometry import Geometry, Window
from tiling_core.engines.attention.runs import run_starts
from tiling_core.model.arith import ceil_div
from tiling_core.model.platforms import Platform
from tiling_core.ops.attention.fused_infer_attention_score import scope
from tiling_core.ops.attention.fused_infer_attention_score.a5.check import Problem
from tiling_core.ops.attention.fused_infer_attention_score.layouts import PLAIN
from tiling_core.ops.attention.fused_infer_attention_score.problem import (
    BAND,
    CAUSAL,
    WINDOWED_FULL,
    Attention,
    Mask,
)
from tiling_core.ops.attention.fused_infer_attention_score.signature import UNLIMITED

_SQUARE, _WIDE, _LATENT, _DENSE = (128, 128), (64, 256), (64, 128), (128, 256)
_SMALL_LINES = 64
_LEAST_PIECE = 256
_GROUPED_KEYS_TO_CUT = 2048


@dataclass(slots=True)
class Shape:
    """Each sequence's heads have `lines` lines; if `stacked`, a head is all of a KV head's.

    A `small` request has few lines to a KV head, and a `dense` one nothing but plain attention.
    """

    geometry: Geometry
    lines: Sequence[int]
    small: bool
    stacked: bool
    dense: bool


@dataclass(slots=True)
class Plan:
    """Rows are `dealt`, or each core's run has a start. `pieces` is 0 without flash decoding."""

    platform: Platform
    shape: Shape
    blocks: Blocks
    rows: int
    dealt: bool
    starts: list[tuple[int, int]]
    pieces: int
    why_whole: str

    @property
    def cores(self) -> int:
        return min(self.rows, self.platform.aic_cores) if self.dealt else len(self.starts)


def shape_of(attention: Attention) -> Shape:
    heads, lengths, frame = attention.heads, attention.lengths, attention.frame
    is_plain = frame.layout.name in PLAIN
    small = (
        is_plain
        and not heads.rope
        and heads.group * lengths.query_extent < _SMALL_LINES
        and lengths.queries_are_full
        and (heads.size <= 256 or heads.size % 64 == 0)
    )
    stacked = heads.latent or small or (is_plain and lengths.query_extent == 1)
    lines = [heads.group * length for length in lengths.queries] if stacked else lengths.queries
    scale = heads.group if heads.latent else 1
    window = attention.mask.window(scale)
    if heads.latent and frame.layout.query.name == "BNSD":
        lines = [heads.group * lengths.query_extent] * lengths.batch
        window = Window(UNLIMITED, UNLIMITED, left_from_end=False, right_from_end=False)
    size = _block_size(attention, small)
    has_extras = attention.mask.tensor or frame.paged or heads.rope
    dense = size == _SQUARE and max(heads.size, heads.value_size) <= 128 and not has_extras
    if dense and _suits_dense_block(attention, lines):
        size = _DENSE
    geometry = Geometry(heads.kv if stacked else heads.query, scale, *size, window, False)
    return Shape(geometry, lines, small, stacked, dense)


def blocks_of(attention: Attention, shape: Shape) -> Blocks:
    return Blocks(BY_BLOCKS, shape.geometry, shape.lines, attention.lengths.keys)


def _block_size(attention: Attention, small: bool) -> tuple[int, int]:
    heads, queries = attention.heads, attention.lengths.query_extent
    if heads.rope or heads.joined:
        return _LATENT if heads.latent else _SQUARE
    sees_many_keys = min(attention.lengths.kv_extent, _reach(attention.mask)) > 128
    if heads.value_size <= 128 and queries <= 64 and sees_many_keys:
        return _WIDE
    fits = heads.value_size <= (256 if queries > 1 else 128)
    return _WIDE if small and fits and attention.frame.layout.query.name != "BNSD" else _SQUARE


def _reach(mask: Mask) -> int:
    if mask.mode == WINDOWED_FULL:
        return min(mask.back, 0) + mask.ahead
    return mask.back + min(mask.ahead, 0) if mask.mode in (CAUSAL, BAND) else 0


def _suits_dense_block(attention: Attention, lines: Sequence[int]) -> bool:
    return (
        attention.heads.size == attention.heads.value_size == 64
        and all(count % 32 == 0 for count in lines)
        and min(attention.lengths.keys) > 128
    )


def plan(problem: Problem, platform: Platform) -> Plan | Declined:
    attention, cubes = problem.attention, platform.aic_cores
    if attention is None:
        return Declined("the request is empty")
    shape = shape_of(attention)
    if attention.heads.latent:
        scope.check_rows(attention.frame, shape.lines, 1, shape.geometry.height)
    blocks = blocks_of(attention, shape)
    scope.check_blocks(attention.frame, blocks)
    dealt = _is_dealt(attention, shape, platform)
    why_whole = "the rows are dealt" if dealt else _why_whole(attention, shape, cubes)
    rows = sum(blocks.rows.counts) * blocks.alike
    starts = [] if dealt else run_starts(blocks, cubes)
    pieces = 0 if why_whole else _pieces(attention, shape, cubes)
    return Plan(platform, shape, blocks, rows, dealt, starts, pieces, why_whole)


def resident_bytes(attention: Attention, cubes: int) -> int:
    """Give the size of the longest KV heads that the cores could be reading at once."""
    heads, left, tokens = attention.heads, cubes, 0
    for length in sorted(attention.lengths.keys, reverse=True)[:cubes]:
        taken = min(left, heads.kv)
        left, tokens = left - taken, tokens + taken * length
    return 2 * tokens * (heads.size + heads.value_size)


def _is_dealt(attention: Attention, shape: Shape, platform: Platform) -> bool:
    mask = attention.mask
    return (
        not (shape.dense or shape.stacked or attention.has_sink)
        and (mask.tensor is None or mask.mode not in (WINDOWED_FULL, BAND))
        and max(shape.lines) >= shape.geometry.height
        and 2 * resident_bytes(attention, platform.aic_cores) >= platform.l2_bytes
    )


def _why_whole(attention: Attention, shape: Shape, cubes: int) -> str:
    heads, lengths = attention.heads, attention.lengths
    if lengths.query_extent != 1:
        return "a query has more than one token"
    if heads.rope or heads.joined:
        return "this template has none for MLA"
    if attention.frame.layout.name not in PLAIN:
        return "the layout transposes"
    if shape.small:
        return f"a KV head has fewer than {_SMALL_LINES} lines in every sequence"
    least = _LEAST_PIECE if heads.group == 1 else _GROUPED_KEYS_TO_CUT
    if (longest := max(lengths.kv_steps)) < least:
        return f"the longest sequence counts as {longest} KV tokens, fewer than {least}"
    tasks = lengths.batch * heads.kv * ceil_div(heads.group, shape.geometry.height // 2)
    return "" if 5 * tasks < 2 * cubes else f"{tasks} tasks fill two fifths of the cores or more"


def _pieces(attention: Attention, shape: Shape, cubes: int) -> int:
    heads, lengths, half = attention.heads, attention.lengths, shape.geometry.height // 2
    # Quirk: the rounding up is multiplied along, so this overcounts the tasks.
    tasks = lengths.batch * heads.kv * (heads.group + half - 1) // half
    return max(1, min(cubes // tasks, lengths.kv_extent // _LEAST_PIECE))
