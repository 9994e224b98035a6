"""FlashAttn on architecture 3510: the tile, the key and the workspace. It divides no work."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from tiling_core.model.arith import MIB, unsigned
from tiling_core.model.platforms import Platform
from tiling_core.ops.flash_attn.signature import PAGED_LAYOUTS, WINDOW


class Tile(NamedTuple):
    """Query rows for one vector core, by KV tokens."""

    name: str
    rows: int
    tokens: int


SQUARE = Tile("square", 64, 128)
WIDE = Tile("wide", 32, 256)
# The kernel is compiled for this many vector cores to a cube core.
VECTORS_PER_CUBE = 2


class Attention(NamedTuple):
    """For TND, `query_length` and `kv_length` are the tokens of all sequences.

    With a paged cache, `kv_length` is what a sequence's pages could hold.
    """

    batch: int
    query_heads: int
    kv_heads: int
    head_size: int
    query_length: int
    kv_length: int
    page_size: int
    pages: int
    inputs: Mapping[str, Any]
    attrs: Mapping[str, Any]


class Plan(NamedTuple):
    """`why` says what chose the tile. The float counts are as upstream has them before wrapping."""

    platform: Platform
    tile: Tile
    why: str
    block_dim: int
    partial_floats: int
    maxima_floats: int
    staging_bytes: int
    paging_bytes: int

    @property
    def merge_floats(self) -> int:
        return unsigned(self.partial_floats, 32) + 2 * unsigned(self.maxima_floats, 32)

    @property
    def workspace(self) -> int:
        return (
            16 * MIB + self.staging_bytes + self.paging_bytes + 4 * unsigned(self.merge_floats, 32)
        )


def choose_tile(head_size: int, longest_q: int, longest_kv: int, reach: float) -> tuple[Tile, str]:
    """The wide tile is for the largest heads, and for short queries that see many keys."""
    if head_size == 256:
        return WIDE, "the head size is 256"
    if longest_q == -1:
        return SQUARE, "max_seqlen_q is -1 (unknown), and only that hint counts, not the shapes"
    if longest_q > 64:
        return SQUARE, "max_seqlen_q is above 64"
    if longest_kv != -1 and longest_kv <= 128:
        return SQUARE, "max_seqlen_kv is no more than 128"
    if reach <= 128:
        return SQUARE, "the window counts as reaching no more than 128 tokens"
    return WIDE, "max_seqlen_q is at most 64, and a query sees more than 128 keys"


def kernel_tile(head_size: int, attrs: Mapping[str, Any]) -> tuple[Tile, str]:
    # Quirk: -1 is taken literally, so an unlimited left window is a short reach.
    window = attrs["win_left"] + min(attrs["win_right"], 0)
    reach = window if attrs["mask_mode"] == WINDOW else float("inf")
    return choose_tile(head_size, attrs["max_seqlen_q"], attrs["max_seqlen_kv"], reach)


def plan(problem: Attention, platform: Platform) -> Plan:
    tile, why = kernel_tile(problem.head_size, problem.attrs)
    vectors, ratio = platform.aiv_cores, platform.aiv_cores // platform.aic_cores
    rows = vectors * tile.rows * ratio
    staging = 3 * rows * 256 * 4 if problem.head_size == 256 else 0
    paging = 256 * vectors if problem.attrs["layout_kv"] in PAGED_LAYOUTS else 0
    block_dim = platform.aic_cores if ratio else 0
    return Plan(
        platform, tile, why, block_dim, 2 * rows * problem.head_size, 2 * rows * 8, staging, paging
    )
