"""What only int8 needs on A2 and A3, where vector cores rescale the cube cores' int32 sums."""

from dataclasses import dataclass

from tiling_core.model.arith import ceil_div, round_down, unsigned
from tiling_core.model.dtypes import BYTES
from tiling_core.model.errors import refuse
from tiling_core.ops.matmul._product.buffers import SUM_BYTES, Block
from tiling_core.ops.matmul.grouped_matmul.problem import (
    GELU_BY_TANH,
    SPARSE_COUNTS,
    TOTALS,
    Problem,
)

# The (K, N) of DeepSeek-V3's two expert products.
_FIXED_AXIS_SHAPES = ((2048, 7168), (7168, 4096))
_ANY_WORKSPACE = -1
_WIDEST_TASK = 1024
_PASS_GRAIN, _TRANSPOSED_PASS_ROWS = 2048, 256
# Of the bytes for each element of a pass, this many are for queues, and the rest for temporaries.
_QUEUE_BYTES = 12
_UB_GRAIN = 32


@dataclass(slots=True, eq=False)
class Passes:
    """What a vector core rescales at a time."""

    elements: int = 0
    rows: int = 0
    columns: int = 0
    plain_rows: int = 0
    spare_bytes: int = 0


def sums_bytes(problem: Problem) -> int:
    return SUM_BYTES * problem.product.m * problem.product.n


def fixed_axis_workspace(problem: Problem) -> int:
    # Quirk: upstream sizes it only for a stacked weight.
    return sums_bytes(problem) if problem.form == "stacked" else 0


def takes_fixed_axis(problem: Problem) -> bool:
    product, limit = problem.product, problem.workspace_limit
    return (
        problem.groups == 4
        and problem.divides_rows
        and (product.k, product.n) in _FIXED_AXIS_SHAPES
        and 128 <= problem.expected_rows <= 512
        and product.y_dtype == "float16"
        and problem.scales_rows
        and product.x2_nz
        and not (product.x2_transposed or problem.has_bias or problem.activation)
        and problem.list_type == TOTALS
        and (limit == _ANY_WORKSPACE or fixed_axis_workspace(problem) <= limit)
    )


def evened_cores(problem: Problem, block: Block, launched: int) -> int:
    """One short group is one row of blocks: take the fewest cores that need no more waves."""
    columns, cores = ceil_div(problem.product.n, block.n), problem.product.cores
    is_uneven = columns < cores or (columns < 3 * cores and columns % cores <= cores // 2)
    if problem.groups == 1 and 1 <= problem.expected_rows <= 256 and is_uneven:
        return ceil_div(columns, ceil_div(columns, cores))
    return launched


def decode_task_width(problem: Problem, block: Block) -> int:
    """With few rows a group, a task takes several blocks' columns. 0 is for one block's."""
    product, groups = problem.product, problem.groups
    is_wide = product.n >= 2 * _WIDEST_TASK
    if not product.x2_nz or product.m > 32 * groups or (product.x2_transposed and not is_wide):
        return 0
    if groups * ceil_div(product.n, block.n) <= product.cores:
        return block.n
    if is_wide:
        return _WIDEST_TASK

    def last_wave(width: int) -> int:
        return groups * ceil_div(product.n, width) % product.cores

    best = block.n
    for width in range(_WIDEST_TASK, block.n, -block.n):
        busy, best_busy = last_wave(width), last_wave(best)
        if busy == 0:
            return width
        if busy > best_busy or (busy == best_busy and product.n % width == 0):
            best = width
    return best


def scale_bytes(problem: Problem, block: Block) -> int:
    """Give the bytes of UB for two buffers of a block's scales."""
    columns = block.n * BYTES[problem.scale_dtype] if problem.scale_dtype else 0
    return 2 * (columns + (block.m * BYTES["float32"] if problem.scales_rows else 0))


def plan_passes(problem: Problem, block: Block, reserved: int) -> Passes:
    product = problem.product
    if problem.scales_rows or problem.activation:
        each = 28
    else:
        each = 24 if product.y_dtype == "float16" else 20
    # Quirk: a UB that is smaller than the scales wraps to a huge one.
    room = unsigned(product.chip.ub_bytes - reserved, 32)
    elements = round_down(room // each, _PASS_GRAIN)
    if elements == 0:
        raise refuse(
            "/platform/ub_bytes",
            f"ub_bytes is {product.chip.ub_bytes}, but rescaling needs {reserved} bytes of scales "
            f"and {_PASS_GRAIN} elements of {each} bytes: {reserved + _PASS_GRAIN * each} in all",
        )
    spare = round_down(room - _QUEUE_BYTES * elements, _UB_GRAIN)
    if product.x2_transposed:
        columns = round_down(elements // _TRANSPOSED_PASS_ROWS, _UB_GRAIN)
        return Passes(elements, _TRANSPOSED_PASS_ROWS, columns, spare_bytes=spare)
    return Passes(elements, elements // block.n, block.n, elements // block.n, spare)


def vectors_a_cube(problem: Problem) -> int:
    """Two vector cores serve a cube core where rescaling would be the slower part."""
    is_heavy = problem.activation == GELU_BY_TANH or (
        problem.scales_rows and problem.expected_rows >= 128 and not 1024 < problem.product.k < 2048
    )
    if is_heavy and problem.list_type != SPARSE_COUNTS:
        return 2
    return 0 if problem.product.y_dtype in ("int8", "int32") else 1
