"""Rules on attributes and optional inputs that both architectures have."""

from collections.abc import Iterator, Sequence

from tiling_core.declare.call import Call
from tiling_core.declare.rules import shape_fault
from tiling_core.model.errors import Fault
from tiling_core.model.tensors import Tensor, show_shape
from tiling_core.model.wording import listed
from tiling_core.ops.attention.fused_infer_attention_score.layouts import (
    HEAD_MAJOR,
    PLAIN,
    TRANSPOSING,
    is_given,
)
from tiling_core.ops.attention.fused_infer_attention_score.problem import (
    BAND,
    CAUSAL,
    LATENT_SIZE,
    WINDOWED_FULL,
    Frame,
    Heads,
    Lengths,
)
from tiling_core.ops.attention.fused_infer_attention_score.signature import HALVES, MASK_DTYPES

FAST_SIZES = (64, 128)
ROPE_SIZES = (128, LATENT_SIZE)
PRECISIONS = range(5)
_LATENT_HEADS = [2**power for power in range(8)]
_ANY_PAGES = range(16, 1025, 16)
_DECODE_PAGES = range(16, 513, 16)
_PREFILL_PAGES = range(128, 1025, 128)


def choice_faults(call: Call, name: str, allowed: Sequence[int], when: str = "") -> Iterator[Fault]:
    if name in call.attrs and call.attrs[name] not in allowed:
        message = f"{name} is {call.attrs[name]}, but must be {listed(allowed)} {when}"
        yield Fault(f"/attrs/{name}", message.rstrip(), allowed)


def size_fault(tensor: Tensor, size: int, rule: str) -> Fault:
    message = f"{tensor.name} {show_shape(tensor.shape)} has heads of size {size}, but that must be"
    return Fault(f"{tensor.pointer}/shape", f"{message} {rule}")


def companion_dtype_faults(call: Call) -> Iterator[Fault]:
    """Hold an unquantised call's optional inputs to the dtypes that its kernels have."""
    if not (query := call.inputs.get("query")) or query.dtype not in HALVES:
        return
    masks = (*MASK_DTYPES, "float16") if query.dtype == "float16" else MASK_DTYPES
    own = (query.dtype,)
    for name, allowed in (("atten_mask", masks), ("query_rope", own), ("key_rope", own)):
        tensor = call.inputs.get(name)
        if tensor is None or tensor.dtype in allowed:
            continue
        pointer = f"{tensor.pointer}/dtype"
        if all(fault.pointer != pointer for fault in call.faults):
            message = (
                f"{name} is {tensor.dtype}, but beside a {query.dtype} query CANN's open source "
                f"has a kernel only for {listed(allowed)}"
            )
            yield Fault(pointer, message, allowed, "no_kernel")


def companion_faults(call: Call) -> Iterator[Fault]:
    has_query_rope = is_given(call, "query_rope")
    if has_query_rope != is_given(call, "key_rope"):
        given, missing = ("query", "key") if has_query_rope else ("key", "query")
        message = (
            f"{given}_rope is given without {missing}_rope, but the two come together; add it, "
            f"with the shape of {missing} and heads of 64"
        )
        yield Fault(f"/inputs/{missing}_rope", message)
    if (table := call.inputs.get("block_table")) and (len(table.shape) != 2 or 0 in table.shape):
        yield shape_fault(table, "be [sequences, pages of the longest], and not empty")


def kind_faults(call: Call, frame: Frame, heads: Heads) -> Iterator[Fault]:
    """Latent attention has layouts of its own, and fewer choices otherwise."""
    allowed = (*PLAIN, *(HEAD_MAJOR if heads.latent else TRANSPOSING))
    latent = "latent attention (rope tensors and a head size of 512)"
    if (name := frame.layout.name) not in allowed:
        which = "is not for" if heads.latent else "is only for"
        message = f"input_layout {name} {which} {latent}; use {listed(allowed)}"
        yield Fault("/attrs/input_layout", message, allowed)
    if heads.latent:
        when = f"for {latent}"
        yield from choice_faults(call, "num_heads", _LATENT_HEADS, when)
        yield from choice_faults(call, "num_key_value_heads", [1], when)
        yield from choice_faults(call, "sparse_mode", [WINDOWED_FULL, CAUSAL, BAND], when)


def page_size_faults(frame: Frame, heads: Heads, lengths: Lengths | None) -> Iterator[Fault]:
    if not frame.paged:
        return
    allowed, when = _ANY_PAGES, ""
    if lengths and not (heads.rope or heads.joined or heads.size in FAST_SIZES):
        is_decode = lengths.query_extent == 1
        allowed = _DECODE_PAGES if is_decode else _PREFILL_PAGES
        queries = "one token" if is_decode else "more than one token"
        when = f" for heads of {heads.size} and queries of {queries}"
    if frame.page not in allowed:
        message = (
            f"block_size is {frame.page}, but with block_table it is the tokens in a page: a "
            f"multiple of {allowed.step} from {allowed.start} to {allowed[-1]}{when}"
        )
        yield Fault("/attrs/block_size", message, allowed)


def sink_faults(call: Call, heads: int, dtype: str, why: str) -> Iterator[Fault]:
    sink = call.inputs["learnable_sink"]
    if sink.shape != (heads,):
        yield shape_fault(sink, f"be [{heads}], one sink for each query head")
    if sink.dtype != dtype and sink.dtype in HALVES:
        message = f"learnable_sink is {sink.dtype}, but must be {dtype}, {why}"
        yield Fault(f"{sink.pointer}/dtype", message, [dtype])
