"""The figures that a reduction's searches work with: the UB budget, and the shape of a tile."""

import math
from dataclasses import dataclass

from tiling_core.engines.reduce.problem import Reduction
from tiling_core.model.arith import KIB, ceil_div, round_down, round_up
from tiling_core.model.errors import TilingError, refuse
from tiling_core.model.hardware import BLOCK_BYTES
from tiling_core.model.platforms import Platform

PARTIALS_BYTES = 16 * KIB
LINE_BYTES = 256
_LEAST_RESULT_BYTES = 512


@dataclass(slots=True)
class Budget:
    """Bytes of one load buffer and of one result buffer, and the elements that a tile may hold."""

    load_bytes: int
    result_bytes: int
    capacity: int


@dataclass(slots=True)
class Geometry:
    """Canonical dimensions, measured for cutting.

    In the UB the last position is padded to a whole 32-byte block: to a multiple of `grain`.
    Cutting position `i` makes tiles that hold `after[i]` padded elements of later positions of the
    same kind for each step, and repeat for `before[i]` indexes of earlier ones. A copy should move
    a whole cache line, which takes `line_step` steps of position `line`. `reduced` padded elements
    go into one output.
    """

    dims: list[int]
    padded: list[int]
    grain: int
    before: list[int]
    after: list[int]
    line: int
    line_step: int
    reduced: int

    def tiles(self, position: int, step: int) -> int:
        return self.before[position] * ceil_div(self.dims[position], step)

    def least_step(self, position: int) -> int:
        return self.line_step if position == self.line else 1

    def grain_at(self, position: int) -> int:
        return self.grain if position == len(self.dims) - 1 else 1


def measure(problem: Reduction, dims: list[int]) -> Geometry:
    count = len(dims)
    grain = BLOCK_BYTES // (problem.kernel.min_bytes if count % 2 else problem.element_bytes)
    padded = [*dims[:-1], round_up(dims[-1], grain)]
    before, after = [1] * count, [1] * count
    for i in range(2, count):
        before[i] = before[i - 2] * dims[i - 2]
        after[-1 - i] = after[1 - i] * padded[1 - i]
    line_elements, inner = LINE_BYTES // problem.element_bytes, 1
    for line in range(count - 1, -1, -1):
        if inner * dims[line] > line_elements:
            line_step = ceil_div(line_elements, inner)
            break
        inner *= dims[line]
    else:
        line_step = dims[0]
    return Geometry(dims, padded, grain, before, after, line, line_step, math.prod(padded[1::2]))


def budget(problem: Reduction, geometry: Geometry, platform: Platform) -> Budget:
    kernel, free = problem.kernel, platform.ub_bytes - PARTIALS_BYTES
    widen = ceil_div(kernel.max_bytes, problem.element_bytes)
    weight = kernel.load_buffers + kernel.work_buffers * widen
    if len(geometry.dims) == 1:
        load = round_down(free // (weight + kernel.result_buffers * widen), LINE_BYTES)
        result = load * widen
    else:
        result = PARTIALS_BYTES
        # Binary64, in upstream's order. With nothing to reduce it converts a NaN, to the maximum.
        if reduced := geometry.reduced:
            even = free / (weight + kernel.result_buffers * widen / float(reduced))
            share = round_down(int(even * widen / reduced), LINE_BYTES)
            result = min(max(share, _LEAST_RESULT_BYTES), PARTIALS_BYTES)
        load = round_down((free - result * kernel.result_buffers) // weight, LINE_BYTES)
    if load < LINE_BYTES:
        raise _ub_too_small(platform, weight, kernel.result_buffers, max(result, LINE_BYTES))
    if 0 in problem.dims:
        # The kernel only fills the output, from two buffers.
        load = round_down(free // 2, LINE_BYTES)
    return Budget(load, result, load * widen // kernel.max_bytes)


def _ub_too_small(platform: Platform, loads: int, results: int, result_bytes: int) -> TilingError:
    needed = PARTIALS_BYTES + loads * LINE_BYTES + results * result_bytes
    return refuse(
        "/platform/ub_bytes",
        f"a UB of {platform.ub_bytes} bytes holds no tile: this reduction needs {PARTIALS_BYTES} "
        f"for partial results, {loads} x {LINE_BYTES} for loading and {results} x {result_bytes} "
        f"for results, which is {needed}",
    )
