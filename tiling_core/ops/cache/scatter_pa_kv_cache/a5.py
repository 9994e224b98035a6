"""ScatterPaKvCache on Ascend950, whose kernel is given strides, and the pieces of a long token."""

from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.operator import Tiler
from tiling_core.declare.rules import shape_fault
from tiling_core.declare.template import Template
from tiling_core.engines.rows import deal_rows, describe_passes, in_passes, padded_length
from tiling_core.model.arith import KIB, cut, round_down
from tiling_core.model.dtypes import BYTES
from tiling_core.model.errors import Fault
from tiling_core.model.hardware import BLOCK_BYTES
from tiling_core.model.hazards import SHAPE_MISMATCH
from tiling_core.model.platforms import A5, Platform
from tiling_core.model.tensors import Tensor, show_shape
from tiling_core.ops.cache.scatter_pa_kv_cache import wire
from tiling_core.ops.cache.scatter_pa_kv_cache.problem import (
    INDEX_DTYPES,
    Mode,
    Problem,
    Side,
    dtype_row,
    elements_per_unit,
    mixed_dtype_faults,
    read_problem,
)
from tiling_core.wire.keys import PlainKey
from tiling_core.wire.wires import Wire

_RESERVED_BYTES = 2 * KIB
_STRIDED_AXES = len(wire.Strides._fields)

# The kernel for whole tokens has the next key.
_PLAIN_KEYS, _NZ_KEY = {"int32": 140, "int64": 180}, 500
_KERNELS = {key: f"plain pages and {index} slots" for index, key in _PLAIN_KEYS.items()}
_KEYS = {
    base + is_whole: f"{pages}, with tokens {how}"
    for base, pages in (_KERNELS | {_NZ_KEY: "NZ pages"}).items()
    for is_whole, how in ((False, "in pieces"), (True, "copied whole"))
}

_DTYPES = (
    "float32", "float16", "bfloat16", "int8", "uint8", "int16", "uint16", "int32", "uint32",
    "hifloat8", "float8_e5m2", "float8_e4m3fn", "float4_e2m1", "float4_e1m2",
)  # fmt: skip
_ROWS = [
    dtype_row(key, value, index) for key in _DTYPES for value in _DTYPES for index in INDEX_DTYPES
]


def _faults(_call: Call, problem: Problem) -> list[Fault]:
    faults = []
    if problem.mode is Mode.PLAIN:
        faults += mixed_dtype_faults(problem, "on Ascend950 unless cache_mode is PA_NZ")
    if problem.slot_mapping.elements != problem.tokens:
        rule = f"be [{problem.tokens}], with a slot for each token of key"
        faults.append(shape_fault(problem.slot_mapping, rule))
    return faults


def _check(call: Call) -> tuple[Problem, Inferred]:
    problem, inferred = read_problem(call, _faults)
    keys, values = problem.key.cache.shape, problem.value.cache.shape
    if problem.mode is Mode.PLAIN and keys[:2] != values[:2]:
        message = (
            f"value_cache is {show_shape(values)}, but the kernel is told only the pages and "
            f"slots of key_cache {show_shape(keys)}"
        )
        call.warnings.append(SHAPE_MISMATCH.warning(message))
    return problem, inferred


def _share_bytes(problem: Problem, tokens: int) -> int:
    """Count what a core's tokens and slots take of the UB, all at once."""
    element_bytes = problem.key.element_bytes
    key = padded_length(problem.key.token_elements, element_bytes)
    value = padded_length(problem.value.token_elements, element_bytes)
    # Quirk: the slots are padded as if they were keys.
    slots = 2 * padded_length(tokens, element_bytes) * BYTES[problem.slot_mapping.dtype]
    return tokens * (key + value) * element_bytes + slots


def _strides(tensor: Tensor) -> wire.Strides:
    stride, per_unit, strides = tensor.elements, elements_per_unit(tensor), []
    for length in tensor.shape[:_STRIDED_AXES]:
        stride //= length
        # Quirk: a 4-bit tensor's innermost stride is halved too, to 0.
        strides.append(stride // per_unit)
    return wire.Strides(*strides)


def _pieces(side: Side, mode: Mode, ub_bytes: int) -> wire.Pieces:
    buffer_bytes = (ub_bytes - _RESERVED_BYTES) // 2
    if mode is Mode.NZ:
        buffer_bytes = round_down(buffer_bytes, BLOCK_BYTES)
    each = buffer_bytes // side.element_bytes
    number, last = cut(side.token_elements, each)
    return wire.Pieces(each, number - 1, last)


def _plan(problem: Problem, platform: Platform) -> wire.Plan:
    deal, ub_bytes = deal_rows(problem.tokens, platform.aiv_cores), platform.ub_bytes
    if problem.mode is Mode.NZ:
        base_key, needed, room = _NZ_KEY, problem.token_bytes, ub_bytes - _RESERVED_BYTES
    else:
        base_key = _PLAIN_KEYS[problem.slot_mapping.dtype]
        needed, room = _share_bytes(problem, deal.per_core), ub_bytes
    is_whole = needed <= room

    def copy(side: Side) -> wire.Copy:
        pieces = wire.Pieces() if is_whole else _pieces(side, problem.mode, ub_bytes)
        return wire.Copy(side.token_elements, pieces, _strides(side.new), _strides(side.cache))

    return wire.Plan(
        key=base_key + is_whole,
        deal=deal,
        needed=needed,
        room=room,
        ub_bytes=ub_bytes,
        pages=problem.pages,
        keys=copy(problem.key),
        values=copy(problem.value),
        # Quirk: upstream fills these members from uninitialised memory.
        compression=None,
    )


def _steps(problem: Problem, plan: wire.Plan) -> list[str]:
    held = "A token" if problem.mode is Mode.NZ else "A core's share with its slots"
    fit = f"{held} takes {plan.needed} bytes and the UB has {plan.room}"
    if plan.needed <= plan.room:
        return [*wire.first_steps(problem, plan), f"{fit}, so it is copied whole."]
    pieces = (
        describe_passes(in_passes(copy.token_elements, copy.pieces.each), whose, "element")
        for whose, copy in (("A key", plan.keys), ("A value", plan.values))
    )
    return [*wire.first_steps(problem, plan), f"{fit}, so each token is copied by itself.", *pieces]


TILER = Tiler(
    rows={A5: _ROWS},
    check=_check,
    templates=[
        Template(name="tokens", plan=_plan, launch=wire.launch, steps=_steps, shares=wire.shares)
    ],
    wires=[Wire(PlainKey(_KEYS), [wire.STRUCT])],
    hazards=[SHAPE_MISMATCH],
)
