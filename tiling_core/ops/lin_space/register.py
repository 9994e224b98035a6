"""LinSpace from architecture 3510 on: the kernel computes each value in vector registers.

For accuracy, the first half of the values count up from `start` and the rest down from `stop`.
"""

from typing import NamedTuple

from tiling_core.declare.operator import Launch, Readback, Template
from tiling_core.engines.split import Split, describe_split, split_across_cores
from tiling_core.model.arith import INT64_MAX, KIB, MIB, ceil_div, cut, round_down, runs
from tiling_core.model.dtypes import BYTES
from tiling_core.model.errors import refuse
from tiling_core.model.hazards import TILE_EXCEEDS_UB
from tiling_core.model.platforms import Platform
from tiling_core.ops.lin_space.problem import KEY, REGISTER_KEY, Problem, step_between, work
from tiling_core.wire.structs import FLOAT, INT64, Member, Struct

ARCHS = frozenset({3510, 5102})

_GRANULE = 128
# Bytes of UB that one element takes, by its own size: two output buffers and a float32 one.
_UB_BYTES_PER_ELEMENT = {4: 12, 2: 8, 1: 6}

STRUCT = Struct(
    "LinSpaceRegbaseTilingData",
    Member(INT64, "totalCoreNum", "vector cores of the part"),
    Member(INT64, "totalUbSize", "bytes of UB"),
    Member(INT64, "num", "values to write"),
    Member(INT64, "usedCoreNum", "cores used"),
    Member(INT64, "ubOneLoopNum", "values that one pass can hold"),
    Member(INT64, "numOfPerCore", "values on each core but the last"),
    Member(INT64, "loopOfPerCore", "passes on such a core"),
    Member(INT64, "perOfPerCore", "values in each pass but the last"),
    Member(INT64, "tailOfPerCore", "values in the last pass"),
    Member(INT64, "numOfTailCore", "values on the last core"),
    Member(INT64, "loopOfTailCore", "passes on the last core"),
    Member(INT64, "perOfTailCore", "values in each of its passes but the last"),
    Member(INT64, "tailOfTailCore", "values in its last pass"),
    Member(INT64, "halfWayCoreIdx", "the core on which counting turns from start to stop"),
    Member(INT64, "forwardNumOfHalfWayCore", "values that this core counts up from start"),
    Member(INT64, "loopOfForward", "passes for those"),
    Member(INT64, "tailOfForward", "values in the last of those passes"),
    Member(INT64, "loopOfBackward", "passes for the values that it counts down from stop"),
    Member(INT64, "tailOfBackward", "values in the last of those passes"),
    Member(FLOAT, "start", "the first value"),
    Member(FLOAT, "stop", "the last value"),
    Member(FLOAT, "step", "the step between values"),
)


class _Plan(NamedTuple):
    """Counting turns on `turn_core`, after `forward` of its elements."""

    platform: Platform
    split: Split
    capacity: int
    turn_core: int
    forward: int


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
    if elements <= 1:
        return _Plan(platform, split, capacity, 0, 1)
    cores_forward, forward = cut(elements // 2, split.per_core)
    return _Plan(platform, split, capacity, cores_forward - 1, forward)


def _launch(problem: Problem, plan: _Plan) -> Launch:
    platform, (used, per_core, last), capacity, turn_core, forward = plan
    chunk, last_chunk = min(per_core, capacity), min(last, capacity)
    passes, last_passes = cut(per_core, chunk), cut(last, last_chunk)
    up = down = (1, 1)
    if problem.elements > 1:
        run, turn_chunk = (last, last_chunk) if turn_core == used - 1 else (per_core, chunk)
        up, down = cut(forward, turn_chunk), cut(run - forward, turn_chunk)
    members = {
        "totalCoreNum": platform.aiv_cores,
        "totalUbSize": platform.ub_bytes,
        "num": problem.elements,
        "usedCoreNum": used,
        "ubOneLoopNum": capacity,
        "numOfPerCore": per_core,
        "loopOfPerCore": passes[0],
        "perOfPerCore": chunk,
        "tailOfPerCore": passes[1],
        "numOfTailCore": last,
        "loopOfTailCore": last_passes[0],
        "perOfTailCore": last_chunk,
        "tailOfTailCore": last_passes[1],
        "halfWayCoreIdx": turn_core,
        "forwardNumOfHalfWayCore": forward,
        "loopOfForward": up[0],
        "tailOfForward": up[1],
        "loopOfBackward": down[0],
        "tailOfBackward": down[1],
        "start": problem.start,
        "stop": problem.start if problem.elements == 1 else problem.stop,
        "step": step_between(problem.start, problem.stop, problem.elements),
    }
    warnings = []
    if capacity == 0 and problem.elements:
        message = f"a UB of {platform.ub_bytes} bytes holds no pass, and ubOneLoopNum is 0"
        warnings.append(TILE_EXCEEDS_UB.warning(message))
    return Launch(KEY.pack(REGISTER_KEY), used, [16 * MIB], STRUCT, members, warnings)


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
            f"the turn is on core {plan.turn_core}, after {plan.forward} of its elements."
        )
    return [*steps, f"The key is {REGISTER_KEY}, the only one of this template."]


def _shares(_: Problem, tiling: Readback) -> list[int]:
    members = tiling.decoded
    return runs(members["usedCoreNum"], members["numOfPerCore"], members["numOfTailCore"])


def template() -> Template[Problem, _Plan]:
    return Template(
        name="register-based",
        priority=3000,
        archs=ARCHS,
        when="on architectures 3510 and 5102",
        plan=_plan,
        launch=_launch,
        steps=_steps,
        work=work,
        shares=_shares,
    )
