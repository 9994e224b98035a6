"""int8 on Ascend950: one stacked weight, and blocks of up to 256 x 256."""

from typing import NamedTuple

from tiling_core.declare.template import Launch
from tiling_core.engines.cube.job import SCALE_BYTES
from tiling_core.engines.cube.steps import nested
from tiling_core.engines.cube.wire import CubeTiling
from tiling_core.model.arith import KIB, ceil_div, floor_power_of_two, round_up
from tiling_core.model.errors import refuse
from tiling_core.model.hardware import WORKSPACE_BYTES
from tiling_core.model.platforms import Platform
from tiling_core.ops.matmul._a5.plan import FULL_SIDE
from tiling_core.ops.matmul._product.account import Account
from tiling_core.ops.matmul._product.buffers import (
    Block,
    double_buffered,
    l0c_buffers_for,
    one_block,
)
from tiling_core.ops.matmul._product.library import cube_tiling
from tiling_core.ops.matmul._product.problem import FRACTAL, Product, pad
from tiling_core.ops.matmul.grouped_matmul import explain, members, tasks
from tiling_core.ops.matmul.grouped_matmul.problem import FLOAT_SCALES, Problem
from tiling_core.wire.keys import PackedKey, Param
from tiling_core.wire.scalars import INT8, UINT8, UINT16, UINT32
from tiling_core.wire.structs import Member, Struct
from tiling_core.wire.wires import Wire

_STEP = 128
_UNSCALED, _PER_TENSOR, _PER_COLUMN, _PER_ROW = 0, 1, 2, 4
# An operand with more bytes than this in L1 is deep enough.
_DEEP = 128 * KIB
_LONG_FETCH, _SHORT_FETCH = 512, 256

_KEY = PackedKey(
    Param("QUANT_B_TRANS", 2, (0, 1), "int8: 1 if the weight is stored [E, N, K]"),
    Param("QUANT_A_TRANS", 2, (0, 1), "int8: 1 if x is stored [K, M]; 0 here"),
    Param(
        "KERNEL_TYPE", 4, (0, 1, 2), "who rescales: 0 the cube cores, 1 vector cores, 2 per block"
    ),
)
_PARAMS = Struct(
    "GMMQuantParams",
    members.GROUPS,
    members.ACTIVATION,
    Member(UINT32, "aQuantMode", "the scales of x: 0 none, 4 one for each row", "plan.x_mode"),
    Member(
        UINT32,
        "bQuantMode",
        "the scales of a weight: 0 none, 1 a single one, 2 one for each column",
        "plan.weight_mode",
    ),
    members.ONE_X._replace(type=UINT8),
    members.ONE_WEIGHT._replace(type=UINT8, name="singleW"),
    members.ONE_Y._replace(type=UINT8),
    members.GROUP_TYPE._replace(type=INT8),
    members.LIST_TYPE._replace(type=UINT8),
    members.HAS_BIAS._replace(type=UINT8),
    Member(UINT16, "reserved", "0", 0),
)
_STRUCT = Struct(
    "GMMQuantTilingData",
    Member(_PARAMS, "gmmQuantParams", "what holds for all groups"),
    members.LENGTHS,
    members.CUBE,
)
WIRE = Wire(_KEY, [_STRUCT])


class _Plan(NamedTuple):
    cube: CubeTiling
    x_mode: int
    weight_mode: int
    uses_vectors: bool


def _plan(problem: Problem, chip: Platform) -> _Plan:
    product, (x_mode, weight_mode) = problem.product, _modes(problem)
    uses_vectors = product.bias_dtype not in (None, "int32") or (
        problem.scale_dtype in FLOAT_SCALES and (x_mode == _PER_ROW or weight_mode == _PER_COLUMN)
    )
    if uses_vectors:
        _check_vector_cores(product)
    block = Block(
        pad(min(product.m, FULL_SIDE)),
        round_up(
            min(product.n, FULL_SIDE), FRACTAL if product.x2_transposed else product.fractal_width
        ),
        round_up(min(product.k, _STEP), product.fractal_width),
    )
    column_bytes = product.bias_bytes if product.bias_dtype == "int32" else 0
    if weight_mode == _PER_COLUMN and not uses_vectors:
        column_bytes += SCALE_BYTES
    steps = _k_steps(product, block, _depths(block, chip.l1_bytes - column_bytes * block.n))
    share, loads = one_block(product, block), double_buffered(*steps)
    l0c_buffers = l0c_buffers_for(product, block)
    cube = cube_tiling(product, block, share, loads, cores=product.cores, l0c_buffers=l0c_buffers)
    return _Plan(cube, x_mode, weight_mode, uses_vectors)


