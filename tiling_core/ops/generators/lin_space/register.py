"""LinSpace from architecture 3510 on: the kernel computes each value in vector registers.

For accuracy, the first half of the values count up from `start` and the rest down from `stop`.
"""

from dataclasses import dataclass

from tiling_core.declare.operator import Tiler
from tiling_core.declare.template import Launch, Readback, Shares, Template
from tiling_core.engines.rows import Passes, in_capped_passes, in_passes
from tiling_core.engines.split import Split, describe_split, split_across_cores
from tiling_core.model.arith import INT64_MAX, KIB, ceil_div, cut, round_down, runs
from tiling_core.model.dtypes import BYTES
from tiling_core.model.errors import refuse
from tiling_core.model.hardware import WORKSPACE_BYTES
from tiling_core.model.hazards import TILE_EXCEEDS_UB, VALUE_CHANGED
from tiling_core.model.platforms import A5, Platform
from tiling_core.ops.generators.lin_space.problem import ROWS, Problem, check, step_between
from tiling_core.wire.keys import PlainKey
from tiling_core.wire.scalars import FLOAT, INT64
from tiling_core.wire.structs import Member, Struct
from tiling_core.wire.wires import Wire

_KEY_NUMBER = 1002
_GRANULE = 128
# Bytes of UB that one element takes, by its own size: two output buffers and a float32 one.
_UB_BYTES_PER_ELEMENT = {4: 12, 2: 8, 1: 6}

_KEY = PlainKey({_KEY_NUMBER: "register-based, any dtype"})
_STRUCT = Struct(
    "LinSpaceRegbaseTilingData",
    Member(INT64, "totalCoreNum", "vector cores of the part", "platform.aiv_cores"),
    Member(INT64, "totalUbSize", "bytes of UB", "platform.ub_bytes"),
    Member(INT64, "num", "values to write", "problem.elements"),
    Member(INT64, "usedCoreNum", "cores used", "plan.split.cores"),
    Member(INT64, "ubOneLoopNum", "values that one pass can hold", "plan.capacity"),
    Member(INT64, "numOfPerCore", "values on each core but the last", "plan.run.length"),
    Member(INT64, "loopOfPerCore", "passes on such a core", "plan.run.number"),
    Member(INT64, "perOfPerCore", "values in each pass but the last", "plan.run.each"),
    Member(INT64, "tailOfPerCore", "values in the last pass", "plan.run.last"),
    Member(INT64, "numOfTailCore", "values on the last core", "plan.last_run.length"),
    Member(INT64, "loopOfTailCore", "passes on the last core", "plan.last_run.number"),
    Member(
        INT64, "perOfTailCore", "values in each of its passes but the last", "plan.last_run.each"
    ),
    Member(INT64, "tailOfTailCore", "values in its last pass", "plan.last_run.last"),
    Member(
        INT64,
        "halfWayCoreIdx",
        "the core on which counting turns from start to stop",
        "plan.turn_core",
    ),
    Member(
        INT64,
        "forwardNumOfHalfWayCore",
        "values that this core counts up from start",
        "plan.up.length",
    ),
    Member(INT64, "loopOfForward", "passes for those", "plan.up.number"),
    Member(INT64, "tailOfForward", "values in the last of those passes", "plan.up.last"),
    Member(
        INT64,
        "loopOfBackward",
        "passes for the values that it counts down from stop",
        "plan.down.number",
    ),
    Member(INT64, "tailOfBackward", "values in the last of those passes", "plan.down.last"),
    Member(FLOAT, "start", "the first value", "problem.start"),
    Member(FLOAT, "stop", "the last value", "plan.stop"),
    Member(FLOAT, "step", "the step between values", "plan.step"),
)


@dataclass(slots=True)
class _Plan:
    """Counting turns on `turn_core`, whose values go `up` from start and then `down` from stop."""

    platform: Platform
    split: Split
    capacity: int
    run: Passes
    last_run: Passes
    turn_core: int
    up: Passes
    down: Passes
    stop: float
    step: float


def _plan(problem: Problem, platform: Platform) -> _Plan:
    elements = problem.elements
    if elements <= _GRANULE:
        split = Split(1, elements, elements)
    else:
        split = split_across_cores(elements, platform.aiv_cores, _GRANULE)
    if elements + split.per_core - 1 > INT64_MAX:
        raise refuse(
            "/inputs/num/value",
            f"num is {elements}, but with one core's share of {split.per_core} added it must not "
            "pass 2^63, where upstream's arithmetic overflows",
        )
    room = max(platform.ub_bytes - KIB, 0)
    capacity = round_down(room // _UB_BYTES_PER_ELEMENT[BYTES[problem.dtype]], _GRANULE)
    run = in_capped_passes(split.per_core, capacity)
    last_run = in_capped_passes(split.last, capacity)
    turn_core, up, down = 0, in_passes(1, 1), in_passes(1, 1)
    if elements > 1:
        cores_up, length_up = cut(elements // 2, split.per_core)
        turn_core, turning = cores_up - 1, last_run if cores_up == split.cores else run
        up, down = (
            in_passes(length_up, turning.each),
            in_passes(turning.length - length_up, turning.each),
        )
    stop = problem.start if elements == 1 else problem.stop
    step = step_between(problem.start, problem.stop, elements)
    return _Plan(platform, split, capacity, run, last_run, turn_core, up, down, stop, step)


def _launch(problem: Problem, plan: _Plan) -> Launch:
    warnings = []
    if plan.capacity == 0 and problem.elements:
        message = f"a UB of {plan.platform.ub_bytes} bytes holds no pass, and ubOneLoopNum is 0"
        warnings.append(TILE_EXCEEDS_UB.warning(message))
    return Launch(
        key=_KEY.pack(_KEY_NUMBER),
        block_dim=plan.split.cores,
        workspaces=[WORKSPACE_BYTES],
        struct=_STRUCT,
        warnings=warnings,
    )


def _steps(problem: Problem, plan: _Plan) -> list[str]:
    elements, per_core = problem.elements, plan.split.per_core
    steps = [
        f"num is {elements}, no more than {_GRANULE}, so one core writes it all."
        if elements <= _GRANULE
        else describe_split(plan.split, elements, plan.platform.aiv_cores, _GRANULE),
        f"At {_UB_BYTES_PER_ELEMENT[BYTES[problem.dtype]]} bytes for an element of "
        f"{problem.dtype}, a UB of {plan.platform.ub_bytes} bytes less 1 KiB holds "
        f"{plan.capacity} in one pass, so a run takes {ceil_div(per_core, plan.capacity)}.",
    ]
    if elements > 1:
        steps.append(
            f"The first {elements // 2} values count up from start and the rest down from stop; "
            f"the turn is on core {plan.turn_core}, after {plan.up.length} of its elements."
        )
    return [*steps, f"The key is {_KEY_NUMBER}, the only one of this template."]


def _shares(problem: Problem, tiling: Readback) -> Shares:
    members = tiling.decoded
    each = runs(members["usedCoreNum"], members["numOfPerCore"], members["numOfTailCore"])
    return Shares(each, problem.elements)


_TEMPLATE = Template(
    name="register-based",
    when="on architectures 3510 and 5102",
    plan=_plan,
    launch=_launch,
    steps=_steps,
    shares=_shares,
)
TILER = Tiler(
    rows={A5: ROWS},
    check=check,
    templates=[_TEMPLATE],
    wires=[Wire(_KEY, [_STRUCT])],
    hazards=[VALUE_CHANGED, TILE_EXCEEDS_UB],
)
