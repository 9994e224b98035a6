"""FlashAttn on architecture 3510: the tile, the key and the workspace. It divides no work."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from tiling_core.model.arith import unsigned
from tiling_core.model.hardware import WORKSPACE_BYTES
from tiling_core.model.platforms import Platform
from tiling_core.ops.attention._flash.attrs import CAUSAL, NO_MASK, PAGED_LAYOUTS
from tiling_core.ops.attention._flash.tile import Tile, kernel_tile


@dataclass(slots=True)
class Attention:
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

    @property
    def group(self) -> int:
        """The query heads that share one KV head."""
        return self.query_heads // self.kv_heads

    @property
    def packed_query_tokens(self) -> int:
        return self.query_length if "cu_seqlens_q" in self.inputs else 0

    @property
    def packed_kv_tokens(self) -> int:
        return self.kv_length if "cu_seqlens_kv" in self.inputs else 0

    @property
    def zeroes_output(self) -> bool:
        """Whether some query row may see no key, and so never be written."""
        attrs, overhang = self.attrs, self.query_length - self.kv_length
        if "seqused_q" in self.inputs or "seqused_kv" in self.inputs:
            return True
        if attrs["mask_mode"] == NO_MASK:
            return False
        if attrs["layout_q"] == "TND":
            return True
        reach: int = 0 if attrs["mask_mode"] == CAUSAL else attrs["win_right"]
        return 0 <= reach < overhang


@dataclass(slots=True)
class Plan:
    """`why` says what chose the tile. The float counts are as upstream has them before wrapping."""

    platform: Platform
    tile: Tile
    why: str
    block_dim: int
    partial_floats: int
    maxima_floats: int
    staging_bytes: int
    paging_bytes: int
    merge_floats: int

    @property
    def workspace(self) -> int:
        merge_bytes = 4 * unsigned(self.merge_floats, 32)
        return WORKSPACE_BYTES + self.staging_bytes + self.paging_bytes + merge_bytes


def plan(problem: Attention, platform: Platform) -> Plan:
    tile, why = kernel_tile(problem.head_size, problem.attrs)
    vectors, ratio = platform.aiv_cores, platform.aiv_cores // platform.aic_cores
    rows = vectors * tile.rows * ratio
    staging = 3 * rows * 256 * 4 if problem.head_size == 256 else 0
    paging = 256 * vectors if problem.attrs["layout_kv"] in PAGED_LAYOUTS else 0
    block_dim = platform.aic_cores if ratio else 0
    partial, maxima = 2 * rows * problem.head_size, 2 * rows * 8
    merge_floats = unsigned(partial, 32) + 2 * unsigned(maxima, 32)
    return Plan(platform, tile, why, block_dim, partial, maxima, staging, paging, merge_floats)
