"""MatMulV3 on Ascend950 and Ascend350."""

from tiling_core.declare.operator import Tiler
from tiling_core.declare.template import Declined, Launch
from tiling_core.engines.cube.hazards import BUFFER_OVERFLOW
from tiling_core.engines.cube.job import LINE_BYTES
from tiling_core.model.arith import KIB, ceil_div, round_up
from tiling_core.model.platforms import Platform
from tiling_core.ops.matmul._a5 import empty_k, explain, residency, stream_k
from tiling_core.ops.matmul._a5.plan import (
    BASIC_API,
    BY_ONE_VECTOR,
    BY_TWO_VECTORS,
    DIRECT,
    FAMILIES,
    FULL_SIDE,
    SHORT_ROW_BYTES,
    TENSOR_API,
    TENSOR_API_FLOAT32_K,
    UNCUT,
    Cuts,
    Plan,
    takes_tensor_api,
)
from tiling_core.ops.matmul._a5.search import search_block
from tiling_core.ops.matmul._a5.wire import BASIC, EMPTY_K
from tiling_core.ops.matmul._product.buffers import STREAMED, block_count, double_buffered
from tiling_core.ops.matmul._product.problem import FRACTAL, SYSTEM_WORKSPACE, Product, pad
from tiling_core.ops.matmul._product.spread import cut_in_turns, ways_to_cut
from tiling_core.ops.matmul.mat_mul_v3 import a5_vector
from tiling_core.ops.matmul.mat_mul_v3.a5_key import (
    GENERAL,
    KEY,
    STREAM_K,
    VECTOR_BLOCKS,
    VECTOR_DOT,
    key_for,
)
from tiling_core.ops.matmul.mat_mul_v3.problem import ROWS, check
from tiling_core.wire.wires import Wire

_MOST_RESIDENT_BYTES = 384 * KIB


def _slice_grain(product: Product) -> int:
    """A slice of an NZ weight must start on a fractal."""
    if not product.x2_nz:
        return 1
    return product.fractal_width if product.x2_transposed else FRACTAL


def _plan_stream_k(product: Product, _: Platform) -> Plan | Declined:
    return stream_k.slice_every_block(product, _slice_grain(product))


def _plan_last_wave(product: Product, _: Platform) -> Plan | Declined:
    cores = product.cores
    if not product.has_two_vectors_a_cube:
        return stream_k.NEEDS_VECTORS
    if product.m % FULL_SIDE or product.n % FULL_SIDE:
        return Declined(f"M and N are not both multiples of {FULL_SIDE}")
    least_k = product.elements_in(max(stream_k.LEAST_K_BYTES, 128 * cores))
    if product.k < least_k:
        return Declined(f"K is {product.k}, and slices pay only from {least_k}")
    full_waves, tail = divmod(block_count(product, FULL_SIDE, FULL_SIDE), cores)
    if not full_waves or not 0 < tail <= cores // 2:
        return Declined(
            f"blocks of {FULL_SIDE} x {FULL_SIDE} would not make full waves and then one that is "
            "at most half full"
        )
    slice_k = round_up(ceil_div(product.k, cores // tail), _slice_grain(product))
    plan = stream_k.sliced_plan(product, FULL_SIDE, FULL_SIDE, slice_k)
    if product.bias_bytes:
        plan.loads = double_buffered(3, 3)
    return plan


def _launch_stream_k(product: Product, plan: Plan) -> Launch:
    is_long_float32 = not product.is_half and plan.share_k > TENSOR_API_FLOAT32_K
    api = BASIC_API if product.avoids_tensor_api or is_long_float32 else TENSOR_API
    key = key_for(product, api, STREAM_K, way_out=plan.way_out)
    return stream_k.launch(product, plan, key, BASIC)


def _plan_general(product: Product, _: Platform) -> Plan:
    plan = search_block(product, cuts_tail=True)
    down, across = ceil_div(product.m, plan.block.m), ceil_div(product.n, plan.block.n)
    plan.tail_cuts = _tail_cuts(product, plan, down * across)
    plan.way_out = _way_out(product, down * across)
    if not (plan.score and plan.score.is_starved):
        return plan
    x1_bytes = residency.resident_bytes(product, product.m) + 2 * product.bias_bytes * plan.block.n
    x1_is_reused = across > product.cores and (product.k > 128 or down == 1)
    if plan.way_out == DIRECT and x1_is_reused and x1_bytes <= _MOST_RESIDENT_BYTES:
        return residency.keep_x1(product, plan, is_batched=False)
    x2_bytes = residency.resident_bytes(product, product.n) + product.bias_bytes * pad(product.n)
    if down > product.cores and x2_bytes <= _MOST_RESIDENT_BYTES:
        return residency.keep_x2(product, plan, is_batched=False)
    return plan


def _tail_cuts(product: Product, plan: Plan, blocks: int) -> Cuts:
    if (ways := ways_to_cut(blocks, product.cores)) == 1:
        return UNCUT
    rows = residency.most_cuts(product, plan.block.m, is_contiguous=product.x1_transposed)
    columns = residency.most_cuts(product, plan.block.n, is_contiguous=not product.x2_transposed)
    return Cuts(*cut_in_turns(ways, rows, columns))


def _way_out(product: Product, blocks: int) -> int:
    """With a short K, writing y is the bound, so vector cores align its ragged rows."""
    row_bytes = product.n * product.y_bytes
    is_bound_by_output = product.k <= 256 and product.m >= 256 and blocks > product.cores
    is_ragged = row_bytes > LINE_BYTES and row_bytes % SHORT_ROW_BYTES != 0
    if not (is_bound_by_output and is_ragged and product.has_two_vectors_a_cube):
        return DIRECT
    return BY_ONE_VECTOR if product.is_half else BY_TWO_VECTORS


def _launch_general(product: Product, plan: Plan) -> Launch:
    is_plain = plan.residency == STREAMED and plan.way_out == DIRECT
    api = TENSOR_API if is_plain and takes_tensor_api(product) else BASIC_API
    return Launch(
        key=key_for(product, api, GENERAL, plan.residency, plan.way_out),
        block_dim=plan.cores,
        workspaces=[SYSTEM_WORKSPACE],
        struct=BASIC,
        warnings=explain.basic_warnings(product, plan),
    )


_STRUCTS = {
    GENERAL: BASIC,
    STREAM_K: BASIC,
    empty_k.MODEL: EMPTY_K,
    VECTOR_DOT: a5_vector.DOT,
    VECTOR_BLOCKS: a5_vector.BLOCKS,
}

TILER = Tiler(
    rows={family: ROWS[family] for family in FAMILIES},
    check=check,
    templates=[
        empty_k.empty_k_template(KEY.pack(BASIC_API, 0, 0, 0, empty_k.MODEL, 0, 0)),
        a5_vector.DOT_TEMPLATE,
        a5_vector.BLOCKS_TEMPLATE,
        explain.BASIC.template("StreamK", stream_k.WHEN, _plan_stream_k, _launch_stream_k),
        explain.BASIC.template(
            "StreamKLastWave",
            "where K is long and the last wave of full blocks is at most half full",
            _plan_last_wave,
            _launch_stream_k,
        ),
        explain.BASIC.template("General", "to any product", _plan_general, _launch_general),
    ],
    wires=[
        Wire(
            KEY,
            [*dict.fromkeys(_STRUCTS.values())],
            structs_for_key=lambda fields: [_STRUCTS[fields["MODEL"]]],
        )
    ],
    hazards=[BUFFER_OVERFLOW],
)
