"""TransposeBatchMatMul on Ascend950 and Ascend350."""

from tiling_core.declare.operator import Tiler
from tiling_core.declare.template import Launch
from tiling_core.engines.cube.hazards import BUFFER_OVERFLOW
from tiling_core.model.platforms import Platform
from tiling_core.ops.matmul._a5 import explain
from tiling_core.ops.matmul._a5.plan import FAMILIES, full_block, plan_for
from tiling_core.ops.matmul._a5.wire import FULL, Batched, block_by_block
from tiling_core.ops.matmul._product.problem import FRACTAL, SYSTEM_WORKSPACE
from tiling_core.ops.matmul.transpose_batch_mat_mul.problem import ROWS, Problem, check, respread
from tiling_core.wire.keys import PackedKey, Param
from tiling_core.wire.wires import Wire

_KEY = PackedKey(
    Param("PERM_X1", 4, (0, 1), "1 if x1 is [M, B, K]"),
    Param("PERM_X2", 4, (0, 1), "1 if x2 is [B, N, K]"),
    Param("BATCH_SPLIT", 2, (0, 1), "1 if y's batch is cut into pieces"),
)
# The one N and K for which upstream fits the block to the cores.
_TUNED_WEIGHT = (1024, 4096)


def _plan(problem: Problem, _: Platform) -> Batched:
    product, block = problem.product, full_block(problem.product)
    is_tuned = product.m <= FRACTAL and (product.n, product.k) == _TUNED_WEIGHT
    if is_tuned and product.batch.y < product.cores:
        block = respread(product, block)
    return block_by_block(product, plan_for(product, block), problem.batch_pieces)


def _launch(problem: Problem, batched: Batched) -> Launch:
    product = problem.product
    flags = problem.has_rows_first, product.x2_transposed, problem.batch_pieces > 1
    return Launch(
        key=_KEY.pack(*map(int, flags)),
        block_dim=product.cores,
        workspaces=[SYSTEM_WORKSPACE],
        struct=FULL,
        warnings=explain.basic_warnings(product, batched.plan),
    )


TILER = Tiler(
    rows={family: ROWS[family] for family in FAMILIES},
    check=check,
    templates=[explain.FULL.template("General", "to any batch", _plan, _launch)],
    wires=[Wire(_KEY, [FULL])],
    hazards=[BUFFER_OVERFLOW],
)
