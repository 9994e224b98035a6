"""The one struct of ScatterPaKvCache, of which each family fills its own part."""

from typing import NamedTuple

from tiling_core.declare.template import Launch, Readback, Shares
from tiling_core.engines.rows import Deal, dealt_shares, describe_deal
from tiling_core.model.hardware import WORKSPACE_BYTES
from tiling_core.model.wording import counted
from tiling_core.ops.cache.scatter_pa_kv_cache.problem import Problem
from tiling_core.wire.scalars import INT64
from tiling_core.wire.structs import Member, Struct


class Strides(NamedTuple):
    axis0: int = 0
    axis1: int = 0
    axis2: int = 0
    axis3: int = 0


class Pieces(NamedTuple):
    """A token that is not copied whole: `before_last` passes of `each`, and one of `last`."""

    each: int = 0
    before_last: int = 0
    last: int = 0


class Copy(NamedTuple):
    """How Ascend950 copies the keys, or the values."""

    token_elements: int = 0
    pieces: Pieces = Pieces()
    strides: Strides = Strides()
    cache_strides: Strides = Strides()


class Plan(NamedTuple):
    """The kernel that copies whole tokens needs `needed` of the `room` bytes of the UB."""

    key: int
    deal: Deal
    needed: int
    room: int
    ub_bytes: int
    tokens: int = 0
    pages: int = 0
    keys: Copy = Copy()
    values: Copy = Copy()
    compression: int | None = 0


def launch(_problem: Problem, plan: Plan) -> Launch:
    cores = plan.deal.cores
    return Launch(key=(plan.key, {}), block_dim=cores, workspaces=[WORKSPACE_BYTES], struct=STRUCT)


def first_steps(problem: Problem, plan: Plan) -> list[str]:
    return [
        f"The cache has {counted(problem.pages, 'page')} of {counted(problem.slots, 'slot')}, and "
        f"{problem.mode.value}. A token has {problem.key.token_bytes} bytes of key and "
        f"{problem.value.token_bytes} of value.",
        describe_deal(plan.deal, "token"),
    ]


def shares(problem: Problem, readback: Readback) -> Shares:
    data = readback.decoded
    runs = data["usedCoreNum"], data["blockFactor"], data["tailBlockFactor"]
    return dealt_shares(problem.tokens, *runs, unit="tokens")


def _for_both(suffix: str, meaning: str, field: str) -> list[Member]:
    return [
        Member(INT64, f"k{suffix}", meaning.format("key"), f"plan.keys.{field}"),
        Member(INT64, f"v{suffix}", meaning.format("value"), f"plan.values.{field}"),
    ]


def _strides(prefix: str, tensor: str, source: str, axes: int) -> list[Member]:
    return [
        Member(INT64, f"{prefix}Stride{n}", f"stride of {tensor}'s axis {n}", f"{source}.axis{n}")
        for n in range(axes)
    ]


def _zeros(meaning: str, *names: str) -> list[Member]:
    return [Member(INT64, name, f"{meaning}; 0 here", 0) for name in names]


STRUCT = Struct(
    "ScatterPaKvCacheTilingData",
    Member(INT64, "usedCoreNum", "cores that get tokens", "plan.deal.cores"),
    Member(INT64, "blockFactor", "tokens on each core but the last", "plan.deal.per_core"),
    Member(INT64, "tailBlockFactor", "tokens on the last core", "plan.deal.last"),
    *_for_both("HandleNumPerCore", "elements of a token's {}, on Ascend950", "token_elements"),
    *_for_both("TailHandleNum", "elements in the last piece of a {}", "pieces.last"),
    *_for_both("LoopNum", "pieces of a {} before the last", "pieces.before_last"),
    *_for_both("HandleNumPerLoop", "elements in a full piece of a {}", "pieces.each"),
    *_strides("key", "key", "plan.keys.strides", axes=3),
    *_strides("value", "value", "plan.values.strides", axes=3),
    Member(INT64, "kHeadSize", "elements in a head of key", "problem.key.head_size"),
    Member(INT64, "vHeadSize", "elements in a head of value", "problem.value.head_size"),
    Member(INT64, "batch", "for the modes that compress", "plan.compression"),
    Member(INT64, "numBlocks", "pages of the cache, on Ascend950", "plan.pages"),
    Member(INT64, "blockSize", "slots in a page", "problem.slots"),
    Member(INT64, "seqLen", "for the modes that compress", "plan.compression"),
    Member(INT64, "numHead", "heads of a token", "problem.heads"),
    Member(INT64, "numTokens", "tokens to write, on A2 and A3", "plan.tokens"),
    Member(INT64, "ubSize", "bytes of the UB that the kernel may use", "plan.ub_bytes"),
    *_zeros("for the mode Nct", "kStride", "vStride", "kOffset", "vOffset"),
    *_strides("keyCache", "key_cache", "plan.keys.cache_strides", axes=4),
    *_strides("valueCache", "value_cache", "plan.values.cache_strides", axes=4),
    *_zeros("for a cache that is not contiguous", "kCacheBlockStride", "vCacheBlockStride"),
)
