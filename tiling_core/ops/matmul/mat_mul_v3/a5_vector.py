"""Ascend950's two templates for float32 on the vector cores, which can sum in groups."""

from typing import NamedTuple

from tiling_core.declare.grid import Grid
from tiling_core.declare.template import Declined, Launch, Readback, Shares, Template
from tiling_core.engines.blocks import Blocks, dealt_shares, describe_waves
from tiling_core.model.arith import ceil_div, round_down, round_up
from tiling_core.model.platforms import Platform
from tiling_core.model.wording import counted
from tiling_core.ops.matmul._a5 import wire
from tiling_core.ops.matmul._a5.plan import BASIC_API
from tiling_core.ops.matmul._product.buffers import Block, block_count
from tiling_core.ops.matmul._product.problem import SYSTEM_WORKSPACE, Product
from tiling_core.ops.matmul._product.spread import axis_of, spread
from tiling_core.ops.matmul._product.words import describe_product
from tiling_core.ops.matmul.mat_mul_v3.a5_key import VECTOR_BLOCKS, VECTOR_DOT, key_for
from tiling_core.wire.scalars import UINT32
from tiling_core.wire.structs import Member, Struct

_NOT_ASKED = Declined("it is for float32 with opImplMode 4")
# UB holds this many arrays of a run's length by a step of K.
_ARRAYS = 5
_CONTIGUOUS_ELEMENTS = 128
_SIDE = 64

DOT = Struct(
    "MatMulToMulBasicTilingData",
    Member(UINT32, "usedCoreNum", "vector cores with work", "plan.cores"),
    Member(UINT32, "tileNum", "runs that y is cut into", "plan.runs"),
    wire.M,
    wire.N,
    wire.K,
    Member(UINT32, "baseMN", "elements of y in a run", "plan.run"),
    Member(UINT32, "tailMN", "elements of the last run, or 0 if it is whole", "plan.last_run"),
    Member(UINT32, "baseK", "length of a step along K", "plan.step"),
    Member(UINT32, "tailK", "length of the last step, or 0 if it is whole", "plan.last_step"),
    Member(UINT32, "loopK", "steps along K", "plan.steps"),
    Member(UINT32, "dataCopyMode", "1 if K is the matrix's outer axis", "plan.is_k_outer"),
)

BLOCKS = Struct(
    "MatMulToVectorBasicTilingData",
    Member(UINT32, "usedCoreNum", "blocks of y, each launched as a core", "plan.launched"),
    wire.M,
    wire.N,
    wire.K,
    *wire.BASE_BLOCK,
)


class _Runs(NamedTuple):
    cores: int
    runs: int
    run: int
    last_run: int
    steps: int
    step: int
    last_step: int
    is_k_outer: bool


def _plan_dot(product: Product, chip: Platform) -> _Runs | Declined:
    if not product.grouped_sums:
        return _NOT_ASKED
    if product.m > 1 and product.n > 1:
        return Declined("neither M nor N is 1")
    elements, room = product.m * product.n, product.elements_in(chip.ub_bytes)
    even_share, vectors = ceil_div(elements, chip.aiv_cores), 2 if product.bias_bytes else 1
    is_k_outer = (product.m == 1 and not product.x2_transposed) or (
        product.n == 1 and product.x1_transposed
    )
    if is_k_outer:
        run = min(round_up(even_share, product.fractal_width), _CONTIGUOUS_ELEMENTS)
        step = (room - vectors * run) // _ARRAYS // run
    else:
        step = max(room - vectors * even_share, 0) // _ARRAYS // even_share
        step = max(round_down(step, product.fractal_width), _CONTIGUOUS_ELEMENTS)
        run = min(even_share, room // (_ARRAYS * step + vectors))
    runs = ceil_div(elements, run)
    return _Runs(
        cores=min(runs, chip.aiv_cores),
        runs=runs,
        run=run,
        last_run=elements % run,
        steps=ceil_div(product.k, step),
        step=step,
        last_step=product.k % step,
        is_k_outer=is_k_outer,
    )


def _launch_dot(product: Product, plan: _Runs) -> Launch:
    key = key_for(product, BASIC_API, VECTOR_DOT)
    return Launch(key=key, block_dim=plan.cores, workspaces=[SYSTEM_WORKSPACE], struct=DOT)


def _dot_steps(product: Product, plan: _Runs) -> list[str]:
    return [
        describe_product(product),
        f"y is a vector, cut into runs of {counted(plan.run, 'element')}. With such a run, UB has "
        f"room for {plan.step} of K, so K takes {counted(plan.steps, 'step')}.",
        describe_waves(plan.runs, product.chip.aiv_cores, "run"),
    ]


def _dot_shares(_: Product, tiling: Readback) -> Shares:
    return dealt_shares(tiling.decoded["tileNum"], tiling.decoded["usedCoreNum"], "runs")


class _Squares(NamedTuple):
    block: Block
    launched: int


def _plan_blocks(product: Product, chip: Platform) -> _Squares | Declined:
    if not product.grouped_sums:
        return _NOT_ASKED
    if not product.only_x2_transposed or product.bias_bytes:
        return Declined("it needs x2 alone transposed, and no bias")
    rows, columns = axis_of(product.m, 1, _SIDE), axis_of(product.n, 1, _SIDE)
    sides = (_SIDE, _SIDE)
    if rows.pieces * columns.pieces < chip.aiv_cores:
        sides = spread(rows, columns, chip.aiv_cores, keeps_rows=rows.pieces <= columns.pieces)
    return _Squares(Block(*sides, _SIDE), block_count(product, *sides))


def _launch_blocks(product: Product, plan: _Squares) -> Launch:
    # Quirk: block dim is not limited to the cores that there are.
    key = key_for(product, BASIC_API, VECTOR_BLOCKS)
    return Launch(key=key, block_dim=plan.launched, workspaces=[SYSTEM_WORKSPACE], struct=BLOCKS)


def _blocks_steps(product: Product, plan: _Squares) -> list[str]:
    return [
        describe_product(product),
        f"A block is {_SIDE} x {_SIDE}, or smaller where that would leave vector cores idle. Each "
        f"is launched as a core of its own, so block dim is {plan.launched}.",
        *Blocks(product.m, product.n, plan.block.m, plan.block.n).describe(product.chip.aiv_cores),
    ]


def _blocks_shares(product: Product, tiling: Readback) -> Shares:
    launched = tiling.decoded["usedCoreNum"]
    return _read_blocks(tiling).shares(min(launched, product.chip.aiv_cores))


def _blocks_grid(product: Product, tiling: Readback) -> Grid:
    return _read_blocks(tiling).grid(product.chip.aiv_cores)


def _read_blocks(tiling: Readback) -> Blocks:
    members = tiling.decoded
    return Blocks(members["m"], members["n"], members["baseM"], members["baseN"])


DOT_TEMPLATE = Template(
    name="VectorDot",
    when="to float32 with opImplMode 4, where M or N is 1",
    plan=_plan_dot,
    launch=_launch_dot,
    steps=_dot_steps,
    shares=_dot_shares,
)
BLOCKS_TEMPLATE = Template(
    name="VectorBlocks",
    when="to float32 with opImplMode 4, x2 alone transposed and no bias",
    plan=_plan_blocks,
    launch=_launch_blocks,
    steps=_blocks_steps,
    shares=_blocks_shares,
    grid=_blocks_grid,
)
