"""BatchMatMulV3 on A2 and A3."""

from collections.abc import Callable

from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.operator import Tiler
from tiling_core.declare.template import Declined, Launch, Readback, Shares, Template
from tiling_core.engines.cube.hazards import BUFFER_OVERFLOW
from tiling_core.engines.split import Split, describe_split, split_across_cores
from tiling_core.model.arith import last_piece, round_down, runs
from tiling_core.model.hazards import Hazard, WarningItem
from tiling_core.ops.matmul._a2 import explain
from tiling_core.ops.matmul._a2.closing import (
    TUNED_TILING_EXISTS,
    single_matrix_plan,
    tuning_warnings,
)
from tiling_core.ops.matmul._a2.plan import FAMILIES
from tiling_core.ops.matmul._a2.retune import retune, set_batch_loads
from tiling_core.ops.matmul._product.account import Account, dealt_blocks
from tiling_core.ops.matmul._product.buffers import one_block, overflow_warnings
from tiling_core.ops.matmul._product.problem import LONGEST_ROW, SYSTEM_WORKSPACE
from tiling_core.ops.matmul._product.words import describe_product
from tiling_core.ops.matmul.batch_mat_mul_v3 import a2_resident, a2_whole, problem
from tiling_core.ops.matmul.batch_mat_mul_v3.a2_choice import (
    KEY,
    ON_VECTORS,
    STRUCT,
    Choice,
    Start,
    VectorRuns,
    choice_of,
)
from tiling_core.ops.matmul.batch_mat_mul_v3.a2_groups import regrouped
from tiling_core.wire.wires import Wire

_EMPTY_GROUP = Hazard(
    "empty_group", "A group of blocks has no rows, and the kernel divides by that."
)
_ROW_GRANULE, _UB_BYTES_PER_ROW = 64, 132


def _check(call: Call) -> tuple[Start, Inferred]:
    product, inferred = problem.check(call)
    single = single_matrix_plan(product)
    x1_axes, x2_axes = call.inputs["x1"].shape[:-2], call.inputs["x2"].shape[:-2]
    retuned = single.copy()
    retune(retuned)
    set_batch_loads(retuned)
    return Start(product, single, retuned, has_equal_batches=() != x1_axes == x2_axes), inferred


def _long_rows(start: Start) -> Choice | Declined:
    product = start.product
    if max(product.x1.width, product.x2.width) <= LONGEST_ROW:
        return Declined(f"no input's rows are longer than {LONGEST_ROW}")
    choice = choice_of(start.single.copy())
    choice.matrix.share, choice.converts = one_block(product, start.single.block), True
    return choice


