"""Split-fuse: tasks that are dealt to the cores in turn, or one of two ways to decode."""

from dataclasses import dataclass

from tiling_core.declare.scope import unbuilt
from tiling_core.declare.template import Declined
from tiling_core.model.arith import ceil_div, round_down
from tiling_core.model.platforms import Platform
from tiling_core.ops.attention.fused_infer_attention_score.a2 import flash_decode
from tiling_core.ops.attention.fused_infer_attention_score.a2.route import Routed
from tiling_core.ops.attention.fused_infer_attention_score.problem import (
    BAND,
    WINDOWED_FULL,
    Attention,
    Heads,
)

TASK_LINES = 128
WIDE_PAGE = 128
_DECODE_TOKENS = 16
_LONG_KEYS = 1024


@dataclass(slots=True)
class Tail:
    """Wide decoding's last, partial round. Its tasks are `single` KV heads if that fills cores."""

    main_tasks: int = 0
    tasks: int = 0
    sequence: int = 0
    kv_head: int = 0
    single: bool = False


@dataclass(slots=True)
class Plan:
    """There are `cuts` with flash decoding, and otherwise `why_whole` says why not."""

    cubes: int
    first_tasks: int = 0
    tasks: int = 0
    why_whole: str = ""
    cuts: flash_decode.Cuts | None = None
    tail: Tail | None = None


def heads_in_task(group: int, queries: int) -> int:
    """A short query leaves room for more query heads of its KV head."""
    return max(1, min(group, round_down(TASK_LINES // queries, 2)))


def count_tasks(heads: Heads, queries: int) -> int:
    if queries == 0:
        return 0
    groups = ceil_div(heads.group, heads_in_task(heads.group, queries))
    return heads.kv * groups * ceil_div(queries, TASK_LINES)


def tasks_by_sequence(attention: Attention) -> list[int]:
    queries = attention.lengths.queries
    by_length = {length: count_tasks(attention.heads, length) for length in set(queries)}
    return [by_length[length] for length in queries]


def kv_heads_in_wide_task(heads: Heads) -> int:
    return min(TASK_LINES // heads.group, heads.kv)


def plan(routed: Routed, platform: Platform) -> Plan | Declined:
    attention, cubes = routed.attention, platform.aic_cores
    if routed.why_balanced:
        return Declined(routed.why_balanced)
    if not attention.lengths.known:
        return Plan(cubes)
    why_whole = _why_not_decoding(attention) or _why_not_worth_cutting(attention, cubes)
    if _is_wide(attention, cubes):
        return _wide(attention, cubes, why_whole)
    tasks, cuts = tasks_by_sequence(attention), None
    if not why_whole:
        _check_counted_rightly(attention)
        cuts = flash_decode.cut(flash_decode.rows_of(attention), cubes)
    return Plan(cubes, tasks[0], sum(tasks), why_whole, cuts)


def _why_not_decoding(attention: Attention) -> str:
    queries = attention.lengths.queries
    most = min(_DECODE_TOKENS, TASK_LINES // attention.heads.group)
    if not attention.frame.paged:
        return "the cache is not paged"
    if attention.has_sink:
        return "there are sinks"
    if attention.mask.mode == BAND:
        return "the mask is a window"
    if attention.attrs["inner_precise"] == 1:
        return "inner_precise is 1"
    if min(queries) == 0:
        return "a sequence has no query"
    if max(queries) > most:
        return f"the longest query, at {max(queries)} tokens, is above the {most} that it takes"
    return ""


def _why_not_worth_cutting(attention: Attention, cubes: int) -> str:
    longest, rows = max(attention.lengths.keys), attention.lengths.batch * attention.heads.kv
    very_long = flash_decode.BLOCK_TOKENS * cubes
    if longest < _LONG_KEYS:
        return f"the longest sequence has {longest} KV tokens, fewer than {_LONG_KEYS}"
    if 5 * rows <= (4 if longest >= very_long else 2) * cubes:
        return ""
    return (
        f"sequences x KV heads is {rows}, above {2 * cubes // 5} (two fifths of the cores; from "
        f"{very_long} KV tokens on, up to {4 * cubes // 5} would do)"
    )


def _check_counted_rightly(attention: Attention) -> None:
    heads, lengths = attention.heads, attention.lengths
    for queries, keys in zip(lengths.queries, lengths.keys, strict=True):
        is_cut_up = heads_in_task(heads.group, queries) < heads.group
        if is_cut_up or queries * heads.query * keys >= 2**32:
            what = (
                f"flash decoding miscounts the work of a sequence with {queries} query tokens, "
                f"{keys} KV tokens and {heads.query} heads in groups of {heads.group}"
            )
            raise unbuilt("/inputs/actual_seq_lengths/value", what)


def _is_wide(attention: Attention, cubes: int) -> bool:
    lengths = attention.lengths
    return (
        attention.frame.page == WIDE_PAGE
        and attention.mask.mode == WINDOWED_FULL
        and lengths.batch >= cubes
        and lengths.query_extent == 1
        and lengths.queries_are_full
        and attention.heads.group <= TASK_LINES
        and attention.attrs["inner_precise"] == 0
        and not (attention.has_sink or attention.writes_lse)
    )


def _wide(attention: Attention, cubes: int, why_whole: str) -> Plan:
    kv_heads, batch = attention.heads.kv, attention.lengths.batch
    in_task = kv_heads_in_wide_task(attention.heads)
    each = ceil_div(kv_heads, in_task)
    main = round_down(batch * each, cubes)
    rest, sequence, kv_head = batch * each - main, main // each, in_task * (main % each)
    single = 0 < rest <= cubes // 2
    tail_tasks = (batch - sequence) * kv_heads - kv_head if single else rest
    tail = Tail(main, tail_tasks, sequence, kv_head, single)
    return Plan(cubes, each, batch * each, why_whole, tail=tail)
