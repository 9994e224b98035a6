"""LinSpace before architecture 3510: the kernel builds a short ramp in the UB and doubles it."""

from typing import NamedTuple

from tiling_core.declare.operator import Launch, Readback, Template
from tiling_core.engines.split import Split, describe_split, split_across_cores
from tiling_core.model.arith import INT64_MAX, ceil_div, f32, runs
from tiling_core.model.dtypes import BYTES
from tiling_core.model.errors import refuse
from tiling_core.model.hazards import BLOCK_DIM_ZERO, WORK_NOT_COVERED, WarningItem
from tiling_core.model.platforms import Platform, all_platforms
from tiling_core.model.wording import counted
from tiling_core.ops.lin_space.problem import DTYPES, KEY, Problem, step_between, work
from tiling_core.ops.lin_space.register import ARCHS as REGISTER_ARCHS
from tiling_core.wire.structs import FLOAT, INT64, Member, Struct

_RAMP = 256
_BLOCK_BYTES = 32
_WORKSPACE_BYTES = 32
_COMPUTED_IN_FLOAT32 = ("float32", "int32", "bfloat16")

STRUCT = Struct(
    "LinSpaceTilingData",
    Member(FLOAT, "start", "the first value"),
    Member(FLOAT, "stop", "the last value"),
    Member(FLOAT, "scalar", "the step between values"),
    Member(INT64, "num", "values to write"),
    Member(INT64, "matrixLen", "length of the first ramp"),
    Member(INT64, "realCoreNum", "cores used"),
    Member(INT64, "numPerCore", "values on each core but the last"),
    Member(INT64, "tailNum", "values on the last core"),
    Member(INT64, "innerLoopNum", "bound of the doubling loop: the run over 512"),
    Member(INT64, "innerLoopTail", "values of a run that remain after doubling"),
    Member(INT64, "innerTailLoopNum", "bound of the doubling loop on the last core"),
    Member(INT64, "innerTailLoopTail", "values that remain after doubling on the last core"),
    Member(INT64, "outerLoopNum", "passes through the UB"),
    Member(INT64, "outerLoopNumTail", "values in a last, partial pass"),
    Member(INT64, "outerTailLoopNum", "passes on the last core"),
    Member(INT64, "outerTailLoopNumTail", "values in a last, partial pass on the last core"),
    Member(INT64, "tilingKey", "the tiling key"),
)


class _Plan(NamedTuple):
    """`elements` is the count as the tiler reads it, and `capacity` what one pass holds."""

    cores: int
    elements: int
    granule: int
    split: Split
    capacity: int
    key: int


def _plan(problem: Problem, platform: Platform) -> _Plan:
    # Quirk: an int64 count passes through binary32.
    elements = int(f32(problem.elements)) if problem.wide_count else problem.elements
    if elements > INT64_MAX:
        raise refuse(
            "/inputs/num/value",
            f"num is {problem.elements}, which the tiler for {platform.name} rounds to 2^63, past "
            f"int64; the most is {2**63 - 2**38 - 1}",
        )
    granule = _BLOCK_BYTES // BYTES[problem.dtype]
    split = split_across_cores(elements, platform.aiv_cores, granule)
    capacity = 4096 if problem.dtype in _COMPUTED_IN_FLOAT32 else 8192
    mode = 3 if split.cores == 1 else 1 if split.per_core <= capacity else 2
    key = 100 * (DTYPES.index(problem.dtype) + 1) + mode
    return _Plan(platform.aiv_cores, elements, granule, split, capacity, key)


def _doubling(run: int) -> tuple[int, int]:
    """Give the doubling loop's bound and what it leaves: 1500 -> (2, 476), as 256 * 4 = 1024."""
    if run <= _RAMP:
        return 0, 0
    bound = run // (2 * _RAMP)
    return bound, run - (_RAMP << bound.bit_length())


def _launch(problem: Problem, plan: _Plan) -> Launch:
    used, per_core, last = plan.split
    bound, rest = _doubling(per_core)
    last_bound, last_rest = _doubling(last)
    members = {
        "start": problem.start,
        "stop": problem.stop,
        "scalar": step_between(problem.start, problem.stop, plan.elements),
        "num": plan.elements,
        "matrixLen": min(per_core, _RAMP),
        "realCoreNum": used,
        "numPerCore": per_core,
        "tailNum": last,
        "innerLoopNum": bound,
        "innerLoopTail": rest,
        "innerTailLoopNum": last_bound,
        "innerTailLoopTail": last_rest,
        "outerLoopNum": ceil_div(per_core, plan.capacity),
        "outerLoopNumTail": per_core % plan.capacity,
        "outerTailLoopNum": ceil_div(last, plan.capacity),
        "outerTailLoopNumTail": last % plan.capacity,
        "tilingKey": plan.key,
    }
    warnings = _warnings(problem, plan)
    return Launch(KEY.pack(plan.key), used, [_WORKSPACE_BYTES], STRUCT, members, warnings)


def _warnings(problem: Problem, plan: _Plan) -> list[WarningItem]:
    if plan.elements == 0:
        message = "num is 0, so block dim is 0; the runtime rejects such a launch, so skip it"
        return [BLOCK_DIM_ZERO.warning(message)]
    if excess := plan.elements - problem.elements:
        some = counted(abs(excess), "element") + (" is" if abs(excess) == 1 else " are")
        fate = "written past the end" if excess > 0 else "never written"
        message = (
            f"upstream reads an int64 num through float32, so {problem.elements} becomes "
            f"{plan.elements} and {some} {fate}; an int32 num is read exactly"
        )
        return [WORK_NOT_COVERED.warning(message)]
    return []


def _steps(problem: Problem, plan: _Plan) -> list[str]:
    per_core = plan.split.per_core
    steps = [
        f"Runs are whole {_BLOCK_BYTES}-byte blocks: {plan.granule} elements of {problem.dtype}.",
        describe_split(plan.split, plan.elements, plan.cores, plan.granule),
        f"One pass through the UB holds {plan.capacity} elements, so a run of {per_core} takes "
        f"{ceil_div(per_core, plan.capacity)}, starting from a ramp of {min(per_core, _RAMP)}.",
        f"The key is {plan.key}: {KEY.meanings[plan.key]}.",
    ]
    if plan.elements != problem.elements:
        steps.insert(0, f"The int64 num passes through float32 and becomes {plan.elements}.")
    return steps


def _shares(_: Problem, tiling: Readback) -> list[int]:
    members = tiling.decoded
    return runs(members["realCoreNum"], members["numPerCore"], members["tailNum"])


def template() -> Template[Problem, _Plan]:
    return Template(
        name="memory-based",
        priority=1000,
        archs={part.arch for part in all_platforms().values()} - REGISTER_ARCHS,
        when="on architectures other than 3510 and 5102",
        plan=_plan,
        launch=_launch,
        steps=_steps,
        work=work,
        shares=_shares,
    )
