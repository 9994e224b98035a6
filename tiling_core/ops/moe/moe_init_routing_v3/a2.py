"""MoeInitRoutingV3 on A2 and A3, which have two kernels more for DeepSeek-V3's shapes."""

from tiling_core.declare.operator import Tiler
from tiling_core.declare.template import Declined, Launch
from tiling_core.engines.kernel_table import PartialKey
from tiling_core.engines.rows import Deal, Passes, in_capped_passes, in_even_passes
from tiling_core.model.arith import round_down
from tiling_core.model.dtypes import BYTES
from tiling_core.model.hardware import BLOCK_BYTES
from tiling_core.model.platforms import A2, A3, Platform
from tiling_core.ops.moe._schedule import cut_each, in_blocks
from tiling_core.ops.moe.moe_init_routing_v3 import full_load
from tiling_core.ops.moe.moe_init_routing_v3.plan import (
    EMPTY_KEY,
    INDEX_KINDS,
    PADDING_TERM,
    SORT_KINDS,
    Plan,
    plan_of,
    templates,
)
from tiling_core.ops.moe.moe_init_routing_v3.problem import (
    BY_EXPERT,
    COPY,
    COUNTS,
    DYNAMIC,
    EXPERT_AND_COUNT,
    GATHER,
    ROWS,
    SCATTER,
    STATIC,
    Mode,
    Problem,
    smoothing_type,
)
from tiling_core.ops.moe.moe_init_routing_v3.rules import check
from tiling_core.ops.moe.moe_init_routing_v3.stages import (
    Copying,
    int8_room,
    piece_bytes,
    plan_stages,
    sort_capacity,
)
from tiling_core.ops.moe.moe_init_routing_v3.wire import A2_STRUCT
from tiling_core.wire.wires import Wire

_FULL_LOAD = full_load.FullLoad(
    count_buffers=2, static_bytes=11, dynamic_bytes=lambda hidden: 13 * in_blocks(hidden)
)
_MAPPING_RESERVE, _MAPPING_PAIR_BYTES = 9248, 36
_PADDING_COLUMNS, _PADDING_PAIR_BYTES, _PADDING_GRANULE = 16376, 8, 32

_DEEPSEEK_EXPERTS, _DEEPSEEK_KEPT, _DEEPSEEK_HIDDEN = 256, 8, 7168
# Dropping the inactive pairs before the sort pays from these tokens on, with 1 in 8 experts active.
_FILTER_LEAST_TOKENS, _FILTER_RATIO = 100, 8
_FILTERED_TOKENS = range(384, 8192 + 1)
_ONE_CORE_FILTER_LIMIT = 21845

_SINGLE_TOKEN_KEY, _ONE_CORE_FILTER_KEY, _MANY_CORE_FILTER_KEY = 2000000, 1201000, 1301000
_MODE_DIGITS = {COPY: 0, STATIC: 1, DYNAMIC: 2}


def _full_load_key(mode: Mode, is_parallel: bool, smoothing: int) -> int:
    key = 2100000 + 100000 * _MODE_DIGITS[mode]
    return key + 10000 * is_parallel + 1000 * smoothing if mode == DYNAMIC else key


def _staged_key(mode: Mode, merges: int, index_type: int) -> int:
    return 1000000 + 100000 * merges + 10000 * _MODE_DIGITS[mode] + 1000 * index_type


_UNCOVERED_KEYS = {
    _staged_key(mode, merges, GATHER) + PADDING_TERM: "drop_pad_mode 1"
    for mode in _MODE_DIGITS
    for merges in range(len(SORT_KINDS))
} | dict.fromkeys((1200000, 1300000), "dropping inactive pairs first, with gather indexes")
_KEYS = PartialKey(
    {
        EMPTY_KEY: "nothing to route",
        _SINGLE_TOKEN_KEY: "one token of DeepSeek-V3, quantised to int8",
        _ONE_CORE_FILTER_KEY: "inactive pairs are dropped, and one core sorts the rest",
        _MANY_CORE_FILTER_KEY: "inactive pairs are dropped, and many cores sort the rest",
    }
    | {
        _full_load_key(mode, False, 0): f"all stages in the UB; a row is {mode}"
        for mode in (COPY, STATIC)
    }
    | {
        _full_load_key(DYNAMIC, is_parallel, smoothing): (
            f"all stages in the UB; a row is {DYNAMIC}; {active} experts, {scale}"
        )
        for is_parallel, active in ((False, "all"), (True, "some"))
        for smoothing, scale in enumerate(("no scale", "one row of scale", "scale by expert"))
    }
    | {
        _staged_key(mode, merges, index_type): f"{sort}, {indexes}; a row is {mode}"
        for mode in _MODE_DIGITS
        for merges, sort in enumerate(SORT_KINDS)
        for index_type, indexes in enumerate(INDEX_KINDS)
    },
    uncovered=_UNCOVERED_KEYS,
)


def _is_single_token(problem: Problem) -> bool:
    return (
        (problem.tokens, problem.kept, problem.hidden) == (1, _DEEPSEEK_KEPT, _DEEPSEEK_HIDDEN)
        and problem.x.dtype == "bfloat16"
        and problem.active == range(_DEEPSEEK_EXPERTS)
        and smoothing_type(problem) == BY_EXPERT
        and not problem.has_offset
        and problem.count_type == EXPERT_AND_COUNT
    )


