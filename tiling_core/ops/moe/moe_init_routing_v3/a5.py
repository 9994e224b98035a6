"""MoeInitRoutingV3 on Ascend950, which also has MX dtypes."""

from tiling_core.declare.operator import Tiler
from tiling_core.declare.template import Declined, Launch
from tiling_core.engines.kernel_table import PartialKey
from tiling_core.model.hardware import BLOCK_BYTES
from tiling_core.model.platforms import A5, Platform
from tiling_core.ops.moe._schedule import in_blocks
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
    COPY,
    DYNAMIC,
    GATHER,
    MX_BLOCK,
    MX_COPY,
    ROWS,
    STATIC,
    TO_MX,
    Problem,
)
from tiling_core.ops.moe.moe_init_routing_v3.rules import check
from tiling_core.ops.moe.moe_init_routing_v3.stages import (
    Copying,
    int8_room,
    piece_bytes,
    plan_stages,
    sort_capacity,
)
from tiling_core.ops.moe.moe_init_routing_v3.wire import A5_STRUCT
from tiling_core.wire.wires import Wire

_FULL_LOAD = full_load.FullLoad(
    count_buffers=3, static_bytes=5, dynamic_bytes=lambda hidden: 9 * hidden
)
_LEAST_BUFFERS, _MOST_BUFFERS = 2, 6
_INDEX_BYTES = 4

# A key's digit for each quant_mode. The two kinds of MXFP8 share their kernels.
_MODE_DIGITS = {-1: 0, 0: 1, 1: 2, 2: 3, 3: 3, 9: 10}
_UNCOVERED_DIGITS = {7: "6", 8: "7", 9: "8", 12: "11 or 12", 14: "13"}
_DIGIT_MEANINGS = {
    0: COPY,
    1: STATIC,
    2: DYNAMIC,
    3: "quantised to MXFP8",
    10: "quantised to MXFP4",
}


def _full_load_key(digit: int) -> int:
    return 200000 + 10000 * digit


def _staged_key(digit: int, merges: int, index_type: int) -> int:
    return 10000000 + 1000000 * merges + 10000 * digit + 1000 * index_type


_UNCOVERED_KEYS = {
    _staged_key(digit, merges, index_type): f"quant_mode {modes}"
    for digit, modes in _UNCOVERED_DIGITS.items()
    for merges in range(len(SORT_KINDS))
    for index_type in range(len(INDEX_KINDS))
} | {
    _staged_key(0, merges, GATHER) + PADDING_TERM: "drop_pad_mode 1"
    for merges in range(len(SORT_KINDS))
}
_KEYS = PartialKey(
    {EMPTY_KEY: "nothing to route"}
    | {
        _full_load_key(digit): f"all stages in the UB; a row is {_DIGIT_MEANINGS[digit]}"
        for digit in range(3)
    }
    | {
        _staged_key(digit, merges, index_type): f"{sort}, {indexes}; a row is {treated}"
        for digit, treated in _DIGIT_MEANINGS.items()
        for merges, sort in enumerate(SORT_KINDS)
        for index_type, indexes in enumerate(INDEX_KINDS)
    },
    uncovered=_UNCOVERED_KEYS,
)


def _room(problem: Problem, piece: int) -> int:
    row, scales = piece_bytes(problem, piece), piece // MX_BLOCK
    if problem.mode == COPY:
        # A plain copy holds a row and a scale with every index, all in double buffers.
        return problem.ub_bytes // 2 // (row + BLOCK_BYTES + _INDEX_BYTES)
    if problem.mode == MX_COPY:
        taken = piece + (in_blocks(scales) if problem.has_scale else 0)
        return (problem.ub_bytes - 2 * taken) // (2 * _INDEX_BYTES)
    if problem.mode == TO_MX:
        scratch = 2 * piece_bytes(problem, scales) + 4 * in_blocks(piece // 4)
        return (problem.ub_bytes - row - piece - in_blocks(scales) - scratch) // _INDEX_BYTES
    return int8_room(problem, piece)


def _input_buffers(problem: Problem, copying: Copying) -> int | None:
    """Spend what double buffering leaves of the UB on more buffers for x."""
    if problem.mode == TO_MX:
        return None
    if problem.mode == MX_COPY:
        return _LEAST_BUFFERS
    pairs = copying.pairs.run.each
    rows = pairs if problem.mode == COPY else 1
    buffer = rows * piece_bytes(problem, copying.columns.each)
    spare = problem.ub_bytes - 2 * (in_blocks(_INDEX_BYTES * pairs) + buffer + rows * BLOCK_BYTES)
    return min(_LEAST_BUFFERS + max(spare, 0) // buffer, _MOST_BUFFERS)


def _plan(problem: Problem, platform: Platform, key: int) -> Plan:
    stages = plan_stages(problem, platform.aiv_cores, sort_capacity(problem.ub_bytes), _room)
    plan = plan_of(problem, platform, key, stages)
    plan.input_buffers = _input_buffers(problem, stages.copying)
    return plan


def _plan_full_load(problem: Problem, platform: Platform) -> Plan | Declined:
    if declined := _FULL_LOAD.decline(problem, platform.aiv_cores, sort_capacity(problem.ub_bytes)):
        return declined
    return _plan(problem, platform, _full_load_key(_MODE_DIGITS[problem.quant_mode]))


def _plan_staged(problem: Problem, platform: Platform) -> Plan:
    merges = problem.pairs > sort_capacity(problem.ub_bytes)
    key = _staged_key(_MODE_DIGITS[problem.quant_mode], merges, problem.index_type)
    return _plan(problem, platform, key)


def _launch(problem: Problem, plan: Plan) -> Launch:
    return Launch(
        key=_KEYS.pack(plan.key),
        block_dim=plan.block_dim,
        workspaces=[plan.workspace],
        struct=A5_STRUCT,
        schedule_mode=1,
        local_memory_size=problem.ub_bytes,
    )


TILER = Tiler(
    rows={A5: ROWS[A5]},
    check=check,
    templates=templates(
        _launch,
        ("full-load", full_load.WHEN, _plan_full_load),
        ("staged", "to all other requests", _plan_staged),
    ),
    wires=[Wire(_KEYS, [A5_STRUCT])],
)
