"""The mask, and the window that sparse_mode makes of it."""

from tiling_core.declare.call import Call
from tiling_core.model.errors import Fault
from tiling_core.model.wording import listed
from tiling_core.ops.attention._flash.attrs import MASK_SIDE
from tiling_core.ops.attention.fused_infer_attention_score.problem import (
    BAND,
    CAUSAL,
    CAUSAL_FROM_START,
    FULL,
    SPARSE_MODES,
    WINDOWED_FULL,
    Frame,
    Lengths,
    Mask,
)
from tiling_core.ops.attention.fused_infer_attention_score.rules import reject_shape
from tiling_core.ops.attention.fused_infer_attention_score.signature import MASK_DTYPES, UNLIMITED

BAND_MODES = (CAUSAL_FROM_START, CAUSAL, BAND)
_BAND = (MASK_SIDE, MASK_SIDE)
_BAND_SHAPES = (_BAND, (1, *_BAND), (1, 1, *_BAND))


def clamped(tokens: int) -> int:
    return max(-UNLIMITED, min(tokens, UNLIMITED))


def read_mask(call: Call) -> Mask:
    tensor, mode = call.inputs.get("atten_mask"), call.attrs["sparse_mode"]
    if mode in (CAUSAL_FROM_START, CAUSAL):
        return Mask(tensor, mode, UNLIMITED, 0)
    if tensor is None or mode == FULL:
        return Mask(tensor, mode, UNLIMITED, UNLIMITED)
    return Mask(tensor, mode, clamped(call.attrs["pre_tokens"]), clamped(call.attrs["next_tokens"]))


def check_mode(call: Call, mask: Mask) -> None:
    if mask.mode not in SPARSE_MODES:
        message = f"sparse_mode is {mask.mode}, but must be {listed(SPARSE_MODES)}"
        call.faults.append(Fault("/attrs/sparse_mode", message, SPARSE_MODES))
    elif mask.mode != WINDOWED_FULL and mask.tensor is None:
        shape = [*_BAND] if mask.mode in BAND_MODES else "[B, 1, queries, keys]"
        message = (
            f"sparse_mode {mask.mode} needs atten_mask, as int8 {shape}; for no mask, use "
            f"sparse_mode {WINDOWED_FULL}"
        )
        call.faults.append(Fault("/inputs/atten_mask", message))


def check_band(call: Call, mask: Mask) -> None:
    if mask.tensor and mask.mode in BAND_MODES and mask.tensor.shape not in _BAND_SHAPES:
        reject_shape(
            call,
            mask.tensor,
            f"be {listed(map(list, _BAND_SHAPES))} under sparse_mode {mask.mode}, whatever the "
            f"lengths; a full mask goes with sparse_mode {WINDOWED_FULL} or {FULL}",
        )


def check_mask_dtype(call: Call, mask: Mask) -> None:
    """A float16 mask has a kernel beside a float16 query, but the tiler refuses it."""
    if mask.tensor and mask.tensor.dtype == call.inputs["query"].dtype == "float16":
        message = f"atten_mask is float16, but must be {listed(MASK_DTYPES)}"
        call.faults.append(Fault(f"{mask.tensor.pointer}/dtype", message, MASK_DTYPES))


def check_window(call: Call, back: int, ahead: int) -> None:
    if back + ahead < 0:
        message = (
            f"pre_tokens is {back} and next_tokens is {ahead}, so no query sees a key; their sum "
            "must be 0 or more"
        )
        pointer = "/attrs/pre_tokens" if back < ahead else "/attrs/next_tokens"
        call.faults.append(Fault(pointer, message))


def check_full_mask(
    call: Call, mask: Mask, frame: Frame, lengths: Lengths, takes_rank_2: bool, remark: str = ""
) -> None:
    if mask.tensor is None or mask.mode not in (WINDOWED_FULL, FULL):
        return
    shape, batch, queries = mask.tensor.shape, lengths.batch, lengths.query_extent
    keys = lengths.kv_extent if frame.paged else max(lengths.keys)
    leads: list[tuple[int, ...]] = [(batch,), (batch, 1), (1,), (1, 1)]
    if takes_rank_2:
        leads.append(())
    if len(shape) > 1 and shape[:-2] in leads and shape[-2] >= queries and shape[-1] >= keys:
        return
    forms = listed(dict.fromkeys(str([*lead, queries, keys]) for lead in leads))
    if not remark and shape in _BAND_SHAPES:
        remark = f". The compressed causal mask goes with sparse_mode {CAUSAL}"
    reject_shape(
        call, mask.tensor, f"be a full mask: {forms}, or longer in the last two axes{remark}"
    )
