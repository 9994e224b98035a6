"""MatMulV3 on A2 and A3."""

from collections.abc import Callable

from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.operator import Tiler
from tiling_core.declare.template import Declined, Launch, Template
from tiling_core.engines.cube.hazards import BUFFER_OVERFLOW
from tiling_core.engines.cube.job import LINE_BYTES
from tiling_core.model.arith import ceil_div, round_up
from tiling_core.model.hazards import NO_PREBUILT_KERNEL, WarningItem
from tiling_core.model.platforms import Platform
from tiling_core.ops.matmul._a2 import explain
from tiling_core.ops.matmul._a2.closing import TUNED_TILING_EXISTS, close
from tiling_core.ops.matmul._a2.groups import fallback_groups, one_group, search_groups
from tiling_core.ops.matmul._a2.opening import opening_plan
from tiling_core.ops.matmul._a2.plan import FAMILIES
from tiling_core.ops.matmul._a2.wire import CONVERSION_MEANING, MATRIX
from tiling_core.ops.matmul._product.account import Account, dealt_blocks
from tiling_core.ops.matmul._product.buffers import STREAMED, SUM_BYTES, X2_RESIDENT
from tiling_core.ops.matmul._product.problem import FRACTAL, SYSTEM_WORKSPACE, pad
from tiling_core.ops.matmul._product.words import show_bytes
from tiling_core.ops.matmul.mat_mul_v3 import a2_k_across_cores, a2_resident, problem
from tiling_core.ops.matmul.mat_mul_v3.a2_choice import (
    DIRECT,
    FROM_NZ,
    K_ACROSS_CORES,
    K_IN_CORE_BY_COLUMNS,
    WHOLE_K,
    Choice,
    Start,
)
from tiling_core.ops.matmul.mat_mul_v3.a2_k_in_core import split_k_in_core
from tiling_core.wire.keys import PackedKey, Param
from tiling_core.wire.wires import Wire

_KEY = PackedKey(
    Param("LOADMODE", 4, (0, 1, 2), "what stays in L1: 0 nothing, 1 x1, 2 x2"),
    Param(
        "SPLITCOREMODE",
        8,
        range(7),
        "how K is split: 0 not at all, 3 across cores; within a core by rows (2), by columns (5), "
        "or with the kernel's own loads of L1 (6)",
    ),
    Param(
        "FIXOPTI",
        4,
        (0, 1, 2),
        "how results reach y: 0 directly; through vector cores, from padded rows (1) or NZ (2)",
    ),
    Param("MIXND2NZ", 4, (0, 1, 2), CONVERSION_MEANING),
    Param("SPECIALOPT", 4, (0, 1), "a variant for tuned tilings; 0 here"),
    Param("FP32ADDMM", 4, (0, 1), "a variant for float32 addmm; 0 here"),
)
_X1_IS_NZ = Declined("x1 is FRACTAL_NZ")


def _check(call: Call) -> tuple[Start, Inferred]:
    product, inferred = problem.check(call)
    opening = opening_plan(product)
    plan = opening.copy()
    if not product.x1_nz and not a2_resident.why_not_resident_x2(opening):
        # Quirk: where x2 turns out not to fit L1, the changes that were made for it stay.
        a2_resident.hold_all_of_x2(plan)
    found = search_groups(product, plan.block)
    plan.groups = found or (one_group if product.x1_nz else fallback_groups)(product, plan.block)
    return Start(product, opening, plan, found is not None), inferred


def _closed(choice: Choice) -> Choice:
    is_split = choice.k_split != WHOLE_K
    close(
        choice.matrix,
        keeps_share=is_split or choice.residency == X2_RESIDENT,
        is_plain=not is_split and choice.residency == STREAMED,
    )
    return choice


