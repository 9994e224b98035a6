"""Rotation of neighbouring channels on A2 and A3. The cores divide the positions."""

from math import prod
from typing import NamedTuple

from tiling_core.declare.rules import shape_fault
from tiling_core.declare.template import Declined, Readback, Shares
from tiling_core.engines.rows import leading_shares, padded_length
from tiling_core.model.arith import ceil_div
from tiling_core.model.dtypes import BYTES
from tiling_core.model.errors import refuse
from tiling_core.model.platforms import Platform
from tiling_core.model.tensors import show_shape
from tiling_core.model.wording import counted
from tiling_core.ops.cache._rope.rules import INTERLEAVE
from tiling_core.ops.cache._rope.tiers import Tiers, describe_tiers, in_tiers
from tiling_core.ops.cache.rotary_position_embedding.problem import PAIRINGS, Problem
from tiling_core.wire.scalars import UINT64
from tiling_core.wire.structs import Member, Struct

# What a pass takes several of, by the hundreds of the key.
_BY_POSITIONS, _BY_BATCH, _BY_HEADS = range(3)
_CUTS = {_BY_POSITIONS: "whole positions", _BY_BATCH: "part of the batch", _BY_HEADS: "some heads"}
_DTYPE_DIGITS = {"float16": 0, "bfloat16": 1, "float32": 2}

# The UB that an element takes with its working buffers, by its own bytes.
_ELEMENT_COST = {4: 12, 2: 18}
# The kernel swaps neighbours by a table with an offset for each channel.
_OFFSET_BYTES = 4


def _key(cut: int, dtype: str, is_padded: bool) -> int:
    return 2000 + 100 * cut + 10 * _DTYPE_DIGITS[dtype] + is_padded


KEYS = {
    _key(cut, dtype, is_padded): f"neighbours of {dtype} in {heads} heads, {meaning} in a pass"
    for cut, meaning in _CUTS.items()
    for dtype in _DTYPE_DIGITS
    for is_padded, heads in ((False, "aligned"), (True, "padded"))
}


class Axes(NamedTuple):
    batch: int = 0
    sequence: int = 0
    heads: int = 0
    head_size: int = 0


class Loop(NamedTuple):
    """`rest` is what a short last pass takes, or 0."""

    each: int | None
    number: int | None
    rest: int | None


_NO_LOOP = Loop(0, 0, 0)
# Quirk: upstream keeps the struct between calls, and writes only the loops that this key uses.
_UNWRITTEN = Loop(None, None, None)


class Loops(NamedTuple):
    cut: int
    front: Loop = _UNWRITTEN
    other: Loop = _UNWRITTEN
    batch: Loop = _UNWRITTEN
    heads: Loop = _UNWRITTEN


class Plan(NamedTuple):
    """The defaults are what the struct holds when the other template runs."""

    key: int = 0
    axes: Axes = Axes()
    tiers: Tiers = Tiers()
    head_bytes: int = 0
    room: int = 0
    loops: Loops = Loops(_BY_POSITIONS, _NO_LOOP, _NO_LOOP, _NO_LOOP, _NO_LOOP)


def _loop(count: int, each: int) -> Loop:
    return Loop(each, ceil_div(count, each), count % each)


def _name_axes(problem: Problem) -> Axes:
    x_axes, cos_rows = problem.x_axes, prod(problem.cos_axes)
    for axis, length in enumerate(x_axes):
        if problem.cos_axes[axis] == length == cos_rows:
            return Axes(prod(x_axes[:axis]), length, prod(x_axes[axis + 1 :]), problem.head_size)
    rule = (
        f"keep one axis of x {show_shape(problem.x.shape)} before the head size, and have 1 for "
        "the others, in mode 1 on A2 and A3"
    )
    raise refuse(*shape_fault(problem.cos, rule))


def _position_loops(tiers: Tiers, room: int, position_elements: int, element_bytes: int) -> Loops:
    front, other = tiers.front_each, tiers.other_each
    fitting = room // (position_elements * _ELEMENT_COST[element_bytes])
    front_loop = _loop(front, min(fitting, front))
    if other == 0:
        return Loops(_BY_POSITIONS, front_loop, _NO_LOOP)
    # Quirk: the float32 copies of 16-bit rows are counted for a front core's share here.
    cost = 12 * other if element_bytes == 4 else 6 * other + 12 * front
    other_loop = _loop(other, other if room >= position_elements * cost else fitting)
    return Loops(_BY_POSITIONS, front_loop, other_loop)


