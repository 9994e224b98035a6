"""Which of the two tilers takes a call on Ascend910B and Ascend910_93."""

from dataclasses import dataclass

from tiling_core.declare.call import Call
from tiling_core.ops.attention.fused_infer_attention_score.problem import (
    BAND,
    CAUSAL,
    WINDOWED_FULL,
    Attention,
    Frame,
    Heads,
)
from tiling_core.ops.attention.fused_infer_attention_score.rules import FAST_SIZES
from tiling_core.ops.attention.fused_infer_attention_score.shapes import NZ_WIDTH

_LARGEST_HEAD = 256
_PAGES = range(16, 513, 16)


@dataclass(slots=True)
class Routed:
    """`why_balanced` is what keeps the call from split-fuse, if anything does.

    A `single` call is a plain decode of one token, whose mask mode and query lengths are ignored.
    """

    attention: Attention
    why_balanced: str
    single: bool = False


def why_balanced(call: Call, frame: Frame, heads: Heads) -> str:
    mode, sink = call.attrs["sparse_mode"], call.inputs.get("learnable_sink")
    if frame.layout.name != "TND":
        return f"input_layout is {frame.layout.name}, not TND"
    if heads.rope:
        return "there are rope tensors"
    if mode not in (WINDOWED_FULL, CAUSAL, BAND):
        return f"sparse_mode is {mode}, not 0, 3 or 4"
    if heads.size > _LARGEST_HEAD:
        return f"the head size {heads.size} is above {_LARGEST_HEAD}"
    if sink and sink.dtype == "bfloat16" and heads.size == 64:
        return "there are bfloat16 sinks on heads of size 64"
    return _why_not_this_precision(call, frame, heads) or _why_not_this_cache(frame, heads)


def _why_not_this_precision(call: Call, frame: Frame, heads: Heads) -> str:
    precision = call.attrs["inner_precise"]
    if heads.group > 1:
        return f"heads are grouped and inner_precise is {precision}, not 0" if precision else ""
    if precision == 1 and frame.query.dtype == "bfloat16":
        return "inner_precise is 1 for bfloat16"
    if call.attrs["sparse_mode"] == WINDOWED_FULL and "atten_mask" in call.inputs:
        return "there is a full mask"
    return ""


def _why_not_this_cache(frame: Frame, heads: Heads) -> str:
    form, widths = frame.cache.name, (frame.key.shape[2], frame.value.shape[2])
    if form == "PA_BNBD":
        return "the cache is [Bn, N, Bs, D], not [Bn, Bs, H]"
    if form == "PA_NZ" and heads.size in FAST_SIZES:
        return f"the cache has rank 5 and the head size is {heads.size}"
    if form == "PA_BBH":
        sizes = [width // heads.kv for width in widths]
    else:
        sizes = [width * NZ_WIDTH if form == "PA_NZ" else width for width in widths]
    if sizes != [heads.size, heads.size]:
        return (
            f"the head sizes of query, key and value differ: {heads.size}, {sizes[0]}, {sizes[1]}"
        )
    if frame.paged and (page := frame.key_axes["Bs"]) not in _PAGES:
        return f"a page has {page} tokens, not a multiple of {_PAGES.step} up to {_PAGES[-1]}"
    return ""


def is_single(frame: Frame, heads: Heads) -> bool:
    return (
        frame.layout.name in ("BSH", "BSND", "BNSD")
        and frame.axes["S"] == 1
        and heads.size == heads.value_size
        and not heads.rope
    )
