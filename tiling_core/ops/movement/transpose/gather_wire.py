"""The key and the struct of the template that gathers, and the orders of axes that it lists."""

from collections.abc import Sequence
from typing import NamedTuple

from tiling_core.declare.template import Figures
from tiling_core.engines.kernel_table import KernelTable
from tiling_core.engines.split import Split
from tiling_core.model.arith import ceil_div
from tiling_core.model.hardware import WORKSPACE_BYTES
from tiling_core.ops.movement._axes import MAX_AXES, filled
from tiling_core.ops.movement.transpose.gather_tile import GROUP_AXES, Buffers, Tile
from tiling_core.ops.movement.transpose.problem import Problem
from tiling_core.wire.scalars import INT8, INT32, INT64, UINT32, UINT64
from tiling_core.wire.structs import Member, Struct

KEY = 10006
_TILE_AXES = 2 * GROUP_AXES
_NO_LOOP, _NO_AXIS = -1, 15


class Plan(NamedTuple):
    """`loops` has the step along each axis that a tile does not cover. `split` divides tiles."""

    buffers: Buffers
    tile: Tile
    loops: dict[int, int]
    split: Split


class _CutAxis(NamedTuple):
    """`ragged_loop` is the axis's place among the loops, if its last piece is short."""

    length: int
    piece: int
    ragged_loop: int
    loaded_place: int
    stored_place: int


class _Described(NamedTuple):
    plan: Plan
    input_cut: _CutAxis
    output_cut: _CutAxis
    load_strides: Sequence[int]
    store_strides: Sequence[int]
    turns: Sequence[int]
    input_steps: Sequence[int]
    output_steps: Sequence[int]
    loaded_extents: Sequence[int]
    stored_extents: Sequence[int]
    permutation: Sequence[int]


def _described(figures: Figures) -> _Described:
    problem, plan = figures.problem, figures.plan
    tile, loops = plan.tile, plan.loops.items()
    loaded, stored = _load_order(problem, tile), [a for a in problem.order if a in tile.extents]
    outer_loaded, outer_stored = loaded[: -tile.loaded.rank], stored[: -tile.stored.rank]
    input_cut, output_cut = _cut_axes(problem, plan, stored)
    return _Described(
        plan=plan,
        input_cut=input_cut,
        output_cut=output_cut,
        load_strides=filled([*map(problem.input_stride, outer_loaded[::-1])], GROUP_AXES, 0),
        store_strides=filled([*map(problem.output_stride, outer_stored[::-1])], GROUP_AXES, 0),
        turns=filled([ceil_div(problem.inputs[axis], step) for axis, step in loops], MAX_AXES),
        input_steps=filled([step * problem.input_stride(axis) for axis, step in loops], MAX_AXES),
        output_steps=filled([step * problem.output_stride(axis) for axis, step in loops], MAX_AXES),
        loaded_extents=filled([tile.extents[axis] for axis in loaded], _TILE_AXES),
        stored_extents=filled([tile.extents[axis] for axis in stored], _TILE_AXES),
        permutation=filled(_permutation(tile, loaded, stored), _TILE_AXES, _NO_AXIS),
    )


def _load_order(problem: Problem, tile: Tile) -> list[int]:
    """The output's last axis is loaded as the innermost of those that are not contiguous in x."""
    axes, last = sorted(tile.extents), problem.order[-1]
    if last < tile.loaded.cut:
        axes.remove(last)
        axes.insert(axes.index(tile.loaded.cut), last)
    return axes


def _cut_axes(problem: Problem, plan: Plan, stored: list[int]) -> tuple[_CutAxis, _CutAxis]:
    def cut_axis(axis: int) -> _CutAxis:
        length, piece = problem.inputs[axis], plan.tile.extents[axis]
        return _CutAxis(
            length=length,
            piece=piece,
            ragged_loop=[*plan.loops].index(axis) if length % piece else _NO_LOOP,
            loaded_place=sorted(plan.tile.extents).index(axis),
            stored_place=stored.index(axis),
        )

    input_axis, output_axis = plan.tile.loaded.cut, plan.tile.stored.cut
    output_cut = cut_axis(output_axis)
    if output_axis == input_axis:
        output_cut = output_cut._replace(ragged_loop=_NO_LOOP)
    elif problem.order[-1] < output_axis < input_axis:
        output_cut = output_cut._replace(loaded_place=output_cut.loaded_place - 1)
    return cut_axis(input_axis), output_cut


