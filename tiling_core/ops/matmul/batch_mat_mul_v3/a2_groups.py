"""Extending one matrix's L2 groups over the batch."""

from tiling_core.model.arith import ceil_div, round_up
from tiling_core.ops.matmul._a2.groups import l2_room
from tiling_core.ops.matmul._a2.plan import Groups, Plan

_MOST_CLASH = 6


def regrouped(plan: Plan) -> Plan:
    """Give a copy of the plan, with groups that span the batch."""
    plan = plan.copy()
    plan.groups = _batch_groups(plan)
    return plan


def _batch_groups(plan: Plan) -> Groups:
    """Take the matrices in turn if fewer cores then read the same block, or if L2 needs it."""
    product, groups = plan.product, plan.groups
    count, cores = product.batch.y, product.cores
    if groups.are_several:
        return Groups(groups.down * count, groups.across, groups.rows, groups.columns)
    down, across = ceil_div(product.m, plan.share.m), ceil_div(product.n, plan.share.n)
    rows = _rows_of_group(down, across, cores)
    clash = ceil_div(cores, min(down, across))
    cores_a_matrix = ceil_div(down * across, ceil_div(count * down * across, cores))
    overfills_l2 = 1 < count < cores and product.total_bytes > l2_room(product)
    if clash < cores_a_matrix or (overfills_l2 and rows > 0 and clash <= _MOST_CLASH):
        return Groups(count * ceil_div(down, rows), 1, rows, across)
    return groups


def _rows_of_group(down: int, across: int, cores: int) -> int:
    """Cut a tall matrix into the largest groups of which the last is over half full."""
    if not across < cores < down:
        return down
    candidates = range(round_up(cores, across), 0, -1)
    # Quirk: with no such size, a group has no rows.
    return next((rows for rows in candidates if 2 * (down % rows) > rows), 0)
