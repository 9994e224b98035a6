"""Sentences that several templates' explanations share."""

from collections.abc import Sequence

from tiling_core.engines.attention.blocks import Blocks
from tiling_core.engines.attention.division import Division, cores_to_try
from tiling_core.engines.attention.geometry import block_cost
from tiling_core.model.hazards import WarningItem
from tiling_core.model.wording import counted
from tiling_core.ops.attention.fused_infer_attention_score.problem import (
    BAND,
    CAUSAL,
    CAUSAL_FROM_START,
    FULL,
    LENGTHS_UNKNOWN,
    Attention,
    Mask,
)

GRAPH_MODE = (
    "The lengths have no values, as when a graph is captured, so this only sizes the workspace. "
    "The launch is tiled again with the values, and may then take another kernel."
)


def graph_warnings(attention: Attention) -> list[WarningItem]:
    if attention.lengths.known:
        return []
    message = (
        'a length tensor has no "value", so only the workspace size is of use; give the values to '
        "see what is launched"
    )
    return [LENGTHS_UNKNOWN.warning(message)]


def describe_call(attention: Attention) -> str:
    frame, heads, lengths = attention.frame, attention.heads, attention.lengths
    sizes = str(heads.size)
    if heads.value_size != heads.size:
        sizes += f" (values of {heads.value_size})"
    if heads.rope:
        sizes += " with rope tensors"
    work = ""
    if lengths.known:
        work = (
            f"{counted(lengths.batch, 'sequence')} of {_spread(lengths.queries)} query and "
            f"{_spread(lengths.keys)} KV tokens, "
        )
    cache = f"a cache in pages of {frame.page}" if frame.paged else "no paging"
    return (
        f"The call has {work}{counted(heads.query, 'query head')} on "
        f"{counted(heads.kv, 'KV head')} of size {sizes}, the layout {frame.layout.name}, {cache} "
        f"and {_describe_mask(attention.mask)}."
    )


def _spread(lengths: Sequence[int]) -> str:
    least, most = min(lengths), max(lengths)
    return str(most) if least == most else f"{least} to {most}"


def _describe_mask(mask: Mask) -> str:
    if mask.tensor is None:
        return "no mask"
    window = f"a window of {mask.back} keys back and {mask.ahead} ahead"
    return {
        FULL: "a full mask",
        CAUSAL_FROM_START: "a causal mask from the top left",
        CAUSAL: "a causal mask",
        BAND: window,
    }.get(mask.mode, f"a full mask with {window}")


def describe_blocks(blocks: Blocks) -> str:
    geometry = blocks.geometry
    return (
        f"Each KV head stacks the lines of {counted(geometry.group, 'query head')}. That makes "
        f"{counted(blocks.total_rows, 'row')} with {counted(blocks.total_blocks, 'live block')}, "
        f"costing {blocks.total_cost} in all; a full block costs "
        f"{block_cost(geometry.height, geometry.width)}."
    )


def describe_search(blocks: Blocks, division: Division, cubes: int) -> list[str]:
    """Say how the splitting plan was found."""
    tried = cores_to_try(blocks, cubes)
    sentences = [
        f"Shared evenly by cost, they go to {division.cores} of {counted(cubes, 'cube core')}, "
        f"with {division.dearest} on the dearest."
    ]
    if len(tried) > 1:
        sentences[0] += (
            f" Each count from {tried[0]} to {tried[-1]} is tried, and the smallest that makes the "
            "dearest core cheapest is kept."
        )
    if unseen := blocks.total_cost - sum(division.loads):
        sentences.append(
            f"Upstream's count misses whole heads that follow a forced block, {unseen} in cost. "
            "They are computed, so some cores are dearer than the search believed."
        )
    return sentences