def _permutation(tile: Tile, loaded: list[int], stored: list[int]) -> list[int]:
    in_input_order = sorted(tile.extents)
    places = [in_input_order.index(axis) for axis in stored]
    if loaded == in_input_order:
        return places
    # Quirk: upstream patches the last places case by case, instead of finding them in the load.
    if tile.stored.rank == 2:
        places[-2:] = [0, 1]
    elif len(places) == tile.loaded.rank + GROUP_AXES:
        if places[-3] == 2:
            places[-3:] = [1, 0, 2]
        elif places[-2] == 2:
            places[-3:] = [0, 1, 2]
    elif places[-3] >= 2:
        places[-2:] = [0, 1]
    elif places[-2] >= 2:
        places[-3], places[-1] = 0, 1
    return places


def _stride(level: int, name: str, side: str) -> Member:
    return Member(
        INT64,
        f"axis{level}{name}Stride",
        f"the stride of level {level} of the tile's {side}, from the inside, or 0",
        lambda described: getattr(described, f"{side}_strides")[level],
    )


_STRUCT = Struct(
    "GatherTransposeTilingData",
    Member(UINT64, "tilingKey", "the tiling key", KEY),
    Member(UINT32, "dataTensorSize", "bytes of a buffer for data", "plan.buffers.data_bytes"),
    Member(UINT32, "indexTensorSize", "bytes of the table of indexes", "plan.buffers.index_bytes"),
    Member(UINT32, "usedCoreCnt", "cores launched", "plan.split.cores"),
    Member(INT8, "blkAxesCnt", "loops around the tile", lambda it: len(it.plan.loops)),
    Member(INT8, "blkInUbCutPos", "the loop of a ragged input cut, or -1", "input_cut.ragged_loop"),
    Member(INT8, "blkOutUbCutPos", "that of a ragged output cut, or -1", "output_cut.ragged_loop"),
    Member(INT8, "ubAxesCnt", "axes of the tile", lambda it: len(it.plan.tile.extents)),
    Member(INT8, "inUbInCutPos", "the input cut's place as loaded", "input_cut.loaded_place"),
    Member(INT8, "inUbOutCutPos", "the output cut's place as loaded", "output_cut.loaded_place"),
    Member(INT8, "outUbInCutPos", "the input cut's place as stored", "input_cut.stored_place"),
    Member(INT8, "outUbOutCutPos", "the output cut's place as stored", "output_cut.stored_place"),
    Member(INT64, "blkFactor", "tiles on each core but the last", "plan.split.per_core"),
    Member(INT64, "blkTailFactor", "tiles on the last core", "plan.split.last"),
    Member(INT64, "inUbCutAxisSize", "the length of the input cut's axis", "input_cut.length"),
    Member(INT64, "outUbCutAxisSize", "the length of the output cut's axis", "output_cut.length"),
    Member(INT32, "inUbCutAxisFactor", "a tile's piece of the former", "input_cut.piece"),
    Member(INT32, "outUbCutAxisFactor", "a tile's piece of the latter", "output_cut.piece"),
    *(_stride(level, "InSrc", "load") for level in range(GROUP_AXES)),
    *(_stride(level, "OutDst", "store") for level in range(GROUP_AXES)),
    Member(INT64, "blkAxes", "the turns of each loop, then 1", "turns", (MAX_AXES,)),
    Member(INT64, "blkAxesInAOffset", "input elements for a turn", "input_steps", (MAX_AXES,)),
    Member(INT64, "blkAxesOutAOffset", "output elements for a turn", "output_steps", (MAX_AXES,)),
    Member(INT32, "inUbAxes", "the tile as loaded, then 1", "loaded_extents", (_TILE_AXES,)),
    Member(INT32, "outUbAxes", "the tile as stored, then 1", "stored_extents", (_TILE_AXES,)),
    Member(INT8, "ubPerm", "the permutation in the tile, then 15", "permutation", (_TILE_AXES,)),
    source=_described,
)

KERNELS = KernelTable(
    WORKSPACE_BYTES, {_STRUCT: {KEY: "tiles are permuted in UB through a table of indexes"}}
)