def _modes(problem: Problem) -> tuple[int, int]:
    if not problem.is_rescaled:
        return _UNSCALED, _UNSCALED
    return (
        _PER_ROW if problem.scales_rows else _UNSCALED,
        _PER_COLUMN if problem.activation or problem.scales_columns else _PER_TENSOR,
    )


def _check_vector_cores(product: Product) -> None:
    if not product.has_two_vectors_a_cube:
        raise refuse(
            "/platform",
            f"aic_cores is {product.cores} and aiv_cores {product.chip.aiv_cores}, but with these "
            "scales vector cores rescale the sums, and that takes two for each cube core",
        )


def _depths(block: Block, room: int) -> tuple[int, int]:
    """Give both operands the same power of two of blocks, and then the rest of L1 to who gains."""
    x_bytes, weight_bytes = block.m * block.k, block.n * block.k
    even = floor_power_of_two((room - 1) // (x_bytes + weight_bytes))
    spare = room - even * (x_bytes + weight_bytes)
    x_depth, weight_depth = (
        even * _growth(block.k, size * even, spare) for size in (x_bytes, weight_bytes)
    )
    deepest = max(x_depth, weight_depth)
    if deepest * (x_bytes + weight_bytes) <= room:
        return deepest, deepest
    return (x_depth, even) if x_depth >= weight_depth else (even, weight_depth)


def _growth(base_k: int, size: int, spare: int) -> int:
    if size > _DEEP:
        return 1
    factor = spare // size
    while factor * base_k > _LONG_FETCH and factor * base_k % _LONG_FETCH:
        factor -= 1
    if _SHORT_FETCH <= factor * base_k < _LONG_FETCH:
        factor = _SHORT_FETCH // base_k
    return max(factor, 1)


def _k_steps(product: Product, block: Block, depths: tuple[int, int]) -> tuple[int, int]:
    all_steps = ceil_div(product.k, block.k)
    x_steps, weight_steps = (min(depth // 2, all_steps) for depth in depths)
    if max(x_steps, weight_steps) == all_steps:
        return x_steps, weight_steps
    return nested(x_steps, weight_steps)


def _launch(problem: Problem, plan: _Plan) -> Launch:
    return Launch(
        key=_KEY.pack(int(problem.product.x2_transposed), 0, int(plan.uses_vectors)),
        block_dim=plan.cube.cores,
        workspaces=[WORKSPACE_BYTES],
        struct=_STRUCT,
        warnings=explain.buffer_warnings(problem, plan.cube),
    )


def _steps(problem: Problem, plan: _Plan) -> list[str]:
    cube, scaling = plan.cube, "y is int32, so the sums are not rescaled."
    if problem.is_rescaled:
        scales = "each column" if plan.weight_mode == _PER_COLUMN else "each group"
        who = "Vector cores apply" if plan.uses_vectors else "On writing out, the cube cores apply"
        scaling = f"{who} a scale for {scales}{' and each row' if problem.scales_rows else ''}."
    return [
        explain.describe_groups(problem),
        scaling,
        f"The block is not searched for: it is {FULL_SIDE} x {FULL_SIDE}, or as much as M and N "
        "have.",
        *explain.describe_buffers(problem, cube),
        *explain.describe_tasks(problem, cube.base_m, cube.base_n, cube.cores),
    ]


TEMPLATE = Account(_steps, tasks.shares, tasks.grid).template(
    "Quant", "to int8 inputs", _plan, _launch
)
