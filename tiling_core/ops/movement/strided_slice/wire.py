"""StridedSlice's keys and structs."""

from tiling_core.engines.kernel_table import KernelTable
from tiling_core.model.hardware import WORKSPACE_BYTES
from tiling_core.ops.movement._axes import MAX_AXES, filled
from tiling_core.ops.movement._slice import engine, members
from tiling_core.wire.scalars import UINT16
from tiling_core.wire.structs import Member, Struct

THREADS_KEY, WIDE_THREADS_KEY = 200, 201

_PIECES = (*members.CORE_PIECES, members.INPUT_STEP, members.OUTPUT_STEP, *members.PASSES_AND_CORES)
_PER_AXIS = (members.OUTPUT_SHAPE, members.BEGINS, members.STEPS, members.INPUT_VOLUMES)
_BASE = Member(
    Struct(
        "StridedSliceBaseTilingData",
        *_PIECES,
        members.RANK,
        *members.CUT_AXES,
        *_PER_AXIS,
        members.ROW_VOLUMES,
        zeroed=True,
    ),
    "stridedSliceBaseTilingData",
    "the box and its cuts",
)
_MOVE = Member(
    Struct("StridedSliceMoveAlignParams", *members.BLOCKS, *members.LOOPS, align=8),
    "moveAlignParams",
    "the block move of one pass",
    "plan.copy",
)

_ROWS = Struct("StridedSliceMATilingData", _BASE, _MOVE)
_ONE_ROW = Struct("StridedSliceMALastDimTilingData", _BASE)
_MATRIX = Struct(
    "StridedSliceMALast2DimTilingData",
    *_PIECES,
    _MOVE._replace(type=Struct("StridedSliceShortMoveAlignParams", *members.BLOCKS, align=8)),
    *members.of_matrix(*_PER_AXIS),
)
_DMA = Struct(
    "StridedSliceNDDMATilingData",
    _BASE,
    members.DMA_ELEMENTS,
    members.INPUT_BUFFER,
    members.DMA_LENGTHS,
    *members.DMA_STRIDES,
)
_BY_ELEMENT = Struct("StridedSliceMAGatherTilingData", _BASE, _MOVE, members.INPUT_BUFFER)
_BY_RUN = Struct("StridedSliceMAUB2UBTilingData", _BASE, _MOVE, members.INPUT_BUFFER)
_THREADS = Struct(
    "StridedSliceSIMTTilingData",
    Member(UINT16, "isEmptyTensor", "1 for an empty result, which is not covered", 0),
    members.RANK,
    members.BEGINS,
    members.STEPS,
    members.per_axis(
        "outputShapeProd",
        "output elements from each axis inward, then 1",
        lambda figures: filled(figures.problem.output_volumes[:-1], MAX_AXES),
    ),
    members.per_axis(
        "inputShapeProd",
        "input elements from each axis inward, then 1",
        lambda figures: filled(figures.problem.input_volumes[:-1], MAX_AXES),
    ),
    zeroed=True,
)

KERNELS = KernelTable(
    WORKSPACE_BYTES,
    {
        _ROWS: engine.meanings(engine.ROWS_KEY),
        _ONE_ROW: engine.meanings(engine.ONE_ROW_KEY),
        _DMA: engine.meanings(engine.DMA_KEY, engine.ONE_ROW_DMA_KEY),
        _MATRIX: engine.meanings(engine.MATRIX_KEY),
        _THREADS: {
            THREADS_KEY: "threads, with offsets of 32 bits",
            WIDE_THREADS_KEY: "threads, with offsets of 64 bits",
        },
        _BY_ELEMENT: {engine.BY_ELEMENT_KEY: "whole spans, from which elements are picked in UB"},
        _BY_RUN: {engine.BY_RUN_KEY: "whole rows, which are put in reverse order in UB"},
    },
    uncovered=dict.fromkeys((302, 303), "an element DMA that is then reordered in UB"),
)
