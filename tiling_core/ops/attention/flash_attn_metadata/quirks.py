"""Warnings for a schedule that is sound on its own grid, but that FlashAttn would misread."""

from collections.abc import Iterator

from tiling_core.declare.call import Call
from tiling_core.model.hazards import VALUE_WRAPPED, Hazard, WarningItem
from tiling_core.ops.attention._flash.attrs import CAUSAL
from tiling_core.ops.attention._flash.tile import TILE_MISMATCH, VECTORS_PER_CUBE, kernel_tile
from tiling_core.ops.attention.flash_attn_metadata.problem import Workload

END_PAST_LAST_HEAD = Hazard(
    "end_past_last_head", "There is no work, and the one record ends at a head that does not exist."
)
NO_CONSUMER = Hazard("no_consumer", "FlashAttn refuses the attributes that this schedule is for.")
FIRST_TOTAL_IGNORED = Hazard(
    "first_total_ignored",
    "A cu_seqlens tensor does not start at 0, so scheduler and kernel disagree on a length.",
)
HAZARDS = (TILE_MISMATCH, END_PAST_LAST_HEAD, NO_CONSUMER, FIRST_TOTAL_IGNORED)


def find_quirks(call: Call, work: Workload) -> Iterator[WarningItem]:
    attrs, geometry = call.attrs, work.blocks.geometry
    tile, why = kernel_tile(attrs["head_dim"], attrs)
    height = VECTORS_PER_CUBE * tile.rows
    if (height, tile.tokens) != (geometry.height, geometry.width):
        cause = (
            f"there, {why}" if tile != work.tile else "it is built for 2 vector cores a cube core"
        )
        yield TILE_MISMATCH.warning(
            f"this schedule is for blocks of {geometry.height} x {geometry.width}, but FlashAttn "
            f"would run {height} x {tile.tokens} ({cause}); it would read the positions on the "
            "wrong grid"
        )
    heads, end = work.batch * geometry.kv_heads, work.batch * work.query_heads - 1
    if not work.has_work and end >> 32:
        yield VALUE_WRAPPED.warning(f"bn2End should be {end}, which does not fit uint32_t")
    if not work.has_work and not 0 <= end <= heads:
        yield END_PAST_LAST_HEAD.warning(
            f"there is nothing to do, and upstream ends the work at head {end % 2**32} of {heads}; "
            "the kernel can look up the lengths of sequences that do not exist"
        )
    if attrs["mask_mode"] == CAUSAL and attrs["win_left"] != -1:
        yield NO_CONSUMER.warning(
            f"win_left {attrs['win_left']} narrows this schedule, but FlashAttn refuses a window "
            "with mask_mode 3; use mask_mode 4"
        )
    if work.query_heads % geometry.kv_heads:
        yield NO_CONSUMER.warning(
            f"{geometry.kv_heads} KV heads do not divide {work.query_heads} query heads, which "
            f"FlashAttn refuses; this schedule has {geometry.group} query heads to a KV head"
        )
    for side in ("q", "kv"):
        totals = call.inputs.get(f"cu_seqlens_{side}")
        if totals and totals.value and totals.value[0] and f"seqused_{side}" not in call.inputs:
            yield FIRST_TOTAL_IGNORED.warning(
                f"{totals.name} starts at {totals.value[0]}: the scheduler reads that as 0 and the "
                "kernel does not, so they disagree on the first length"
            )
