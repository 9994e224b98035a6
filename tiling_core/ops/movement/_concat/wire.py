"""The keys and structs of the templates that cut the output into tiles."""

from collections.abc import Sequence
from dataclasses import dataclass

from tiling_core.declare.template import Launch
from tiling_core.engines.movement import MAX_CORES
from tiling_core.engines.rows import NO_PASSES, Passes
from tiling_core.model.hardware import WORKSPACE_BYTES
from tiling_core.model.hazards import WarningItem
from tiling_core.ops.movement._concat.ends import NO_ENDS, Ends
from tiling_core.wire.keys import PlainKey
from tiling_core.wire.scalars import INT16, INT32, INT64, UINT64
from tiling_core.wire.structs import Member, Struct
from tiling_core.wire.wires import Wire

EMPTY_KEY, COPY_ROWS_KEY, COPY_GRID_KEY = 0, 20001, 20002
# The terms of a key that goes through UB, to which the bytes of an element are added.
COLUMNS_CUT, WHOLE_ROWS = 2000, 12000
ALIGNED, UNALIGNED, NARROW = 100, 200, 300
EQUAL_WIDTHS, MIXED_WIDTHS = 10, 20

_STRIDED_SLOTS = 32


@dataclass(kw_only=True, slots=True)
class Tiles:
    """How the output is cut. Columns count elements of `element_bytes`, which may be resized.

    `per_core` cuts the tiles of the direction that the cores share. `ends` is empty unless the
    columns are cut among cores.
    """

    key: int
    cores: int
    element_bytes: int
    widths: Sequence[int]
    unit: int
    rows: Passes = NO_PASSES
    columns: Passes = NO_PASSES
    per_core: Passes = NO_PASSES
    buffer: int = 0
    rows_overflow_tile: bool = False
    ends: Ends = NO_ENDS


_HEAD = (
    Member(INT16, "ubSplitDim1", "1 if a whole row may not fit a tile", "plan.rows_overflow_tile"),
    Member(INT16, "dim", "the axis, from 0 up", "problem.axis"),
    Member(INT16, "tensorNum", "tensors in x", "problem.tensors"),
    Member(INT16, "dtypeSize", "bytes of an element, as it is moved", "plan.element_bytes"),
    Member(INT16, "isNonContiguous", "1 for strided inputs; 0 here"),
    Member(INT32, "ubFactorDim0", "rows in a tile", "plan.rows.each"),
    Member(INT32, "ubFactorDim1", "columns in a tile", "plan.columns.each"),
    Member(INT32, "tailUbFactorDim0", "rows in the last tile", "plan.rows.last"),
    Member(INT32, "tailUbFactorDim1", "columns in the last tile", "plan.columns.last"),
    Member(INT32, "bufferSize", "elements in a buffer", "plan.buffer"),
    Member(INT32, "dataPtrOffset", "not used; 0"),
    Member(INT64, "blockFactor", "a core's tiles in the shared direction", "plan.per_core.each"),
    Member(INT64, "tailBlockFactor", "the same for the last core", "plan.per_core.last"),
    Member(INT64, "uoDim0", "tiles down the rows", "plan.rows.number"),
    Member(INT64, "uoDim1", "tiles across the columns", "plan.columns.number"),
    Member(INT64, "catDim1", "columns of the output", lambda figures: sum(figures.plan.widths)),
    Member(
        INT64,
        "sameShapeTensorDim1",
        "a tensor's columns where all have as many, or else the elements after the axis",
        "plan.unit",
    ),
    Member(INT16, "isFP4Type", "1 for 4-bit floats, which move in pairs", "problem.in_pairs"),
)
_ENDS = (
    Member(
        INT16,
        "endTensorIdx",
        "the tensor in which each core's columns end",
        "plan.ends.tensors",
        (MAX_CORES,),
    ),
    Member(
        INT64,
        "endTensorOffset",
        "that tensor's columns before the end",
        "plan.ends.offsets",
        (MAX_CORES,),
    ),
)
_INPUTS = (
    Member(
        INT64,
        "preLoadDim1",
        "columns of the first two tensors",
        lambda figures: figures.plan.widths[:2],
        (2,),
    ),
    Member(UINT64, "strideList", "row strides of strided inputs; 0 here", dims=(_STRIDED_SLOTS,)),
    Member(UINT64, "concatDimList", "their lengths on the axis; 0 here", dims=(_STRIDED_SLOTS,)),
)

