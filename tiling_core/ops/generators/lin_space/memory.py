"""LinSpace before architecture 3510: the kernel builds a short ramp in the UB and doubles it."""

from dataclasses import dataclass

from tiling_core.declare.operator import Tiler
from tiling_core.declare.template import Launch, Readback, Shares, Template
from tiling_core.engines.split import Split, describe_split, split_across_cores
from tiling_core.model.arith import INT64_MAX, ceil_div, f32, runs
from tiling_core.model.dtypes import BYTES
from tiling_core.model.errors import refuse
from tiling_core.model.hardware import BLOCK_BYTES, LEAST_WORKSPACE_BYTES
from tiling_core.model.hazards import BLOCK_DIM_ZERO, VALUE_CHANGED, WORK_NOT_COVERED, WarningItem
from tiling_core.model.platforms import A2, A3, ASCEND_310P, ASCEND_910, KIRIN, Platform
from tiling_core.model.wording import counted
from tiling_core.ops.generators.lin_space.problem import DTYPES, ROWS, Problem, check, step_between
from tiling_core.wire.keys import PlainKey
from tiling_core.wire.scalars import FLOAT, INT64
from tiling_core.wire.structs import Member, Struct
from tiling_core.wire.wires import Wire

_RAMP = 256
_COMPUTED_IN_FLOAT32 = ("float32", "int32", "bfloat16")

_MODES = {1: "one pass on each core", 2: "several passes on each core", 3: "a single core"}
_KEY = PlainKey(
    {
        100 * hundreds + mode: f"memory-based, {dtype}, {meaning}"
        for hundreds, dtype in enumerate(DTYPES, 1)
        for mode, meaning in _MODES.items()
    }
)
_STRUCT = Struct(
    "LinSpaceTilingData",
    Member(FLOAT, "start", "the first value", "problem.start"),
    Member(FLOAT, "stop", "the last value", "problem.stop"),
    Member(FLOAT, "scalar", "the step between values", "plan.step"),
    Member(INT64, "num", "values to write", "plan.elements"),
    Member(INT64, "matrixLen", "length of the first ramp", "plan.ramp"),
    Member(INT64, "realCoreNum", "cores used", "plan.split.cores"),
    Member(INT64, "numPerCore", "values on each core but the last", "plan.split.per_core"),
    Member(INT64, "tailNum", "values on the last core", "plan.split.last"),
    Member(
        INT64,
        "innerLoopNum",
        "bound of the doubling loop: the run over 512",
        "plan.run.doubling_bound",
    ),
    Member(
        INT64,
        "innerLoopTail",
        "values of a run that remain after doubling",
        "plan.run.after_doubling",
    ),
    Member(
        INT64,
        "innerTailLoopNum",
        "bound of the doubling loop on the last core",
        "plan.last_run.doubling_bound",
    ),
    Member(
        INT64,
        "innerTailLoopTail",
        "values that remain after doubling on the last core",
        "plan.last_run.after_doubling",
    ),
    Member(INT64, "outerLoopNum", "passes through the UB", "plan.run.passes"),
    Member(INT64, "outerLoopNumTail", "values in a last, partial pass", "plan.run.partial_pass"),
    Member(INT64, "outerTailLoopNum", "passes on the last core", "plan.last_run.passes"),
    Member(
        INT64,
        "outerTailLoopNumTail",
        "values in a last, partial pass on the last core",
        "plan.last_run.partial_pass",
    ),
    Member(INT64, "tilingKey", "the tiling key", "plan.key"),
)


@dataclass(slots=True)
class _Run:
    """One core's values: the bound of its doubling loop and what that leaves, and its passes."""

    doubling_bound: int
    after_doubling: int
    passes: int
    partial_pass: int


@dataclass(slots=True)
class _Plan:
    """`elements` is the count as the tiler reads it, and `capacity` what one pass holds."""

    cores: int
    elements: int
    granule: int
    split: Split
    capacity: int
    key: int
    step: float
    ramp: int
    run: _Run
    last_run: _Run


def _plan(problem: Problem, platform: Platform) -> _Plan:
    # Quirk: an int64 count passes through binary32.
    elements = int(f32(problem.elements)) if problem.wide_count else problem.elements
    if elements > INT64_MAX:
        raise refuse(
            "/inputs/num/value",
            f"num is {problem.elements}, which the tiler for {platform.name} rounds to 2^63, past "
            f"int64; the most is {2**63 - 2**38 - 1}",
        )
    granule = BLOCK_BYTES // BYTES[problem.dtype]
    split = split_across_cores(elements, platform.aiv_cores, granule)
    capacity = 4096 if problem.dtype in _COMPUTED_IN_FLOAT32 else 8192
    mode = 3 if split.cores == 1 else 1 if split.per_core <= capacity else 2
    key = 100 * (DTYPES.index(problem.dtype) + 1) + mode
    return _Plan(
        cores=platform.aiv_cores,
        elements=elements,
        granule=granule,
        split=split,
        capacity=capacity,
        key=key,
        step=step_between(problem.start, problem.stop, elements),
        ramp=min(split.per_core, _RAMP),
        run=_run(split.per_core, capacity),
        last_run=_run(split.last, capacity),
    )


def _run(length: int, capacity: int) -> _Run:
    """Doubling 1500 has the bound 2 and leaves 476, as 256 * 4 = 1024."""
    bound = length // (2 * _RAMP)
    rest = length - (_RAMP << bound.bit_length()) if length > _RAMP else 0
    return _Run(bound, rest, ceil_div(length, capacity), length % capacity)


def _launch(problem: Problem, plan: _Plan) -> Launch:
    return Launch(
        key=_KEY.pack(plan.key),
        block_dim=plan.split.cores,
        workspaces=[LEAST_WORKSPACE_BYTES],
        struct=_STRUCT,
        warnings=_warnings(problem, plan),
    )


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
        f"Runs are whole {BLOCK_BYTES}-byte blocks: {plan.granule} elements of {problem.dtype}.",
        describe_split(plan.split, plan.elements, plan.cores, plan.granule),
        f"One pass through the UB holds {plan.capacity} elements, so a run of {per_core} takes "
        f"{plan.run.passes}, starting from a ramp of {plan.ramp}.",
        f"The key is {plan.key}: {_KEY.meanings[plan.key]}.",
    ]
    if plan.elements != problem.elements:
        steps.insert(0, f"The int64 num passes through float32 and becomes {plan.elements}.")
    return steps


def _shares(problem: Problem, tiling: Readback) -> Shares:
    members = tiling.decoded
    each = runs(members["realCoreNum"], members["numPerCore"], members["tailNum"])
    return Shares(each, problem.elements)


_OLDER_ROWS = [row for row in ROWS if row.dtypes[0] not in ("int16", "bfloat16")]
_TEMPLATE = Template(
    name="memory-based",
    when="on architectures other than 3510 and 5102",
    plan=_plan,
    launch=_launch,
    steps=_steps,
    shares=_shares,
)
TILER = Tiler(
    rows={
        **dict.fromkeys((ASCEND_310P, ASCEND_910, *KIRIN), _OLDER_ROWS),
        **dict.fromkeys((A2, A3), ROWS),
    },
    check=check,
    templates=[_TEMPLATE],
    wires=[Wire(_KEY, [_STRUCT])],
    hazards=[BLOCK_DIM_ZERO, VALUE_CHANGED],
)
