"""The tile of query rows by KV tokens."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from tiling_core.model.hazards import Hazard
from tiling_core.ops.attention._flash.attrs import WINDOW


@dataclass(frozen=True, slots=True, eq=False)
class Tile:
    """Query rows for one vector core, by KV tokens."""

    name: str
    rows: int
    tokens: int


SQUARE = Tile("square", 64, 128)
WIDE = Tile("wide", 32, 256)
# The kernel is compiled for this many vector cores to a cube core.
VECTORS_PER_CUBE = 2

TILE_MISMATCH = Hazard(
    "tile_mismatch", "The schedule is made for other blocks than the attention kernel would use."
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
    is_window = attrs["mask_mode"] == WINDOW
    reach = attrs["win_left"] + min(attrs["win_right"], 0) if is_window else math.inf
    return choose_tile(head_size, attrs["max_seqlen_q"], attrs["max_seqlen_kv"], reach)