def _head_loops(problem: Problem, heads: int, head_bytes: int, ub_bytes: int) -> Loops:
    if head_bytes > ub_bytes:
        rule = f"have a smaller head: one takes {head_bytes} bytes, and the UB has {ub_bytes}"
        raise refuse(*shape_fault(problem.x, rule))
    return Loops(_BY_HEADS, heads=_loop(heads, ub_bytes // head_bytes))


def plan(problem: Problem, platform: Platform) -> Plan | Declined:
    if PAIRINGS[problem.mode] is not INTERLEAVE:
        return Declined("mode is not 1")
    axes, element_bytes = _name_axes(problem), BYTES[problem.x.dtype]
    tiers = in_tiers(axes.sequence, platform.aiv_cores)
    padded = padded_length(axes.head_size, element_bytes)
    head_bytes = padded * _ELEMENT_COST[element_bytes]
    room = platform.ub_bytes - _OFFSET_BYTES * axes.heads * padded
    entries = room // (axes.heads * head_bytes)
    if entries >= axes.batch:
        loops = _position_loops(tiers, room, axes.batch * axes.heads * padded, element_bytes)
    elif entries > 0:
        loops = Loops(_BY_BATCH, batch=_loop(axes.batch, entries))
    else:
        with_offsets = head_bytes + _OFFSET_BYTES * padded
        loops = _head_loops(problem, axes.heads, with_offsets, platform.ub_bytes)
    key = _key(loops.cut, problem.x.dtype, padded != axes.head_size)
    return Plan(key, axes, tiers, head_bytes, room, loops)


def steps(problem: Problem, plan: Plan) -> list[str]:
    axes, loops = plan.axes, plan.loops
    outcome = {
        _BY_POSITIONS: f"That fits, so a pass takes {loops.front.each} of a core's positions.",
        _BY_BATCH: f"That does not fit, so a pass takes {loops.batch.each} of the batch's entries.",
        _BY_HEADS: f"Not even one batch entry fits, so a pass takes {loops.heads.each} heads.",
    }
    return [
        f"With cos {show_shape(problem.cos.shape)}, x is a batch of {axes.batch}, with "
        f"{counted(axes.sequence, 'position')} of {counted(axes.heads, 'head')}.",
        describe_tiers(plan.tiers, axes.sequence, "position"),
        f"With its working buffers, a position of all the batch takes "
        f"{axes.batch * axes.heads * plan.head_bytes} bytes, and the UB has {max(plan.room, 0)} "
        f"beside the table that swaps neighbours. {outcome[loops.cut]}",
    ]


def shares(problem: Problem, readback: Readback) -> Shares:
    data = readback.decoded["ropeInterleavedParams"]
    front, positions = data["frontCoreNum"], prod(problem.cos_axes)
    cores = front + data["tailCoreNum"]
    each = data["coreCalcNum"], data["coreCalcTail"]
    return leading_shares(positions, cores, front, *each, unit="positions")


def _loop_members(prefix: str, loop: str, what: str) -> list[Member]:
    return [
        Member(UINT64, f"{prefix}Num", f"{what} in a pass", f"loops.{loop}.each"),
        Member(UINT64, f"{prefix}Loop", f"passes over {what}", f"loops.{loop}.number"),
        Member(UINT64, f"{prefix}Tail", f"{what} in a short last pass", f"loops.{loop}.rest"),
    ]


STRUCT = Struct(
    "RopeInterleavedParams",
    Member(UINT64, "batchSize", "the product of the axes before the positions", "axes.batch"),
    Member(UINT64, "seqLen", "positions, each with a row of cos", "axes.sequence"),
    Member(UINT64, "numHeads", "the product of the axes after the positions", "axes.heads"),
    Member(UINT64, "headDim", "channels in a head", "axes.head_size"),
    Member(UINT64, "frontCoreNum", "front cores", "tiers.front_cores"),
    Member(UINT64, "tailCoreNum", "other cores", "tiers.other_cores"),
    Member(UINT64, "coreCalcNum", "positions on each front core", "tiers.front_each"),
    Member(UINT64, "coreCalcTail", "positions on each other core", "tiers.other_each"),
    *_loop_members("ubCalc", "front", "a front core's positions"),
    *_loop_members("ubCalcTail", "other", "another core's positions"),
    *_loop_members("ubCalcB", "batch", "batch entries"),
    *_loop_members("ubCalcN", "heads", "heads"),
)
