"""Each of the two tilers' own rules."""

from tiling_core.declare.call import Call
from tiling_core.model.errors import Fault
from tiling_core.model.hazards import SHAPE_MISMATCH
from tiling_core.model.wording import listed
from tiling_core.ops.attention.fused_infer_attention_score import masks, rules, shapes
from tiling_core.ops.attention.fused_infer_attention_score.lengths import are_known, read_lengths
from tiling_core.ops.attention.fused_infer_attention_score.problem import (
    BAND,
    WINDOWED_FULL,
    Attention,
    Frame,
    Heads,
    Mask,
)
from tiling_core.ops.attention.fused_infer_attention_score.signature import (
    KV_LENGTHS,
    QUERY_LENGTHS,
    UNLIMITED,
)

_ANY_SIZE_LAYOUTS = ("BSH", "BSND", "BNSD", "BNSD_BSND")
_TND_SIZES = (64, 128, 192)
_SINGLE = ". In a decode of one token in this layout, any mask is read as a full one"


def check_split_fuse(call: Call, frame: Frame, heads: Heads) -> Attention | None:
    attrs, mask, has_sink = call.attrs, masks.read_mask(call), "learnable_sink" in call.inputs
    if attrs["num_key_value_heads"] == 0:
        message = (
            "num_key_value_heads is 0 or left out, but the tiler for this TND call divides by it; "
            f"set it to {heads.kv}"
        )
        call.faults.append(Fault("/attrs/num_key_value_heads", message, [heads.kv]))
    _check_split_fuse_cache(call, frame)
    lengths = read_lengths(call, frame, call.inputs.get(QUERY_LENGTHS), is_lenient=True)
    if lengths and lengths.known and not frame.paged and frame.key.shape[0] != frame.value.shape[0]:
        rules.reject_shape(call, frame.value, f"have key's {frame.key.shape[0]} tokens")
    _check_split_fuse_mask(call, mask)
    if mask.mode == BAND and are_known(call.inputs.get(KV_LENGTHS)):
        masks.check_window(call, attrs["pre_tokens"], attrs["next_tokens"])
    if has_sink:
        rules.check_sink(call, frame.axes["N"], frame.query.dtype, "as query is")
        if attrs["inner_precise"] in (1, 2, 3):
            rules.check_choice(call, "inner_precise", [0], "with learnable_sink")
    if lengths is None:
        return None
    unchecked = (
        *shapes.query_heads_faults(frame, heads),
        *shapes.cache_faults(frame, heads, heads.size, known=True),
        *shapes.table_faults(call, frame, lengths, spare_rows=True),
    )
    for fault in unchecked:
        message = f"{fault.message}. Upstream does not check this, and the kernel would misread"
        call.warnings.append(SHAPE_MISMATCH.warning(message))
    return Attention(frame, heads, lengths, mask, has_sink, attrs)


def _check_split_fuse_cache(call: Call, frame: Frame) -> None:
    shapes.check_pages(call, frame)
    if frame.cache.name == "PA_NZ":
        page = frame.key_axes["Bs"]
        for tensor in (frame.key, frame.value):
            if tensor.shape[3:] != (page, shapes.NZ_WIDTH):
                rules.reject_shape(
                    call, tensor, f"end in [{page}, {shapes.NZ_WIDTH}], as {frame.cache}"
                )


def _check_split_fuse_mask(call: Call, mask: Mask) -> None:
    if mask.mode == WINDOWED_FULL and mask.tensor:
        message = (
            "atten_mask is given, but under sparse_mode 0 the tiler for this TND call takes none; "
            "use sparse_mode 3 for a causal mask or 4 for a window, or leave the mask out"
        )
        call.faults.append(Fault(mask.tensor.pointer, message))
    masks.check_mode(call, mask)
    masks.check_band(call, mask)


def check_balanced(
    call: Call, frame: Frame, heads: Heads, why: str, single: bool
) -> Attention | None:
    query_list = None if single else call.inputs.get(QUERY_LENGTHS)
    known = are_known(query_list, call.inputs.get(KV_LENGTHS))
    mask, has_sink = masks.read_mask(call), "learnable_sink" in call.inputs
    if single:
        # Quirk: a decode of one token has no sparse mode, so a causal mask is read as a full one.
        mask = Mask(mask.tensor, WINDOWED_FULL, UNLIMITED, UNLIMITED)
    rules.check_choice(call, "pse_type", [0], "without pse_shift")
    rules.check_choice(call, "inner_precise", rules.PRECISIONS)
    # Values are as large as keys, unless the rotary part is joined to keys of 192.
    shapes.check_tensors(
        call, frame, heads, heads.value_size if heads.joined else heads.size, known
    )
    if heads.rope:
        shapes.check_rope(call, frame, heads)
    _check_head_size(call, frame, heads, why, single)
    rules.check_kind(call, frame, heads)
    lengths = read_lengths(call, frame, query_list)
    rules.check_page_size(call, frame, heads, lengths)
    if has_sink:
        rules.check_sink(call, heads.query, "bfloat16", "whatever query is")
    masks.check_mode(call, mask)
    masks.check_mask_dtype(call, mask)
    masks.check_band(call, mask)
    masks.check_window(call, mask.back, mask.ahead)
    if lengths is None:
        return None
    if known:
        call.faults += shapes.table_faults(call, frame, lengths, spare_rows=False)
        takes_rank_2 = frame.layout.name in _ANY_SIZE_LAYOUTS and not (heads.rope or heads.joined)
        remark = _SINGLE if single else ""
        masks.check_full_mask(call, mask, frame, lengths, takes_rank_2, remark)
    return Attention(frame, heads, lengths, mask, has_sink, call.attrs)


def _check_head_size(call: Call, frame: Frame, heads: Heads, why: str, single: bool) -> None:
    query, size, layout = frame.query, heads.size, frame.layout.name
    if not rules.check_query_size(call, query, heads) or heads.rope or heads.joined:
        return
    if frame.cache.name == "PA_NZ" and size not in rules.FAST_SIZES:
        rules.reject_size(call, frame.key, size, f"{listed(rules.FAST_SIZES)} in a cache of rank 5")
    elif layout in _ANY_SIZE_LAYOUTS:
        if size % 16 and not single:
            rules.reject_size(call, query, size, f"a multiple of 16 under input_layout {layout}")
    elif layout == "TND":
        if size not in _TND_SIZES:
            rule = f"{listed(_TND_SIZES)} under input_layout TND, since {why}"
            rules.reject_size(call, query, size, rule)
    elif size not in rules.FAST_SIZES:
        rules.reject_size(
            call, query, size, f"{listed(rules.FAST_SIZES)} under input_layout {layout}"
        )
