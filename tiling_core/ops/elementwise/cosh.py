"""Cosh has a tiler of its own: every core is offered work, however little there is."""

from dataclasses import replace

from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.operator import Tiler
from tiling_core.declare.records import read_record
from tiling_core.declare.template import Readback, Shares
from tiling_core.engines import elementwise as engine
from tiling_core.engines.common import check_element_limit, ub_too_small
from tiling_core.engines.elementwise.tiler import Elementwise, Plan, describe_kernel
from tiling_core.engines.split import Split, describe_split, split_across_cores
from tiling_core.model.arith import round_down, round_up, runs
from tiling_core.model.platforms import A5, Platform
from tiling_core.ops.elementwise import GROUP
from tiling_core.ops.elementwise._table import ElementwiseRecord, key_of, rows_of
from tiling_core.wire.scalars import INT64
from tiling_core.wire.structs import Member, Struct
from tiling_core.wire.wires import Wire

_RUN_GRANULE = 32
_PASS_GRANULE = 64

_RECORD = read_record(ElementwiseRecord, __file__)
_KEY = key_of(_RECORD)
_STRUCT = Struct(
    _RECORD.struct,
    Member(INT64, "totalNum", "elements in all", "problem.elements"),
    Member(INT64, "blockFactor", "elements on each core but the last", "plan.split.per_core"),
    Member(INT64, "ubFactor", "elements in one pass through the UB", "plan.chunk"),
)


def _check(call: Call) -> tuple[Elementwise, Inferred]:
    x, row = call.inputs["x"], call.rows[0]
    check_element_limit(x, x.elements)
    return Elementwise(row.facts, x.elements, None), {"y": (x.shape, row.dtypes[-1])}


def _plan(problem: Elementwise, platform: Platform) -> Plan:
    if problem.elements == 0:
        return Plan(platform, 1, Split(1, 0, 0), 0)
    buffers, size = problem.kernel.buffers, problem.kernel.max_bits // 8
    room = round_down(platform.ub_bytes // (buffers * size), _PASS_GRANULE)
    if room == 0:
        raise ub_too_small(platform, 0, buffers, _PASS_GRANULE * size)
    split = split_across_cores(problem.elements, platform.aiv_cores, _RUN_GRANULE)
    chunk = min(room, round_up(split.per_core, _PASS_GRANULE))
    return Plan(platform, platform.aiv_cores, split, chunk)


def _steps(problem: Elementwise, plan: Plan) -> list[str]:
    if problem.elements == 0:
        return [
            "x is empty: one core is launched and does nothing.",
            describe_kernel(problem.kernel),
        ]
    passes = plan.passes
    return [
        describe_split(plan.split, problem.elements, plan.worthwhile, _RUN_GRANULE),
        f"A whole run fits the UB, so it is one pass of up to {plan.chunk} elements."
        if passes == 1
        else f"A UB of {plan.platform.ub_bytes} bytes, shared by {problem.kernel.buffers} buffers, "
        f"limits a pass to {plan.chunk} elements, so a run takes {passes}.",
        describe_kernel(problem.kernel),
    ]


def _shares(problem: Elementwise, tiling: Readback) -> Shares:
    cores, each = tiling.block_dim or 0, tiling.decoded["blockFactor"]
    last = tiling.decoded["totalNum"] - (cores - 1) * each
    return Shares(runs(cores, each, last), problem.elements)


_TEMPLATE = replace(engine.TEMPLATE, name="Cosh", plan=_plan, steps=_steps, shares=_shares)
_TILER = Tiler(
    rows={A5: rows_of(_RECORD, _KEY, _STRUCT)},
    check=_check,
    templates=[_TEMPLATE],
    wires=[Wire(_KEY, [_STRUCT])],
)
OPERATOR = _RECORD.operator(GROUP, _TILER)
