"""Which kind of copy Slice takes, and the two that are its own: empty and narrow."""

from typing import NamedTuple

from tiling_core.declare.template import Declined, Readback, Shares, Template
from tiling_core.engines.rows import Spread, describe_spread, leading_shares, spread_rows
from tiling_core.model.arith import KIB, ceil_div, round_up
from tiling_core.model.hardware import BLOCK_BYTES
from tiling_core.model.platforms import Platform
from tiling_core.model.wording import counted
from tiling_core.ops.movement._slice import engine
from tiling_core.ops.movement._slice.box import LONG_ROW_BYTES, Box, describe, short_rows
from tiling_core.ops.movement._slice.cuts import DMA, PICK, ROWS
from tiling_core.ops.movement.slice.wire import EMPTY_KEY, KERNELS, NARROW_KEY
from tiling_core.wire.scalars import UINT32

_LINE_BYTES = 256
_NARROW_BUFFERS, _NARROW_CORE_BYTES, _MOST_SINGLE_COLUMN_ROWS = 4, 4 * KIB, 1024
_PICK_RANKS = range(2, 5)
_LEAST_PLANE_BYTES, _LEAST_RUN_OUTPUT_BYTES = 128, 512 * KIB
# Picking loads whole rows, so it is given up where they are this many times what is wanted.
_RUN_WASTE, _ELEMENT_WASTE = 5, 10

_NOT_EMPTY = Declined("the result has elements")


def _plan_empty(box: Box, platform: Platform) -> int | Declined:
    return _NOT_EMPTY if box.elements else platform.aiv_cores


class _Narrow(NamedTuple):
    rows: Spread
    loaded_bytes: int
    input_columns: int
    columns: int
    first_column: int


def _against_narrow(box: Box, platform: Platform) -> str:
    if box.rank != 2 or box.outputs[0] != box.inputs[0]:
        return "the slice is not some columns of every row of a matrix"
    rows, columns = box.outputs
    if box.row_bytes >= _LINE_BYTES:
        return f"an output row has {box.row_bytes} bytes, and the limit is {_LINE_BYTES - 1}"
    if rows * _LINE_BYTES >= platform.aiv_cores * platform.ub_bytes // _NARROW_BUFFERS:
        return f"{rows} rows are too many for one pass on each core"
    if columns == 1 and rows > _MOST_SINGLE_COLUMN_ROWS:
        return f"a single column has {rows} rows, more than {_MOST_SINGLE_COLUMN_ROWS}"
    return ""


def _plan_narrow(box: Box, platform: Platform) -> _Narrow | Declined:
    if reason := _against_narrow(box, platform):
        return Declined(reason)
    (rows, columns), first = box.outputs, box.begins[1]
    loads_whole_rows = box.input_row_bytes < _LINE_BYTES and box.begins_are_known and first == 0
    loaded_bytes = box.input_row_bytes if loads_whole_rows else box.row_bytes
    fitting = platform.ub_bytes // _NARROW_BUFFERS // round_up(loaded_bytes, BLOCK_BYTES)
    wanted = max(ceil_div(rows, fitting), ceil_div(box.output_bytes, _NARROW_CORE_BYTES))
    return _Narrow(
        rows=spread_rows(rows, min(platform.aiv_cores, wanted)),
        loaded_bytes=loaded_bytes,
        input_columns=box.inputs[1],
        columns=columns,
        first_column=first,
    )


def _narrow_steps(box: Box, plan: _Narrow) -> list[str]:
    return [
        describe(box),
        f"A core loads {counted(plan.loaded_bytes, 'byte')} of each of its rows in one pass. The "
        f"tiler asks for a core for every {_NARROW_CORE_BYTES} of the output's {box.output_bytes} "
        "bytes, or for more if a core's rows would overfill a quarter of its UB.",
        describe_spread(plan.rows),
    ]


