"""Slice's keys and structs."""

from tiling_core.declare.template import Figures
from tiling_core.engines.kernel_table import KernelTable
from tiling_core.model.hardware import WORKSPACE_BYTES
from tiling_core.ops.movement._axes import DMA_AXES, MAX_AXES
from tiling_core.ops.movement._slice import engine, members
from tiling_core.ops.movement._slice.copies import BlockMove
from tiling_core.wire.scalars import INT8, INT16, INT64, UINT32, UINT64
from tiling_core.wire.structs import Member, Struct

EMPTY_KEY, NARROW_KEY = 200, 400
_NO_AXIS = -1


def _input_step(figures: Figures) -> int:
    within_row = figures.plan.passes.axis == figures.problem.rank - 1
    return 0 if within_row else members.input_step(figures)


def _empty_input_step(figures: Figures) -> int:
    box = figures.problem
    # Quirk: upstream indexes with axis -1, and so meets a full array that lies before.
    step: int = -(box.begins[-1] + box.outputs[-1]) * box.input_volumes[0]
    return step if box.rank == MAX_AXES else 0


_BEGINS_KNOWN = Member(
    INT8,
    "isBeginConst",
    "1 if the offsets are here; 0 if the kernel reads the input",
    "problem.begins_are_known",
)
_INPUT_STEP = members.INPUT_STEP._replace(source=_input_step)
_BASE = Member(
    Struct(
        "SliceBaseTilingData",
        _BEGINS_KNOWN,
        *members.CORE_PIECES,
        _INPUT_STEP,
        *members.PASSES_AND_CORES,
        members.RANK,
        *members.CUT_AXES,
        members.OUTPUT_SHAPE,
        members.BEGINS,
        members.INPUT_VOLUMES,
        members.ROW_VOLUMES,
        zeroed=True,
    ),
    "sliceBaseTilingData",
    "the box and its cuts",
)
_MOVE = Member(
    Struct("StridedSliceMoveAlignParams2", *members.BLOCKS, *members.LOOPS),
    "moveAlignParams",
    "the block move of one pass",
    "plan.copy",
)

