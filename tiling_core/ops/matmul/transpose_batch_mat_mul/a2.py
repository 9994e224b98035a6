"""TransposeBatchMatMul on A2 and A3."""

from dataclasses import dataclass

from tiling_core.declare.operator import Tiler
from tiling_core.declare.template import Launch
from tiling_core.engines.cube.hazards import BUFFER_OVERFLOW
from tiling_core.engines.cube.job import SCALE_BYTES
from tiling_core.model.errors import Fault, refusal, refuse
from tiling_core.model.hazards import NO_PREBUILT_KERNEL, Hazard
from tiling_core.model.platforms import Platform
from tiling_core.ops.matmul._a2 import explain
from tiling_core.ops.matmul._a2.closing import TUNED_TILING_EXISTS, single_matrix_plan
from tiling_core.ops.matmul._a2.plan import FAMILIES, Plan
from tiling_core.ops.matmul._a2.retune import retune, set_batch_loads
from tiling_core.ops.matmul._a2.wire import BATCH, MATRIX, BatchWalk, Matrix
from tiling_core.ops.matmul._product.account import dealt_blocks
from tiling_core.ops.matmul._product.buffers import L1_BYTES, block_count
from tiling_core.ops.matmul._product.problem import LONGEST_ROW, SYSTEM_WORKSPACE
from tiling_core.ops.matmul.transpose_batch_mat_mul import a2_einsum
from tiling_core.ops.matmul.transpose_batch_mat_mul.a2_key import KEY, X1_IN_ORDER, X1_ROWS_FIRST
from tiling_core.ops.matmul.transpose_batch_mat_mul.problem import ROWS, Problem, check, respread
from tiling_core.wire.scalars import INT32
from tiling_core.wire.structs import Member, Struct
from tiling_core.wire.wires import Wire

_TRANSPOSE_IGNORED = Hazard(
    "transpose_ignored",
    "The tiler accepts a transposed input, but the kernel reads it untransposed.",
)
_NEARBY = "x2 as [B, K, N], x1 as [M, B, K] without batch_split_factor or HF32"
# Permutations as the kernel spells them, with the axes counted from 1.
_IN_ORDER, _ROWS_FIRST, _TRANSPOSED = 123, 213, 132
# Quirk: this limit is in elements whatever the dtype, and so is twice too wide for float32.
_WIDEST_TRANSPOSED = 1024
_RESPREAD = (
    "The batch has fewer blocks than there are cores, so the block is shrunk to occupy them."
)

_STRUCT = Struct(
    "TBMMTilingData",
    Member(MATRIX, "matmulTiling", "the tiling of one matrix"),
    Member(BATCH, "multiBatchInfo", "the batch"),
    Member(INT32, "batchSplitFactor", "pieces of y's batch", "problem.batch_pieces"),
)


@dataclass(slots=True)
class _Choice:
    matrix: Plan
    wired: Matrix
    walk: BatchWalk


def _check_general(problem: Problem) -> None:
    """The rules that hold only where the einsum template has declined."""
    product, faults = problem.product, []
    count, limit = product.batch.y, f"but on {product.chip.name} it may be at most {LONGEST_ROW}"
    name, row = ("B x K", count * product.k) if problem.has_rows_first else ("K", product.k)
    if row > LONGEST_ROW:
        faults.append(Fault("/inputs/x1/shape", f"a row of x1, {name}, is {row} long, {limit}"))
    if product.has_scale and count * product.n > LONGEST_ROW:
        faults.append(Fault("/inputs/scale/shape", f"scale is {count * product.n} long, {limit}"))
    has_extras = product.x2_transposed or product.bias_bytes or problem.batch_pieces > 1
    if product.x2_nz and (has_extras or not problem.has_rows_first):
        message = (
            f"x2 is FRACTAL_NZ, which on {product.chip.name} needs perm_x1 [1, 0, 2], perm_x2 "
            "[0, 1, 2], no bias and batch_split_factor 1"
        )
        faults.append(Fault("/inputs/x2/format", message))
    if faults:
        raise refusal(*faults)


def _plan(problem: Problem, _: Platform) -> _Choice:
    _check_general(problem)
    product, count = problem.product, problem.product.batch.y
    plan = single_matrix_plan(product, _NEARBY)
    retune(plan, _WIDEST_TRANSPOSED)
    if count * block_count(product, plan.block.m, plan.block.n) < product.cores:
        block = respread(product, plan.block)
        if block != plan.block:
            plan.block, plan.origin = block, _RESPREAD
    if plan.block.k == 0:
        message = (
            f"with a transposed float32 x2 and N of {product.n}, CANN picks a block {plan.block.n} "
            "wide, which leaves no room for K in L0B, and divides by zero; store x2 as [B, K, N]"
        )
        raise refuse("/inputs/x2/shape", message)
    scale_bytes = SCALE_BYTES * count * product.n if product.has_scale else 0
    set_batch_loads(plan, L1_BYTES - scale_bytes)
    plan.groups = plan.groups.only_first()
    x1_order = _ROWS_FIRST if problem.has_rows_first else _IN_ORDER
    x2_order = _TRANSPOSED if product.x2_transposed else _IN_ORDER
    return _Choice(plan, Matrix(plan, x1_order, x2_order), BatchWalk(count))


def _launch(problem: Problem, choice: _Choice) -> Launch:
    warnings = explain.plan_warnings(choice.matrix)
    if problem.product.x2_transposed:
        message = (
            "perm_x2 is [0, 2, 1], but only the einsum template's key carries that, so this kernel "
            "reads x2 as [B, K, N]"
        )
        warnings.append(_TRANSPOSE_IGNORED.warning(message))
    x1_order = X1_ROWS_FIRST if problem.has_rows_first else X1_IN_ORDER
    return Launch(
        key=KEY.pack(int(problem.batch_pieces > 1), 0, x1_order, 0),
        block_dim=problem.product.cores,
        workspaces=[SYSTEM_WORKSPACE + choice.matrix.converted_bytes],
        struct=_STRUCT,
        warnings=warnings,
    )


def _steps(_: Problem, choice: _Choice) -> list[str]:
    return explain.tile_steps(choice.matrix)


_GENERAL = dealt_blocks(_steps, explain.read_tiles).template(
    "General", "to any batch", _plan, _launch
)

TILER = Tiler(
    rows={family: ROWS[family] for family in FAMILIES},
    check=check,
    templates=[a2_einsum.TEMPLATE, _GENERAL],
    wires=[
        Wire(
            KEY,
            [_STRUCT, a2_einsum.STRUCT],
            structs_for_key=lambda fields: [
                a2_einsum.STRUCT if fields["PP_MAT_MUL_EINSUM_MODE"] else _STRUCT
            ],
        )
    ],
    hazards=[TUNED_TILING_EXISTS, _TRANSPOSE_IGNORED, NO_PREBUILT_KERNEL, BUFFER_OVERFLOW],
)
