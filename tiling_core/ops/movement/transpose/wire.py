"""The key and the struct of every template of Transpose but the one that gathers."""

from collections.abc import Sequence
from dataclasses import dataclass

from tiling_core.declare.template import Launch
from tiling_core.engines.kernel_table import PartialKey
from tiling_core.model.hardware import WORKSPACE_BYTES
from tiling_core.ops.movement._axes import DMA_AXES, MAX_AXES
from tiling_core.ops.movement.transpose.five_axes import FiveAxes
from tiling_core.ops.movement.transpose.problem import Problem
from tiling_core.wire.scalars import INT64
from tiling_core.wire.structs import Member, Struct
from tiling_core.wire.wires import Wire

COPY_KEY, THREADS_KEY, ONE_CUT_KEY, TWO_CUTS_KEY = 10000, 10001, 10002, 10003
ROWS_KEY, MANY_AXES_KEY = 10004, 10005

_KEY = PartialKey(
    {
        COPY_KEY: "nothing moves: a plain copy",
        THREADS_KEY: "threads, for a small tensor",
        ONE_CUT_KEY: "an element DMA, with one axis cut",
        TWO_CUTS_KEY: "an element DMA, with an input axis and an output axis cut",
        ROWS_KEY: "block moves of rows, as the last axis stays",
        MANY_AXES_KEY: "an element DMA over the last five of more axes",
    },
    uncovered={10007: "a matrix of 16-bit elements on architecture 5102"},
)


@dataclass(slots=True, eq=False)
class Cut:
    """An axis in pieces, which leave `tail` over."""

    axis: int = 0
    piece: int = 0
    tail: int = 0


def cut_axis(lengths: Sequence[int], axis: int, piece: int) -> Cut:
    return Cut(axis, piece, lengths[axis] % piece)


@dataclass(slots=True, eq=False)
class Numbers:
    """The first and the last of the tiles of one sort."""

    first: int = 0
    last: int = 0


NO_NUMBERS = Numbers()


@dataclass(slots=True, eq=False)
class Sorts:
    """With two cuts, tiles are numbered by sort: full, or short on either cut or on both."""

    main: Numbers = NO_NUMBERS
    input_tail: Numbers = NO_NUMBERS
    output_tail: Numbers = NO_NUMBERS
    tail: Numbers = NO_NUMBERS


@dataclass(slots=True, eq=False)
class LastAxes:
    """What the DMA needs where it spans only the last five axes of the output."""

    elements: int = 1
    input_strides: Sequence[int] | None = None
    ub_strides: Sequence[int] | None = None
    axes: Sequence[int] = (-1,)


_NO_CUT, _NO_SORTS, _NO_LAST_AXES = Cut(), Sorts(), LastAxes()


@dataclass(slots=True)
class Plan:
    """`cores` take `each` units. `rest` units are left over, for the first cores or the last."""

    key: int
    cores: int
    each: int
    rest: int
    five_axes: FiveAxes
    input_cut: Cut = _NO_CUT
    output_cut: Cut = _NO_CUT
    sorts: Sorts = _NO_SORTS
    last_axes: LastAxes = _NO_LAST_AXES


def _five(name: str, meaning: str, source: str) -> Member:
    return Member(INT64, name, meaning, f"plan.five_axes.{source}", (DMA_AXES,))


def _tile(sort: str, meaning: str, source: str) -> tuple[Member, Member]:
    return (
        _five(f"inUb{sort}SrcShape", f"{meaning}, in the input's order", f"{source}.loaded"),
        _five(f"inUb{sort}DstShape", "the same in the output's order", f"{source}.stored"),
    )


def _numbers(sort: str, meaning: str, source: str) -> tuple[Member, Member]:
    return (
        Member(INT64, f"range{sort}Start", f"the first tile {meaning}", f"{source}.first"),
        Member(INT64, f"range{sort}End", "the last such tile", f"{source}.last"),
    )


_MEMBERS = Struct(
    "TransposeOpTilingData",
    Member(INT64, "permSize", "axes after fusing", "problem.rank"),
    Member(INT64, "inCutIndex", "the input axis that is cut", "plan.input_cut.axis"),
    Member(INT64, "outCutIndex", "the output axis that is cut", "plan.output_cut.axis"),
    Member(INT64, "inUbFactor", "a tile's piece of that input axis", "plan.input_cut.piece"),
    Member(INT64, "outUbFactor", "a tile's piece of that output axis", "plan.output_cut.piece"),
    Member(INT64, "inTailFactor", "what the input's pieces leave over", "plan.input_cut.tail"),
    Member(INT64, "outTailFactor", "what the output's pieces leave over", "plan.output_cut.tail"),
    Member(INT64, "realCoreNum", "cores launched", "plan.cores"),
    Member(INT64, "blkFactor", "a core's tiles; elements for a copy or threads", "plan.each"),
    Member(INT64, "blkTailFactor", "those left over; with threads, for the last core", "plan.rest"),
    Member(INT64, "ubSize", "bytes of UB", "platform.ub_bytes"),
    Member(INT64, "totalNddmaNum", "a tile's elements for many axes", "plan.last_axes.elements"),
    Member(INT64, "rangeMainEnd", "with two cuts, the last full tile", "plan.sorts.main.last"),
    *_numbers("InputTail", "that is short on the input's cut", "plan.sorts.input_tail"),
    *_numbers("OutputTail", "that is short on the output's cut", "plan.sorts.output_tail"),
    *_numbers("Tail", "that is short on both", "plan.sorts.tail"),
    Member(INT64, "inputShape", "the lengths of x", "problem.inputs", (MAX_AXES,)),
    Member(INT64, "outputShape", "the lengths of y", "problem.outputs", (MAX_AXES,)),
    Member(INT64, "perm", "the input axis of each output axis", "problem.order", (MAX_AXES,)),
    Member(INT64, "baseInShape", "the strides of x", "plan.last_axes.input_strides", (MAX_AXES,)),
    Member(
        INT64, "baseNddmaShape", "the DMA's strides in UB", "plan.last_axes.ub_strides", (DMA_AXES,)
    ),
    Member(INT64, "nddmaIdx", "the input axes that it spans", "plan.last_axes.axes", (DMA_AXES,)),
    _five("expandedPerm", "the permutation on five axes", "order"),
    _five("expandedInputShape", "the lengths of x on five axes", "inputs"),
    _five("expandedOutputShape", "the lengths of y on five axes", "outputs"),
    *_tile("Main", "a full tile", "main"),
    *_tile("InputTail", "a tile that is short on the input's cut", "input_tail"),
    *_tile("OutputTail", "a tile that is short on the output's cut", "output_tail"),
    *_tile("Tail", "a tile that is short on every cut", "tail"),
    zeroed=True,
)
_STRUCT = Struct("TransposeTilingData", Member(_MEMBERS, "transposeOpTiling", "all members"))

WIRE = Wire(_KEY, [_STRUCT])


def launch(_: Problem, plan: Plan) -> Launch:
    key = _KEY.pack(plan.key)
    return Launch(key=key, block_dim=plan.cores, workspaces=[WORKSPACE_BYTES], struct=_STRUCT)
