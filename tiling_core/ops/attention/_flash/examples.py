"""Three common cases, for FlashAttn and for FlashAttnMetadata alike."""

from typing import Any

from tiling_core.declare.examples import A5_PART, Request, tensor

_PREFILL = "Prefill: batch 1, 2048 tokens, 32 query and 8 KV heads of size 128, causal"
_DECODE = "Paged decode: batch 4, 1 new token, up to 64 pages of 128 tokens"
_PACKED = "Variable length (TND): 3 sequences, 3000 tokens in all, causal"

_DECODE_ATTRS = {"layout_kv": "PA_BBND", "max_seqlen_q": 1}
_PACKED_ATTRS = {"mask_mode": 3, "layout_q": "TND", "layout_kv": "TND", "layout_out": "TND"}


def _attention(q: list[int], kv: list[int], attrs: dict[str, Any], **more: Any) -> Request:
    inputs = {
        "q": tensor("float16", *q),
        "k": tensor("float16", *kv),
        "v": tensor("float16", *kv),
        **more,
        "metadata": tensor("int32", 1744),
    }
    return {"platform": A5_PART, "inputs": inputs, "attrs": {"softmax_scale": 0.08838835, **attrs}}


def _schedule(attrs: dict[str, Any], **lengths: list[int]) -> Request:
    inputs = {name: {"dtype": "int32", "value": value} for name, value in lengths.items()}
    heads = {"num_heads_q": 32, "num_heads_kv": 8, "head_dim": 128}
    return {"platform": A5_PART, "inputs": inputs, "attrs": {**heads, **attrs}}


ATTENTION = {
    _PREFILL: _attention(
        [1, 2048, 32, 128],
        [1, 2048, 8, 128],
        {"mask_mode": 3},
        attn_mask=tensor("int8", 2048, 2048),
    ),
    _DECODE: _attention(
        [4, 1, 32, 128],
        [256, 128, 8, 128],
        _DECODE_ATTRS,
        block_table=tensor("int32", 4, 64),
        seqused_kv=tensor("int32", 4),
    ),
    _PACKED: _attention(
        [3000, 32, 128],
        [3000, 8, 128],
        _PACKED_ATTRS,
        cu_seqlens_q=tensor("int32", 4),
        cu_seqlens_kv=tensor("int32", 4),
        attn_mask=tensor("int8", 2048, 2048),
    ),
}
SCHEDULES = {
    _PREFILL: _schedule(
        {"batch_size": 1, "max_seqlen_q": 2048, "max_seqlen_kv": 2048, "mask_mode": 3}
    ),
    _DECODE: _schedule({"batch_size": 4, **_DECODE_ATTRS}, seqused_kv=[8000, 300, 1500, 4096]),
    _PACKED: _schedule(
        {"batch_size": 3, **_PACKED_ATTRS},
        cu_seqlens_q=[0, 1000, 1200, 3000],
        cu_seqlens_kv=[0, 1000, 1200, 3000],
    ),
}

ATTENTION_NOTES = """\
From batch `B`, query heads `Nq`, KV heads `Nkv`, head size `D` (64, 128 or 256) and lengths:

| Case | `q` | `k` and `v` | Also |
|---|---|---|---|
| prefill | `[B, Sq, Nq, D]` | `[B, Skv, Nkv, D]` | |
| paged decode | `[B, 1, Nq, D]` | `[pages in the cache, page size, Nkv, D]` | \
`block_table` `[B, pages of a sequence]`, `seqused_kv` `[B]`, `layout_kv` `PA_BBND`, \
`max_seqlen_q` 1 |
| variable length | `[all query tokens, Nq, D]` | `[all KV tokens, Nkv, D]` | \
`cu_seqlens_q` and `cu_seqlens_kv` `[B + 1]`, all three layouts `TND` |

Keep `metadata` as it is: only its presence counts. With `mask_mode` 3 or 4, `attn_mask` is always
`[2048, 2048]`. Set `softmax_scale` to `1 / sqrt(D)`; its default of 0 is stored as 0.
This operator picks the tile and the kernel. FlashAttnMetadata divides the work among cores."""

SCHEDULE_NOTES = """\
`tiling_data` is the content of FlashAttn's `metadata` input; nothing is launched, so there is no
key or block dim. Give the same mask, window, layout and `max_seqlen` attributes as to FlashAttn.

Each side (`q`, `kv`) takes its lengths from `seqused_*` (one for each sequence), else from
`cu_seqlens_*` (running totals from 0, for `TND`), else from `max_seqlen_*` for every sequence."""
