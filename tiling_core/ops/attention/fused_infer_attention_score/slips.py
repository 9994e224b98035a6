"""Common slips that break rules on other inputs than the one that is wrong."""

from tiling_core.declare.call import Call
from tiling_core.engines.named_axes import LAYOUTS
from tiling_core.model.errors import Fault, TilingError, refusal
from tiling_core.model.tensors import show_shape
from tiling_core.model.wording import counted
from tiling_core.ops.attention.fused_infer_attention_score.problem import Frame, Heads
from tiling_core.ops.attention.fused_infer_attention_score.signature import QUERY_LENGTHS

_MISTAKEN_FOR = {"BSH": "TND", "BNSD": "BSND", "BSND": "BNSD", "TND": "NTD", "NTD": "TND"}


def refusal_with_cause(call: Call, frame: Frame | None, heads: Heads | None) -> TilingError:
    """Refuse the call for its faults, after the slip that they seem to follow from."""
    cause = None
    if frame and call.faults[0].code == "invalid_request":
        cause = _other_layout(call, frame)
        blames_key = any(fault.pointer == f"{frame.key.pointer}/shape" for fault in call.faults)
        if heads and blames_key and not cause:
            cause = _cache_slip(call, frame, heads) or _kv_heads_left_out(call, frame, heads)
    return refusal(cause, *call.faults) if cause else refusal(*call.faults)


def _other_layout(call: Call, frame: Frame) -> Fault | None:
    """Find a layout of this rank under which the heads and the running totals would be right."""
    shape, name, heads = frame.query.shape, frame.layout.name, call.attrs.get("num_heads")
    if name not in _MISTAKEN_FOR or frame.axes.get("N") == heads:
        return None
    meant = LAYOUTS[_MISTAKEN_FOR[name]]
    axes, totals = meant.read(shape), call.inputs.get(QUERY_LENGTHS)
    if axes["N"] != heads:
        return None
    if "T" in axes and not (totals and totals.value and totals.value[-1] == axes["T"] > 1):
        return None
    kv_heads = call.attrs.get("num_key_value_heads") or heads
    if not frame.paged and frame.key_axes and meant.read(frame.key.shape)["N"] != kv_heads:
        return None
    default = " (the default)" if name == "BSH" else ""
    message = (
        f"input_layout is {name}{default}, but with num_heads {heads}, query {show_shape(shape)} "
        f"looks like {meant.name}"
    )
    return Fault("/attrs/input_layout", message, [meant.name])


def _cache_slip(call: Call, frame: Frame, heads: Heads) -> Fault | None:
    key, page, width = frame.key, call.attrs.get("block_size"), heads.kv * heads.size
    given = f"{key.name} {show_shape(key.shape)}"
    if not frame.paged and key.shape[1:] == (page, width):
        message = (
            f"{given} looks like a cache in pages of {page} (block_size), but only block_table "
            "makes it one; add it, as int32 [sequences, pages of the longest]"
        )
        return Fault("/inputs/block_table", message)
    if frame.paged and page != heads.kv and key.shape[1:] == (page, heads.kv, heads.size):
        message = (
            f"{given} looks like [Bn, Bs, N, D], but a cache of rank 4 is read as {frame.cache}; "
            f"view key and value as {[key.shape[0], page, width]}"
        )
        return Fault(f"{key.pointer}/shape", message)
    return None


def _kv_heads_left_out(call: Call, frame: Frame, heads: Heads) -> Fault | None:
    axes = frame.key_axes
    if call.attrs["num_key_value_heads"] or not heads.size:
        return None
    width = axes["H"] if "H" in axes else axes["N"] * axes["D"]
    found, rest = divmod(width, heads.size)
    if rest or not 0 < found < heads.query or heads.query % found or axes.get("N", found) != found:
        return None
    message = (
        f"num_key_value_heads is 0 or left out, which means all {heads.query} of num_heads, but "
        f"{frame.key.name} {show_shape(frame.key.shape)} holds {counted(found, 'head')} of size "
        f"{heads.size}"
    )
    return Fault("/attrs/num_key_value_heads", message, [found])