def _narrow_shares(box: Box, tiling: Readback) -> Shares:
    members = tiling.decoded
    columns = members["lastOneOutputDim"]
    most = members["blkFactor"] * columns
    cores, fullest = members["realCoreNum"], members["mainCoreNum"]
    return leading_shares(box.elements, cores, fullest, most, most - columns, "elements")


def _against_pick(box: Box, platform: Platform) -> str:
    if box.rank not in _PICK_RANKS:
        return f"it takes {_PICK_RANKS[0]} to {_PICK_RANKS[-1]} axes, and the box has {box.rank}"
    plane_bytes = box.outputs[-2] * box.input_row_bytes
    if plane_bytes < _LEAST_PLANE_BYTES:
        return f"the rows of a plane have {plane_bytes} bytes, fewer than {_LEAST_PLANE_BYTES}"
    stride = (box.inputs[-2] - box.outputs[-2]) * box.input_row_bytes
    if box.rank > 2:
        stride = box.input_volumes[box.rank - 3] * box.element_bytes
    if stride > UINT32.high:
        return f"a stride of {stride} bytes does not fit 32 bits"
    if box.row_bytes >= LONG_ROW_BYTES:
        return _against_picking_runs(box, plane_bytes)
    return _against_picking_elements(box, platform)


def _against_picking_runs(box: Box, plane_bytes: int) -> str:
    if box.input_row_bytes > _LINE_BYTES or box.input_row_bytes % BLOCK_BYTES == 0:
        return f"input rows of {box.input_row_bytes} bytes are long or aligned, and move well"
    if plane_bytes < _LINE_BYTES and plane_bytes % BLOCK_BYTES:
        return f"the {plane_bytes} bytes of a plane's rows are both short and unaligned"
    if box.output_bytes <= _LEAST_RUN_OUTPUT_BYTES:
        return f"the output has {box.output_bytes} bytes, not above {_LEAST_RUN_OUTPUT_BYTES}"
    return _too_wasteful(box, _RUN_WASTE)


def _against_picking_elements(box: Box, platform: Platform) -> str:
    if box.input_row_bytes >= LONG_ROW_BYTES:
        return (
            f"an output row is shorter than {LONG_ROW_BYTES} bytes, but an input row has "
            f"{box.input_row_bytes}"
        )
    if box.element_bytes == 1:
        return "it does not pick single bytes"
    length, columns = box.inputs[-1], box.outputs[-1]
    loaded = box.output_bytes // columns * length
    room = platform.ub_bytes * length // (columns + length) * platform.aiv_cores
    if loaded <= room:
        return f"the {loaded} bytes of input rows would not fill the cores' buffers of {room}"
    return _too_wasteful(box, _ELEMENT_WASTE)


def _too_wasteful(box: Box, limit: int) -> str:
    if box.inputs[-1] // box.outputs[-1] < limit:
        return ""
    return f"it would load {box.inputs[-1]} columns to keep {box.outputs[-1]}"


TEMPLATES = (
    Template(
        name="empty",
        when="where the result has no elements",
        plan=_plan_empty,
        launch=lambda _, cores: KERNELS.launch(EMPTY_KEY, cores),
        steps=lambda box, cores: [
            describe(box),
            f"There is nothing to copy, but block dim is {cores} all the same.",
        ],
    ),
    Template(
        name="narrow",
        when=f"where less than {_LINE_BYTES} bytes are taken of every row of a matrix",
        plan=_plan_narrow,
        launch=lambda _, plan: KERNELS.launch(NARROW_KEY, plan.rows.cores),
        steps=_narrow_steps,
        shares=_narrow_shares,
    ),
    engine.template(
        PICK, KERNELS, "where much of each of many short rows is wanted", _against_pick
    ),
    engine.template(
        ROWS,
        KERNELS,
        f"where an output row has {LONG_ROW_BYTES} bytes or more",
        lambda box, _: short_rows(box),
    ),
    engine.template(DMA, KERNELS, "to all other slices", lambda _box, _platform: ""),
)
