"""Ascend950's rules for a request that is not empty."""

from collections.abc import Iterator

from tiling_core.declare.call import Call
from tiling_core.declare.rules import shape_fault
from tiling_core.model.errors import Fault
from tiling_core.model.wording import listed
from tiling_core.ops.attention.fused_infer_attention_score import layouts, masks, rules, shapes
from tiling_core.ops.attention.fused_infer_attention_score.lengths import (
    are_known,
    read_lengths,
    require_kv_lengths,
)
from tiling_core.ops.attention.fused_infer_attention_score.problem import (
    CAUSAL,
    CAUSAL_FROM_START,
    JOINED_SIZES,
    LATENT_SIZE,
    WINDOWED_FULL,
    Attention,
    Frame,
    Heads,
    InputLayout,
)
from tiling_core.ops.attention.fused_infer_attention_score.signature import (
    KV_LENGTHS,
    QUERY_LENGTHS,
)

_FORMATS = ("ND", "NCHW", "NHWC", "NCDHW")
_FORMATTED = ("query", "key", "value", "atten_mask")
_UNEVEN_LIMIT = 128
_UNEVEN_MODES = (WINDOWED_FULL, CAUSAL_FROM_START, CAUSAL)
_SINK_SIZES = (64, 128, 192)


def check_call(
    call: Call, layout: InputLayout | None, frame: Frame | None, heads: Heads | None
) -> Attention | None:
    """Apply every rule whose subject could be read."""
    is_grouped = heads and layouts.check_grouping(call, heads)
    call.faults += (*rules.companion_faults(call), *_format_faults(call))
    require_kv_lengths(call, layout)
    call.faults += rules.choice_faults(call, "inner_precise", rules.PRECISIONS)
    if not layouts.is_readable(call):
        return None
    query_list, mask = call.inputs.get(QUERY_LENGTHS), masks.read_mask(call)
    known = are_known(query_list, call.inputs.get(KV_LENGTHS))
    if frame and heads and is_grouped:
        call.faults += _tensor_faults(call, frame, heads, known)
    lengths = read_lengths(call, frame, query_list) if frame else None
    if frame and heads:
        call.faults += rules.page_size_faults(frame, heads, lengths)
    call.faults += (*masks.mode_faults(mask), *masks.mask_dtype_faults(call, mask))
    call.faults += masks.window_faults(mask.back, mask.ahead)
    if known:
        call.faults += masks.band_faults(mask)
    if not (frame and lengths):
        return None
    if known:
        call.faults += shapes.table_faults(call, frame, lengths, spare_rows=False)
        call.faults += masks.full_mask_faults(mask, frame, lengths, takes_rank_2=False)
    has_sink = "learnable_sink" in call.inputs
    return Attention(frame, heads, lengths, mask, has_sink, call.attrs) if heads else None


def _format_faults(call: Call) -> Iterator[Fault]:
    output = call.outputs.get("attention_out") if call.outputs else None
    for tensor in (*map(call.inputs.get, _FORMATTED), output):
        if tensor and tensor.format not in _FORMATS:
            message = f"{tensor.name} is {tensor.format}, but must be {listed(_FORMATS)}"
            yield Fault(f"{tensor.pointer}/format", message, _FORMATS)


def _tensor_faults(call: Call, frame: Frame, heads: Heads, known: bool) -> Iterator[Fault]:
    yield from shapes.query_heads_faults(frame, heads)
    yield from shapes.cache_faults(frame, heads, heads.value_size, known)
    if known:
        yield from shapes.page_faults(frame)
        yield from shapes.cache_width_faults(frame)
    yield from _head_size_faults(call, frame, heads)
    yield from rules.kind_faults(call, frame, heads)
    if heads.rope:
        yield from shapes.rope_faults(call, frame, heads, any_d0=not known)
    elif frame.layout.name in layouts.TRANSPOSING and not heads.joined:
        yield from _transposing_faults(frame, heads)
    if "learnable_sink" in call.inputs:
        yield from _sink_faults(call, frame, heads)


def _head_size_faults(call: Call, frame: Frame, heads: Heads) -> Iterator[Fault]:
    size, value_size = heads.size, heads.value_size
    if heads.rope and size not in rules.ROPE_SIZES:
        yield rules.size_fault(frame.query, size, f"{listed(rules.ROPE_SIZES)} beside rope tensors")
    elif size > LATENT_SIZE:
        yield rules.size_fault(frame.query, size, f"at most {LATENT_SIZE}")
    elif value_size == 0:
        yield rules.size_fault(frame.value, value_size, "positive")
    elif size != value_size and (size, value_size) != JOINED_SIZES:
        needs = {
            f"both at most {_UNEVEN_LIMIT}": max(size, value_size) > _UNEVEN_LIMIT,
            "no block_table": frame.paged,
            "sparse_mode 0, 2 or 3": call.attrs["sparse_mode"] not in _UNEVEN_MODES,
            "no softmax_lse_flag": call.attrs["softmax_lse_flag"] and not heads.rope,
        }
        if unmet := [need for need, is_unmet in needs.items() if is_unmet]:
            yield shape_fault(
                frame.value,
                f"have the query's head size {size}, not {value_size}: sizes that differ, other "
                f"than 192 and 128, need {listed(unmet, 'and')}",
            )


def _transposing_faults(frame: Frame, heads: Heads) -> Iterator[Fault]:
    name, size = frame.layout.name, heads.size
    fits, rule = size in rules.FAST_SIZES, listed(rules.FAST_SIZES)
    if name == "BNSD_BSND":
        fits, rule = size % 16 == 0, "a multiple of 16"
    if not fits or size != heads.value_size:
        message = (
            f"input_layout {name} needs one head size for query and value that is {rule}, but they "
            f"have {size} and {heads.value_size}; {listed(layouts.PLAIN, 'and')} take any"
        )
        yield Fault("/attrs/input_layout", message, layouts.PLAIN)


def _sink_faults(call: Call, frame: Frame, heads: Heads) -> Iterator[Fault]:
    yield from rules.sink_faults(call, heads.query, frame.query.dtype, "as query is")
    if call.attrs["inner_precise"] in rules.PRECISIONS:
        yield from rules.choice_faults(call, "inner_precise", [0], "with learnable_sink")
    if heads.size not in _SINK_SIZES or heads.value_size not in rules.FAST_SIZES:
        message = (
            f"learnable_sink needs a head size of {listed(_SINK_SIZES)} in query and "
            f"{listed(rules.FAST_SIZES)} in value, not {heads.size} and {heads.value_size}"
        )
        yield Fault("/inputs/learnable_sink", message)
