"""A template for each kind of copy: its plan, its key, its explanation and its shares."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from tiling_core.declare.template import Declined, Readback, Shares, Template
from tiling_core.engines.kernel_table import KernelTable
from tiling_core.model.arith import ceil_div, runs
from tiling_core.model.platforms import Platform
from tiling_core.model.wording import counted
from tiling_core.ops.movement._slice import copies
from tiling_core.ops.movement._slice.box import LONG_ROW_BYTES, Box, describe
from tiling_core.ops.movement._slice.copies import BlockMove, Dma
from tiling_core.ops.movement._slice.cuts import (
    CORE_BYTES,
    DMA,
    PADDED,
    PICK,
    Buffers,
    CoreCut,
    Kind,
    PassCut,
    cores_wanted,
    cut_box,
    size_buffers,
)

ROWS_KEY, ONE_ROW_KEY, MATRIX_KEY = 100, 101, 150
DMA_KEY, ONE_ROW_DMA_KEY = 102, 103
# The kernels that finish in UB, by single elements or by runs of them.
BY_ELEMENT_KEY, BY_RUN_KEY = 300, 301

_MEANINGS = {
    ROWS_KEY: "block moves of several output rows",
    ONE_ROW_KEY: "a block move of one output row, or a piece of it",
    MATRIX_KEY: "block moves of several rows of a matrix",
    DMA_KEY: "an element DMA over several axes",
    ONE_ROW_DMA_KEY: "an element DMA along the last axis",
}


def meanings(*keys: int) -> dict[int, str]:
    """Say what the keys do that mean the same for both slices."""
    return {key: _MEANINGS[key] for key in keys}


@dataclass(slots=True)
class Plan:
    """`axes_given_up` is how many more axes a pass would span if one move could describe them."""

    kind: Kind
    key: int
    available: int
    buffers: Buffers
    cores: CoreCut
    passes: PassCut
    axes_given_up: int
    copy: BlockMove | Dma


def _plan(box: Box, kind: Kind, platform: Platform) -> Plan:
    buffers = size_buffers(box, kind, platform.ub_bytes)
    cores, widest = cut_box(box, kind, platform.aiv_cores, buffers.capacity)
    copy: BlockMove | Dma
    if kind is DMA:
        passes, copy = widest, copies.element_dma(box, widest)
    elif kind is PICK:
        passes, copy = widest, copies.pick_move(box, widest)
    else:
        passes, copy = copies.fitting_row_move(box, kind, widest)
    key = _key(box, kind, within_row=passes.axis == box.rank - 1)
    axes_given_up = passes.axis - widest.axis
    return Plan(kind, key, platform.aiv_cores, buffers, cores, passes, axes_given_up, copy)


def _key(box: Box, kind: Kind, within_row: bool) -> int:
    if kind is PADDED:
        return BY_RUN_KEY if box.steps[-1] == 1 else BY_ELEMENT_KEY
    if kind is PICK:
        return BY_RUN_KEY if box.row_bytes >= LONG_ROW_BYTES else BY_ELEMENT_KEY
    if kind is DMA:
        return ONE_ROW_DMA_KEY if within_row else DMA_KEY
    if within_row:
        return ONE_ROW_KEY
    return MATRIX_KEY if box.rank == 2 else ROWS_KEY


def _steps(box: Box, plan: Plan) -> list[str]:
    passes = plan.passes
    later = ", with all of every later axis" if passes.axis < box.rank - 1 else ""
    steps = [
        describe(box),
        _describe_cores(box, plan),
        f"A pass copies with {plan.kind.method}: key {plan.key}.",
        f"A buffer holds {plan.buffers.capacity} elements, and a pass takes {passes.piece} along "
        f"axis {passes.axis}{later}.",
    ]
    if plan.axes_given_up:
        steps.append(
            f"A pass could begin at axis {passes.axis - plan.axes_given_up}, but a count or a "
            "stride would then be too wide for the move instruction."
        )
    return steps


def _describe_cores(box: Box, plan: Plan) -> str:
    cores, size = plan.cores, f"The output has {counted(box.output_bytes, 'byte')}"
    if cores.launched == 1 and box.output_bytes <= CORE_BYTES:
        return f"{size}, at most {CORE_BYTES}, so one core copies it."
    wanted = counted(cores_wanted(box, plan.kind, plan.available), "core")
    tail = f" (the last of {cores.tail})" if cores.tail else ""
    outer = math.prod(box.outputs[: cores.axis])
    repeated = f" for each of the {outer} indexes before it" if outer > 1 else ""
    return (
        f"{size}, for which the tiler aims at {wanted}. It cuts axis {cores.axis} into pieces of "
        f"{cores.piece}{tail}{repeated}, one to a core, so block dim is {cores.launched}."
    )


def _shares(box: Box, tiling: Readback) -> Shares:
    """The struct for a matrix has no nested base, and its cores always share the first axis."""
    members = tiling.decoded
    if tiling.tiling_key != MATRIX_KEY:
        members = next(iter(members.values()))
    axis, piece = members.get("blkIndex", 0), members["blkFactor"]
    shape = members["outputShape"][: box.rank]
    pieces = runs(ceil_div(shape[axis], piece), piece, members["blkTailFactor"] or piece)
    inner = math.prod(shape[axis + 1 :])
    each = [pieces[core % len(pieces)] * inner for core in range(members["realCoreNum"])]
    return Shares(each, box.elements)


def template(
    kind: Kind, kernels: KernelTable, when: str, objection: Callable[[Box, Platform], str]
) -> Template[Box, Plan]:
    """`objection` gives the reason to decline a box, or nothing."""

    def plan(box: Box, platform: Platform) -> Plan | Declined:
        reason = objection(box, platform)
        return Declined(reason) if reason else _plan(box, kind, platform)

    return Template(
        name=kind.name,
        when=when,
        plan=plan,
        launch=lambda _, plan: kernels.launch(plan.key, plan.cores.launched),
        steps=_steps,
        shares=_shares,
    )
