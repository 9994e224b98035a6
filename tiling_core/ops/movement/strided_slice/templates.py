"""Which kind of copy StridedSlice takes, and the one that is its own: threads."""

from tiling_core.declare.template import Launch, Readback, Shares, Template
from tiling_core.engines.rows import spread_rows
from tiling_core.model.arith import ceil_div
from tiling_core.model.platforms import Platform
from tiling_core.model.wording import counted
from tiling_core.ops.movement._slice import engine
from tiling_core.ops.movement._slice.box import LONG_ROW_BYTES, Box, describe, short_rows
from tiling_core.ops.movement._slice.cuts import CORE_BYTES, DMA, PADDED, ROWS
from tiling_core.ops.movement.strided_slice.wire import KERNELS, THREADS_KEY, WIDE_THREADS_KEY
from tiling_core.wire.scalars import UINT32

_LINE_BYTES = 256
_MOST_PADDED_STEP = 16
_FEW_ELEMENTS = 1024
_BACKWARD = "an axis runs backward"


def _is_large(box: Box) -> bool:
    return box.input_volumes[0] > UINT32.high


def _against_padded(box: Box, _: Platform) -> str:
    if box.steps[-1] == 1 and not box.runs_backward:
        return "rows are contiguous and no axis runs backward"
    if box.output_bytes <= CORE_BYTES:
        return f"the output has {counted(box.output_bytes, 'byte')}, not above {CORE_BYTES}"
    if box.steps[-1] == 1:
        return short_rows(box)
    if box.last_step > _MOST_PADDED_STEP:
        return f"a row's elements are {box.last_step} apart, more than {_MOST_PADDED_STEP}"
    if (span_bytes := box.span * box.element_bytes) < _LINE_BYTES:
        return f"a row spans {counted(span_bytes, 'byte')} of x, fewer than {_LINE_BYTES}"
    return ""


def _against_rows(box: Box, _: Platform) -> str:
    if box.runs_backward:
        return _BACKWARD
    return short_rows(box) if box.last_step == 1 else f"a row's elements are {box.last_step} apart"


def _against_dma(box: Box, _: Platform) -> str:
    if box.runs_backward:
        return _BACKWARD
    if _is_large(box) or box.elements <= _FEW_ELEMENTS:
        return ""
    if (wanted := _wanted_in_line(box) * box.element_bytes) >= LONG_ROW_BYTES:
        return ""
    return (
        f"the slice has only {wanted} of the {_LINE_BYTES} bytes of a cache line, fewer than "
        f"{LONG_ROW_BYTES}"
    )


def _wanted_in_line(box: Box) -> int:
    """Count the slice's elements in the cache line that starts at its first."""
    line = _LINE_BYTES // box.element_bytes
    if box.inputs[-1] >= line:
        return ceil_div(min(box.span, line), box.last_step)
    reach, count = line - 1, 1
    for axis, taken in enumerate(box.outputs):
        passed = min(reach // box.input_stride(axis), taken - 1)
        reach -= passed * box.input_stride(axis)
        count += passed * box.output_volumes[axis + 1]
    return count


def _launch_threads(box: Box, cores: int) -> Launch:
    return KERNELS.launch(WIDE_THREADS_KEY if _is_large(box) else THREADS_KEY, cores)


def _thread_steps(box: Box, cores: int) -> list[str]:
    return [
        describe(box),
        f"x has {counted(box.input_volumes[0], 'element')}, so the threads compute offsets in "
        f"{64 if _is_large(box) else 32} bits.",
        f"Block dim is {cores}. The threads of all cores stride through the output together, "
        "which is shown here as even shares.",
    ]


def _thread_shares(box: Box, tiling: Readback) -> Shares:
    elements = tiling.decoded["outputShapeProd"][0]
    return Shares(spread_rows(elements, tiling.block_dim or 1).shares, box.elements)


TEMPLATES = (
    engine.template(
        PADDED, KERNELS, "where long rows have a small step, or go backward", _against_padded
    ),
    engine.template(
        ROWS,
        KERNELS,
        f"where contiguous output rows have {LONG_ROW_BYTES} bytes or more",
        _against_rows,
    ),
    engine.template(
        DMA, KERNELS, "to forward slices that are dense or small, or of a huge x", _against_dma
    ),
    Template(
        name="threads",
        when="to all other slices",
        plan=lambda _, platform: platform.aiv_cores,
        launch=_launch_threads,
        steps=_thread_steps,
        shares=_thread_shares,
    ),
)
