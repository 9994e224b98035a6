"""Select: a broadcast, or for a condition that picks whole rows, a copy of 8-byte words."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.operator import Tiler
from tiling_core.declare.records import read_record
from tiling_core.declare.template import Declined, Launch, Readback, Shares, Template
from tiling_core.engines import broadcast as engine
from tiling_core.engines.broadcast.problem import (
    Broadcast,
    check_operands,
)
from tiling_core.engines.broadcast.wire import CUSTOM_MODE, key_with, structs_of
from tiling_core.engines.common import local_memory
from tiling_core.engines.split import Split, describe_split, split_across_cores
from tiling_core.model.arith import (
    INT64_MAX,
    KIB,
    ceil_div,
    runs,
)
from tiling_core.model.dtypes import BYTES
from tiling_core.model.errors import Fault, refusal, refuse
from tiling_core.model.hazards import (
    WORK_NOT_COVERED,
    Hazard,
    WarningItem,
)
from tiling_core.model.platforms import A5, Platform
from tiling_core.model.tensors import Tensor, show_shape
from tiling_core.model.wording import quote
from tiling_core.ops.broadcast import GROUP
from tiling_core.ops.broadcast._table import (
    BroadcastRecord,
    rows_of,
    structs_for_key,
)
from tiling_core.wire.keys import KeyFields
from tiling_core.wire.scalars import INT64
from tiling_core.wire.structs import Member, Struct
from tiling_core.wire.wires import Wire

_CONDITION_MISMATCH = Hazard(
    "condition_mismatch", "Select's condition does not match the leading dimensions of x1."
)

_WORD_BYTES = 8
_LEAST_ROW_BYTES = 512
_MOST_THREADS = 2048
_CACHE_BYTES = 128 * KIB
_WHOLE_ROWS = f"whole rows of {_LEAST_ROW_BYTES} bytes or more, in words of 8"

_RECORD = read_record(BroadcastRecord, __file__)
_KEY = key_with(*_RECORD.params, custom={"userDef": 1})
_STRUCT = Struct(
    "SelectSimtTilingData",
    Member(INT64, "needCoreNum", "cores used", "plan.split.cores"),
    Member(INT64, "threadNum", "threads on a core", "plan.threads"),
    Member(INT64, "aSize", "rows: the elements of the condition", "problem.picked"),
    Member(INT64, "bSize", "8-byte words in a row", "problem.row_words"),
    Member(INT64, "perCoreElements", "words on each core but the last", "plan.split.per_core"),
    Member(INT64, "lastCoreElements", "words on the last core", "plan.split.last"),
)


class _Rows(NamedTuple):
    """`picked` comes from the condition alone; `elements` is that of x1."""

    picked: int
    row_words: int
    elements: int
    elements_per_word: int


class _Plan(NamedTuple):
    platform: Platform
    threads: int
    split: Split


def _operands(call: Call) -> list[Tensor]:
    """Align the condition with the first axis of x1, not the last."""
    condition, x1, x2 = call.inputs["condition"], call.inputs["x1"], call.inputs["x2"]
    shape, faults = x1.shape or (1,), []
    if (x2.shape or (1,)) != shape:
        message = (
            f"x2 is {show_shape(x2.shape)}, but must have the shape of x1, {show_shape(shape)}"
        )
        faults.append(Fault("/inputs/x2/shape", f"{message}; SelectV2 broadcasts them"))
    if len(condition.shape) > len(shape):
        message = (
            f"condition {show_shape(condition.shape)} has more dimensions than x1 "
            f"{show_shape(x1.shape)}, but may have {len(shape)} at most"
        )
        faults.append(Fault("/inputs/condition/shape", message))
    if faults:
        raise refusal(*faults)
    padded = condition.shape + (1,) * (len(shape) - len(condition.shape))
    return [replace(condition, shape=padded), x1, x2]


def _check(call: Call) -> tuple[_Rows | Broadcast, Inferred]:
    tensors, row = _operands(call), call.rows[0]
    condition, x1, _ = tensors
    output = given.shape if (given := call.given_output) else x1.shape
    problem = _whole_rows(call, condition, x1) or check_operands(call, row.facts, tensors, output)
    return problem, {"y": (x1.shape, row.dtypes[-1])}


def _whole_rows(call: Call, condition: Tensor, x1: Tensor) -> _Rows | None:
    """Give the problem if this template takes it. `condition` is padded to the rank of `x1`."""
    if 1 not in condition.shape:
        return None
    axis = condition.shape.index(1)
    shape = x1.shape or (1,)
    row_bytes = math.prod(shape[axis:]) * BYTES[x1.dtype]
    if set(condition.shape[axis:]) != {1} or row_bytes < _LEAST_ROW_BYTES or row_bytes % 8:
        return None
    count = condition.elements
    if max(row_bytes, count * row_bytes // _WORD_BYTES) > INT64_MAX - _MOST_THREADS:
        raise refuse(
            "/inputs/x1/shape",
            f"there are {quote(count)} rows of {quote(row_bytes)} bytes, but upstream's arithmetic "
            "overflows from about 2^63 bytes in a row, or 2^63 words in all",
        )
    # Quirk: upstream never compares these.
    if condition.shape[:axis] != shape[:axis]:
        message = (
            f"condition picks among {show_shape(condition.shape[:axis])} rows but x1 has "
            f"{show_shape(shape[:axis])}; upstream does not check, and tiles {count} rows"
        )
        call.warnings.append(_CONDITION_MISMATCH.warning(message))
        if count != math.prod(shape[:axis]):
            message = f"the tiling covers {count} rows, of {quote(math.prod(shape[:axis]))}"
            call.warnings.append(WORK_NOT_COVERED.warning(message))
    return _Rows(count, row_bytes // _WORD_BYTES, x1.elements, _WORD_BYTES // BYTES[x1.dtype])


def _plan(rows: _Rows | Broadcast, platform: Platform) -> _Plan | Declined:
    if not isinstance(rows, _Rows):
        return Declined(f"the condition does not pick {_WHOLE_ROWS}")
    words, cores = rows.picked * rows.row_words, platform.aiv_cores
    threads = next(
        (n for n in (_MOST_THREADS, 1024, 512, 256) if ceil_div(words, n) >= cores // 2), 128
    )
    split = Split(1, words, words) if words < threads else split_across_cores(words, cores, threads)
    return _Plan(platform, threads, split)


def _launch(_: _Rows, plan: _Plan) -> Launch:
    warnings: list[WarningItem] = []
    return Launch(
        key=_KEY.pack(CUSTOM_MODE, 1),
        block_dim=plan.split.cores,
        workspaces=[32],
        struct=_STRUCT,
        local_memory_size=local_memory(plan.platform, _CACHE_BYTES, warnings),
        warnings=warnings,
    )


def _steps(rows: _Rows, plan: _Plan) -> list[str]:
    words, cores = rows.picked * rows.row_words, plan.platform.aiv_cores
    return [
        f"The condition picks {rows.picked} rows of {rows.row_words * _WORD_BYTES} bytes, which "
        f"are moved as {words} words of {_WORD_BYTES} bytes, one to a thread.",
        f"A core runs {plan.threads} threads: the most, from 2048 down to 128, that leaves work "
        f"for half of the {cores} cores.",
        "There are fewer words than threads, so one core takes them all."
        if words < plan.threads
        else describe_split(plan.split, words, cores, plan.threads, "word"),
        f"The key is {_KEY.pack(CUSTOM_MODE, 1)[0]}: schMode {CUSTOM_MODE} and userDef 1.",
    ]


def _shares(rows: _Rows, tiling: Readback) -> Shares:
    members = tiling.decoded
    words = runs(members["needCoreNum"], members["perCoreElements"], members["lastCoreElements"])
    return Shares([run * rows.elements_per_word for run in words], rows.elements)


def _structs_for_key(fields: KeyFields) -> list[Struct]:
    return [_STRUCT] if fields["schMode"] == CUSTOM_MODE else structs_for_key(_ROWS, fields)


_ROW_COPY: Template[Any, _Plan] = Template(
    name="row copy",
    when=f"where the condition picks {_WHOLE_ROWS}",
    plan=_plan,
    launch=_launch,
    steps=_steps,
    shares=_shares,
)
_ROWS = rows_of(_RECORD, _KEY.pack)
_STRUCTS = [*structs_of(row.facts.graph for row in _ROWS), _STRUCT]
_TILER: Tiler[Any] = Tiler(
    rows={A5: _ROWS},
    check=_check,
    templates=[_ROW_COPY, engine.TEMPLATE],
    wires=[Wire(_KEY, _STRUCTS, structs_for_key=_structs_for_key)],
    hazards=[*engine.HAZARDS, _CONDITION_MISMATCH],
)
OPERATOR = _RECORD.operator(GROUP, _TILER)
