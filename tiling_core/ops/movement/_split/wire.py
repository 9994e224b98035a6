"""The keys and the struct of every template of the splits but the one for threads."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import NamedTuple

from tiling_core.declare.template import Figures, Launch
from tiling_core.engines.movement import MAX_CORES
from tiling_core.engines.rows import NO_PASSES, Passes, Spread
from tiling_core.model.arith import round_up
from tiling_core.model.hardware import WORKSPACE_BYTES
from tiling_core.ops.movement._split.problem import Problem
from tiling_core.wire.keys import PlainKey
from tiling_core.wire.scalars import INT64
from tiling_core.wire.structs import Member, Struct
from tiling_core.wire.wires import Wire

WIDE_PARTS_KEY, NARROW_PARTS_KEY = 100, 101
GRID_COPY_KEY, GRID_IN_UB_KEY, ONE_OUTPUT_KEY = 102, 103, 104

_EQUAL_KEYS = {
    WIDE_PARTS_KEY: "equal parts, copied straight",
    NARROW_PARTS_KEY: "narrow equal parts, split in UB",
}
_KEY = PlainKey(
    {
        **_EQUAL_KEYS,
        GRID_COPY_KEY: "a grid of cores, copying straight",
        GRID_IN_UB_KEY: "a grid of cores, splitting in UB",
        ONE_OUTPUT_KEY: "one output takes everything, as a flat copy",
    }
)
_NO_SPREAD = Spread(0, 0, 0)


class Side(NamedTuple):
    """The rows or the columns, cut into `number` pieces: tiles, or bands that are dealt to cores.

    Of bands, `full` have `size` and the others `short`. Of tiles, only the last is `short`, and
    `full` repeats the length.
    """

    length: int
    number: int
    size: int
    short: int
    full: int


class Spans(NamedTuple):
    """For each core, the outputs that its columns touch, and where two of them end."""

    first: Sequence[int] = ()
    past_last: Sequence[int] = ()
    first_ends: Sequence[int] = ()
    past_last_ends: Sequence[int] = ()


_NO_SPANS = Spans()


@dataclass(kw_only=True, slots=True)
class Cuts:
    """`outputs` and `tiles` are for equal parts, and `inner` and `spans` for a grid."""

    key: int
    cores: int
    rows: Side
    columns: Side
    outputs: Passes = NO_PASSES
    tiles: Spread = _NO_SPREAD
    inner: int = 0
    spans: Spans = _NO_SPANS


def _padded(name: str, path: str) -> Member:
    columns: Callable[[Figures], int] = attrgetter(path)
    return Member(
        INT64,
        f"{name}Align",
        f"{name}, rounded up to whole blocks of 32 bytes",
        lambda figures: round_up(columns(figures), figures.problem.block),
    )


def _table(name: str, meaning: str, source: str) -> Member:
    return Member(INT64, name, meaning, source, (MAX_CORES,))


_STRUCT = Struct(
    "SplitVTilingData",
    Member(INT64, "ubSize", "bytes of UB", "platform.ub_bytes"),
    Member(INT64, "splitDim", "the axis, from 0 up", "problem.axis"),
    Member(INT64, "sizeAfterSplitDim", "elements after the axis; only for a grid", "plan.inner"),
    Member(INT64, "mBlockFactor", "rows in a band or a tile", "plan.rows.size"),
    Member(INT64, "mBlockFactorTail", "rows in a short one", "plan.rows.short"),
    Member(
        INT64, "mBlockFactorNum", "bands of full height; for equal parts, rows", "plan.rows.full"
    ),
    Member(INT64, "mBlockCount", "bands or tiles down the rows", "plan.rows.number"),
    Member(INT64, "gUBFactor", "outputs in a tile", "plan.outputs.each"),
    Member(INT64, "gUBFactorTail", "outputs in the last tile", "plan.outputs.last"),
    Member(INT64, "gSize", "outputs", "problem.outputs"),
    Member(INT64, "gUBCount", "tiles across the outputs", "plan.outputs.number"),
    Member(INT64, "nBlockFactor", "columns in a band or a tile", "plan.columns.size"),
    _padded("nBlockFactor", "plan.columns.size"),
    Member(INT64, "nBlockFactorTail", "columns in a short one", "plan.columns.short"),
    _padded("nBlockFactorTail", "plan.columns.short"),
    Member(
        INT64,
        "nBlockFactorNum",
        "bands of full width; for equal parts, an output's columns",
        "plan.columns.full",
    ),
    Member(INT64, "nBlockCount", "bands or tiles across the columns", "plan.columns.number"),
    Member(INT64, "realCoreNum", "cores launched", "plan.cores"),
    Member(INT64, "blockFactor", "tiles on every core", "plan.tiles.least"),
    Member(INT64, "blockFactorTail", "cores with one tile more", "plan.tiles.longer"),
    Member(INT64, "nSize", "columns; for equal parts, of one output", "plan.columns.length"),
    _padded("nSize", "plan.columns.length"),
    Member(
        INT64,
        "pureOutIdx",
        "for SplitV, an output that is not empty; else -1",
        "problem.sizes.filled_index",
    ),
    Member(INT64, "negIdx", "the output whose size is -1, or -1", "problem.sizes.rest_index"),
    Member(INT64, "negValue", "the length that it stands for", "problem.sizes.rest_length"),
    Member(INT64, "isInt32", "1 if size_splits is int32", "problem.sizes.are_int32"),
    Member(INT64, "mSize", "rows", "plan.rows.length"),
    _table("nBlockSplitOffset", "each core's first output", "plan.spans.first"),
    _table("nBlockSplitOffsetEnd", "the output after its last", "plan.spans.past_last"),
    _table(
        "nBlockSplitPrefixStart",
        "columns up to the end of its first output",
        "plan.spans.first_ends",
    ),
    _table(
        "nBlockSplitPrefixEnd",
        "columns up to the end of the output after its last",
        "plan.spans.past_last_ends",
    ),
    zeroed=True,
)

WIRE = Wire(_KEY, [_STRUCT])
EQUAL_PARTS_WIRE = Wire(PlainKey(_EQUAL_KEYS), [_STRUCT])


def launch(_: Problem, cuts: Cuts) -> Launch:
    key = _KEY.pack(cuts.key)
    return Launch(key=key, block_dim=cuts.cores, workspaces=[WORKSPACE_BYTES], struct=_STRUCT)
