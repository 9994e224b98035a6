"""BatchMatMulV3 on Ascend950 and Ascend350."""

from tiling_core.declare.operator import Tiler
from tiling_core.declare.template import Declined, Launch
from tiling_core.engines.cube.hazards import BUFFER_OVERFLOW
from tiling_core.model.arith import ceil_div
from tiling_core.model.platforms import Platform
from tiling_core.ops.matmul._a5 import empty_k, explain, residency, stream_k, wire
from tiling_core.ops.matmul._a5.plan import (
    BASIC_API,
    FAMILIES,
    FULL_SIDE,
    HIGH_LEVEL_API,
    TENSOR_API,
    Plan,
    full_block,
    plan_for,
    takes_tensor_api,
)
from tiling_core.ops.matmul._a5.search import search_block
from tiling_core.ops.matmul._product.buffers import L1_BYTES, STREAMED, SUM_BYTES
from tiling_core.ops.matmul._product.problem import SYSTEM_WORKSPACE, Product
from tiling_core.ops.matmul.batch_mat_mul_v3 import a5_merged, a5_outer, a5_whole
from tiling_core.ops.matmul.batch_mat_mul_v3.a5_key import (
    BROADCAST,
    BY_BLOCKS,
    KEY,
    MERGED,
    OUTER_PRODUCT,
    STREAM_K,
    WHOLE_MATRICES,
    key_for,
)
from tiling_core.ops.matmul.batch_mat_mul_v3.problem import ROWS, check
from tiling_core.wire.keys import KeyFields
from tiling_core.wire.scalars import UINT32
from tiling_core.wire.structs import Member, Struct
from tiling_core.wire.wires import Wire

_BASIC = Struct(
    "BatchMatMulV3BasicTilingData",
    Member(wire.BASIC, "matMulTilingData", "the tiling of one matrix"),
    wire.MATRICES._replace(name="batchDimAll"),
    Member(UINT32, "reserved", "reserved; 0", 0),
)
_IS_BROADCAST = Declined("x1 and x2 differ in their batch axes")
_HAS_OWN_BIASES = Declined("each matrix has its own bias")


def _declines_pairs(product: Product) -> Declined | None:
    if not product.batch.is_paired:
        return _IS_BROADCAST
    return _HAS_OWN_BIASES if product.batch.biases > 1 else None


def _plan_stream_k(product: Product, _: Platform) -> Plan | Declined:
    return _declines_pairs(product) or stream_k.slice_every_block(product)


def _launch_stream_k(product: Product, plan: Plan) -> Launch:
    key = key_for(product, BASIC_API, BY_BLOCKS, model=STREAM_K, way_out=plan.way_out)
    return stream_k.launch(product, plan, key, _BASIC)


def _declines_residency(product: Product, name: str) -> Declined | None:
    """`name` is the input to keep."""
    batch, cores = product.batch, product.cores
    own, others = (batch.x1, batch.x2) if name == "x1" else (batch.x2, batch.x1)
    kept, streamed = (product.m, product.n) if name == "x1" else (product.n, product.m)
    if batch.biases > 1:
        return _HAS_OWN_BIASES
    if own > 1:
        return Declined(f"{name} has more than one matrix")
    if kept > FULL_SIDE or residency.resident_bytes(product, kept) > L1_BYTES // 2:
        return Declined(f"{name} is more than one block long, or takes over half of L1")
    fills_l1 = others * residency.resident_bytes(product, streamed) >= L1_BYTES * cores
    if not fills_l1 and others * ceil_div(streamed, FULL_SIDE) < 4 * cores:
        return Declined(f"too little would stream past {name} for keeping it to pay")
    return None


def _plan_resident_x1(product: Product, _: Platform) -> Plan | Declined:
    return _declines_residency(product, "x1") or residency.keep_x1(
        product, plan_for(product, full_block(product)), is_batched=True
    )


