"""The figures of the general template's struct that take working out."""

from dataclasses import dataclass

from tiling_core.declare.template import Figures
from tiling_core.engines.attention.costs import is_trimmed
from tiling_core.model.arith import ceil_div, last_piece, round_up
from tiling_core.ops.attention.fused_infer_attention_score.a5.general import Plan, Shape
from tiling_core.ops.attention.fused_infer_attention_score.problem import (
    BAND,
    CAUSAL,
    CAUSAL_FROM_START,
    FULL,
    Attention,
)

TABLE_SIZE = 48
_DENSE_TYPE, _CAUSAL_TYPE, _BAND_TYPE = 0, 3, 4
_LSE_FLOATS = 8


@dataclass(slots=True)
class Inputs:
    """The last three are None without flash decoding."""

    call: Attention
    plan: Plan
    stacks: bool
    query_entries: int
    kv_entries: int
    pieces: int | None = None
    output_floats: int | None = None
    lse_floats: int | None = None


@dataclass(slots=True)
class Cores:
    """The last four are None where rows are dealt."""

    cores: int
    rows: int
    rows_in_head: int
    rows_each: int | None = None
    rows_last: int | None = None
    start_heads: list[int] | None = None
    start_rows: list[int] | None = None


def kernel_stacks(attention: Attention, shape: Shape) -> bool:
    # Quirk: the kernel is told not to stack some small requests that were scheduled as stacked.
    group, queries = attention.heads.group, attention.lengths.query_extent
    half_lines = round_up(ceil_div(group * queries, 2), group)
    is_undone = shape.small and queries > 1 and half_lines > shape.geometry.height // 2
    return shape.stacked and not is_undone


def part_floats(attention: Attention, plan: Plan) -> tuple[int, int]:
    """Give the room for flash decoding's partial outputs, and for their maxima."""
    lines = attention.lengths.batch * attention.heads.query * plan.pieces
    return lines * round_up(attention.heads.value_size, 32), lines * _LSE_FLOATS


def inputs_of(figures: Figures) -> Inputs | None:
    attention, plan = figures.problem.attention, figures.plan
    if attention is None:
        return None
    lengths = attention.lengths
    entries = (lengths.query_entries, lengths.kv_entries) if lengths.known else (0, 0)
    decoding = (plan.pieces, *part_floats(attention, plan)) if plan.pieces else ()
    return Inputs(attention, plan, kernel_stacks(attention, plan.shape), *entries, *decoding)


def cores_of(figures: Figures) -> Cores | None:
    attention, plan = figures.problem.attention, figures.plan
    if attention is None:
        return None
    geometry, blocks, lengths = plan.shape.geometry, plan.blocks, attention.lengths
    longest = lengths.query_extent * (attention.heads.group if plan.shape.stacked else 1)
    rows_in_head = ceil_div(longest, geometry.height)
    if plan.dealt:
        return Cores(plan.cores, plan.rows, rows_in_head)
    # Quirk: the rows are estimated from the blocks, as if each were as long as the longest.
    heads, columns = geometry.kv_heads, ceil_div(lengths.kv_extent, geometry.width)
    rows = blocks.total_blocks // (heads * columns) * heads if columns else 0
    cores, rows_each = plan.cores, ceil_div(rows, plan.cores)
    rows_last = last_piece(rows, rows_each) if rows else 0
    last_count = next(filter(None, reversed(blocks.rows.counts)), 0)
    unused = [0] * (TABLE_SIZE - cores - 1)
    start_heads = [head for head, _ in plan.starts] + [blocks.heads.stop] + unused
    start_rows = [row for _, row in plan.starts] + [last_count] + unused
    return Cores(cores, rows, rows_in_head, rows_each, rows_last, start_heads, start_rows)


def sparse_type(inputs: Inputs) -> int:
    mask, lengths, is_paged = inputs.call.mask, inputs.call.lengths, inputs.call.frame.paged
    if mask.mode in (FULL, CAUSAL_FROM_START):
        return _DENSE_TYPE if mask.mode == FULL else _CAUSAL_TYPE
    if mask.mode == CAUSAL:
        is_square = not is_paged and lengths.query_extent == lengths.kv_extent
        return _CAUSAL_TYPE if is_square else _BAND_TYPE
    if mask.mode == BAND or mask.back < lengths.query_extent:
        return _BAND_TYPE
    if mask.ahead == 0:
        return _CAUSAL_TYPE
    return _DENSE_TYPE if not is_paged and mask.ahead >= lengths.kv_extent else _BAND_TYPE


def repairs_lines(inputs: Inputs) -> bool:
    geometry, head_lines = inputs.plan.shape.geometry, inputs.plan.shape.lines
    pairs = zip(head_lines, inputs.call.lengths.keys, strict=True)
    surpluses = [lines - keys * geometry.group for lines, keys in pairs if lines]
    trimmed = surpluses and geometry.window and is_trimmed(geometry.window, max(surpluses))
    return inputs.call.repairs_rows or bool(trimmed)


def needs_clearing(figures: Figures) -> bool:
    """Say whether some line of the output may go unwritten."""
    attention = figures.problem.attention
    if attention is None or attention.is_ragged:
        return True
    mask, shape = attention.mask, figures.plan.shape
    # Quirk: only the causal mode turns stacked lines back into tokens.
    scale = shape.geometry.group if mask.mode == CAUSAL else 1
    pairs = zip(shape.lines, attention.lengths.keys, strict=True)
    surplus = max([lines // scale - keys for lines, keys in pairs])
    return bool(mask.hides_lines(surplus))
