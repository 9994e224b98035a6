"""Which axis of x is dealt to the cores, and which is cut into tiles. All families share this."""

from collections.abc import Iterator
from enum import IntEnum
from typing import NamedTuple

from tiling_core.declare.template import Readback, Shares
from tiling_core.engines.rows import Deal, deal_rows, describe_deal
from tiling_core.model.arith import round_down, round_up, runs
from tiling_core.model.platforms import Platform
from tiling_core.model.wording import counted
from tiling_core.ops.quant.ascend_quant_v2.problem import Problem

_RESERVED_UB_BYTES = 2048
# Cores do not share a row of this length or less.
_SHORT_ROW = 32


class Axis(IntEnum):
    """The merged axes, as the struct numbers them."""

    OUTER = 0
    SCALED = 1
    INNER = 2
    SCALED_WITHIN_A_ROW = 11


class Kernel(NamedTuple):
    """What differs between the families. Runs and tiles are whole lines of `line` elements.

    A cost is in bytes of UB: for an element where a tile is one row; and, where it is several, for
    an element and for a column's parameters. A `flat` kernel takes x as one run, not as one row.
    """

    line: int
    one_row_cost: int
    element_cost: int
    column_cost: int
    shares_rows: bool = False
    flat: bool = False


class Way(NamedTuple):
    """Each of the `groups` of cores has its own run along `axis`, and deals it as `deal` says."""

    axis: Axis
    groups: int
    deal: Deal
    is_grouped: bool

    @property
    def cores(self) -> int:
        return self.groups * self.deal.cores

    @property
    def group_cores(self) -> int:
        return self.deal.cores if self.is_grouped else 1


class Tile(NamedTuple):
    axis: Axis
    rows: int
    columns: int


class Plan(NamedTuple):
    """`way` is the best of `ways`. `longest` is the most elements that a tile of one row holds."""

    launched: int
    ways: list[Way]
    way: Way
    longest: int
    tile: Tile


def make_plan(problem: Problem, platform: Platform, kernel: Kernel) -> Plan:
    cores = platform.aiv_cores
    ways = [*_ways(problem, kernel, cores)]
    way = max(ways, key=lambda way: way.cores)
    room = platform.ub_bytes - _RESERVED_UB_BYTES
    longest = round_down(room // kernel.one_row_cost, kernel.line)
    if problem.mode == "head":
        tile = _head_tile(problem, kernel, way, longest)
    else:
        tile = _channel_tile(problem, kernel, way, longest, room)
    return Plan(cores, ways, way, longest, tile)


def _ways(problem: Problem, kernel: Kernel, cores: int) -> Iterator[Way]:
    """List the ways in order of preference, without those that have more groups than cores."""
    outer, scaled, line = problem.outer, problem.scaled, kernel.line
    if not kernel.flat:
        yield Way(Axis.OUTER, 1, deal_rows(outer, cores), is_grouped=False)
    if problem.mode != "head":
        yield Way(Axis.SCALED, 1, deal_rows(scaled, cores, line), is_grouped=False)
        if kernel.shares_rows and 1 < outer <= cores and scaled > _SHORT_ROW:
            deal = deal_rows(scaled, cores // outer, line)
            yield Way(Axis.SCALED_WITHIN_A_ROW, outer, deal, is_grouped=True)
        return
    if outer <= cores:
        yield Way(Axis.SCALED, outer, deal_rows(scaled, cores // outer), is_grouped=True)
    if (rows := outer * scaled) <= cores and problem.inner > _SHORT_ROW:
        yield Way(Axis.INNER, rows, deal_rows(problem.inner, cores // rows, line), is_grouped=True)


def _head_tile(problem: Problem, kernel: Kernel, way: Way, longest: int) -> Tile:
    width = round_up(problem.inner, kernel.line)
    if way.axis == Axis.INNER:
        return Tile(Axis.INNER, 1, min(way.deal.per_core, longest))
    if width > longest:
        return Tile(Axis.INNER, 1, longest)
    if way.axis == Axis.SCALED:
        return Tile(Axis.SCALED, min(way.deal.per_core, longest // width), width)
    if problem.scaled * width <= longest:
        return Tile(Axis.OUTER, problem.scaled, width)
    return Tile(Axis.SCALED, longest // width, width)


def _channel_tile(problem: Problem, kernel: Kernel, way: Way, longest: int, room: int) -> Tile:
    if way.axis == Axis.OUTER:
        rows, width = way.deal.per_core, round_up(problem.scaled, kernel.line)
    else:
        rows, width = problem.outer, way.deal.per_core
    if way.is_grouped or kernel.flat or width > longest // 2:
        return Tile(Axis.SCALED, 1, min(width, longest))
    fit = (room - kernel.column_cost * width) // (kernel.element_cost * width)
    return Tile(Axis.OUTER, min(rows, fit), width)


# What each way deals out: its unit, and what a group of cores shares.
_CHANNEL_WORDS = {
    Axis.OUTER: ("row", ""),
    Axis.SCALED: ("column", ""),
    Axis.SCALED_WITHIN_A_ROW: ("column", "row"),
}
_HEAD_WORDS = {
    Axis.OUTER: ("slice", ""),
    Axis.SCALED: ("row", "slice"),
    Axis.INNER: ("column", "row"),
}


def steps(problem: Problem, plan: Plan) -> list[str]:
    words, way, tile = (
        _HEAD_WORDS if problem.mode == "head" else _CHANNEL_WORDS,
        plan.way,
        plan.tile,
    )
    tried = "; ".join(_describe_way(each, *words[each.axis]) for each in plan.ways)
    unit, shared = words[way.axis]
    within = f"Each {shared} has its own group of cores. " if way.groups > 1 else ""
    sentences = [
        _describe_problem(problem),
        f"Of the ways to deal the work, the first that uses most cores is taken: {tried}.",
        within + describe_deal(way.deal, unit),
        f"The UB holds a row of up to {plan.longest} elements with its working buffers, and a tile "
        f"is {counted(tile.rows, 'row')} of {tile.columns}.",
    ]
    if way.cores < plan.launched:
        sentences.append(f"All {plan.launched} cores are launched, however few get work.")
    return sentences


def _describe_way(way: Way, unit: str, shared: str) -> str:
    dealt = f"the {unit}s of each {shared}" if shared else f"{unit}s"
    return f"by {dealt}, {counted(way.cores, 'core')}"


def _describe_problem(problem: Problem) -> str:
    if problem.mode == "head":
        return (
            f"x is {counted(problem.outer, 'slice')} of {problem.scaled} rows by {problem.inner} "
            "columns, with a scale for each row of a slice."
        )
    scales = "one scale for all" if problem.mode == "tensor" else "a scale for each column"
    rows, columns = counted(problem.outer, "row"), counted(problem.scaled, "column")
    return f"x is taken as {rows} of {columns}, with {scales}."


def shares(problem: Problem, tiling: Readback) -> Shares:
    data = tiling.decoded
    axis, cores = data["blockAxis"], data["numCore"]
    if axis == Axis.OUTER:
        group_cores, breadth = cores, data["dim1"] * data["dim2"]
    elif axis == Axis.SCALED and data["dim2"] == 1:
        group_cores, breadth = cores, data["dim0"]
    else:
        group_cores, breadth = data["blockUnion"], data["dim2"] if axis == Axis.SCALED else 1
    group = runs(group_cores, data["blockFactor"] * breadth, data["blockTailFactor"] * breadth)
    return Shares(group * (cores // group_cores), problem.outer * problem.scaled * problem.inner)