def _sums_bytes(choice: Choice) -> int:
    """Give the workspace in which results wait for the vector cores."""
    plan, product, size = choice.matrix, choice.matrix.product, 0
    if choice.k_split == K_ACROSS_CORES:
        share = plan.share
        area = pad(share.m) * pad(share.n) if choice.way_out == FROM_NZ else share.area
        size = 2 * SUM_BYTES * plan.cores * area
    elif choice.k_split != WHOLE_K:
        size = SUM_BYTES * product.m * round_up(product.n, product.elements_in(LINE_BYTES))
    if choice.way_out != DIRECT:
        grain = FRACTAL if choice.way_out == FROM_NZ else 2 * LINE_BYTES // product.y_bytes
        size += 2 * product.y_bytes * plan.cores * plan.block.m * round_up(product.n, grain)
    return size


def _kernel_warnings(choice: Choice) -> list[WarningItem]:
    product = choice.matrix.product
    if not product.is_half or product.bias_dtype != "float32" or choice.matrix.converts:
        return []
    keeps_x2 = choice.residency == X2_RESIDENT and choice.way_out == DIRECT
    if not (keeps_x2 or choice.k_split == K_IN_CORE_BY_COLUMNS):
        return []
    message = f"this key is not compiled for {product.dtype} inputs with a float32 bias"
    return [NO_PREBUILT_KERNEL.warning(message)]


def _launch(_: Start, choice: Choice) -> Launch:
    plan = choice.matrix
    kernel = choice.residency, choice.k_split, choice.way_out
    return Launch(
        key=_KEY.pack(*kernel, 0 if plan.converts else 1, 0, 0),
        block_dim=plan.cores,
        workspaces=[SYSTEM_WORKSPACE + plan.converted_bytes + _sums_bytes(choice)],
        struct=MATRIX,
        warnings=explain.plan_warnings(plan) + _kernel_warnings(choice),
        schedule_mode=1,
    )


def _steps(start: Start, choice: Choice) -> list[str]:
    plan, sums = choice.matrix, show_bytes(_sums_bytes(choice))
    steps = explain.tile_steps(plan) + explain.conversion_steps(plan)
    if choice.k_split != WHOLE_K:
        steps.append(
            f"A core passes over its block {ceil_div(start.product.k, plan.share.k)} times, with "
            f"{plan.share.k} of K each time; the partial sums take {sums} of the workspace."
        )
    elif choice.way_out != DIRECT:
        steps.append(
            f"Rows of y are not aligned, so vector cores write them, from {sums} of the workspace."
        )
    return steps


_BY_TILES = dealt_blocks(_steps, explain.read_tiles)
_BY_SLICES = Account(a2_k_across_cores.steps, a2_k_across_cores.shares)


def _template(
    name: str,
    when: str,
    choose: Callable[[Start], Choice | Declined],
    account: Account[Start, Choice] = _BY_TILES,
) -> Template[Start, Choice]:
    def plan(start: Start, _: Platform) -> Choice | Declined:
        choice = _X1_IS_NZ if start.product.x1_nz and choose is not _plain else choose(start)
        return choice if isinstance(choice, Declined) else _closed(choice)

    return account.template(name, when, plan, _launch)


def _plain(start: Start) -> Choice:
    return Choice(start.grouped.copy())


TILER = Tiler(
    rows={family: problem.ROWS[family] for family in FAMILIES},
    check=_check,
    templates=[
        _template("NarrowOutput", "to many short, ragged rows of y", a2_resident.narrow_output),
        _template("ResidentX1", "to a few long float32 rows of x1", a2_resident.resident_x1),
        _template("ResidentX2", "where x2 is small and M is long", a2_resident.resident_x2),
        _template(
            "ResidentHalfX2", "where x2 is 512 x 512 and M is long", a2_resident.resident_half_x2
        ),
        _template("SplitKInCore", "where K is too long for L2 and y is large", split_k_in_core),
        _template(
            "SplitKAcrossCores",
            "where K is long and y is small",
            a2_k_across_cores.split_k_across_cores,
            _BY_SLICES,
        ),
        _template("Plain", "to any product", _plain),
    ],
    wires=[Wire(_KEY, [MATRIX])],
    hazards=[TUNED_TILING_EXISTS, NO_PREBUILT_KERNEL, BUFFER_OVERFLOW],
)
