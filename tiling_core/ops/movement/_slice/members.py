"""The members that the structs of both slices are made of."""

from tiling_core.declare.template import Figures
from tiling_core.ops.movement._axes import DMA_AXES, MAX_AXES
from tiling_core.wire.scalars import INT16, INT32, INT64, UINT16, UINT32
from tiling_core.wire.structs import Member, Source


def per_axis(name: str, meaning: str, source: Source) -> Member:
    return Member(INT64, name, meaning, source, (MAX_AXES,))


def of_matrix(*members: Member) -> list[Member]:
    """Shorten arrays to the two axes of a matrix."""
    return [member._replace(dims=(2,)) for member in members]


def input_step(figures: Figures) -> int:
    passes = figures.plan.passes
    step: int = passes.piece * figures.problem.input_stride(passes.axis)
    return step


def _pass_elements(figures: Figures) -> int:
    passes = figures.plan.passes
    elements: int = passes.piece * figures.problem.output_volumes[passes.axis + 1]
    return elements


CORE_PIECES = (
    Member(INT64, "blkFactor", "a core's piece of the axis that cores share", "plan.cores.piece"),
    Member(INT64, "blkTailFactor", "a shorter last piece of it, or 0", "plan.cores.tail"),
)
INPUT_STEP = Member(INT64, "ubInLoopSteps", "input elements from pass to pass", input_step)
OUTPUT_STEP = Member(INT64, "ubOutLoopSteps", "output elements from pass to pass", _pass_elements)
PASSES_AND_CORES = (
    Member(INT32, "ubSize", "bytes of UB, or of a separate output buffer", "plan.buffers.size"),
    Member(INT32, "ubFactor", "a pass's piece of its outermost axis", "plan.passes.piece"),
    Member(INT32, "ubTailFactor", "a shorter last piece of it, or 0", "plan.passes.tail"),
    Member(INT32, "ubTailTailFactor", "the same within blkTailFactor", "plan.passes.short_tail"),
    Member(INT16, "realCoreNum", "cores launched", "plan.cores.launched"),
)
RANK = Member(INT16, "inputDims", "axes after fusing", "problem.rank")
CUT_AXES = (
    Member(INT16, "blkIndex", "the axis that cores share", "plan.cores.axis"),
    Member(INT16, "ubIndex", "the outermost axis of a pass", "plan.passes.axis"),
)
INPUT_BUFFER = Member(
    INT32, "ubSizeInput", "bytes of a separate input buffer, or 0", "plan.buffers.input_bytes"
)

OUTPUT_SHAPE = per_axis("outputShape", "indexes taken of each axis", "problem.outputs")
BEGINS = per_axis("begin", "the first of them", "problem.begins")
STEPS = per_axis("strides", "the step between them", "problem.steps")
INPUT_VOLUMES = per_axis(
    "inputSteps",
    "input elements from each axis inward",
    lambda figures: figures.problem.input_volumes[:-1],
)
ROW_VOLUMES = per_axis(
    "rowsOffsetSteps", "output rows from each axis inward", "problem.row_volumes"
)

# These two read a `BlockMove`.
BLOCKS = (
    Member(UINT16, "blockCount", "blocks in one move", "blocks.turns"),
    Member(UINT32, "blockLen", "bytes in a block", "block_bytes"),
    Member(UINT32, "srcStride", "the input's stride for blocks, in bytes", "blocks.source_stride"),
    Member(UINT32, "dstStride", "the stride for blocks in UB, in bytes", "blocks.ub_stride"),
)
LOOPS = (
    Member(UINT16, "loop1Size", "turns of the move's inner loop", "inner.turns"),
    Member(UINT16, "loop2Size", "turns of its outer loop", "outer.turns"),
    Member(UINT32, "loop1SrcStride", "input bytes for an inner turn", "inner.source_stride"),
    Member(UINT16, "loop1DstStride", "UB bytes for an inner turn", "inner.ub_stride"),
    Member(UINT32, "loop2SrcStride", "input bytes for an outer turn", "outer.source_stride"),
    Member(UINT16, "loop2DstStride", "UB bytes for an outer turn", "outer.ub_stride"),
)

DMA_ELEMENTS = Member(INT64, "nddmaTotalNum", "elements in one DMA", _pass_elements)
DMA_LENGTHS = Member(
    INT64, "nddmaLoopSize", "the DMA's lengths, in the last slots", "plan.copy.lengths", (DMA_AXES,)
)
DMA_STRIDES = (
    Member(
        INT64, "nddmaLoopSrcStride", "its input strides", "plan.copy.source_strides", (DMA_AXES,)
    ),
    Member(INT64, "nddmaLoopDstStride", "its UB strides", "plan.copy.ub_strides", (DMA_AXES,)),
)
