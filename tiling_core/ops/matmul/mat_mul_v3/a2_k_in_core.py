"""K split within a core: each core keeps a large tile's partial sums in the workspace."""

from dataclasses import replace
from typing import NamedTuple

from tiling_core.declare.template import Declined
from tiling_core.engines.cube.job import LINE_BYTES
from tiling_core.model.arith import ceil_div, f32, round_up
from tiling_core.ops.matmul._a2.conversion import CONFLICT_STRIDE
from tiling_core.ops.matmul._a2.plan import SHORT_SIDE, TUNED_CORES, Plan
from tiling_core.ops.matmul._product.buffers import SUM_BYTES, Block, Loads, block_count
from tiling_core.ops.matmul._product.problem import FRACTAL_ROW_BYTES, LONGEST_ROW, Product
from tiling_core.ops.matmul.mat_mul_v3.a2_choice import (
    K_IN_CORE,
    K_IN_CORE_BY_COLUMNS,
    K_IN_CORE_UNSTAGED,
    Choice,
    Start,
)

# From this K on, a product is always considered for a split.
DEEP_K = 27392
# L1 keeps three blocks by three of one input, and streams the other.
KEPT_SIDE = 3 * SHORT_SIDE
KEEP_X1 = Loads(3, 3, 9, 6, step_m=3)
KEEP_X2 = KEEP_X1.mirrored()
_WIDEST_TILE = 3072
_POOR_FILL, _GOOD_FILL = f32(0.7), f32(0.85)
_FIXED = "With K split, the block is fixed at half of L0C, so that it has two buffers there."


class _Tiles(NamedTuple):
    rows: int
    columns: int
    cores: int


def split_plan(plan: Plan, loads: Loads, rows: int, columns: int, cores: int) -> Plan:
    """Give a plan in which a core takes one load of K at a time."""
    block = Block(SHORT_SIDE, SHORT_SIDE, plan.product.elements_in(LINE_BYTES))
    # Quirk: the groups still count the earlier blocks.
    plan = plan.copy()
    plan.origin = _FIXED
    plan.cores, plan.block, plan.loads = cores, block, loads
    plan.share = Block(rows, columns, loads.x1_steps * block.k)
    plan.iterate_order, plan.l0c_buffers = 0 if loads is KEEP_X2 else 1, 2
    return plan


def split_k_in_core(start: Start) -> Choice | Declined:
    product, plan = start.product, start.grouped
    is_wide, is_high = _is_strip(product, product.m), _is_strip(product, product.n)
    if not (is_wide or is_high or _is_worth_trying(start)):
        return Declined(f"K is {product.k}, and this shape is not one for which a split pays")
    loads = _choose_loads(product)
    tiles, is_thin = _choose_tiles(plan, loads), _is_thin(product)
    if not (is_thin or is_wide or is_high) and (reason := _why_give_up(product, tiles)):
        return Declined(reason)
    keeps_all_rows = 2 * SHORT_SIDE < tiles.rows <= KEPT_SIDE
    if is_wide or (keeps_all_rows and (product.is_half or product.fills_lines(product.n))):
        loads, tiles = KEEP_X1, tiles._replace(cores=product.cores)
    elif is_high:
        loads, tiles = KEEP_X2, tiles._replace(cores=product.cores)
    plan = split_plan(plan, loads, *tiles)
    if is_high:
        plan.groups = replace(plan.groups, is_row_by_row=True)
    if (is_thin or is_high) and not plan.converts:
        return Choice(plan, k_split=K_IN_CORE_BY_COLUMNS)
    if not is_wide and _can_load_unstaged(plan):
        plan.keeps_library_sizes = False
        return Choice(plan, k_split=K_IN_CORE_UNSTAGED)
    return Choice(plan, k_split=K_IN_CORE)


def _is_strip(product: Product, short: int) -> bool:
    """Whether y is a long strip, `short` across, whose sums fit L2."""
    if product.k != 1536 or short != KEPT_SIDE:
        return False
    long, room = max(product.m, product.n), int(0.65 * product.chip.l2_bytes) // SUM_BYTES
    return long >= 49152 and long % SHORT_SIDE == 0 and short * long <= room


def _is_thin(product: Product) -> bool:
    is_thin = product.n <= 64 and product.m >= 1920 and DEEP_K <= product.k < LONGEST_ROW
    return is_thin and not product.is_half and product.only_x2_transposed