_WITH_ENDS = Struct(
    "ConcatTilingData",
    *_HEAD,
    Member(Struct("ConcatTilingDataArrays", *_ENDS, *_INPUTS), "arrays", "the tables"),
    zeroed=True,
)
_WITHOUT_ENDS = Struct(
    "ConcatTilingDataNoArray",
    *_HEAD,
    Member(Struct("ConcatTilingDataNoArrArrays", *_INPUTS), "arrays", "the tables"),
    zeroed=True,
)

# Each kernel that goes through UB, with the sizes of element that it is compiled for.
_EQUAL_KERNELS = (
    (ALIGNED + EQUAL_WIDTHS, "aligned tensors of one width", (1, 2, 4, 8)),
    (UNALIGNED + EQUAL_WIDTHS, "unaligned tensors of one width", (1, 2, 4)),
    (NARROW + EQUAL_WIDTHS, "narrow tensors of one width, gathered", (1, 2, 4)),
)
_MIXED_KERNELS = (
    (ALIGNED + MIXED_WIDTHS, "aligned tensors of several widths", (1, 2, 4, 8)),
    (UNALIGNED + MIXED_WIDTHS, "unaligned tensors of several widths", (1, 2, 4, 8)),
)
_Kernels = Sequence[tuple[int, str, Sequence[int]]]


def _ub_keys(kernels: _Kernels, base: int, sharing: str) -> dict[int, str]:
    return {
        base + terms + size: f"through UB, {sharing}: {what}, in {size}-byte elements"
        for terms, what, sizes in kernels
        for size in sizes
    }


def _keys_with_ends(kernels: _Kernels) -> dict[int, str]:
    sharing = "columns cut among cores"
    return {COPY_GRID_KEY: f"plain copy, {sharing}", **_ub_keys(kernels, COLUMNS_CUT, sharing)}


def _keys_without_ends(kernels: _Kernels) -> dict[int, str]:
    sharing = "whole rows on each core"
    plain = {EMPTY_KEY: "the output is empty", COPY_ROWS_KEY: f"plain copy, {sharing}"}
    return plain | _ub_keys(kernels, WHOLE_ROWS, sharing)


def _wires(kernels: _Kernels) -> list[Wire]:
    return [
        Wire(PlainKey(_keys_with_ends(kernels)), [_WITH_ENDS]),
        Wire(PlainKey(_keys_without_ends(kernels)), [_WITHOUT_ENDS]),
    ]


_KERNELS = _EQUAL_KERNELS + _MIXED_KERNELS
_KEY = PlainKey(_keys_with_ends(_KERNELS) | _keys_without_ends(_KERNELS))
JOIN_WIRES = _wires(_KERNELS)
# Stacked tensors all have one width.
STACK_WIRES = _wires(_EQUAL_KERNELS)


def launch(tiles: Tiles, warnings: Sequence[WarningItem] = ()) -> Launch:
    return Launch(
        key=_KEY.pack(tiles.key),
        block_dim=tiles.cores,
        workspaces=[WORKSPACE_BYTES],
        struct=_WITH_ENDS if tiles.ends.tensors else _WITHOUT_ENDS,
        warnings=warnings,
    )


def describe_key(tiles: Tiles) -> str:
    return f"The key is {tiles.key} ({_KEY.meanings[tiles.key]})."
