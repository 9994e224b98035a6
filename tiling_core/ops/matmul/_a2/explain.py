"""What a plan for A2 and A3 means, and its tiles as the kernel reads them."""

from tiling_core.declare.template import Readback
from tiling_core.engines.blocks import Blocks
from tiling_core.model.hazards import WarningItem
from tiling_core.model.wording import listed
from tiling_core.ops.matmul._a2.closing import tuning_warnings
from tiling_core.ops.matmul._a2.groups import group_bytes, l2_room
from tiling_core.ops.matmul._a2.plan import Plan
from tiling_core.ops.matmul._product.buffers import loaded_bytes, overflow_warnings
from tiling_core.ops.matmul._product.words import (
    describe_block,
    describe_loads,
    describe_product,
    show_bytes,
)


def plan_warnings(plan: Plan) -> list[WarningItem]:
    product, block = plan.product, plan.block
    overflows = overflow_warnings(product, block, loaded_bytes(product, block, plan.loads))
    return tuning_warnings(product) + overflows


def block_steps(plan: Plan) -> list[str]:
    return [describe_product(plan.product), plan.origin, describe_block(plan.product, plan.block)]


def conversion_steps(plan: Plan) -> list[str]:
    converted = [
        f"{name} (in tiles of {given.tile.rows} x {given.tile.width})" if given.tile.rows else name
        for name, given in (("x1", plan.x1), ("x2", plan.x2))
        if given.is_converted
    ]
    if not converted:
        return []
    return [
        f"Vector cores first convert {listed(converted, 'and')} to NZ in the workspace, as the "
        "cube cores would read rows of that length slowly."
    ]


def tile_steps(plan: Plan) -> list[str]:
    """For a plan whose tiles are dealt to the cores."""
    product = plan.product
    tiles = Blocks(product.m, product.n, plan.share.m, plan.share.n, product.batch.y)
    return [
        *block_steps(plan),
        describe_loads(product, plan.block, plan.loads),
        _describe_groups(plan),
        *tiles.describe(plan.cores if tiles.total > plan.cores else product.cores),
    ]


def _describe_groups(plan: Plan) -> str:
    product, groups = plan.product, plan.groups
    size, room = group_bytes(product, product.m, product.n), l2_room(product)
    sizes = (
        f"One product's inputs and output take {show_bytes(size)}, and {show_bytes(room)} of L2 is "
        "counted on"
    )
    if groups.are_several:
        return (
            f"{sizes}. The blocks are walked in {groups.down} x {groups.across} groups of "
            f"{groups.rows} x {groups.columns}, so that the cores share what they read."
        )
    if size <= room:
        return f"{sizes}, so L2 is no bound."
    return f"{sizes}, but the blocks are walked as one group all the same."


def read_tiles(tiling: Readback) -> tuple[Blocks, int]:
    """Give the tiles, and the cores that they are dealt to."""
    batch = tiling.decoded.get("multiBatchInfo")
    cube = (tiling.decoded["matmulTiling"] if batch else tiling.decoded)["matmulTiling"]
    sides = cube["M"], cube["N"], cube["singleCoreM"], cube["singleCoreN"]
    return Blocks(*sides, batch["cBatchDimAll"] if batch else 1), cube["usedCoreNum"]
