"""RmsNormGrad's general template on Ascend950: a core sums strips of columns down all rows."""

from typing import NamedTuple

from tiling_core.declare.template import Launch, Template
from tiling_core.engines.rows import Passes, describe_passes, in_passes
from tiling_core.model.arith import floor_power_of_two, round_up
from tiling_core.model.hardware import BLOCK_BYTES, REGISTER_FLOATS, WORKSPACE_BYTES
from tiling_core.model.platforms import Platform
from tiling_core.model.wording import counted
from tiling_core.ops.norm.rms_norm_grad.dx import (
    DX_KEYS,
    DX_MEMBER,
    Dx,
    describe_dx,
    dx_shares,
    plan_dx,
)
from tiling_core.ops.norm.rms_norm_grad.problem import Problem
from tiling_core.wire.keys import PlainKey
from tiling_core.wire.scalars import INT32, INT64, UINT32
from tiling_core.wire.structs import Member, Struct
from tiling_core.wire.wires import Wire

_AT_ONCE_KEY, _IN_PASSES_KEY = 7000, 7001
_KEYS = PlainKey(
    {
        base + key: f"{dx}, and strips of dgamma {way}"
        for base, way in ((_AT_ONCE_KEY, "at once"), (_IN_PASSES_KEY, "in passes"))
        for key, dx in DX_KEYS.items()
    }
)

_STRIP = REGISTER_FLOATS
# Bytes of UB for a row of a strip: its inputs and its sums where all fit, and in passes.
_INPUT_COST, _SUM_COST, _COST_IN_PASSES = 1032, 512, 2064
_ROWS_GRANULE = 8

_STRUCT = Struct(
    "RmsNormGradRegbaseTilingData",
    DX_MEMBER,
    Member(INT64, "tailCoreNumDG", "cores with the other share", "plan.columns.other_cores"),
    Member(INT64, "colsPerCoreDG", "columns of dgamma on a core", "plan.columns.usual"),
    Member(INT64, "colsLastCoreDG", "columns in the last strip", "plan.strips.last"),
    Member(INT64, "colsPerTailCoreDG", "columns in the other share", "plan.columns.other"),
    Member(INT64, "rowsPerUBDG", "rows of a strip in a pass", "plan.passes.each"),
    Member(INT32, "powerofTwoValueDG", "unused", 0),
    Member(INT32, "rowsTailDG", "the rows' excess over a power of two", "plan.excess_rows"),
    Member(INT32, "totalBlockCountDG", "passes, where there are several", "plan.tree.passes"),
    Member(INT32, "mainBlockCountDG", "those that are full", "plan.tree.full"),
    Member(INT32, "tailBlockCountwithPadDG", "1 if a shorter one follows", "plan.tree.short"),
    Member(INT32, "powerOfTwoBlockCountDG", "passes summed pairwise", "plan.tree.paired"),
    Member(INT32, "tailBlockCountWithoutPadDG", "full ones added to those", "plan.tree.folded"),
    Member(INT32, "binaryAddKDG", "levels of the pairwise sum", "plan.tree.levels"),
    Member(UINT32, "usedCoreNumDG", "cores that get columns of dgamma", "plan.columns.cores"),
    Member(UINT32, "blockSize", "bytes in a block of the UB", BLOCK_BYTES),
    Member(UINT32, "vlFp32", "float32 in a vector register", _STRIP),
    Member(UINT32, "isFullLoad", "1 where a whole strip fits the UB", "plan.is_at_once"),
    Member(UINT32, "isMultiColset", "1 with more strips than cores", "plan.has_more_strips"),
)
WIRE = Wire(_KEYS, [_STRUCT])


class _Columns(NamedTuple):
    """Of the `cores`, `other_cores` take `other` columns instead of the `usual`."""

    cores: int
    usual: int
    other: int
    other_cores: int


class _Tree(NamedTuple):
    """How the passes down a strip are summed."""

    passes: int = 0
    full: int = 0
    short: int = 0
    paired: int = 0
    folded: int = 0
    levels: int = 0


class _Plan(NamedTuple):
    key: int
    dx: Dx
    strips: Passes
    has_more_strips: bool
    columns: _Columns
    is_at_once: bool
    passes: Passes
    tree: _Tree
    excess_rows: int


def _columns(strips: Passes, cores: int) -> _Columns:
    if strips.number <= cores:
        return _Columns(cores=strips.number, usual=_STRIP, other=strips.last, other_cores=1)
    each = strips.whole // cores
    return _Columns(
        cores=cores,
        usual=each * _STRIP,
        other=(each + 1) * _STRIP,
        other_cores=strips.number - each * cores,
    )


def _tree(passes: Passes) -> _Tree:
    paired = floor_power_of_two(passes.whole)
    return _Tree(
        passes=passes.number,
        full=passes.whole,
        short=passes.number - passes.whole,
        paired=paired,
        folded=passes.whole - paired,
        levels=paired.bit_length() - 1,
    )


def _plan(problem: Problem, platform: Platform) -> _Plan:
    rows, dx = problem.x.rows, plan_dx(problem, platform)
    strips = in_passes(problem.x.length, _STRIP)
    inputs, sums = round_up(rows, _ROWS_GRANULE), round_up(rows + 1, _ROWS_GRANULE)
    is_at_once = _INPUT_COST * inputs + _SUM_COST * sums <= platform.ub_bytes
    per_pass = rows if is_at_once else floor_power_of_two(platform.ub_bytes // _COST_IN_PASSES)
    passes = in_passes(rows, per_pass)
    return _Plan(
        key=(_AT_ONCE_KEY if is_at_once else _IN_PASSES_KEY) + dx.key,
        dx=dx,
        strips=strips,
        has_more_strips=strips.number > platform.aiv_cores,
        columns=_columns(strips, platform.aiv_cores),
        is_at_once=is_at_once,
        passes=passes,
        tree=_Tree() if is_at_once else _tree(passes),
        excess_rows=rows - floor_power_of_two(rows),
    )


def _launch(_: Problem, plan: _Plan) -> Launch:
    return Launch(
        key=_KEYS.pack(plan.key),
        block_dim=plan.dx.deal.available,
        workspaces=[WORKSPACE_BYTES],
        struct=_STRUCT,
        schedule_mode=1,
    )


def _steps(problem: Problem, plan: _Plan) -> list[str]:
    return [
        *describe_dx(problem, plan.dx),
        f"dgamma is dealt apart, as {counted(plan.strips.number, 'strip')} of {_STRIP} columns "
        f"over {counted(plan.columns.cores, 'core')}.",
        describe_passes(plan.passes, "A strip"),
        f"Block dim is {plan.dx.deal.available} whatever the number of cores with work. The key is "
        f"{plan.key}: {_KEYS.meanings[plan.key]}.",
    ]


TEMPLATE = Template(
    name="general", when="to any rows", plan=_plan, launch=_launch, steps=_steps, shares=dx_shares
)
