"""The base block that L0 holds, the blocks that wait in L1, and whether they fit."""

from dataclasses import dataclass

from tiling_core.engines.cube.hazards import BUFFER_OVERFLOW
from tiling_core.model.arith import KIB, ceil_div, round_down
from tiling_core.model.hazards import WarningItem
from tiling_core.ops.matmul._product.problem import FRACTAL, Product

L1_BYTES = 512 * KIB
# What a formula leaves of L1 for a bias.
BIAS_ROOM = KIB
# One of the two buffers of L0A, or of L0B.
L0_HALF_BYTES = 32 * KIB
# L0C holds the sums as float32, whatever the dtypes.
SUM_BYTES = 4
# Which input stays in L1, as every key spells it.
STREAMED, X1_RESIDENT, X2_RESIDENT = 0, 1, 2


@dataclass(slots=True)
class Block:
    """`m` rows by `n` columns of y, with `k` of the summed axis."""

    m: int
    n: int
    k: int

    @property
    def area(self) -> int:
        return self.m * self.n

    def with_m(self, m: int) -> "Block":
        return Block(m, self.n, self.k)

    def with_n(self, n: int) -> "Block":
        return Block(self.m, n, self.k)

    def with_k(self, k: int) -> "Block":
        return Block(self.m, self.n, k)

    def mirrored(self) -> "Block":
        return Block(self.n, self.m, self.k)


@dataclass(slots=True)
class Loads:
    """What L1 holds, counted in base blocks.

    One load of x1 is `step_m` blocks along M by `x1_steps` along K, and all its buffers together
    hold `x1_depth`. Likewise for x2.
    """

    x1_steps: int
    x2_steps: int
    x1_depth: int
    x2_depth: int
    step_m: int = 1
    step_n: int = 1

    def mirrored(self) -> "Loads":
        return Loads(
            self.x2_steps, self.x1_steps, self.x2_depth, self.x1_depth, self.step_n, self.step_m
        )


def double_buffered(x1_steps: int, x2_steps: int) -> Loads:
    return Loads(x1_steps, x2_steps, 2 * x1_steps, 2 * x2_steps)


def steps_in_halves(product: Product, block: Block, room: int) -> tuple[int, int]:
    """Give each input half of the `room` in L1, in two buffers; for a bias, one may get less."""
    row_bytes = block.k * product.element_bytes
    x1_depth, x2_depth = room // 2 // (block.m * row_bytes), room // 2 // (block.n * row_bytes)
    taken = (x1_depth * block.m + x2_depth * block.n) * row_bytes
    if product.bias_bytes and taken > room - BIAS_ROOM:
        if block.m <= block.n:
            x1_depth //= 2
        else:
            x2_depth //= 2
    return x1_depth // 2, x2_depth // 2


def block_count(product: Product, rows: int, columns: int) -> int:
    """Count the blocks of one matrix of y."""
    return ceil_div(product.m, rows) * ceil_div(product.n, columns)


def one_block(product: Product, block: Block) -> Block:
    """Give the share of a core that takes one block of y at a time."""
    return Block(min(product.m, block.m), min(product.n, block.n), product.k)


def longest_k(product: Product, rows: int, columns: int, grain: int = FRACTAL) -> int:
    """Give the most of K with which a block fits one buffer of L0A and one of L0B."""
    return round_down(L0_HALF_BYTES // product.element_bytes // max(rows, columns), grain)


def l0c_buffers_for(product: Product, block: Block) -> int:
    return 2 if 2 * block.area * SUM_BYTES <= product.chip.l0c_bytes else 1


def loaded_bytes(product: Product, block: Block, loads: Loads) -> int:
    return (loads.x1_depth * block.m + loads.x2_depth * block.n) * block.k * product.element_bytes


def l0_needs(product: Product, block: Block) -> list[tuple[str, int, int]]:
    """List each part of L0 with the bytes that one base block takes there, and its size."""
    chip, row_bytes = product.chip, block.k * product.element_bytes
    return [
        ("L0A", block.m * row_bytes, chip.l0a_bytes),
        ("L0B", block.n * row_bytes, chip.l0b_bytes),
        ("L0C", block.m * block.n * SUM_BYTES, chip.l0c_bytes),
    ]


def overflow_warnings(product: Product, block: Block, l1_bytes: int) -> list[WarningItem]:
    warnings = []
    for name, needed, size in (*l0_needs(product, block), ("L1", l1_bytes, L1_BYTES)):
        if needed > size:
            message = (
                f"with a base block of {block.m} x {block.n} x {block.k}, the tiling asks for "
                f"{needed} bytes of {name}, which has {size}"
            )
            warnings.append(BUFFER_OVERFLOW.warning(message))
    return warnings