def _plan_resident_x2(product: Product, _: Platform) -> Plan | Declined:
    return _declines_residency(product, "x2") or residency.keep_x2(
        product, plan_for(product, full_block(product)), is_batched=True
    )


def _plan_general(product: Product, _: Platform) -> Plan | Declined:
    if declined := _declines_pairs(product):
        return declined
    plan = search_block(product, cuts_tail=False)
    block = plan.block
    load_bytes = block.k * plan.loads.x1_steps * (block.m + block.n) * product.element_bytes
    bias_bytes = SUM_BYTES * block.n if product.bias_bytes else 0
    plan.l1_buffers = 4 if 4 * (load_bytes + bias_bytes) <= L1_BYTES else 2
    return plan


def _launch_blocks(product: Product, plan: Plan) -> Launch:
    is_streamed = plan.residency == STREAMED
    api = TENSOR_API if is_streamed and takes_tensor_api(product) else BASIC_API
    return Launch(
        key=key_for(product, api, BY_BLOCKS, residency=plan.residency),
        block_dim=product.cores if is_streamed else plan.cores,
        workspaces=[SYSTEM_WORKSPACE],
        struct=_BASIC,
        warnings=explain.basic_warnings(product, plan),
    )


def _plan_broadcast(product: Product, _: Platform) -> wire.Batched:
    return wire.block_by_block(product, plan_for(product, full_block(product)))


def _launch_broadcast(product: Product, batched: wire.Batched) -> Launch:
    kernel = (TENSOR_API, BROADCAST) if takes_tensor_api(product) else (HIGH_LEVEL_API, BY_BLOCKS)
    return Launch(
        key=key_for(product, *kernel),
        block_dim=product.cores,
        workspaces=[SYSTEM_WORKSPACE],
        struct=wire.FULL,
        warnings=explain.basic_warnings(product, batched.plan),
    )


_STRUCTS_BY_WALK = {
    BY_BLOCKS: _BASIC,
    WHOLE_MATRICES: a5_whole.STRUCT,
    OUTER_PRODUCT: a5_outer.STRUCT,
    MERGED: a5_merged.STRUCT,
}


def _structs_for_key(fields: KeyFields) -> list[Struct]:
    if fields["BMODEL"] == empty_k.MODEL:
        return [wire.EMPTY_K]
    if fields["BATCH_API_LEVEL"] == HIGH_LEVEL_API:
        return [wire.FULL]
    return [_STRUCTS_BY_WALK.get(fields["BATCH_ITER_MODEL"], wire.FULL)]


TILER = Tiler(
    rows={family: ROWS[family] for family in FAMILIES},
    check=check,
    templates=[
        empty_k.empty_k_template(KEY.pack(BASIC_API, 0, 0, BY_BLOCKS, empty_k.MODEL, 0, 0)),
        a5_outer.TEMPLATE,
        explain.BASIC.template("StreamK", stream_k.WHEN, _plan_stream_k, _launch_stream_k),
        a5_merged.TEMPLATE,
        a5_whole.TEMPLATE,
        a5_whole.HIGH_LEVEL_TEMPLATE,
        explain.BASIC.template(
            "ResidentX1", "where one small x1 meets much of x2", _plan_resident_x1, _launch_blocks
        ),
        explain.BASIC.template(
            "ResidentX2", "where one small x2 meets much of x1", _plan_resident_x2, _launch_blocks
        ),
        explain.BASIC.template(
            "General", "where x1 and x2 have the same batch axes", _plan_general, _launch_blocks
        ),
        explain.FULL.template("Broadcast", "to any batch", _plan_broadcast, _launch_broadcast),
    ],
    wires=[
        Wire(
            KEY,
            [*_STRUCTS_BY_WALK.values(), wire.FULL, wire.EMPTY_K],
            structs_for_key=_structs_for_key,
        )
    ],
    hazards=[BUFFER_OVERFLOW],
)
