"""Rules on attributes and optional inputs that both architectures have."""

from collections.abc import Sequence

from tiling_core.declare.call import Call
from tiling_core.declare.rules import shape_fault
from tiling_core.model.errors import Fault
from tiling_core.model.tensors import Tensor, show_shape
from tiling_core.model.wording import listed
from tiling_core.ops.attention._flash.attrs import is_given
from tiling_core.ops.attention.fused_infer_attention_score.layouts import (
    HEAD_MAJOR,
    PLAIN,
    TRANSPOSING,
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
PRECISIONS = range(5)
_ROPE_SIZES = (128, LATENT_SIZE)
_LATENT_HEADS = [2**power for power in range(8)]
_LATENT_LAYOUTS, _OTHER_LAYOUTS = (*PLAIN, *HEAD_MAJOR), (*PLAIN, *TRANSPOSING)
_MASKS_BESIDE = {"float16": (*MASK_DTYPES, "float16"), "bfloat16": MASK_DTYPES}
_ANY_PAGES = range(16, 1025, 16)
_DECODE_PAGES = range(16, 513, 16)
_PREFILL_PAGES = range(128, 1025, 128)


def check_choice(call: Call, name: str, allowed: Sequence[int], when: str = "") -> None:
    if name in call.attrs and call.attrs[name] not in allowed:
        message = f"{name} is {call.attrs[name]}, but must be {listed(allowed)} {when}"
        call.faults.append(Fault(f"/attrs/{name}", message.rstrip(), allowed))


def reject_shape(call: Call, tensor: Tensor, rule: str) -> None:
    call.faults.append(shape_fault(tensor, rule))


def reject_size(call: Call, tensor: Tensor, size: int, rule: str) -> None:
    message = f"{tensor.name} {show_shape(tensor.shape)} has heads of size {size}, but that must be"
    call.faults.append(Fault(f"{tensor.pointer}/shape", f"{message} {rule}"))


def check_query_size(call: Call, query: Tensor, heads: Heads) -> bool:
    """Say whether any kernel takes the query's head size."""
    if heads.rope and heads.size not in _ROPE_SIZES:
        reject_size(call, query, heads.size, f"{listed(_ROPE_SIZES)} beside rope tensors")
    elif heads.size > LATENT_SIZE:
        reject_size(call, query, heads.size, f"at most {LATENT_SIZE}")
    else:
        return True
    return False


def check_companion_dtypes(call: Call) -> None:
    """Hold an unquantised call's optional inputs to the dtypes that its kernels have."""
    if not (query := call.inputs.get("query")) or query.dtype not in HALVES:
        return
    for name in ("atten_mask", "query_rope", "key_rope"):
        if name not in call.inputs:
            continue
        tensor = call.inputs[name]
        allowed = _MASKS_BESIDE[query.dtype] if name == "atten_mask" else (query.dtype,)
        if tensor.dtype in allowed:
            continue
        pointer = f"{tensor.pointer}/dtype"
        if all(fault.pointer != pointer for fault in call.faults):
            message = (
                f"{name} is {tensor.dtype}, but beside a {query.dtype} query CANN's open source "
                f"has a kernel only for {listed(allowed)}"
            )
            call.faults.append(Fault(pointer, message, allowed, "no_kernel"))


def check_companions(call: Call) -> None:
    has_query_rope = is_given(call, "query_rope")
    if has_query_rope != is_given(call, "key_rope"):
        given, missing = ("query", "key") if has_query_rope else ("key", "query")
        message = (
            f"{given}_rope is given without {missing}_rope, but the two come together; add it, "
            f"with the shape of {missing} and heads of 64"
        )
        call.faults.append(Fault(f"/inputs/{missing}_rope", message))
    if (table := call.inputs.get("block_table")) and (len(table.shape) != 2 or 0 in table.shape):
        reject_shape(call, table, "be [sequences, pages of the longest], and not empty")


def check_kind(call: Call, frame: Frame, heads: Heads) -> None:
    """Latent attention has layouts of its own, and fewer choices otherwise."""
    allowed = _LATENT_LAYOUTS if heads.latent else _OTHER_LAYOUTS
    latent = "latent attention (rope tensors and a head size of 512)"
    if (name := frame.layout.name) not in allowed:
        which = "is not for" if heads.latent else "is only for"
        message = f"input_layout {name} {which} {latent}; use {listed(allowed)}"
        call.faults.append(Fault("/attrs/input_layout", message, allowed))
    if heads.latent:
        when = f"for {latent}"
        check_choice(call, "num_heads", _LATENT_HEADS, when)
        check_choice(call, "num_key_value_heads", [1], when)
        check_choice(call, "sparse_mode", [WINDOWED_FULL, CAUSAL, BAND], when)


def check_page_size(call: Call, frame: Frame, heads: Heads, lengths: Lengths | None) -> None:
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
        call.faults.append(Fault("/attrs/block_size", message, allowed))


def check_sink(call: Call, heads: int, dtype: str, why: str) -> None:
    sink = call.inputs["learnable_sink"]
    if sink.shape != (heads,):
        reject_shape(call, sink, f"be [{heads}], one sink for each query head")
    if sink.dtype != dtype and sink.dtype in HALVES:
        message = f"learnable_sink is {sink.dtype}, but must be {dtype}, {why}"
        call.faults.append(Fault(f"{sink.pointer}/dtype", message, [dtype]))
