"""Many small, unaligned tensors: each core's threads copy whole tensors, element by element."""

from collections.abc import Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from tiling_core.declare.template import Declined, Launch, Readback, Shares, Template
from tiling_core.engines.movement import spread_clause
from tiling_core.engines.rows import spread_rows
from tiling_core.model.arith import KIB, ceil_div
from tiling_core.model.errors import refuse
from tiling_core.model.hardware import BLOCK_BYTES, WORKSPACE_BYTES
from tiling_core.model.platforms import Platform
from tiling_core.ops.movement._concat.problem import Problem, describe
from tiling_core.wire.keys import PlainKey
from tiling_core.wire.scalars import INT32
from tiling_core.wire.structs import Member, Struct
from tiling_core.wire.wires import Wire

_MOST_TENSORS = 128
_MOST_BYTES_PER_CORE = 64 * KIB
# Up to this size, a tensor that is much wider than another does not hold its core up.
_SMALL_TENSOR_BYTES = KIB
_BASE_KEY = 30000

_KEY = PlainKey({_BASE_KEY + size: f"threads, in {size}-byte elements" for size in (1, 2, 4, 8)})
_OFFSETS = Member(
    INT32,
    "tensorColsOffset",
    "the output's columns up to the end of each tensor",
    "plan.column_ends",
    (_MOST_TENSORS,),
)
_STRUCT = Struct(
    "ConcatTilingDataForSimt",
    Member(INT32, "tensorNumPerCore", "the most tensors on one core", "plan.tensors_per_core"),
    Member(INT32, "tensorNum", "tensors in x", "problem.tensors"),
    Member(INT32, "catDim0", "rows", "problem.rows"),
    Member(INT32, "catDim1", "columns of the output", "problem.columns"),
    Member(Struct("ConcatTilingDataForSimtArrays", _OFFSETS, align=8), "arrays", "the table"),
    align=8,
)
WIRE = Wire(_KEY, [_STRUCT])


class _Plan(NamedTuple):
    cores: int
    tensors_per_core: int
    column_ends: Sequence[int]


def _plan(problem: Problem, platform: Platform) -> _Plan | Declined:
    if reason := _unsuited(problem, platform.aiv_cores) or _uneven(problem):
        return Declined(reason)
    if 0 in problem.widths:
        index = problem.widths.index(0)
        raise refuse(
            f"/inputs/x/{index}/shape",
            f"x[{index}] is empty, and upstream's tiler divides by its width of 0 for a list of "
            "small, unaligned tensors such as this one; leave the empty tensors out",
        )
    cores = min(problem.tensors, platform.aiv_cores)
    return _Plan(cores, ceil_div(problem.tensors, cores), [*accumulate(problem.widths)])


def _unsuited(problem: Problem, cores: int) -> str:
    if not problem.unaligned:
        return f"every tensor's rows are whole blocks of {BLOCK_BYTES} bytes"
    if problem.equal_widths:
        return "the tensors have one width"
    tensors, size = problem.tensors, problem.elements * problem.element_bytes
    if tensors > _MOST_TENSORS:
        return f"there are {tensors} tensors, more than {_MOST_TENSORS}"
    # Quirk: the last round of tensors is counted as if there were one core more.
    if tensors % (cores + 1) <= cores // 2:
        return f"{tensors} tensors would leave half of the cores idle in their last round"
    if size >= (limit := min(tensors, cores) * _MOST_BYTES_PER_CORE):
        return f"the output has {size} bytes, and it takes fewer than {limit}"
    return ""


def _uneven(problem: Problem) -> str:
    # Quirk: the widths after an empty tensor are not compared.
    widths = problem.widths[: problem.widths.index(0)] if 0 in problem.widths else problem.widths
    widest, narrowest = max(widths, default=0), min(widths, default=0)
    is_large = widest * problem.rows * problem.element_bytes > _SMALL_TENSOR_BYTES
    if is_large and widest >= 2 * narrowest:
        return f"widths from {narrowest} to {widest} would load the cores unevenly"
    return ""


def _launch(problem: Problem, plan: _Plan) -> Launch:
    key = _KEY.pack(_BASE_KEY + problem.element_bytes)
    return Launch(key=key, block_dim=plan.cores, workspaces=[WORKSPACE_BYTES], struct=_STRUCT)


def _steps(problem: Problem, plan: _Plan) -> list[str]:
    dealt = spread_clause(spread_rows(problem.tensors, plan.cores), "tensor")
    return [
        describe(problem),
        f"The rows of {problem.unaligned} of them are not whole blocks of {BLOCK_BYTES} bytes, so "
        "threads copy them element by element, with no buffer in UB.",
        f"A core takes whole tensors, and {dealt}.",
        f"The key is {_BASE_KEY} plus the bytes of an element: "
        f"{_BASE_KEY + problem.element_bytes}.",
    ]


def _shares(problem: Problem, tiling: Readback) -> Shares:
    members, cores = tiling.decoded, tiling.block_dim or 0
    ends = members["arrays"]["tensorColsOffset"][: members["tensorNum"]]
    widths = [end - start for start, end in pairwise([0, *ends])]
    each = [members["catDim0"] * sum(widths[core::cores]) for core in range(cores)]
    return Shares(each, problem.elements)


TEMPLATE = Template(
    name="threads",
    when="to many small tensors of similar but unequal widths, some of them unaligned",
    plan=_plan,
    launch=_launch,
    steps=_steps,
    shares=_shares,
)
