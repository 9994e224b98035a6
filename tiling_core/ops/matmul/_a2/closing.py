"""The last changes to a plan, and the warnings that any plan may need."""

import json
from functools import cache
from pathlib import Path

from tiling_core.model.arith import floor_power_of_two, round_up
from tiling_core.model.hazards import Hazard, WarningItem
from tiling_core.ops.matmul._a2.conversion import CONFLICT_STRIDE, with_tile
from tiling_core.ops.matmul._a2.groups import one_group, search_groups
from tiling_core.ops.matmul._a2.opening import OPEN_FORMS, is_full_block, opening_plan
from tiling_core.ops.matmul._a2.plan import TUNED_CORES, WIDEST_BIAS, Plan
from tiling_core.ops.matmul._product.buffers import double_buffered
from tiling_core.ops.matmul._product.problem import Product, pad

TUNED_TILING_EXISTS = Hazard(
    "tuned_tiling_exists",
    "CANN ships a hand-tuned tiling for this shape, which a real launch prefers to this one.",
)

_LONG_LOAD, _SHORT_LOAD = 8, 4
# Ranges of M, N and K in which upstream measured shorter loads to be faster.
_SHORT_LOAD_BOXES = (
    (range(10368, 18000 + 1), range(1280, 5120 + 1), range(1280, 5120 + 1)),
    (range(1280, 5120 + 1), range(1280, 5120 + 1), range(13788, 19304 + 1)),
    (range(320000, 380000 + 1), range(960, 3500 + 1), range(1280, 3328 + 1)),
)


def close(plan: Plan, *, keeps_share: bool = False, is_plain: bool = True) -> None:
    """A bias may narrow the block, and with it the share unless `keeps_share`."""
    product = plan.product
    if plan.x1.is_converted:
        plan.x1 = with_tile(product, plan.x1, product.x1, plan.cores)
    if plan.x2.is_converted:
        plan.x2 = with_tile(product, plan.x2, product.x2, plan.cores)
    if product.bias_bytes:
        plan.block = plan.block.with_n(min(plan.block.n, WIDEST_BIAS))
        if not keeps_share:
            plan.share = plan.share.with_n(plan.block.n)
    if is_plain and _prefers_short_loads(plan):
        x1_steps, x2_steps = (
            _SHORT_LOAD if steps == _LONG_LOAD else steps
            for steps in (plan.loads.x1_steps, plan.loads.x2_steps)
        )
        plan.loads = double_buffered(x1_steps, x2_steps)


def single_matrix_plan(product: Product, nearby: str = OPEN_FORMS) -> Plan:
    """Give the plan that the batched operators start from."""
    plan = opening_plan(product, nearby)
    plan.groups = search_groups(product, plan.block) or one_group(product, plan.block)
    close(plan)
    return plan


def _prefers_short_loads(plan: Plan) -> bool:
    product = plan.product
    m, n, k = product.m, product.n, product.k
    if product.cores != TUNED_CORES or plan.converts or not is_full_block(product, plan.block):
        return False
    if not (product.is_half and product.y_bytes == 2) or m * n <= 768 * 1024:
        return False
    if m % CONFLICT_STRIDE == 0 or n % CONFLICT_STRIDE == 0:
        return False
    if m % 256 == n % 256 == k % 256 == 0 and min(m, n) >= 768 and k != floor_power_of_two(k):
        return True
    return any(m in ms and n in ns and k in ks for ms, ns, ks in _SHORT_LOAD_BOXES)


@cache
def _tuned_shapes() -> dict[str, dict[tuple[int, int, int], set[int]]]:
    """Give the flags of the entries, by "part/cube cores" and by their padded M, K and N."""
    shapes: dict[str, dict[tuple[int, int, int], set[int]]] = {}
    for banks, entries in json.loads(Path(__file__).with_name("tuned.json").read_bytes()).items():
        for bank in banks.split():
            for m, k, n, flags in entries:
                shapes.setdefault(bank, {}).setdefault((m, k, n), set()).add(flags)
    return shapes


def tuning_warnings(product: Product) -> list[WarningItem]:
    bank = _tuned_shapes().get(f"{product.chip.name}/{product.cores}", {})
    m, k, n = pad(product.m), round_up(product.k, product.fractal_width), pad(product.n)
    if (m, k, n) not in bank or product.x1_nz or product.has_scale:
        return []
    flags = (
        product.x1_transposed,
        product.x2_transposed,
        product.bias_bytes > 0,
        m == product.m,
        k == product.k,
        n == product.n,
        product.dtype == "float32",
        product.y_dtype == "float32",
        product.x2_nz,
    )
    if sum(1 << bit for bit, is_set in enumerate(flags) if is_set) not in bank[m, k, n]:
        return []
    message = (
        f"CANN's tuning bank for {product.chip.name} has an entry for M {product.m}, N {product.n} "
        f"and K {product.k}, which a real launch prefers; this is the tiling without the bank"
    )
    return [TUNED_TILING_EXISTS.warning(message)]
