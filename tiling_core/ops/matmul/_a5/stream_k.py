"""Stream-K: cores that the output's blocks would leave idle each take a slice of K."""

from tiling_core.declare.template import Declined, Launch
from tiling_core.model.arith import KIB, ceil_div, round_up
from tiling_core.model.wording import counted
from tiling_core.ops.matmul._a5.explain import basic_warnings
from tiling_core.ops.matmul._a5.plan import BY_TWO_VECTORS, DIRECT, FULL_SIDE, Plan, choose_loads
from tiling_core.ops.matmul._product.buffers import Block, block_count, longest_k
from tiling_core.ops.matmul._product.problem import FRACTAL, SYSTEM_WORKSPACE, Product, pad
from tiling_core.wire.keys import Key
from tiling_core.wire.structs import Struct

# Each core writes one full block of partial sums.
_WORKSPACE_PER_CORE = 256 * KIB
LEAST_K_BYTES = 8 * KIB
WHEN = "where K is long and y has blocks for at most half the cores"
NEEDS_VECTORS = Declined("it needs two vector cores for each cube core, to add up the slices")


def slice_every_block(product: Product, grain: int = 1) -> Plan | Declined:
    """A slice's length is a multiple of `grain`."""
    if not product.has_two_vectors_a_cube:
        return NEEDS_VECTORS
    least_k = product.elements_in(max(LEAST_K_BYTES, 256 * product.cores))
    if round_up(product.k, 256) < least_k:
        return Declined(f"K is {product.k}, and slices pay only from about {least_k}")
    side = 32 if product.is_full_float32 else FULL_SIDE
    blocks = product.batch.y * block_count(product, side, side)
    if blocks > product.cores // 2:
        return Declined(
            f"y has {counted(blocks, 'block')} of {side} x {side}, enough for over half the cores"
        )
    m, n, cores = product.m, product.n, product.cores // product.batch.y
    down, across = _pieces(m, cores), _pieces(n, cores)
    slice_k = round_up(ceil_div(product.k, cores // (down * across)), grain)
    plan = sliced_plan(product, pad(ceil_div(m, down)), pad(ceil_div(n, across)), slice_k)
    is_ragged = n > 64 and n % FRACTAL != 0 and m > 2 and m * n >= 256
    plan.way_out = BY_TWO_VECTORS if is_ragged else DIRECT
    return plan


def _pieces(length: int, cores: int) -> int:
    """Between a third and a half of the cores, K has two slices anyway, so use them all."""
    pieces = ceil_div(length, FULL_SIDE)
    return cores // 2 if cores // 3 < pieces < cores // 2 else pieces


def sliced_plan(product: Product, height: int, width: int, slice_k: int) -> Plan:
    grain = FRACTAL if product.only_x1_transposed else product.elements_in(128)
    block = Block(height, width, min(slice_k, longest_k(product, height, width, grain)))
    return Plan(product.cores, block, slice_k, choose_loads(product, block))


def launch(product: Product, plan: Plan, key: Key, struct: Struct) -> Launch:
    return Launch(
        key=key,
        block_dim=plan.cores,
        workspaces=[SYSTEM_WORKSPACE + _WORKSPACE_PER_CORE * plan.cores],
        struct=struct,
        warnings=basic_warnings(product, plan),
        schedule_mode=1,
    )
