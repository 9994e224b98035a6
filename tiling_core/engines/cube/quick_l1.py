"""The quick routes' plan for L1: half of it for each operand, in two buffers."""

from tiling_core.engines.cube.job import FRACTAL_ROW_BITS, FRACTAL_SIDE, Job, is_narrow
from tiling_core.engines.cube.l1_room import L1Plan, Staging
from tiling_core.engines.cube.l1_streaming import STREAMING
from tiling_core.engines.cube.settings import Axes
from tiling_core.engines.cube.steps import in_whole_lines, nested
from tiling_core.model.arith import round_up
from tiling_core.model.dtypes import BITS

# What the toolkit reserves of an A2's L1; the formula adds it back on any chip.
_RESERVED_BYTES = 256


def quick_l1_plan(job: Job, block: Axes) -> L1Plan:
    """`block` counts elements."""
    step_bytes = block.k * BITS[job.settings.a.dtype] // 8
    a_steps, b_steps = (
        in_whole_lines(depth // 2, block.k, step_bytes, job.whole.k)
        for depth in _depths(job, block)
    )
    if a_steps and b_steps:
        a_steps, b_steps = nested(a_steps, b_steps)
    base_k = block.k // job.fractal_k
    return L1Plan(STREAMING, Staging(base_k * a_steps, 1, 2), Staging(base_k * b_steps, 1, 2))


def _depths(job: Job, block: Axes) -> tuple[int, int]:
    a, b, l1 = job.settings.a, job.settings.b, job.settings.buffers.l1
    a_depth = l1 // 2 // block.m // block.k * 8 // BITS[a.dtype]
    b_depth = (l1 + _RESERVED_BYTES) // 2 // block.n // block.k * 8 // BITS[b.dtype]
    m, a_bytes = _padded(a.dtype, block.m, block.k, a.transposed)
    n, b_bytes = _padded(b.dtype, block.n, block.k, not b.transposed)
    if a_depth * a_bytes + b_depth * b_bytes <= l1 - block.n * job.bias_bytes // FRACTAL_SIDE:
        return a_depth, b_depth
    return (a_depth // 2, b_depth) if m <= n else (a_depth, b_depth // 2)


def _padded(dtype: str, side: int, k: int, lies_across_k: bool) -> tuple[int, int]:
    """Give a block's side as L1 stores it, and its bytes."""
    if is_narrow(dtype):
        grain = FRACTAL_ROW_BITS // BITS[dtype]
        side, k = round_up(side, grain) if lies_across_k else side, round_up(k, grain)
    elif dtype == "float32" and lies_across_k:
        k = round_up(k, FRACTAL_SIDE)
    return side, side * k * BITS[dtype] // 8
