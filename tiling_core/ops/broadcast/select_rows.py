"""Select's own template, for a condition that picks whole rows: threads copy 8-byte words."""

import math
from typing import NamedTuple

from tiling_core.declare.operator import Call, Launch, Readback, Template, Work
from tiling_core.engines.broadcast.wire import CUSTOM_MODE, key_with
from tiling_core.engines.common import ARCHS, local_memory
from tiling_core.engines.split import Split, describe_split, split_across_cores
from tiling_core.model.arith import INT64_MAX, KIB, ceil_div, runs
from tiling_core.model.dtypes import BYTES
from tiling_core.model.errors import refuse
from tiling_core.model.hazards import WORK_NOT_COVERED, Hazard, WarningItem
from tiling_core.model.platforms import Platform
from tiling_core.model.tensors import Tensor, show_shape
from tiling_core.model.wording import quote
from tiling_core.wire.keys import Param
from tiling_core.wire.structs import INT64, Member, Struct

CONDITION_MISMATCH = Hazard(
    "condition_mismatch", "Select's condition does not match the leading dimensions of x1."
)

_WORD_BYTES = 8
_LEAST_ROW_BYTES = 512
_MOST_THREADS = 2048
_CACHE_BYTES = 128 * KIB

KEY = key_with(Param("userDef", 8, (0, 1), "1 for the row-copy template"), custom={"userDef": 1})
STRUCT = Struct(
    "SelectSimtTilingData",
    Member(INT64, "needCoreNum", "cores used"),
    Member(INT64, "threadNum", "threads on a core"),
    Member(INT64, "aSize", "rows: the elements of the condition"),
    Member(INT64, "bSize", "8-byte words in a row"),
    Member(INT64, "perCoreElements", "words on each core but the last"),
    Member(INT64, "lastCoreElements", "words on the last core"),
)


class Rows(NamedTuple):
    """`picked` comes from the condition alone; `elements` is that of x1."""

    picked: int
    row_words: int
    elements: int
    elements_per_word: int


class _Plan(NamedTuple):
    platform: Platform
    threads: int
    split: Split


def whole_rows(call: Call, condition: Tensor, x1: Tensor) -> Rows | None:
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
        call.warnings.append(CONDITION_MISMATCH.warning(message))
        if count != math.prod(shape[:axis]):
            message = f"the tiling covers {count} rows, of {quote(math.prod(shape[:axis]))}"
            call.warnings.append(WORK_NOT_COVERED.warning(message))
    return Rows(count, row_bytes // _WORD_BYTES, x1.elements, _WORD_BYTES // BYTES[x1.dtype])


def _plan(rows: Rows, platform: Platform) -> _Plan:
    words, cores = rows.picked * rows.row_words, platform.aiv_cores
    threads = next(
        (n for n in (_MOST_THREADS, 1024, 512, 256) if ceil_div(words, n) >= cores // 2), 128
    )
    split = Split(1, words, words) if words < threads else split_across_cores(words, cores, threads)
    return _Plan(platform, threads, split)


def _launch(rows: Rows, plan: _Plan) -> Launch:
    members = {
        "needCoreNum": plan.split.cores,
        "threadNum": plan.threads,
        "aSize": rows.picked,
        "bSize": rows.row_words,
        "perCoreElements": plan.split.per_core,
        "lastCoreElements": plan.split.last,
    }
    warnings: list[WarningItem] = []
    local = local_memory(plan.platform, _CACHE_BYTES, warnings)
    key = KEY.pack(CUSTOM_MODE, 1)
    return Launch(key, plan.split.cores, [32], STRUCT, members, warnings, 0, local)


def _steps(rows: Rows, plan: _Plan) -> list[str]:
    words, cores = rows.picked * rows.row_words, plan.platform.aiv_cores
    return [
        f"The condition picks {rows.picked} rows of {rows.row_words * _WORD_BYTES} bytes, which "
        f"are moved as {words} words of {_WORD_BYTES} bytes, one to a thread.",
        f"A core runs {plan.threads} threads: the most, from 2048 down to 128, that leaves work "
        f"for half of the {cores} cores.",
        "There are fewer words than threads, so one core takes them all."
        if words < plan.threads
        else describe_split(plan.split, words, cores, plan.threads, "word"),
        f"The key is {KEY.pack(CUSTOM_MODE, 1)[0]}: schMode {CUSTOM_MODE} and userDef 1.",
    ]


def _shares(rows: Rows, tiling: Readback) -> list[int]:
    members = tiling.decoded
    words = runs(members["needCoreNum"], members["perCoreElements"], members["lastCoreElements"])
    return [run * rows.elements_per_word for run in words]


TEMPLATE = Template(
    name="row copy",
    priority=0,
    archs=ARCHS,
    applies=lambda problem: isinstance(problem, Rows),
    when=f"where the condition picks whole rows of {_LEAST_ROW_BYTES} bytes or more, in words of 8",
    plan=_plan,
    launch=_launch,
    steps=_steps,
    work=lambda rows: Work(rows.elements),
    shares=_shares,
)
