"""FlashAttn's plan in sentences, and its grid of blocks."""

from tiling_core.declare.grid import GRID_ROWS, Grid, GridRow, sample
from tiling_core.declare.template import Readback
from tiling_core.model.arith import ceil_div
from tiling_core.model.wording import counted
from tiling_core.ops.attention._flash.attrs import CAUSAL, NO_MASK
from tiling_core.ops.attention._flash.tile import VECTORS_PER_CUBE
from tiling_core.ops.attention.flash_attn.tiler import Attention, Plan
from tiling_core.ops.attention.flash_attn.wire import CONFIGS, key_of
from tiling_core.wire.keys import describe_key


def steps(problem: Attention, plan: Plan) -> list[str]:
    tile, group = plan.tile, problem.group
    rows, lines = VECTORS_PER_CUBE * tile.rows, group * problem.query_length
    packed = problem.attrs["layout_q"] == "TND"
    grids = counted(problem.kv_heads * (1 if packed else problem.batch), "KV head")
    sentences = [
        f"The batch is {problem.batch}, with {counted(problem.query_heads, 'query head')} on "
        f"{counted(problem.kv_heads, 'KV head')} of size {problem.head_size}.",
        f"The tile is {tile.name}, {tile.rows} query rows by {tile.tokens} KV tokens for a vector "
        f"core, because {plan.why}; a cube core's block is {rows} x {tile.tokens}.",
        f"Each of the {grids}{', over all sequences,' * packed} has up to {lines} query rows by "
        f"{problem.kv_length} tokens: a grid of {ceil_div(lines, rows)} x "
        f"{ceil_div(problem.kv_length, tile.tokens)} blocks.",
        f"The key is {describe_key(key_of(problem, plan))}; the dtype is not in it.",
        f"The workspace is 16 MiB, plus {4 * plan.merge_floats} bytes for rows that are split "
        f"across cores, {plan.staging_bytes} for staging and {plan.paging_bytes} for paging.",
    ]
    if problem.zeroes_output:
        sentences.append("Some query rows may see no key, so the kernel zeroes the output first.")
    return [
        *sentences,
        f"Block dim is {plan.block_dim} cube cores whatever the size. This tiling divides no work "
        "among them: FlashAttnMetadata does, so explain that operator to see each core's share.",
    ]


def grid(problem: Attention, tiling: Readback) -> Grid:
    """Give one KV head's blocks at the full lengths; which core takes which is not known here."""
    groups = tiling.decoded["baseTiling"]
    base, mask = groups["flashAttnBaseParams"], groups["flashAttnAttenMaskParams"]
    tile = CONFIGS[tiling.key_fields["Config"]][1]
    height, group, length = VECTORS_PER_CUBE * tile.rows, base["gSize"], base["s1Size"]
    keys, count = base["s2Size"], ceil_div(group * length, height)
    # Where tensors hold the lengths, the mask's place is not known, so every block is drawn.
    masked = mask["sparseMode"] != NO_MASK and not (base["t1Size"] or base["seqUsedKvSize"])
    left, right = (
        (keys, 0) if mask["sparseMode"] == CAUSAL else (mask["winLefts"], mask["winRights"])
    )
    rows = []
    for row in sample(count, GRID_ROWS):
        top, bottom = row * height, min((row + 1) * height, group * length) - 1
        if problem.attrs["layout_q"] != "BNSD":
            first, last = top // group, bottom // group
        elif top // length == bottom // length:
            first, last = top % length, bottom % length
        else:
            first, last = 0, length
        low, high = 0, keys - 1
        if masked:
            low, high = (
                max(first + keys - length - left, 0),
                min(last + keys - length + right, high),
            )
        live = [(low // tile.tokens, high // tile.tokens + 1, None)] if low <= high else []
        rows.append(GridRow(f"row {row}", live))
    caption = f"Blocks of {height} x {tile.tokens} for one KV head, at the full lengths"
    return Grid(caption, "KV block", ceil_div(keys, tile.tokens), rows, count)
