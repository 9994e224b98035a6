"""A plan for the cube cores of Ascend950, and how much of K it loads into L1 at a time."""

from dataclasses import dataclass
from typing import NamedTuple

from tiling_core.model.arith import KIB, ceil_div
from tiling_core.ops.matmul._product.buffers import (
    L1_BYTES,
    STREAMED,
    Block,
    Loads,
    double_buffered,
)
from tiling_core.ops.matmul._product.problem import FRACTAL, Product, pad

FAMILIES = ("Ascend350", "Ascend950")
HIGH_LEVEL_API, BASIC_API, TENSOR_API = 0, 1, 2
# How results leave L0C: straight to memory, or by way of one or two vector cores that align them.
DIRECT, BY_ONE_VECTOR, BY_TWO_VECTORS = 0, 1, 2

# A square block of this side fills L0C.
FULL_SIDE = 256
# A load of this size hides its own latency.
EFFICIENT_LOAD_BYTES = 48 * KIB
# Rows of a load are kept to whole multiples of this, and cut ones longer than this.
SHORT_ROW_BYTES = 128
WIDEST_BIAS = 512
MOST_BASIC_STEPS = 4
TENSOR_API_FLOAT32_K = 1024
_MOST_STEPS = 8
# Two buffers of a float32 bias, or one 64-bit scale, for each column.
_COLUMN_BYTES = 8


class Cuts(NamedTuple):
    """The pieces along M and N of each block of the last wave."""

    m: int
    n: int


UNCUT = Cuts(1, 1)


@dataclass(slots=True)
class Score:
    """A block of `m` by `n` as the search sees it.

    It reads 1/m + 1/n elements for each multiply-add: its `traffic`. Above the `edge`, a core waits
    for its inputs. `use` is the share of the cores' time that goes into elements of y.
    """

    m: int
    n: int
    traffic: float
    use: float
    edge: float

    @property
    def is_starved(self) -> bool:
        return self.traffic > self.edge


@dataclass(slots=True)
class Plan:
    """`share_k` is the K of one stream-K slice. `score` is that of a searched block."""

    cores: int
    block: Block
    share_k: int
    loads: Loads
    l0c_buffers: int = 1
    ub_buffers: int = 1
    l1_buffers: int = 2
    tail_cuts: Cuts = UNCUT
    residency: int = STREAMED
    way_out: int = DIRECT
    score: Score | None = None


def held_by(product: Product, plan: Plan) -> Block:
    """Give the rows of x1, the columns of x2 and the K that one load of L1 spans."""
    block, loads = plan.block, plan.loads
    return Block(
        min(pad(product.m), block.m * loads.step_m),
        min(pad(product.n), block.n * loads.step_n),
        block.k * min(loads.x1_steps, loads.x2_steps, MOST_BASIC_STEPS),
    )


def full_block(product: Product) -> Block:
    return Block(FULL_SIDE, FULL_SIDE, product.elements_in(128))


def plan_for(product: Product, block: Block) -> Plan:
    """Give the plain plan for a block, on all cores."""
    return Plan(product.cores, block, product.k, choose_loads(product, block))


def takes_tensor_api(product: Product) -> bool:
    is_long_float32 = product.is_full_float32 and product.k > TENSOR_API_FLOAT32_K
    return not product.avoids_tensor_api and not (is_long_float32 and not product.x2_nz)


def choose_loads(product: Product, block: Block) -> Loads:
    """Lengthen a load along K, while it fits, until it is both large enough and aligned."""
    grain = FRACTAL if product.only_x1_transposed else product.elements_in(512)
    larger_bytes = max(block.m, block.n) * product.element_bytes
    both_bytes = (block.m + block.n) * product.element_bytes
    room = L1_BYTES - (_COLUMN_BYTES * block.n if product.bias_bytes or product.has_scale else 0)
    taken = 1
    for steps in range(2, min(ceil_div(product.k, block.k), _MOST_STEPS) + 1):
        k, taken_k = steps * block.k, taken * block.k
        if 4 * larger_bytes * k > L1_BYTES or 2 * both_bytes * k > room:
            break
        is_small = taken_k * larger_bytes < EFFICIENT_LOAD_BYTES
        if taken_k % grain:
            is_better = is_small or product.fills_lines(k)
        else:
            is_better = is_small and k % grain == 0
        if is_better:
            taken = steps
    return double_buffered(taken, taken)


def l2_bypass(
    product: Product, block: Block, x1_load: Block, x2_load: Block, cuts: Cuts = UNCUT
) -> int:
    """Give a bit for each input that is read once, in aligned rows, and would only crowd L2."""
    if product.total_bytes < product.chip.l2_bytes:
        return 0
    aligned = product.elements_in(SHORT_ROW_BYTES)
    x1_row = x1_load.m if product.x1_transposed else x1_load.k
    x2_row = x2_load.k if product.x2_transposed else x2_load.n
    reads_x1_once = block.n >= product.n and cuts.n == 1
    reads_x2_once = block.m >= product.m and cuts.m == 1
    skips_x1 = reads_x1_once and product.x1.width % aligned == x1_row % aligned == 0
    skips_x2 = reads_x2_once and product.x2.width % aligned == x2_row % aligned == 0
    return skips_x1 | skips_x2 << 1