def _on_vectors(start: Start) -> Choice | Declined:
    product, most = start.product, start.product.fractal_width
    if product.is_half or not product.only_x2_transposed or product.x2_nz:
        return Declined("it is for float32 with x2 alone transposed")
    if product.n != 1 or max(product.unfolded_m, product.k) > most:
        return Declined(f"it needs N of 1, and M and K up to {most}")
    if not start.has_equal_batches:
        return Declined("x1 and x2 do not have the same batch axes")
    rows = product.batch.y * product.m
    split = split_across_cores(rows, product.chip.aiv_cores, _ROW_GRANULE)
    choice = choice_of(start.retuned, ON_VECTORS)
    choice.vector = VectorRuns(
        cores=split.cores,
        rows_per_core=split.per_core,
        rows_in_ub=round_down(product.chip.ub_bytes // _UB_BYTES_PER_ROW, _ROW_GRANULE),
        x1_elements=rows * product.k,
        x2_elements=product.batch.x2 * product.k,
        rows=rows,
        m=product.unfolded_m,
        k=product.k,
        padded_k=most,
    )
    return choice


def _plain(start: Start) -> Choice:
    return choice_of(regrouped(start.retuned))


def _warnings(choice: Choice) -> list[WarningItem]:
    plan, product = choice.matrix, choice.matrix.product
    if choice.vector:
        return tuning_warnings(product)
    if plan.loaded_matrices:
        l1_bytes = a2_whole.held_bytes(product, choice.walk)
        return tuning_warnings(product) + overflow_warnings(product, plan.block, l1_bytes)
    warnings = explain.plan_warnings(plan)
    if plan.groups.rows == 0 and plan.groups.are_several:
        message = (
            f"mTileBlock is 0 while mTileCntL2 is {plan.groups.down}; the kernel divides by it"
        )
        warnings.append(_EMPTY_GROUP.warning(message))
    return warnings


def _launch(start: Start, choice: Choice) -> Launch:
    walk = choice.walk
    key = KEY.pack(
        int(walk.held_x1 > 0),
        int(walk.pairs > 0 or choice.vector is not None),
        choice.residency,
        int(choice.writes_several),
        int(not choice.converts),
    )
    return Launch(
        key=key,
        block_dim=choice.vector.cores if choice.vector else start.product.cores,
        workspaces=[SYSTEM_WORKSPACE + choice.converted_bytes],
        struct=STRUCT,
        warnings=_warnings(choice),
        schedule_mode=int(choice.converts),
    )


def _steps(_: Start, choice: Choice) -> list[str]:
    conversion = explain.conversion_steps(choice.matrix) if choice.converts else []
    return explain.tile_steps(choice.matrix) + conversion


def _vector_steps(start: Start, choice: Choice) -> list[str]:
    vector, cores = choice.vector, start.product.chip.aiv_cores
    assert vector
    split = Split(vector.cores, vector.rows_per_core, last_piece(vector.rows, vector.rows_per_core))
    return [
        describe_product(start.product),
        f"Each row of x1 gives one element of y, and UB holds {vector.rows_in_ub} rows at a time.",
        describe_split(split, vector.rows, cores, _ROW_GRANULE, "row"),
    ]


def _vector_shares(start: Start, tiling: Readback) -> Shares:
    members = tiling.decoded["vectorTilingInfo"]
    each, last = members["coreData"], last_piece(members["cTotalSize"], members["coreData"])
    return Shares(runs(members["coreNumber"], each, last), start.product.y_elements, "rows")


_BY_TILES = dealt_blocks(_steps, explain.read_tiles)
_BY_MATRICES = Account(a2_whole.steps, a2_whole.shares, a2_whole.grid)


def _template(
    name: str,
    when: str,
    choose: Callable[[Start], Choice | Declined],
    account: Account[Start, Choice] = _BY_TILES,
) -> Template[Start, Choice]:
    return account.template(name, when, lambda start, _: choose(start), _launch)


_VECTOR: Template[Start, Choice] = Template(
    name="Vector",
    when="to float32 dot products of up to 8 elements",
    plan=lambda start, _: _on_vectors(start),
    launch=_launch,
    steps=_vector_steps,
    shares=_vector_shares,
)

TILER = Tiler(
    rows={family: problem.ROWS[family] for family in FAMILIES},
    check=_check,
    templates=[
        _template("LongRows", "where rows are too long to be copied as they are", _long_rows),
        _VECTOR,
        _template("ResidentX1", "where one small x1 meets much of x2", a2_resident.resident_x1),
        _template("ResidentX2", "where one small x2 meets much of x1", a2_resident.resident_x2),
        _template(
            "SeveralPairs",
            "to many pairs, two of which fit L1",
            a2_whole.several_pairs,
            _BY_MATRICES,
        ),
        _template(
            "SeveralOfX1",
            "to many float32 pairs, where x2 fills most of L1",
            a2_whole.several_of_x1,
            _BY_MATRICES,
        ),
        _template("Plain", "to any batch", _plain),
    ],
    wires=[Wire(KEY, [STRUCT])],
    hazards=[TUNED_TILING_EXISTS, _EMPTY_GROUP, BUFFER_OVERFLOW],
)
