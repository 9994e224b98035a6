"""The tiler for A2 and A3: one template, whose key picks the kernel."""

from collections.abc import Iterator

from tiling_core.declare.operator import Tiler
from tiling_core.declare.template import Launch
from tiling_core.engines.cube.hazards import BUFFER_OVERFLOW
from tiling_core.model.dtypes import CODES
from tiling_core.model.hardware import WORKSPACE_BYTES
from tiling_core.model.hazards import NO_PREBUILT_KERNEL, Hazard, WarningItem
from tiling_core.model.platforms import A2, A3
from tiling_core.model.wording import counted
from tiling_core.ops.matmul._product.account import Account
from tiling_core.ops.matmul._product.words import show_bytes
from tiling_core.ops.matmul.grouped_matmul import a2_int8, explain, tasks
from tiling_core.ops.matmul.grouped_matmul.a2_plan import BY_HAND, ON_DEVICE, Plan, make_plan
from tiling_core.ops.matmul.grouped_matmul.a2_wire import KEY, STRUCT
from tiling_core.ops.matmul.grouped_matmul.problem import Problem
from tiling_core.ops.matmul.grouped_matmul.rules import check
from tiling_core.ops.matmul.grouped_matmul.signature import ROWS
from tiling_core.wire.wires import Wire

_WORKSPACE_TOO_SMALL = Hazard(
    "workspace_too_small", "The kernel needs more workspace than the tiling asks for."
)


def _vectors_a_cube(problem: Problem, plan: Plan) -> int:
    if not problem.is_int8:
        # They clear the outputs of empty groups.
        return 1 if problem.form == "depth" else 0
    return 1 if plan.is_fixed_axis else a2_int8.vectors_a_cube(problem)


def _is_static(problem: Problem, plan: Plan) -> bool:
    """Say whether the plan is the one that a faster kernel has compiled in."""
    cube = plan.cube
    return (
        problem.is_int8
        and problem.form == "stacked"
        and not (plan.is_fixed_axis or plan.retiling or problem.has_bias or problem.activation)
        and _vectors_a_cube(problem, plan) != 2
        and problem.product.k <= 8192
        and (cube.base_m, cube.base_n) == (128, 256)
        and (cube.step_ka, cube.step_kb, cube.depth_a, cube.depth_b) == (4, 4, 8, 8)
    )


def _launch(problem: Problem, plan: Plan) -> Launch:
    product, four_bit_kernel, weight_only_kernel = problem.product, 0, 0
    key = KEY.pack(
        CODES[product.dtype],
        CODES[product.dtype],
        CODES[product.y_dtype],
        int(product.x1_transposed),
        int(product.x2_transposed),
        problem.list_type,
        int(_is_static(problem, plan)),
        four_bit_kernel,
        weight_only_kernel,
        _vectors_a_cube(problem, plan),
        int(plan.is_fixed_axis),
    )
    return Launch(
        key=key,
        block_dim=plan.cube.cores,
        workspaces=[WORKSPACE_BYTES + plan.extra_workspace],
        struct=STRUCT,
        warnings=[*_warnings(problem, plan), *explain.buffer_warnings(problem, plan.cube)],
    )


def _warnings(problem: Problem, plan: Plan) -> Iterator[WarningItem]:
    y_dtype = problem.product.y_dtype
    if plan.is_fixed_axis and not plan.extra_workspace:
        yield _WORKSPACE_TOO_SMALL.warning(
            f"the fixed-axis kernel writes {a2_int8.sums_bytes(problem)} bytes of int32 sums to "
            "the workspace, but CANN adds them only for a stacked weight; give one [E, K, N]"
        )
    if y_dtype in ("int8", "int32") and _vectors_a_cube(problem, plan) == 2:
        yield NO_PREBUILT_KERNEL.warning(
            f"the key asks for two vector cores a cube core, but CANN's open source builds no such "
            f"kernel for a y of {y_dtype}; drop act_type 2, or per_token_scale"
        )


def _steps(problem: Problem, plan: Plan) -> list[str]:
    cube, width = plan.cube, tasks.task_width(problem, plan.cube.base_n, plan.task_n)
    shape = "256 x 128, as groups are tall" if plan.block.n == 128 else "128 x 256"
    return [
        explain.describe_groups(problem),
        f"The block is not searched for: it starts as {shape}, and is no taller than M.",
        *explain.describe_buffers(problem, cube),
        *_special_cases(problem, plan),
        *explain.describe_tasks(problem, cube.base_m, width, cube.cores),
    ]


def _special_cases(problem: Problem, plan: Plan) -> Iterator[str]:
    cube, passes = plan.cube, plan.passes
    if plan.is_fixed_axis:
        yield "Four groups of this shape and tuning_config have a kernel of their own, fixed-axis."
    if plan.retiling == ON_DEVICE:
        yield "With one group on 24 cores, the kernel chooses its tasks' sizes again on the device."
    if plan.retiling == BY_HAND:
        yield f"This shape is tuned by hand: the kernel gives a core {cube.core_n} columns."
    if tasks.task_width(problem, cube.base_n, plan.task_n) > cube.base_n:
        yield f"A task is widened to {plan.task_n} columns, over which its rows of x are reused."
    if passes.elements:
        yield (
            f"UB has room to rescale {passes.elements} int32 sums at a time, with "
            f"{counted(_vectors_a_cube(problem, plan), 'vector core')} for each cube core. The "
            f"sums add {show_bytes(plan.extra_workspace)} to the workspace."
        )
    if _is_static(problem, plan):
        yield "These are the usual block and steps, so the kernel has them compiled in."
    if plan.y_bypasses_l2:
        yield "y is larger than L2, so it is written past it."


_ACCOUNT = Account(_steps, tasks.shares, tasks.grid)

TILER = Tiler(
    rows={family: ROWS[family] for family in (A2, A3)},
    check=check,
    templates=[_ACCOUNT.template("GroupedMatmul", "to every dtype", make_plan, _launch)],
    wires=[Wire(KEY, [STRUCT])],
    hazards=[_WORKSPACE_TOO_SMALL, NO_PREBUILT_KERNEL, BUFFER_OVERFLOW],
)
