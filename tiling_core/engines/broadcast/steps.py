"""A broadcast plan in sentences."""

import math

from tiling_core.engines.broadcast.problem import Broadcast
from tiling_core.engines.broadcast.schedules import (
    LINE_BYTES,
    LONG_ROW_BYTES,
    ONE_AXIS_MODE,
    SHORT_MODE,
    SMALL_TILE_BYTES,
    Plan,
)
from tiling_core.model.dtypes import BYTES
from tiling_core.model.tensors import show_shape
from tiling_core.model.wording import counted, listed
from tiling_core.wire.keys import describe_key


def steps(problem: Broadcast, plan: Plan, schedule: str = "") -> list[str]:
    """`schedule` says why, where an operator picks its schedule itself."""
    sentences = (
        problem.reason,
        _collapsing(problem),
        schedule or _schedule(problem, plan),
        _room(problem, plan),
        _limit(problem, plan),
        _cutting(problem, plan),
        _dealing(plan),
        _key(problem, plan),
    )
    return [sentence for sentence in sentences if sentence]


def _collapsing(problem: Broadcast) -> str:
    operands = (
        f"{operand.name} {show_shape(problem.axes.operand_dims(index))}"
        for index, operand in enumerate(problem.operands)
    )
    return (
        f"Neighbouring axes that stretch alike are merged: the output {show_shape(problem.output)} "
        f"becomes {show_shape(problem.axes.dims)}, from {listed(operands, 'and')}."
    )


def _schedule(problem: Broadcast, plan: Plan) -> str:
    graph = problem.variant.graph
    outputs = f", {graph.graph_outputs} outputs" if graph.graph_outputs > 1 else ""
    kernel = (
        f"{counted(graph.graph_inputs, 'input')}{outputs} and {counted(graph.scalars, 'scalar')}"
    )
    if plan.mode == SHORT_MODE:
        return f"One axis is left and the kernel has {kernel}, so the short struct is enough."
    if plan.mode == ONE_AXIS_MODE:
        return f"One axis is left, but a kernel with {kernel} needs the longer one-axis struct."
    if graph.nddma_only:
        return "This kernel always has the copy unit (NDDMA) stretch the inputs."
    if plan.stretch_in_ub is None:
        return (
            f"The copy unit (NDDMA) stretches the inputs: no stretched input has whole rows of "
            f"{LONG_ROW_BYTES} bytes or more, and the first is not a 1- or 2-byte number with rows "
            f"in whole 32-byte blocks (a row has {problem.axes.dims[-1]} elements)."
        )
    rule, index = plan.stretch_in_ub
    operand = problem.operands[index]
    row_bytes = problem.axes.dims[-1] * BYTES[operand.dtype]
    why = f"at least {LONG_ROW_BYTES}" if rule == "long" else "narrow, and a multiple of 32"
    return (
        f"The vector unit stretches the inputs inside the UB: {operand.name} is stretched, and a "
        f"row of {operand.dtype} has {row_bytes} bytes, {why}."
    )


def _room(problem: Broadcast, plan: Plan) -> str:
    graph = problem.variant.graph
    less = f" less {graph.extra_bytes} reserved" if graph.extra_bytes else ""
    return (
        f"A UB of {plan.platform.ub_bytes} bytes{less} is shared by {plan.buffers} buffers of "
        f"{graph.max_bytes}-byte elements: after alignment, {plan.room} elements each."
    )


def _limit(problem: Broadcast, plan: Plan) -> str:
    size, cores, tile = problem.elements, plan.platform.aiv_cores, plan.capacity
    return {
        "ub": f"The UB limits a tile, to {tile} elements.",
        "line": f"{size} elements are less than one {LINE_BYTES}-byte line for each of {cores} "
        f"cores, so alignment sets the tile: one line, {tile} elements.",
        "cores": f"{size} elements would not fill a buffer on each of {cores} cores, so the cores "
        f"set the tile: an even share in whole {LINE_BYTES}-byte lines, {tile} elements.",
        "half": f"Full tiles would use fewer than half of the {cores} cores, so the tile shrinks "
        f"to {tile} elements, to fill half of them.",
        "least": f"Full tiles would use fewer than half of the {cores} cores, so the tile shrinks, "
        f"but only to {tile} elements: about {SMALL_TILE_BYTES} bytes over all buffers.",
        "spread": f"Full tiles would leave some of the {cores} cores idle, and this kernel spreads "
        f"its work: the capacity becomes {tile} elements.",
    }[plan.limit]


def _cutting(problem: Broadcast, plan: Plan) -> str:
    dims, tiles = problem.axes.dims, plan.tiles
    if len(dims) == 1:
        return f"That makes {counted(tiles.total, 'tile')}, the last of {tiles.last_step} elements."
    inner = math.prod(dims[tiles.axis + 1 :])
    return (
        f"Axis {tiles.axis}, of length {dims[tiles.axis]}, is cut into steps of {tiles.step} (the "
        f"last of {tiles.last_step}), each of {counted(inner, 'element')}"
        f": {counted(tiles.total, 'tile')} in all."
    )


def _dealing(plan: Plan) -> str:
    tiles, cores = plan.tiles, plan.platform.aiv_cores
    pairs = plan.mode == SHORT_MODE and tiles.total <= cores
    why = ", at least two so that loading overlaps computing" if pairs else ""
    return (
        f"A core takes up to {counted(tiles.per_core, 'tile')}{why}, so {tiles.cores} of "
        f"{counted(cores, 'core')} get work."
    )


def _key(problem: Broadcast, plan: Plan) -> str:
    key = problem.variant.pack_key(plan.mode, *problem.variant.key_values)
    tile_axes = len(problem.axes.dims) - plan.tiles.axis
    axes = "one axis" if tile_axes == 1 else f"{tile_axes} axes"
    return f"A tile has {axes}. The key is {describe_key(key)}."
