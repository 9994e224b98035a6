"""Block moves load and store a tile, and a table of indexes permutes it in UB."""

import math

from tiling_core.declare.scope import unbuilt
from tiling_core.declare.template import Declined, Readback, Shares, Template
from tiling_core.engines.rows import dealt_shares
from tiling_core.engines.split import split_across_cores
from tiling_core.model.arith import KIB, ceil_div
from tiling_core.model.platforms import Platform
from tiling_core.model.tensors import show_shape
from tiling_core.model.wording import counted
from tiling_core.ops.movement.transpose.gather_tile import Tile, choose_tile, clashes, size_buffers
from tiling_core.ops.movement.transpose.gather_wire import KERNELS, KEY, Plan
from tiling_core.ops.movement.transpose.problem import Problem, describe

_LEAST_TILE_BYTES = 32 * KIB
_LAST_AXIS_STAYS = Declined("the last axis stays")


def _plan(problem: Problem, platform: Platform) -> Plan | Declined:
    if not problem.moves_last_axis:
        return _LAST_AXIS_STAYS
    buffers = size_buffers(platform.ub_bytes, problem.element_bytes)
    tile = choose_tile(problem, buffers.data_bytes // problem.element_bytes)
    if 0 in tile.extents.values():
        raise unbuilt("/inputs/x/shape", "the tile for this permutation comes out empty")
    if reason := _against_tile(problem, tile):
        return Declined(reason)
    steps = _extents(problem, tile)
    tiles = math.prod(map(ceil_div, problem.inputs, steps))
    split = split_across_cores(tiles, platform.aiv_cores)
    if split.cores < platform.aiv_cores // 2:
        return Declined(f"{counted(tiles, 'tile')} would occupy under half of the cores")
    loops = {axis: step for axis, step in enumerate(steps) if step < problem.inputs[axis]}
    return Plan(buffers, tile, loops, split)


def _against_tile(problem: Problem, tile: Tile) -> str:
    tile_bytes = math.prod(tile.extents.values()) * problem.element_bytes
    if tile_bytes < _LEAST_TILE_BYTES:
        return f"its tile would have {tile_bytes} bytes, fewer than {_LEAST_TILE_BYTES}"
    step = 1
    for axis in range(problem.order[-1] + 1, problem.rank):
        step *= tile.extents.get(axis, 1)
    if clashes(step, problem.element_bytes):
        return f"gathering in steps of {step} elements would clash on the banks of the UB"
    return ""


def _extents(problem: Problem, tile: Tile) -> list[int]:
    return [tile.extents.get(axis, 1) for axis in range(problem.rank)]


def _steps(problem: Problem, plan: Plan) -> list[str]:
    extents, split = _extents(problem, plan.tile), plan.split
    tiles = math.prod(map(ceil_div, problem.inputs, extents))
    return [
        describe(problem),
        f"A tile is contiguous along the last axes of both x and y, and fits a buffer of "
        f"{plan.buffers.data_bytes} bytes: it is {show_shape(extents)} of x.",
        f"That makes {counted(tiles, 'tile')}. A core takes {split.per_core} and the last core "
        f"{split.last}, so block dim is {split.cores}.",
    ]


def _shares(_: Problem, tiling: Readback) -> Shares:
    members = tiling.decoded
    total, cores = math.prod(members["blkAxes"]), members["usedCoreCnt"]
    return dealt_shares(total, cores, members["blkFactor"], members["blkTailFactor"], "tiles")


TEMPLATE = Template(
    name="gather",
    when="where the last axis moves, and large tiles suit the banks of the UB",
    plan=_plan,
    launch=lambda _, plan: KERNELS.launch(KEY, plan.split.cores),
    steps=_steps,
    shares=_shares,
)