_ROWS = Struct("SliceMoveAlignTilingData", _BASE, _MOVE, members.OUTPUT_STEP)
_ONE_ROW = Struct("SliceMoveAlignLastDimTilingData", _BASE)
_MATRIX = Struct(
    "SliceMoveAlignLast2DimTilingData",
    *members.CORE_PIECES,
    _INPUT_STEP,
    members.OUTPUT_STEP,
    *members.PASSES_AND_CORES,
    _BEGINS_KNOWN,
    _MOVE._replace(type=Struct("SliceMoveAlignParams", *members.BLOCKS)),
    *members.of_matrix(members.OUTPUT_SHAPE, members.BEGINS, members.INPUT_VOLUMES),
)
_DMA = Struct(
    "SliceNDDMATilingData",
    _BASE,
    members.OUTPUT_STEP,
    members.DMA_ELEMENTS,
    members.DMA_LENGTHS,
    *members.DMA_STRIDES,
)
_ONE_ROW_DMA = Struct("SliceNDDMALastDimTilingData", _BASE, *members.DMA_STRIDES)
_PICK = Struct(
    "SliceMoveAlignGatherTilingData",
    _BASE,
    members.OUTPUT_STEP,
    members.INPUT_BUFFER,
    Member(
        UINT32,
        "lastOneInputDim",
        "elements in an input row",
        lambda figures: figures.problem.inputs[-1],
    ),
    Member(UINT32, "outBlockLen", "bytes that are picked from a block", "plan.copy.picked_bytes"),
    _MOVE,
)
_NARROW = Struct(
    "SliceTwoDimSmallSapeTilingData",
    _BEGINS_KNOWN,
    Member(INT16, "realCoreNum", "cores launched", "plan.rows.cores"),
    Member(INT16, "mainCoreNum", "cores that take blkFactor rows", "plan.rows.fullest"),
    Member(UINT32, "ubSize", "bytes of UB", "platform.ub_bytes"),
    Member(UINT32, "blockLen", "bytes that are loaded of a row", "plan.loaded_bytes"),
    Member(UINT32, "blkFactor", "rows on those cores; the rest take one less", "plan.rows.most"),
    Member(UINT64, "lastOneInputDim", "elements in an input row", "plan.input_columns"),
    Member(UINT64, "lastOneOutputDim", "elements in an output row", "plan.columns"),
    Member(UINT64, "lastOneDimOffset", "the first column taken", "plan.first_column"),
)
_EMPTY_MEMBERS = Struct(
    "StridedSliceTilingData2",
    Member(INT64, "ubSize", "bytes of UB", "platform.ub_bytes"),
    Member(INT64, "ubSizeInput", "unused"),
    Member(INT64, "coreNum", "vector cores of the platform", "platform.aiv_cores"),
    Member(INT64, "ubIndex", "-1: no axis is cut into passes", _NO_AXIS),
    Member(INT64, "ubFactor", "-1: there are no passes", _NO_AXIS),
    Member(INT64, "ubTailFactor", "always 0", 0),
    Member(INT64, "ubTailTailFactor", "always 0", 0),
    Member(INT64, "realCoreNum", "cores launched", "platform.aiv_cores"),
    members.RANK._replace(type=INT64),
    Member(INT64, "blkIndex", "-1: cores share no axis", _NO_AXIS),
    Member(INT64, "blkFactor", "always 0", 0),
    Member(INT64, "blkTailFactor", "always 0", 0),
    Member(INT64, "xDtypeSize", "bytes of an element", "problem.element_bytes"),
    Member(INT64, "tilingKey", "the tiling key", EMPTY_KEY),
    Member(INT64, "nddmaTotalNum", "always 1", 1),
    Member(INT64, "ubInLoopSteps", "0, or a stray figure for eight axes", _empty_input_step),
    Member(INT64, "ubOutLoopSteps", "always 0", 0),
    Member(UINT32, "isShapeExceedUint32", "unused"),
    Member(UINT32, "isEmptyTensor", "unused"),
    _BEGINS_KNOWN,
    _MOVE._replace(meaning="a move of nothing", source=lambda _: BlockMove()),
    members.OUTPUT_SHAPE,
    members.BEGINS,
    members.STEPS,
    members.ROW_VOLUMES._replace(source=lambda figures: figures.problem.row_volumes[:-1]),
    members.INPUT_VOLUMES._replace(source=lambda figures: figures.problem.input_volumes[:-2]),
    *(
        member._replace(meaning="all 0", source=lambda _: [0] * DMA_AXES)
        for member in (members.DMA_LENGTHS, *members.DMA_STRIDES)
    ),
    members.per_axis("outputShapeProd", "five times 1", lambda _: [1] * DMA_AXES),
    members.per_axis("inputShapeProd", "five times 1", lambda _: [1] * DMA_AXES),
)
_EMPTY = Struct("SliceTilingData", Member(_EMPTY_MEMBERS, "stridedSliceTilingData", "all members"))

KERNELS = KernelTable(
    WORKSPACE_BYTES,
    {
        _ROWS: engine.meanings(engine.ROWS_KEY),
        _ONE_ROW: engine.meanings(engine.ONE_ROW_KEY),
        _DMA: engine.meanings(engine.DMA_KEY),
        _ONE_ROW_DMA: engine.meanings(engine.ONE_ROW_DMA_KEY),
        _MATRIX: engine.meanings(engine.MATRIX_KEY),
        _EMPTY: {EMPTY_KEY: "an empty result"},
        _PICK: {
            engine.BY_ELEMENT_KEY: "whole input rows, from which single elements are picked",
            engine.BY_RUN_KEY: "whole input rows, from which runs of columns are picked",
        },
        _NARROW: {NARROW_KEY: "a few columns of a matrix, in one pass on each core"},
    },
)
