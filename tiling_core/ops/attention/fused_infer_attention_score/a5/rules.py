"""Ascend950's rules for a request that is not empty."""

from tiling_core.declare.call import Call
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
    rules.check_companions(call)
    _check_formats(call)
    require_kv_lengths(call, layout)
    rules.check_choice(call, "inner_precise", rules.PRECISIONS)
    if not layouts.is_readable(call):
        return None
    query_list, mask = call.inputs.get(QUERY_LENGTHS), masks.read_mask(call)
    known = are_known(query_list, call.inputs.get(KV_LENGTHS))
    if frame and heads and is_grouped:
        _check_tensors(call, frame, heads, known)
    lengths = read_lengths(call, frame, query_list) if frame else None
    if frame and heads:
        rules.check_page_size(call, frame, heads, lengths)
    masks.check_mode(call, mask)
    masks.check_mask_dtype(call, mask)
    masks.check_window(call, mask.back, mask.ahead)
    if known:
        masks.check_band(call, mask)
    if not (frame and lengths):
        return None
    if known:
        call.faults += shapes.table_faults(call, frame, lengths, spare_rows=False)
        masks.check_full_mask(call, mask, frame, lengths, takes_rank_2=False)
    has_sink = "learnable_sink" in call.inputs
    return Attention(frame, heads, lengths, mask, has_sink, call.attrs) if heads else None


def _check_formats(call: Call) -> None:
    output = call.outputs.get("attention_out") if call.outputs else None
    for tensor in (*map(call.inputs.get, _FORMATTED), output):
        if tensor and tensor.format not in _FORMATS:
            message = f"{tensor.name} is {tensor.format}, but must be {listed(_FORMATS)}"
            call.faults.append(Fault(f"{tensor.pointer}/format", message, _FORMATS))


def _check_tensors(call: Call, frame: Frame, heads: Heads, known: bool) -> None:
    shapes.check_tensors(call, frame, heads, heads.value_size, known)
    _check_head_sizes(call, frame, heads)
    rules.check_kind(call, frame, heads)
    if heads.rope:
        shapes.check_rope(call, frame, heads, any_d0=not known)
    elif frame.layout.name in layouts.TRANSPOSING and not heads.joined:
        _check_transposing(call, frame, heads)
    if "learnable_sink" in call.inputs:
        _check_sink(call, frame, heads)


def _check_head_sizes(call: Call, frame: Frame, heads: Heads) -> None:
    size, value_size = heads.size, heads.value_size
    if not rules.check_query_size(call, frame.query, heads):
        return
    if value_size == 0:
        rules.reject_size(call, frame.value, value_size, "positive")
    elif size != value_size and (size, value_size) != JOINED_SIZES:
        needs = {
            f"both at most {_UNEVEN_LIMIT}": max(size, value_size) > _UNEVEN_LIMIT,
            "no block_table": frame.paged,
            "sparse_mode 0, 2 or 3": call.attrs["sparse_mode"] not in _UNEVEN_MODES,
            "no softmax_lse_flag": call.attrs["softmax_lse_flag"] and not heads.rope,
        }
        if unmet := [need for need, is_unmet in needs.items() if is_unmet]:
            rules.reject_shape(
                call,
                frame.value,
                f"have the query's head size {size}, not {value_size}: sizes that differ, other "
                f"than 192 and 128, need {listed(unmet, 'and')}",
            )


def _check_transposing(call: Call, frame: Frame, heads: Heads) -> None:
    name, size = frame.layout.name, heads.size
    fits, rule = size in rules.FAST_SIZES, listed(rules.FAST_SIZES)
    if name == "BNSD_BSND":
        fits, rule = size % 16 == 0, "a multiple of 16"
    if not fits or size != heads.value_size:
        message = (
            f"input_layout {name} needs one head size for query and value that is {rule}, but they "
            f"have {size} and {heads.value_size}; {listed(layouts.PLAIN, 'and')} take any"
        )
        call.faults.append(Fault("/attrs/input_layout", message, layouts.PLAIN))


def _check_sink(call: Call, frame: Frame, heads: Heads) -> None:
    rules.check_sink(call, heads.query, frame.query.dtype, "as query is")
    if call.attrs["inner_precise"] in rules.PRECISIONS:
        rules.check_choice(call, "inner_precise", [0], "with learnable_sink")
    if heads.size not in _SINK_SIZES or heads.value_size not in rules.FAST_SIZES:
        message = (
            f"learnable_sink needs a head size of {listed(_SINK_SIZES)} in query and "
            f"{listed(rules.FAST_SIZES)} in value, not {heads.size} and {heads.value_size}"
        )
        call.faults.append(Fault("/inputs/learnable_sink", message))
