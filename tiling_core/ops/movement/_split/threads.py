"""Many small outputs of different sizes: each core's threads fill outputs, or a part of one."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from tiling_core.declare.template import Declined, Launch, Readback, Shares, Template
from tiling_core.engines.kernel_table import PartialKey
from tiling_core.engines.movement import spread_clause
from tiling_core.engines.rows import spread_rows
from tiling_core.model.arith import KIB, ceil_div
from tiling_core.model.hardware import WORKSPACE_BYTES
from tiling_core.model.platforms import Platform
from tiling_core.ops.movement._split.problem import Problem, describe
from tiling_core.wire.scalars import INT32, UINT32
from tiling_core.wire.structs import Member, Struct
from tiling_core.wire.wires import Wire

_MOST_OUTPUTS = 128
_MOST_BYTES_PER_CORE = 128 * KIB
# An output of this many elements is not worth cutting, nor a smaller gap between cores avoiding.
_FEW_ELEMENTS = 1024
_WHOLE_KEY, _PARTS_KEY = 200, 202

_KEY = PartialKey(
    {
        _WHOLE_KEY: "threads, with whole outputs on each core",
        _PARTS_KEY: "threads, with several cores on each output",
    },
    uncovered=dict.fromkeys((201, 203), "threads on outputs of one size"),
)
_STRUCT = Struct(
    "SplitVSIMTTilingData",
    Member(INT32, "mSize", "rows", "problem.rows"),
    Member(INT32, "nSize", "columns of x", "problem.columns"),
    Member(INT32, "sizeAfterSplit", "elements after the axis", "problem.inner"),
    Member(INT32, "splitNum", "outputs", "problem.outputs"),
    Member(INT32, "realCoreNum", "cores launched", "plan.cores"),
    Member(
        UINT32,
        "colOffset",
        "the columns of x up to the end of each output, or of each part of one",
        "plan.part_ends",
        (_MOST_OUTPUTS,),
    ),
    zeroed=True,
    align=8,
)
WIRE = Wire(_KEY, [_STRUCT])


class _Plan(NamedTuple):
    key: int
    cores: int
    part_ends: Sequence[int]


def _plan(problem: Problem, platform: Platform) -> _Plan | Declined:
    cores, outputs = platform.aiv_cores, problem.outputs
    cores_each = max(cores // outputs, 1)
    if reason := _unsuited(problem, cores) or _uneven(problem, cores, cores_each):
        return Declined(reason)
    widths = problem.widths
    if cores_each > 1 and problem.rows * max(widths) > _FEW_ELEMENTS:
        return _Plan(_PARTS_KEY, cores_each * outputs, _part_ends(widths, cores_each))
    return _Plan(_WHOLE_KEY, min(outputs, cores), [*accumulate(widths)])


def _unsuited(problem: Problem, cores: int) -> str:
    least, size = cores // 4 + 1, problem.elements * problem.element_bytes
    if problem.equal_lengths:
        return "the outputs have one size"
    if not least <= problem.outputs <= _MOST_OUTPUTS:
        return f"there are {problem.outputs} outputs, and it takes {least} to {_MOST_OUTPUTS}"
    if size > cores * _MOST_BYTES_PER_CORE:
        return f"x has {size} bytes, more than {_MOST_BYTES_PER_CORE // KIB} KiB for each core"
    return ""


def _uneven(problem: Problem, cores: int, cores_each: int) -> str:
    lengths = problem.lengths
    loads = [
        load for core in range(min(len(lengths), cores)) if (load := sum(lengths[core::cores]))
    ]
    most, least = max(loads), min(loads)
    times_even_share = most * cores // sum(lengths) // cores_each
    gap = problem.rows * (most - least) * problem.inner // cores_each
    if times_even_share >= 2 and gap >= _FEW_ELEMENTS:
        return f"one core would move {times_even_share} times an even share, or more"
    return ""


def _part_ends(widths: Sequence[int], parts: int) -> list[int]:
    """Cut each output into parts, for as long as its columns last: [5, 2] in 3 -> 2 4 5 6 7 7."""
    return [
        start + min(part * ceil_div(width, parts), width)
        for start, width in zip(accumulate(widths, initial=0), widths, strict=False)
        for part in range(1, parts + 1)
    ]


def _launch(_: Problem, plan: _Plan) -> Launch:
    key = _KEY.pack(plan.key)
    return Launch(key=key, block_dim=plan.cores, workspaces=[WORKSPACE_BYTES], struct=_STRUCT)


def _steps(problem: Problem, plan: _Plan) -> list[str]:
    if plan.key == _PARTS_KEY:
        sharing = (
            f"The largest output has more than {_FEW_ELEMENTS} elements and cores are spare, "
            f"so each output's columns are cut among {plan.cores // problem.outputs} cores"
        )
    else:
        dealt = spread_clause(spread_rows(problem.outputs, plan.cores), "output")
        sharing = f"A core fills whole outputs, and {dealt}"
    return [
        describe(problem),
        "Threads copy them element by element, with no buffer in UB.",
        f"{sharing}. The key is {plan.key}, and block dim is {plan.cores}.",
    ]


def _shares(problem: Problem, tiling: Readback) -> Shares:
    members = tiling.decoded
    cores = members["realCoreNum"]
    parts = cores if tiling.tiling_key == _PARTS_KEY else members["splitNum"]
    widths = [end - start for start, end in pairwise([0, *members["colOffset"][:parts]])]
    each = [members["mSize"] * sum(widths[core::cores]) for core in range(cores)]
    return Shares(each, problem.elements)


TEMPLATE = Template(
    name="threads",
    when="to many small outputs of similar but unequal sizes",
    plan=_plan,
    launch=_launch,
    steps=_steps,
    shares=_shares,
)
