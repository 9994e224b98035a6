"""The plan that every template starts from: conversions, the base block, and what L1 holds."""

from tiling_core.declare import scope
from tiling_core.engines.cube.steps import in_whole_lines, nested
from tiling_core.model.arith import ceil_div, round_up
from tiling_core.ops.matmul._a2.block import STEP_BYTES, choose_block
from tiling_core.ops.matmul._a2.conversion import choose_inputs
from tiling_core.ops.matmul._a2.plan import FULL_AREA, SHORT_SIDE, TUNED_CORES, Plan
from tiling_core.ops.matmul._product.buffers import (
    L1_BYTES,
    Block,
    Loads,
    double_buffered,
    steps_in_halves,
)
from tiling_core.ops.matmul._product.problem import Product, pad

_MOST_CLOSED_ROWS = 128
OPEN_FORMS = (
    f'x2 with "format": "FRACTAL_NZ", x2 stored as [K, N], M above {_MOST_CLOSED_ROWS}, a bias, a '
    "float32 y"
)
_BALANCED = f" Its rows are then evened out, so that the {TUNED_CORES} cores finish together."


def opening_plan(product: Product, nearby: str = OPEN_FORMS) -> Plan:
    """`nearby` names the operator's forms that are open, for where this one is closed."""
    x1, x2 = choose_inputs(product)
    if not (x1.is_converted or x2.is_converted):
        _refuse_closed(product, nearby)
    block, origin = choose_block(product)
    # Quirk: the loads are those of the block before it is balanced.
    loads = _choose_loads(product, block)
    if (height := _balanced_height(product, block)) != block.m:
        block, origin = block.with_m(height), origin + _BALANCED
    share = Block(block.m, block.n, product.k)
    return Plan(product, product.cores, block, origin, share, loads, x1, x2)


def _refuse_closed(product: Product, nearby: str) -> None:
    is_decode = product.m <= _MOST_CLOSED_ROWS and product.only_x2_transposed
    is_half = product.is_half and product.y_bytes == 2
    if is_decode and is_half and not (product.x1_nz or product.x2_nz or product.bias_bytes):
        what = (
            f"on {product.chip.name}, M is {product.m}, no more than {_MOST_CLOSED_ROWS}, with a "
            f"transposed ND x2 in {product.dtype} and no bias"
        )
        way_out = f"These forms are open: {nearby}, and the same request on an Ascend950 part"
        raise scope.closed("/inputs/x1/shape", what, way_out)


def _choose_loads(product: Product, block: Block) -> Loads:
    x1_steps, x2_steps = steps_in_halves(product, block, L1_BYTES)
    step_bytes = block.k * product.element_bytes
    x1_steps = in_whole_lines(x1_steps, block.k, step_bytes, product.k)
    x2_steps = in_whole_lines(x2_steps, block.k, step_bytes, product.k)
    return double_buffered(*nested(x1_steps, x2_steps))


def is_full_block(product: Product, block: Block) -> bool:
    return block.area == FULL_AREA and block.k * product.element_bytes == STEP_BYTES


def _balanced_height(product: Product, block: Block) -> int:
    if product.cores != TUNED_CORES or product.x1_transposed or not is_full_block(product, block):
        return block.m
    down, across = ceil_div(product.m, block.m), ceil_div(product.n, block.n)
    if down * across < 4 * TUNED_CORES:
        return pad(ceil_div(product.m, round_up(down * across, TUNED_CORES) // across))
    return pad(ceil_div(product.m, down)) if SHORT_SIDE < product.m <= 672 else block.m
