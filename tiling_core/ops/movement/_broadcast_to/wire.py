"""The keys and the struct of BroadcastTo and Expand, and each core's work as read from them."""

import math

from tiling_core.declare.template import Readback, Shares
from tiling_core.model.arith import ceil_div, runs
from tiling_core.ops.movement._axes import DMA_AXES, MAX_AXES
from tiling_core.ops.movement._broadcast_to import tile as tiles
from tiling_core.ops.movement._broadcast_to.buffer import Buffer
from tiling_core.ops.movement._broadcast_to.cores import (
    CUT,
    KEPT,
    LOOP_NAMES,
    NO_SECOND_LOOP,
    REPEATED,
    Sharing,
)
from tiling_core.ops.movement._broadcast_to.problem import Problem
from tiling_core.ops.movement._broadcast_to.tile import Tile
from tiling_core.wire.keys import PlainKey
from tiling_core.wire.scalars import INT32, INT64, UINT8, UINT32, UINT64
from tiling_core.wire.structs import Decoded, Member, Struct

KEY = PlainKey(
    {
        tiles.DMA: "the DMA unit repeats elements as it loads them",
        tiles.IN_UB: "rows are loaded once, and repeated in UB",
        tiles.LONG_ROWS: "long rows are copied in pieces",
        tiles.LONG_FILLS: "long rows are filled with one value",
        tiles.DEEP_DMA: f"the DMA unit repeats elements over {DMA_AXES} axes as it loads them",
        tiles.IN_REGISTER: "short rows are repeated within a register",
    }
)


class Plan:
    """The decisions, and the figures of the struct that follow from them."""

    def __init__(self, problem: Problem, buffer: Buffer, tile: Tile, sharing: Sharing) -> None:
        self.problem, self.buffer, self.tile, self.sharing = problem, buffer, tile, sharing
        self.keeps_cut_axis = not problem.repeated[tile.axis]
        self.kept_per_load = min(sharing.lengths[KEPT], buffer.elements)
        self.input_stride = problem.input_strides[tile.axis]
        self.output_stride = problem.output_strides[tile.axis]

        spare = [1] * (DMA_AXES - tile.axes)
        self.tile_lengths = [tile.steps, *problem.lengths[tile.axis + 1 :], *spare]
        self.tile_output_strides = problem.output_strides[tile.axis :]
        self.tile_input_strides: list[int] = []
        self.kept_loops: list[int] = []
        self.repeated_loops: list[int] = []
        for axis, length in enumerate(problem.lengths):
            in_x, in_y = problem.input_strides[axis], problem.output_strides[axis]
            if axis >= tile.axis:
                self.tile_input_strides.append(0 if problem.repeated[axis] else in_x)
            elif problem.repeated[axis]:
                self.repeated_loops += (length, in_y)
            else:
                self.kept_loops += (length, in_x, in_y)
        self.kept_axes, self.repeated_axes = (
            len(self.kept_loops) // 3,
            len(self.repeated_loops) // 2,
        )

    @property
    def buffers(self) -> int:
        """A second buffer is of use only where a core loads more than once."""
        tile, lengths = self.tile, self.sharing.lengths
        if tile.key == tiles.IN_UB and lengths[KEPT] == 1:
            return 1 if not self.keeps_cut_axis or tile.steps >= lengths[CUT] else 2
        return 1 if tile.key == tiles.LONG_FILLS and not self.kept_axes else 2


def _loop_members(letter: str, loop: int) -> tuple[Member, Member]:
    return (
        Member(
            INT64,
            f"ntc{letter}Len",
            f"a core's steps of {LOOP_NAMES[loop]} (loop {letter})",
            lambda plan: plan.sharing.lengths[loop],
        ),
        Member(
            INT64,
            f"tc{letter}Len",
            "the same for the last share of the first loop",
            lambda plan: plan.sharing.last_lengths[loop],
        ),
    )


STRUCT = Struct(
    "BroadcastToTilingData",
    Member(INT64, "tilingKey", "the tiling key", "tile.key"),
    Member(INT64, "dFactor", "cores that share the second loop", "sharing.second_ways"),
    Member(UINT8, "doubleMode", "that loop: 0 none, 1 B, 2 U", "sharing.second_loop"),
    Member(UINT8, "uAxisCnt", "axes in a tile", "tile.axes"),
    Member(UINT8, "bufferCnt", "buffers", "buffers"),
    Member(UINT8, "blockAxis", "the loop that is shared first: 0 A, 1 B, 2 U", "sharing.loop"),
    Member(UINT32, "tensorSize", "elements in a buffer", "buffer.elements"),
    Member(INT64, "usedCoreCnt", "shares of the first loop", "sharing.ways"),
    *_loop_members("A", KEPT),
    *_loop_members("B", REPEATED),
    *_loop_members("U", CUT),
    Member(INT64, "aLpUnit", "steps of loop A in one load", "kept_per_load"),
    Member(INT64, "uLpUnit", "steps of the cut axis in a tile", "tile.steps"),
    Member(INT64, "uInOffset", "elements of x after the cut axis", "input_stride"),
    Member(INT64, "uOutOffset", "elements of y after the cut axis", "output_stride"),
    Member(INT32, "isUNotB", "1 if the cut axis is kept, 0 if repeated", "keeps_cut_axis"),
    Member(INT32, "isLastDimB", "1 if the last axis is repeated", "problem.repeats_last"),
    Member(INT32, "aAxesNum", "axes of loop A", "kept_axes"),
    Member(INT32, "bAxesNum", "axes of loop B", "repeated_axes"),
    Member(UINT64, "xSrcStride", "a tile's strides in x", "tile_input_strides", (DMA_AXES,)),
    Member(UINT32, "xDstStride", "its strides in UB", "tile_output_strides", (DMA_AXES,)),
    Member(UINT32, "xSize", "its lengths, and 1 in the spare slots", "tile_lengths", (DMA_AXES,)),
    Member(
        INT64,
        "aAxesParams",
        "for each axis of loop A: its length, and its strides in x and y",
        "kept_loops",
        (3 * MAX_AXES,),
    ),
    Member(
        INT64,
        "bAxesParams",
        "for each axis of loop B: its length, and its stride in y",
        "repeated_loops",
        (2 * MAX_AXES,),
    ),
    source="plan",
    zeroed=True,
)


def read_shares(problem: Problem, tiling: Readback) -> Shares | None:
    members = tiling.decoded
    if not members["uLpUnit"]:
        return None
    usual = _second_shares(members, [members["ntcALen"], members["ntcBLen"], members["ntcULen"]])
    last = _second_shares(members, [members["tcALen"], members["tcBLen"], members["tcULen"]])
    each = []
    for usual_share, last_share in zip(usual, last, strict=True):
        each += runs(members["usedCoreCnt"], usual_share, last_share)
    return Shares(each, math.prod(problem.lengths))


def _second_shares(members: Decoded, lengths: list[int]) -> list[int]:
    """Divide one share of the first loop among the cores that share the second."""
    loop, ways = members["doubleMode"], members["dFactor"]
    elements = math.prod(lengths) * members["uOutOffset"]
    if loop == NO_SECOND_LOOP:
        return [elements]
    per_turn = members["uLpUnit"] if loop == CUT else 1
    steps = ceil_div(lengths[loop] // per_turn, ways) * per_turn
    part = elements // lengths[loop] * steps
    return runs(ways, part, elements - (ways - 1) * part)
