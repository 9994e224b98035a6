"""The one template of BroadcastTo and Expand: a buffer, then its tile, then the cores."""

from collections.abc import Callable, Sequence

from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.operator import Tiler
from tiling_core.declare.signature import Port, Row
from tiling_core.declare.template import Launch, Template
from tiling_core.engines.movement import INDEX_DTYPES
from tiling_core.model.hardware import WORKSPACE_BYTES
from tiling_core.model.hazards import WORK_NOT_COVERED
from tiling_core.model.platforms import A5, Platform
from tiling_core.model.wording import counted, listed
from tiling_core.ops.movement._broadcast_to.buffer import size_buffer
from tiling_core.ops.movement._broadcast_to.cores import (
    LOOP_NAMES,
    NO_SECOND_LOOP,
    Sharing,
    share_loops,
)
from tiling_core.ops.movement._broadcast_to.problem import Problem
from tiling_core.ops.movement._broadcast_to.tile import choose_tile
from tiling_core.ops.movement._broadcast_to.wire import KEY, STRUCT, Plan, read_shares
from tiling_core.wire.wires import Wire

X = Port("x", "the tensor to repeat, whose shape is padded with leading 1s")
Y = Port("y", "x, repeated along its axes of length 1")
DTYPES = ("float32", "float16", "bfloat16", "int8", "uint8", "int32", "int64", "bool")


def _plan(problem: Problem, platform: Platform) -> Plan:
    buffer = size_buffer(problem, platform)
    tile = choose_tile(problem, buffer)
    return Plan(problem, buffer, tile, share_loops(problem, tile, platform.aiv_cores))


def _launch(problem: Problem, plan: Plan) -> Launch:
    warnings = []
    if not plan.tile.steps:
        message = (
            f"a buffer of {plan.buffer.elements} elements does not hold a row of {problem.row} "
            "with its padding, so uLpUnit is 0, and the kernel divides by it"
        )
        warnings.append(WORK_NOT_COVERED.warning(message))
    return Launch(
        key=KEY.pack(plan.tile.key),
        block_dim=plan.sharing.ways * plan.sharing.second_ways,
        workspaces=[WORKSPACE_BYTES],
        struct=STRUCT,
        warnings=warnings,
    )


def _steps(problem: Problem, plan: Plan) -> list[str]:
    buffer, tile = plan.buffer, plan.tile
    axes = (
        f"{length} {'repeated' if repeated else 'kept'}"
        for length, repeated in zip(problem.lengths, problem.repeated, strict=True)
    )
    steps = [
        "Without its axes of length 1, and with neighbours of one sort fused, y is "
        f"{listed(axes, 'and')}.",
        f"A buffer may hold up to {buffer.most} elements. Sized so that the cores get work, it "
        f"holds {buffer.elements}, against rows of {problem.row}.",
        f"The key is {tile.key}: {KEY.meanings[tile.key]}.",
        f"Tiles cut fused axis {tile.axis}: one takes {tile.steps} of its "
        f"{counted(problem.lengths[tile.axis], 'step')}, each of "
        f"{counted(plan.output_stride, 'element')}.",
    ]
    if not tile.steps:
        return [*steps, "Such a tile is empty, so no core's work can be given."]
    return [*steps, _describe_sharing(plan.sharing)]


def _describe_sharing(sharing: Sharing) -> str:
    loop, block_dim = sharing.loop, sharing.ways * sharing.second_ways
    if sharing.ways == 1:
        first = f"The loop over {LOOP_NAMES[loop]} stays whole"
    else:
        first = (
            f"The loop over {LOOP_NAMES[loop]} is divided into {sharing.ways} shares of "
            f"{counted(sharing.lengths[loop], 'step')} (the last has {sharing.last_lengths[loop]})"
        )
    if sharing.second_loop == NO_SECOND_LOOP:
        return f"{first}, so block dim is {block_dim}."
    return (
        f"{first}. That leaves half of the cores or more idle, so the loop over "
        f"{LOOP_NAMES[sharing.second_loop]} is shared {sharing.second_ways} ways as well, and "
        f"block dim is {block_dim}."
    )


_TEMPLATE = Template(
    name="BroadcastTo", plan=_plan, launch=_launch, steps=_steps, shares=read_shares
)
_WIRE = Wire(KEY, [STRUCT])


def repeating_tiler(
    dtypes: Sequence[str], check: Callable[[Call], tuple[Problem, Inferred]]
) -> Tiler[Problem]:
    rows = [Row((dtype, index, dtype)) for index in INDEX_DTYPES for dtype in dtypes]
    return Tiler(rows={A5: rows}, check=check, templates=[_TEMPLATE], wires=[_WIRE])
