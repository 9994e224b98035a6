"""Pows has a tiler of its own, for the families before Ascend950."""

from typing import NamedTuple

from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.operator import Tiler
from tiling_core.declare.records import read_record
from tiling_core.declare.template import Launch, Readback, Shares, Template
from tiling_core.engines.common import INPUT_LEFT_UNREAD, check_element_limit, ub_too_small
from tiling_core.engines.elementwise.shapes import LOOSE_HAZARDS
from tiling_core.engines.elementwise.tiler import Elementwise, describe_kernel
from tiling_core.engines.records import infer_shapes, outputs_of
from tiling_core.engines.split import Split, describe_split, split_across_cores
from tiling_core.model.arith import round_down, runs
from tiling_core.model.hardware import BLOCK_BYTES
from tiling_core.model.hazards import EMPTY_LAUNCH, READS_PAST_INPUT, TILE_EXCEEDS_UB
from tiling_core.model.platforms import A2, A3, ASCEND_310P, ASCEND_910, KIRIN, Platform
from tiling_core.model.tensors import show_shape
from tiling_core.model.wording import counted
from tiling_core.ops.elementwise import GROUP
from tiling_core.ops.elementwise._table import ElementwiseRecord, key_of, rows_of
from tiling_core.wire.scalars import INT64
from tiling_core.wire.structs import Member, Struct
from tiling_core.wire.wires import Wire

_ONE_CORE_BELOW = 4096
_BUFFER_GRANULE = 256
_WITHOUT_BFLOAT16 = (ASCEND_310P, ASCEND_910, *KIRIN)
_RECORD = read_record(ElementwiseRecord, __file__)
_KEY = key_of(_RECORD)
_STRUCT = Struct(
    _RECORD.struct,
    Member(INT64, "mainCoreLoopNum", "whole passes on a core", "plan.main.whole"),
    Member(INT64, "mainCoreTailLength", "elements left after those", "plan.main.rest"),
    Member(INT64, "tailCoreLoopNum", "whole passes on a shorter last core", "plan.tail.whole"),
    Member(INT64, "tailCoreTailLength", "elements left after those", "plan.tail.rest"),
    Member(INT64, "realCoreNum", "cores used", "plan.split.cores"),
    Member(INT64, "numPerCore", "elements on each core but the last", "plan.split.per_core"),
    Member(INT64, "dataLength", "elements in one pass through the UB", "plan.chunk"),
    Member(INT64, "tilingKey", "the key again", lambda figures: figures.problem.kernel.key[0]),
    Member(INT64, "blockSize", "elements in a 32-byte block", "plan.block"),
    Member(INT64, "bufSize", "elements that one buffer holds", "plan.room"),
)


class _Passes(NamedTuple):
    whole: int
    rest: int


class _Plan(NamedTuple):
    """`tail` is all zeros unless the last core has less than the others."""

    platform: Platform
    block: int
    room: int
    split: Split
    chunk: int
    main: _Passes
    tail: _Passes


def _check(call: Call) -> tuple[Elementwise, Inferred | None]:
    base, exponent, row = call.inputs["x1"], call.inputs["x2"], call.rows[0]
    shapes = infer_shapes(_RECORD, call)
    check_element_limit(base, base.elements)
    # Quirk: upstream checks neither of these.
    if exponent.elements != 1:
        hazard = INPUT_LEFT_UNREAD if exponent.elements else READS_PAST_INPUT
        message = f"x2 is {show_shape(exponent.shape)}, but the kernel reads exactly one exponent"
        call.warnings.append(hazard.warning(message))
    if base.elements == 0:
        message = f"x1 {show_shape(base.shape)} is empty, so there is nothing to launch"
        call.warnings.append(EMPTY_LAUNCH.warning(message))
    return Elementwise(row.facts, base.elements, None), outputs_of(_RECORD, call, row, shapes)


def _plan(problem: Elementwise, platform: Platform) -> _Plan:
    elements, buffers, size = problem.elements, problem.kernel.buffers, problem.kernel.max_bits // 8
    block = BLOCK_BYTES // size
    room = round_down(platform.ub_bytes // (size * buffers), _BUFFER_GRANULE)
    if elements < _ONE_CORE_BELOW:
        # Quirk: the one pass is not compared with the room.
        split = Split(1, elements, elements)
        return _Plan(platform, block, room, split, elements, _Passes(1, 0), _Passes(0, 0))
    if room == 0:
        raise ub_too_small(platform, 0, buffers, _BUFFER_GRANULE * size)
    split = split_across_cores(elements, platform.aiv_cores, block)
    chunk = min(room, split.per_core)
    main, tail = divmod(split.per_core, chunk), divmod(elements % split.per_core, chunk)
    return _Plan(platform, block, room, split, chunk, _Passes(*main), _Passes(*tail))


def _launch(problem: Elementwise, plan: _Plan) -> Launch:
    warnings = []
    if plan.chunk > plan.room:
        message = f"the one pass has {plan.chunk} elements, but a buffer holds {plan.room}"
        warnings.append(TILE_EXCEEDS_UB.warning(message))
    return Launch(
        key=(problem.kernel.key[0], {}),
        block_dim=plan.split.cores,
        workspaces=[problem.kernel.workspace + BLOCK_BYTES * plan.platform.aiv_cores],
        struct=_STRUCT,
        warnings=warnings,
    )


def _steps(problem: Elementwise, plan: _Plan) -> list[str]:
    elements, platform = problem.elements, plan.platform
    return [
        f"Below {_ONE_CORE_BELOW} elements one core takes them all, here {elements}, at once."
        if elements < _ONE_CORE_BELOW
        else describe_split(plan.split, elements, platform.aiv_cores, plan.block),
        f"A UB of {platform.ub_bytes} bytes is shared by {problem.kernel.buffers} buffers of "
        f"{plan.room} elements, and a pass takes {plan.chunk}: a run has {plan.main.whole} of "
        f"those, and {counted(plan.main.rest, 'element')} more.",
        describe_kernel(problem.kernel),
    ]


def _shares(problem: Elementwise, tiling: Readback) -> Shares:
    members = tiling.decoded
    each = members["mainCoreLoopNum"] * members["dataLength"] + members["mainCoreTailLength"]
    last = members["tailCoreLoopNum"] * members["dataLength"] + members["tailCoreTailLength"]
    return Shares(runs(members["realCoreNum"], each, last or each), problem.elements)


_ROWS = rows_of(_RECORD, _KEY, _STRUCT)
_OLDER_ROWS = [row for row in _ROWS if "bfloat16" not in row.dtypes]
_TILER = Tiler(
    rows={A2: _ROWS, A3: _ROWS} | dict.fromkeys(_WITHOUT_BFLOAT16, _OLDER_ROWS),
    check=_check,
    templates=[Template(name="Pows", plan=_plan, launch=_launch, steps=_steps, shares=_shares)],
    wires=[Wire(_KEY, [_STRUCT])],
    hazards=[*LOOSE_HAZARDS, TILE_EXCEEDS_UB, EMPTY_LAUNCH],
)
OPERATOR = _RECORD.operator(GROUP, _TILER)
