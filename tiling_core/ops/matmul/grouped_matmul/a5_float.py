"""Floats on Ascend950: blocks of 256 x 256, smaller where a group would leave cores idle."""

from dataclasses import dataclass

from tiling_core.declare.template import Declined, Launch
from tiling_core.engines.cube.steps import nested
from tiling_core.engines.cube.wire import CubeTiling
from tiling_core.model.errors import refuse
from tiling_core.model.hardware import LEAST_WORKSPACE_BYTES
from tiling_core.model.platforms import Platform
from tiling_core.ops.matmul._a5.plan import FULL_SIDE, full_block
from tiling_core.ops.matmul._product.account import Account
from tiling_core.ops.matmul._product.buffers import (
    Block,
    block_count,
    double_buffered,
    longest_k,
    steps_in_halves,
)
from tiling_core.ops.matmul._product.library import cube_tiling
from tiling_core.ops.matmul._product.problem import FRACTAL, Product, pad
from tiling_core.ops.matmul._product.spread import axis_of, cut_in_turns, spread, ways_to_cut
from tiling_core.ops.matmul.grouped_matmul import explain, members, tasks
from tiling_core.ops.matmul.grouped_matmul.problem import Problem
from tiling_core.wire.keys import PackedKey, Param
from tiling_core.wire.scalars import UINT32
from tiling_core.wire.structs import Member, Struct
from tiling_core.wire.wires import Wire

_CACHE_LINE = 128

_KEY = PackedKey(
    Param("NO_QUANT_B_TRANS", 2, (0, 1), "floats: 1 if a weight is stored [N, K]"),
    Param("NO_QUANT_A_TRANS", 2, (0, 1), "floats: 1 if x is stored [K, M]"),
)
_PARAMS = Struct(
    "GMMNoQuantBaseParams",
    members.GROUPS,
    members.CORES,
    members.ONE_WEIGHT,
    members.ONE_X,
    members.ONE_Y,
    members.GROUP_TYPE,
    members.LIST_TYPE,
    members.HAS_BIAS,
    Member(UINT32, "mTailCnt", "pieces along M of each task of the last wave", "plan.row_cuts"),
    Member(UINT32, "nTailCnt", "pieces along N of each task of the last wave", "plan.column_cuts"),
    Member(UINT32, "weightNoL2Cache", "1 if weights are read past L2", "plan.weight_bypasses_l2"),
    Member(UINT32, "placeHolder", "reserved; 0", 0),
)
_STRUCT = Struct(
    "GMMNoQuantTilingData",
    Member(_PARAMS, "gmmNoQuantParam", "what holds for all groups"),
    members.CUBE,
)
WIRE = Wire(_KEY, [_STRUCT])


@dataclass(slots=True)
class _Plan:
    cube: CubeTiling
    is_spread: bool
    row_cuts: int
    column_cuts: int
    weight_bypasses_l2: bool


def _plan(problem: Problem, _: Platform) -> _Plan | Declined:
    if problem.is_int8:
        return Declined("the inputs are int8")
    product, smaller = problem.product, _smaller_block(problem)
    block, cores = smaller or full_block(product), product.cores
    blocks = block_count(product, block.m, block.n)
    if smaller:
        cores = min(cores, problem.groups * blocks)
    steps, cuts = (3, 3) if problem.has_bias else (4, 4), (1, 1)
    if problem.groups == 1:
        ways = ways_to_cut(blocks, product.cores)
        steps, cuts = _steps_that_fill_l1(product, block), cut_in_turns(ways, ways, ways)
    share = Block(product.m, block.n, product.k)
    cube = cube_tiling(product, block, share, double_buffered(*steps), cores=cores, l0c_buffers=1)
    return _Plan(cube, smaller is not None, *cuts, _weight_bypasses_l2(problem, cube))


def _smaller_block(problem: Problem) -> Block | None:
    """Only where the host knows each group's output can it fit the blocks to the cores."""
    product = problem.product
    if problem.groups > 1 and problem.form != "depth":
        return None
    rows, columns = axis_of(product.m, FRACTAL, FULL_SIDE), axis_of(product.n, FRACTAL, FULL_SIDE)
    cores = max(product.cores // problem.groups, 1)
    if rows.pieces * columns.pieces >= cores:
        return None
    m, n = spread(rows, columns, cores, keeps_rows=rows.pieces <= columns.pieces)
    return Block(m, n, min(pad(product.k), longest_k(product, m, n)))


def _steps_that_fill_l1(product: Product, block: Block) -> tuple[int, int]:
    if block.k == 0:
        message = (
            f"x is [0, {product.m}], but with one group and so small an output K must be above 0: "
            "upstream's tiler divides by it"
        )
        raise refuse("/inputs/x", message)
    # Quirk: upstream adds back 256 bytes that only A2 reserves.
    return nested(*steps_in_halves(product, block, product.chip.l1_bytes + 256))


def _weight_bypasses_l2(problem: Problem, cube: CubeTiling) -> bool:
    product = problem.product
    m, n, k = product.m, product.n, product.k
    total = product.element_bytes * (m * k + problem.groups * k * n + m * n)
    if not problem.divides_rows or total < product.chip.l2_bytes:
        return False
    return product.x2_nz or _reads_whole_lines(product, cube)


def _reads_whole_lines(product: Product, cube: CubeTiling) -> bool:
    fetched = cube.base_k * cube.step_kb if product.x2_transposed else cube.base_n
    line = product.elements_in(_CACHE_LINE)
    return product.x2.width % line == 0 and fetched % line == 0


def _launch(problem: Problem, plan: _Plan) -> Launch:
    return Launch(
        key=_KEY.pack(int(problem.product.x2_transposed), int(problem.product.x1_transposed)),
        block_dim=plan.cube.cores,
        workspaces=[LEAST_WORKSPACE_BYTES],
        struct=_STRUCT,
        warnings=explain.buffer_warnings(problem, plan.cube),
    )


def _steps(problem: Problem, plan: _Plan) -> list[str]:
    cube = plan.cube
    full = f"{FULL_SIDE} x {FULL_SIDE}"
    choice = f"The block is not searched for: it is {full}, which fills L0C."
    if plan.is_spread:
        choice = f"Blocks of {full} would leave cores idle, so they are made smaller."
    steps = [explain.describe_groups(problem), choice, *explain.describe_buffers(problem, cube)]
    if plan.weight_bypasses_l2:
        steps.append("The tensors do not fit L2 together, so the weights are read past it.")
    steps += explain.describe_tasks(problem, cube.base_m, cube.base_n, cube.cores)
    if plan.row_cuts > 1:
        steps.append(
            f"The kernel cuts each task of the last wave into {plan.row_cuts} x {plan.column_cuts} "
            "pieces for the idle cores; a core's work is counted without that."
        )
    return steps


TEMPLATE = Account(_steps, tasks.shares, tasks.grid).template(
    "NoQuant", "to floating inputs", _plan, _launch
)