def _cores(problem: Problem, platform: Platform) -> int:
    # Quirk: the single token takes a core for each pair, even on a part that has fewer.
    return problem.pairs if _is_single_token(problem) else platform.aiv_cores


def _capacity(problem: Problem, cores: int) -> int:
    return sort_capacity(problem.ub_bytes - BLOCK_BYTES * cores)


def _room(problem: Problem, piece: int) -> int:
    if problem.mode != COPY:
        return int8_room(problem, piece)
    return (problem.ub_bytes - 2 * (piece_bytes(problem, piece) + BLOCK_BYTES)) // 8


def _with_remainder(length: int, most: int) -> Passes:
    passes = in_capped_passes(length, most)
    # Quirk: the last of several passes is the remainder, even where that is 0.
    return Passes(length, most, passes.number, passes.rest) if passes.number > 1 else passes


def _plan_padding(problem: Problem, deal: Deal) -> Copying:
    """Upstream plans this stage in every mode, though only drop_pad_mode 1 runs it."""
    size, ub_bytes = max(BYTES[problem.x.dtype], 2), problem.ub_bytes
    indexes = in_blocks(_PADDING_PAIR_BYTES * deal.per_core + BLOCK_BYTES)
    pairs, columns = deal.per_core, problem.hidden
    if indexes + in_blocks(columns * size) >= ub_bytes:
        columns = min(columns, _PADDING_COLUMNS)
        free = ub_bytes - in_blocks(columns * size) - BLOCK_BYTES
        pairs = round_down(free // _PADDING_PAIR_BYTES, _PADDING_GRANULE)
        if columns == _PADDING_COLUMNS and deal.per_core < pairs:
            columns = round_down((ub_bytes - indexes) // size, _PADDING_GRANULE)
    return Copying(cut_each(deal, _with_remainder, pairs), _with_remainder(problem.hidden, columns))


def _filters_first(problem: Problem) -> bool:
    is_sparse = _FILTER_RATIO * problem.active_experts <= problem.experts
    return is_sparse and problem.tokens >= _FILTER_LEAST_TOKENS


def _plan(problem: Problem, platform: Platform, key: int) -> Plan:
    cores = _cores(problem, platform)
    stages = plan_stages(problem, cores, _capacity(problem, cores), _room)
    most_mapped = (problem.ub_bytes - _MAPPING_RESERVE) // _MAPPING_PAIR_BYTES
    plan = plan_of(problem, platform, key, stages)
    plan.mapping = cut_each(stages.deal, in_even_passes, most_mapped)
    plan.padding = _plan_padding(problem, stages.deal)
    plan.filters_first = not stages.merges and _filters_first(problem)
    return plan


def _plan_full_load(problem: Problem, platform: Platform) -> Plan | Declined:
    cores = _cores(problem, platform)
    if declined := _FULL_LOAD.decline(problem, cores, _capacity(problem, cores)):
        return declined
    key = _full_load_key(problem.mode, problem.is_expert_parallel, smoothing_type(problem))
    return _plan(problem, platform, key)


def _plan_single_token(problem: Problem, platform: Platform) -> Plan | Declined:
    if not _is_single_token(problem):
        return Declined("this is not one token of DeepSeek-V3, smoothed by each of 256 experts")
    return _plan(problem, platform, _SINGLE_TOKEN_KEY)


def _plan_filtered(problem: Problem, platform: Platform) -> Plan | Declined:
    if (problem.mode, problem.index_type, problem.count_type) != (COPY, SCATTER, COUNTS):
        return Declined("it needs quant_mode -1, row_idx_type 1 and expert_tokens_num_type 1")
    is_deepseek = (problem.experts, problem.kept) == (_DEEPSEEK_EXPERTS, _DEEPSEEK_KEPT)
    if not (is_deepseek and _filters_first(problem) and problem.tokens in _FILTERED_TOKENS):
        return Declined(
            f"there are {problem.tokens} tokens for {problem.kept} of {problem.experts} experts, "
            f"with {problem.active_experts} active"
        )
    is_few = problem.pairs < _ONE_CORE_FILTER_LIMIT
    return _plan(problem, platform, _ONE_CORE_FILTER_KEY if is_few else _MANY_CORE_FILTER_KEY)


def _plan_staged(problem: Problem, platform: Platform) -> Plan:
    merges = problem.pairs > _capacity(problem, platform.aiv_cores)
    return _plan(problem, platform, _staged_key(problem.mode, merges, problem.index_type))


def _launch(problem: Problem, plan: Plan) -> Launch:
    return Launch(
        key=_KEYS.pack(plan.key),
        block_dim=plan.block_dim,
        workspaces=[plan.workspace],
        struct=A2_STRUCT,
    )


TILER = Tiler(
    rows={A2: ROWS[A2], A3: ROWS[A3]},
    check=check,
    templates=templates(
        _launch,
        ("full-load", full_load.WHEN, _plan_full_load),
        ("single-token", "to one token of DeepSeek-V3, quantised to int8", _plan_single_token),
        (
            "filter-first",
            "to a copy of 384 to 8192 tokens for 8 of 256 experts, with at most 32 active",
            _plan_filtered,
        ),
        ("staged", "to all other requests", _plan_staged),
    ),
    wires=[Wire(_KEYS, [A2_STRUCT])],
)
