"""Split-fuse in sentences, and each core's work read back from the struct."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate

from tiling_core.declare.grid import GRID_ROWS, Grid, GridRow, sample
from tiling_core.declare.template import Readback, Shares
from tiling_core.model.arith import ceil_div
from tiling_core.model.wording import counted
from tiling_core.ops.attention.fused_infer_attention_score.a2 import flash_decode, split_fuse
from tiling_core.ops.attention.fused_infer_attention_score.a2.flash_decode import (
    BLOCK_TOKENS,
    Cursor,
    Cuts,
    Span,
)
from tiling_core.ops.attention.fused_infer_attention_score.a2.route import Routed
from tiling_core.ops.attention.fused_infer_attention_score.a2.split_fuse import TASK_LINES, Plan
from tiling_core.ops.attention.fused_infer_attention_score.a2.split_fuse_wire import (
    FLASH,
    KERNELS,
    WIDE,
)
from tiling_core.ops.attention.fused_infer_attention_score.problem import Attention
from tiling_core.ops.attention.fused_infer_attention_score.wording import GRAPH_MODE, describe_call


def steps(routed: Routed, plan: Plan) -> list[str]:
    attention = routed.attention
    call = describe_call(attention)
    if not attention.lengths.known:
        return [call, GRAPH_MODE]
    if plan.cuts:
        return [call, *_flash_steps(attention, plan.cuts, plan.cubes)]
    whole = f"Flash decoding does not apply, because {plan.why_whole}."
    dealt = f"{counted(plan.tasks, 'task')}, dealt in turn to {counted(plan.cubes, 'cube core')}"
    if plan.tail:
        heads = counted(split_fuse.kv_heads_in_wide_task(attention.heads), "KV head")
        wide = (
            "Wide decoding does: there is no mask, every query is one token, and there is a "
            f"sequence for every core. A task is up to {heads} of one sequence, making {dealt}."
        )
        tail = (
            "The last round would fill at most half of the cores, so its "
            f"{counted(plan.tail.tasks, 'KV head')} are dealt singly."
        )
        return [call, whole, wide, tail] if plan.tail.single else [call, whole, wide]
    tasks = (
        f"A task is up to {TASK_LINES} query tokens of one sequence against all keys of one KV "
        f"head, for as many of its {counted(attention.heads.group, 'query head')} as fit "
        f"{TASK_LINES} lines. That makes {dealt}."
    )
    return [call, whole, tasks, "A task costs more the more keys it sees; nothing evens that out."]


def _flash_steps(attention: Attention, cuts: Cuts, cubes: int) -> list[str]:
    rows, longest = attention.lengths.batch * attention.heads.kv, max(attention.lengths.keys)
    parts = sum(split.parts for split in cuts.splits)
    return [
        f"Flash decoding applies: the queries are short, the cache is paged, and sequences x KV "
        f"heads is only {rows} for {counted(cubes, 'cube core')}, with up to {longest} KV tokens.",
        f"Each core takes blocks of {BLOCK_TOKENS} tokens until it has {cuts.quota} lines x tokens "
        f"or more. That leaves {counted(len(cuts.splits), 'split row')} in "
        f"{counted(parts, 'part')} to merge, and {cuts.needed or cubes} cores are launched.",
    ]


def _method(tiling: Readback) -> str:
    return KERNELS[tiling.tiling_key or 0].method


def _in_turn(count: int, cores: int) -> list[int]:
    return [len(range(core, count, cores)) for core in range(cores)]


def _spans(tiling: Readback) -> Iterator[Span]:
    table, kv_heads = tiling.decoded["coreInfo"], tiling.decoded["kvHeads"]

    def cursor(side: str, core: int) -> Cursor:
        row = table[f"{side}BIdx"][core] * kv_heads + table[f"{side}N1Idx"][core]
        return Cursor(row, table[f"{side}S2Idx"][core])

    for core in range(tiling.block_dim or 0):
        yield Span(cursor("start", core), cursor("end", core))


def shares(routed: Routed, tiling: Readback) -> Shares | None:
    attention, cores = routed.attention, tiling.block_dim or 0
    if not attention.lengths.known:
        return None
    if _method(tiling) == WIDE:
        return _wide_shares(attention, tiling)
    if _method(tiling) == FLASH:
        rows = flash_decode.rows_of(attention)
        each = [
            sum(rows[row].cost(first, end) for row, first, end in flash_decode.held(rows, span))
            for span in _spans(tiling)
        ]
        return Shares(each, sum(row.lines * row.tokens for row in rows), "lines x KV tokens")
    total = sum(split_fuse.tasks_by_sequence(attention))
    return Shares(_in_turn(tiling.decoded["totalTaskNum"], cores), total, "tasks")


def _wide_shares(attention: Attention, tiling: Readback) -> Shares:
    data, cores, kv_heads = tiling.decoded, tiling.block_dim or 0, attention.heads.kv
    in_task, each = split_fuse.kv_heads_in_wide_task(attention.heads), data["firstBatchTaskNum"]
    singles = data["tailLoopTaskNum"] if data["tailKvNBlockTile"] else 0
    tasks = data["mainLoopTaskNum"] + data["tailLoopTaskNum"] - singles
    pairs = zip(_in_turn(tasks, cores), _in_turn(singles, cores), strict=True)
    loads = [whole * in_task + single for whole, single in pairs]
    for last_of_sequence in range(each - 1, tasks, each):
        loads[last_of_sequence % cores] -= each * in_task - kv_heads
    return Shares(loads, attention.lengths.batch * kv_heads, "KV heads")


def grid(routed: Routed, tiling: Readback) -> Grid | None:
    attention = routed.attention
    if not attention.lengths.known:
        return None
    draw = {FLASH: _flash_rows, WIDE: _wide_rows}.get(_method(tiling), _task_rows)
    rows, total = draw(attention, tiling)
    columns = ceil_div(max(attention.lengths.keys), BLOCK_TOKENS)
    caption = f"Live blocks of {BLOCK_TOKENS} KV tokens, by cube core"
    return Grid(caption, "KV block", columns, rows, total)


def _head_label(row: int, kv_heads: int) -> str:
    return f"seq {row // kv_heads}, KV head {row % kv_heads}"


def _flash_rows(attention: Attention, tiling: Readback) -> tuple[list[GridRow], int]:
    rows = flash_decode.rows_of(attention)
    runs: list[list[tuple[int, int, int]]] = [[] for _ in rows]
    for core, span in enumerate(_spans(tiling)):
        for row, first, end in flash_decode.held(rows, span):
            if first < end:
                runs[row].append((first, end, core))
    labels = (_head_label(row, attention.heads.kv) for row in range(len(rows)))
    return [GridRow(*pair, len(pair[1]) > 1) for pair in zip(labels, runs, strict=True)], len(rows)


def _wide_rows(attention: Attention, tiling: Readback) -> tuple[list[GridRow], int]:
    data, kv_heads, rows = tiling.decoded, attention.heads.kv, []
    in_task, total = split_fuse.kv_heads_in_wide_task(attention.heads), data["batch"] * kv_heads
    tail_start = data["tailStartBatch"] * kv_heads + data["tailStartN2"]
    for row in sample(total, GRID_ROWS):
        sequence, head = divmod(row, kv_heads)
        task = sequence * data["firstBatchTaskNum"] + head // in_task
        if data["tailKvNBlockTile"] and row >= tail_start:
            task = row - tail_start
        end = ceil_div(attention.lengths.keys[sequence], BLOCK_TOKENS)
        runs = [(0, end, task % (tiling.block_dim or 1))] if end else []
        rows.append(GridRow(_head_label(row, kv_heads), runs))
    return rows, total


def _task_rows(attention: Attention, tiling: Readback) -> tuple[list[GridRow], int]:
    """A sequence's tasks are ordered by their query tokens, and then by head."""
    lengths, mask, rows = attention.lengths, attention.mask, []
    before = [0, *accumulate(split_fuse.tasks_by_sequence(attention))]
    for task in sample(tiling.decoded["totalTaskNum"], GRID_ROWS):
        sequence = bisect_right(before, task) - 1
        queries, keys = lengths.queries[sequence], lengths.keys[sequence]
        side_by_side = (before[sequence + 1] - before[sequence]) // ceil_div(queries, TASK_LINES)
        top = (task - before[sequence]) // side_by_side * TASK_LINES
        low = max(top + keys - queries - mask.back, 0)
        high = min(min(top + TASK_LINES, queries) + keys - queries + mask.ahead, keys)
        run = (low // BLOCK_TOKENS, ceil_div(high, BLOCK_TOKENS), task % (tiling.block_dim or 1))
        rows.append(GridRow(f"seq {sequence}, task {task}", [run] if low < high else []))
    return rows, before[-1]