def _is_worth_trying(start: Start) -> bool:
    product = start.product
    m, n, k = product.m, product.n, product.k
    if product.hf32 and not product.fills_lines(n) and m * n < 2**22:
        return False
    is_large = min(m, k) >= KEPT_SIDE and n >= 1024 and m * n >= KEPT_SIDE * 1024 * product.cores
    if k >= DEEP_K or (not start.fits_l2 and is_large and m * k >= 5 * KEPT_SIDE**2):
        return True
    if product.only_x1_transposed:
        has_conflicts = (m % 8192 == 0 and n >= 6144) or (n % 8192 == 0 and m >= 6144)
        return has_conflicts and k >= 11000 and product.fills_lines(n)
    is_plain = product.is_half and not product.x2_nz and not start.grouped.x2.is_converted
    has_conflicts = k % CONFLICT_STRIDE == 0 and min(m, n) >= 1280 and max(m, n) <= 8192
    is_tuned = product.only_x2_transposed and product.cores == TUNED_CORES
    return has_conflicts and is_plain and is_tuned


def _choose_loads(product: Product) -> Loads:
    if product.bias_bytes:
        return KEEP_X1
    if min(product.m, product.n) < KEPT_SIDE:
        return Loads(4, 4, 8, 8)
    if block_count(product, KEPT_SIDE, _WIDEST_TILE) < product.cores:
        return Loads(4, 4, 8, 8, step_m=2)
    return KEEP_X1


def _choose_tiles(plan: Plan, loads: Loads) -> _Tiles:
    """Try ever more cuts of N, while tiles stay wide; the first to occupy the most cores wins."""
    product = plan.product
    m, n, cores = product.m, product.n, product.cores
    best = _Tiles(plan.share.m, plan.share.n, plan.cores)
    down = ceil_div(m, SHORT_SIDE * loads.step_m)
    across = _snap(ceil_div(n, _WIDEST_TILE), cores)
    if down * across >= cores:
        down = max(cores // across, 1)
        rows, columns = _tile_sides(product, down, across)
        best = _Tiles(min(rows, m), columns, min(block_count(product, rows, columns), cores))
        if best.cores == cores:
            return best
    across, most, columns = max(cores // down, 1), 0, n
    while across <= cores and most < cores and columns >= 1024:
        across = _snap(across, cores)
        rows, columns = _tile_sides(product, cores // across, across)
        if (count := block_count(product, rows, columns)) > most:
            best, most = _Tiles(min(rows, m), min(columns, n), count), count
        across += 1
    return best


def _tile_sides(product: Product, down: int, across: int) -> tuple[int, int]:
    row_grain = product.elements_in(LINE_BYTES if product.x1_transposed else FRACTAL_ROW_BYTES)
    rows = round_up(ceil_div(product.m, down), row_grain)
    return rows, round_up(ceil_div(product.n, across), product.elements_in(LINE_BYTES))


def _snap(pieces: int, cores: int) -> int:
    """Move a number of pieces to one that goes evenly with the cores."""
    # Quirk: any part but those of 24 and 32 cores is taken to have 20.
    assumed = cores if cores in (24, 32) else 20
    while pieces < assumed and assumed % pieces:
        pieces += 1
    if pieces <= cores:
        return pieces
    return pieces - pieces % cores if pieces % cores <= cores // 2 else round_up(pieces, cores)


def _why_give_up(product: Product, tiles: _Tiles) -> str:
    fill = f32(f32(product.m * product.n) / f32(tiles.rows * tiles.columns * product.cores))
    is_demanding = product.fills_lines(product.n) and 896 <= product.n <= 2048
    if tiles.columns < 512 or (is_demanding and tiles.columns <= 640):
        return f"a core's tile would be only {tiles.columns} columns wide"
    if fill < (_GOOD_FILL if is_demanding else _POOR_FILL):
        return f"tiles of {tiles.rows} x {tiles.columns} would keep the cores only {fill:.0%} busy"
    return ""


def _can_load_unstaged(plan: Plan) -> bool:
    product = plan.product
    if not product.is_half or product.n % SHORT_SIDE or product.bias_bytes:
        return False
    if plan.converts:
        return max(product.x1.rows, product.x2.rows) <= LONGEST_ROW
    return max(product.x1.width, product.x2.width) <= LONGEST_ROW and not product.x2_nz
