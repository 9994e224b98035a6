"""Ascend950: its key and launch, and the kernels that go row by row."""

from typing import NamedTuple

from tiling_core.declare.template import Declined, Launch, Template
from tiling_core.engines.rows import (
    NO_PASSES,
    Fit,
    Passes,
    Spread,
    describe_fit,
    describe_misfit,
    describe_passes,
    describe_spread,
    fit_rows,
    in_passes,
    spread_rows,
)
from tiling_core.model.arith import round_down
from tiling_core.model.hardware import FLOAT_BYTES, WORKSPACE_BYTES
from tiling_core.model.hazards import WarningItem
from tiling_core.model.platforms import Platform
from tiling_core.model.tensors import show_shape
from tiling_core.ops.quant._dynamic.problem import (
    PER_CHANNEL,
    PER_TENSOR,
    PER_TOKEN,
    RESERVED_UB_BYTES,
    Problem,
)
from tiling_core.ops.quant._dynamic.wire import (
    A5_EMPTY_STRUCT,
    A5_STRUCT,
    BlockData,
    RowData,
    row_shares,
    spread_data,
)
from tiling_core.wire.keys import KeyFields, PackedKey, Param, flag
from tiling_core.wire.structs import Struct
from tiling_core.wire.wires import Wire

# The key's quantMode for whole rows, by the mode and by whether there are experts.
_WHOLE_ROW_KERNELS = {
    (PER_TOKEN, False): 0,
    (PER_TOKEN, True): 2,
    (PER_TENSOR, False): 4,
    (PER_TENSOR, True): 10,
}
_EMPTY_KERNEL = 6
_KEYS = PackedKey(
    flag("useDb", "1 to copy while computing"),
    Param(
        "quantMode",
        4,
        range(12),
        "the kernel: 0 per token, 2 with experts, 4 per tensor, 10 with experts, and each one more "
        "for rows in pieces; 6 empty; per channel 7 whole columns, 8 read twice, 9 rows split",
    ),
    flag("hasSmooth", "1 with smooth_scales"),
    flag("isSymmetrical", "1 where no offset is found"),
)

# Bytes of UB for an element of a whole row or of a piece, and what smoothing adds.
_ELEMENT_COST, _SMOOTH_COST = 11, 2
_PIECE_ELEMENT_COST, _PIECE_SMOOTH_COST = 8, 4
_PIECE_RESERVED_BYTES, _PIECE_GRANULE = 1024, 128


class Kernel(NamedTuple):
    """`number` is the key's quantMode. Cores pass `extremes` to each other in the workspace."""

    number: int
    is_double_buffered: bool
    extremes: int
    is_synchronised: bool


def launch_of(problem: Problem, kernel: Kernel, cores: int, *warnings: WarningItem) -> Launch:
    # An offset needs the minimum beside the maximum.
    extreme_bytes = FLOAT_BYTES if problem.is_symmetrical else 2 * FLOAT_BYTES
    return Launch(
        key=_KEYS.pack(
            int(kernel.is_double_buffered),
            kernel.number,
            int(problem.has_smooth),
            int(problem.is_symmetrical),
        ),
        block_dim=cores,
        workspaces=[WORKSPACE_BYTES + extreme_bytes * kernel.extremes],
        struct=A5_STRUCT,
        schedule_mode=int(kernel.is_synchronised),
        warnings=warnings,
    )


class _Rows(NamedTuple):
    kernel: Kernel
    data: RowData
    spread: Spread
    fit: Fit
    pieces: Passes
    blocks: BlockData = BlockData()


def _rows(problem: Problem, platform: Platform) -> _Rows | Declined:
    if problem.mode == PER_CHANNEL:
        return Declined("each column has its own scale")
    room = platform.ub_bytes - RESERVED_UB_BYTES
    row_bytes = (_ELEMENT_COST + _SMOOTH_COST * problem.has_smooth) * problem.padded
    number, pieces = _WHOLE_ROW_KERNELS[problem.mode, problem.experts > 0], NO_PASSES
    is_single_buffered = row_bytes <= room < 2 * row_bytes
    fit = fit_rows(room, 2 * row_bytes if 2 * row_bytes <= room else row_bytes)
    if fit.rows == 0:
        cost = _PIECE_ELEMENT_COST + _PIECE_SMOOTH_COST * problem.has_smooth
        piece = round_down((room - _PIECE_RESERVED_BYTES) // cost, _PIECE_GRANULE)
        number, pieces = number + 1, in_passes(problem.length, piece)
    spread = spread_rows(problem.rows, platform.aiv_cores)
    data = spread_data(problem, spread, fit.rows, pieces)
    kernel = Kernel(number, not is_single_buffered, data.cores, problem.mode == PER_TENSOR)
    return _Rows(kernel, data, spread, fit, pieces)


def _rows_steps(problem: Problem, plan: _Rows) -> list[str]:
    steps = [problem.describe(), describe_spread(plan.spread)]
    if plan.fit.rows == 0:
        steps.append(f"No whole row fits: {describe_misfit(plan.fit)}.")
        steps.append(describe_passes(plan.pieces, "A row", "element"))
    else:
        steps.append(
            "Two rows fit the UB, so buffers are doubled and copies overlap the arithmetic."
            if plan.kernel.is_double_buffered
            else "Two rows do not fit the UB, so buffers are single."
        )
        steps.append(describe_fit(*plan.fit))
        steps.append(describe_passes(in_passes(plan.spread.most, plan.data.leading_pass or 0)))
    if plan.kernel.is_synchronised:
        steps.append(
            "One scale serves all of x, so the cores are scheduled together, and exchange their "
            "extremes through the workspace."
        )
    return steps


def _empty(problem: Problem, _: Platform) -> Declined | None:
    return None if 0 in problem.shape else Declined("x has elements")


def _empty_launch(_problem: Problem, _plan: None) -> Launch:
    key = _KEYS.pack(0, _EMPTY_KERNEL, 0, 0)
    return Launch(key=key, block_dim=1, workspaces=[WORKSPACE_BYTES], struct=A5_EMPTY_STRUCT)


def _empty_steps(problem: Problem, _: None) -> list[str]:
    return [f"x is {show_shape(problem.shape)}, so one core is launched, with no tiling data."]


def _structs_for_key(fields: KeyFields) -> list[Struct]:
    return [A5_EMPTY_STRUCT if fields["quantMode"] == _EMPTY_KERNEL else A5_STRUCT]


EMPTY: Template[Problem, None] = Template(
    name="empty", when="to an empty x", plan=_empty, launch=_empty_launch, steps=_empty_steps
)
ROWS: Template[Problem, _Rows] = Template(
    name="rows",
    when="where a scale serves a row, or all of x",
    plan=_rows,
    launch=lambda problem, plan: launch_of(problem, plan.kernel, plan.data.cores),
    steps=_rows_steps,
    shares=row_shares,
)
WIRES = [Wire(_KEYS, [A5_STRUCT, A5_EMPTY_STRUCT], structs_for_key=_structs_for_key)]
