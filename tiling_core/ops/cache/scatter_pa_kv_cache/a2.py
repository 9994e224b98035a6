"""ScatterPaKvCache on A2 and A3, where the kernel works out its own passes."""

from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.operator import Tiler
from tiling_core.declare.rules import shape_fault
from tiling_core.declare.template import Template
from tiling_core.engines.rows import deal_rows
from tiling_core.model.arith import KIB
from tiling_core.model.errors import Fault
from tiling_core.model.hazards import NO_PREBUILT_KERNEL, SHAPE_MISMATCH
from tiling_core.model.platforms import A2, A3, Platform
from tiling_core.model.wording import counted
from tiling_core.ops.cache.scatter_pa_kv_cache import wire
from tiling_core.ops.cache.scatter_pa_kv_cache.problem import (
    INDEX_DTYPES,
    Mode,
    Problem,
    dtype_row,
    mixed_dtype_faults,
    read_problem,
)
from tiling_core.wire.keys import PlainKey
from tiling_core.wire.wires import Wire

_RESERVED_BYTES = KIB
_MANY_TOKENS = 1000
_MOST_NZ_SLOTS = 2**16 - 1
_MOST_NHSD_HEADS, _NHSD_PAGE_LIMIT = 2**12 - 1, 2**32

# The kernel for whole tokens has the next key, but NHSD has just one.
_BASE_KEYS = {Mode.PLAIN: 1000, Mode.NZ: 2000, Mode.KEYS_ONLY: 5000}
_NHSD_KEY = 9000
_KEYS = {
    base + is_whole: f"{mode.value}; {kernel}"
    for mode, base in _BASE_KEYS.items()
    for is_whole, kernel in ((False, "the general kernel"), (True, "the kernel for whole tokens"))
} | {_NHSD_KEY: Mode.HEADS_FIRST.value}

_HALVES = ("float16", "bfloat16")
_ROWS = [
    dtype_row(key, value, index)
    for index in INDEX_DTYPES
    for key in ("int8", *_HALVES)
    for value in (("int8", *_HALVES) if key == "int8" else _HALVES)
]


def _faults(call: Call, problem: Problem) -> list[Fault]:
    faults, cache = [], problem.key.cache
    if problem.pages * problem.slots < problem.tokens:
        rule = (
            f"have a slot for each of key's {problem.tokens} tokens; it has "
            f"{counted(problem.pages, 'page')} of {problem.slots}"
        )
        faults.append(shape_fault(cache, rule))
    if problem.mode is Mode.NZ and problem.slots > _MOST_NZ_SLOTS:
        faults.append(shape_fault(cache, f"have at most {_MOST_NZ_SLOTS} slots in an NZ page"))
    if problem.mode is Mode.HEADS_FIRST:
        faults += _nhsd_faults(problem, call.platform.ub_bytes - _RESERVED_BYTES)
    return faults


def _nhsd_faults(problem: Problem, room: int) -> list[Fault]:
    faults, key = mixed_dtype_faults(problem, "in the mode NHSD"), problem.key
    if problem.heads > _MOST_NHSD_HEADS:
        faults.append(shape_fault(key.new, f"have at most {_MOST_NHSD_HEADS} heads for NHSD"))
    if problem.token_bytes > room:
        rule = (
            f"have tokens that fit the UB for NHSD: with its value one takes "
            f"{problem.token_bytes} bytes, and there are {room}"
        )
        faults.append(shape_fault(key.new, rule))
    if problem.slots * max(key.head_size, problem.value.head_size) >= _NHSD_PAGE_LIMIT:
        rule = "have pages in which a head of key or value has fewer than 2^32 elements, for NHSD"
        faults.append(shape_fault(key.cache, rule))
    return faults


def _check(call: Call) -> tuple[Problem, Inferred]:
    problem, inferred = read_problem(call, _faults)
    if problem.mode is Mode.HEADS_FIRST and problem.key.new.dtype == "int8":
        message = "the kernel for NHSD is built for float16 and bfloat16, but not for int8"
        call.warnings.append(NO_PREBUILT_KERNEL.warning(message))
    if (slots := problem.slot_mapping.elements) != problem.tokens:
        message = (
            f"slot_mapping has {counted(slots, 'element')}, but the kernel reads "
            f"{problem.tokens}, one for each token of key"
        )
        call.warnings.append(SHAPE_MISMATCH.warning(message))
    return problem, inferred


def _plan(problem: Problem, platform: Platform) -> wire.Plan:
    needed, room = problem.token_bytes, platform.ub_bytes - _RESERVED_BYTES
    is_whole = needed <= room and (problem.mode is Mode.NZ or problem.tokens < _MANY_TOKENS)
    key = _NHSD_KEY if problem.mode is Mode.HEADS_FIRST else _BASE_KEYS[problem.mode] + is_whole
    deal = deal_rows(problem.tokens, platform.aiv_cores)
    return wire.Plan(key, deal, needed, room, ub_bytes=room, tokens=problem.tokens)


def _steps(problem: Problem, plan: wire.Plan) -> list[str]:
    if plan.needed > plan.room:
        outcome = "so the general kernel copies it in pieces"
    elif plan.key == _BASE_KEYS.get(problem.mode):
        outcome = f"but from {_MANY_TOKENS} tokens on, the general kernel runs all the same"
    else:
        outcome = "so it is copied whole"
    fit = f"A token takes {plan.needed} bytes and the UB has {plan.room}, {outcome}."
    return [*wire.first_steps(problem, plan), fit]


TILER = Tiler(
    rows={A2: _ROWS, A3: _ROWS},
    check=_check,
    templates=[
        Template(name="tokens", plan=_plan, launch=wire.launch, steps=_steps, shares=wire.shares)
    ],
    wires=[Wire(PlainKey(_KEYS), [wire.STRUCT])],
    hazards=[NO_PREBUILT_KERNEL, SHAPE_MISMATCH],
)
