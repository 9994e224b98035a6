"""FlashAttn's tensors and attributes. FlashAttnMetadata shares most of the attributes."""

from tiling_core.declare.signature import Attr, Port, Row, Signature

FAMILY = "Ascend950"
HEAD_SIZES = (64, 128, 256)
MASK_SIDE = 2048
NO_MASK, CAUSAL, WINDOW = 0, 3, 4
PAGED_LAYOUTS = ("PA_BBND", "PA_BNBD", "PA_NZ")

_PLAIN_LAYOUTS = ("BSND", "BNSD", "TND")
_INT32 = ("int32",)

SHARED_ATTRS = (
    Attr(
        "mask_mode",
        "int",
        "0 none, 3 causal (aligned at the bottom right), 4 sliding window",
        NO_MASK,
        (NO_MASK, CAUSAL, WINDOW),
    ),
    Attr("win_left", "int", "tokens that the window reaches back; -1 is unlimited", -1),
    Attr("win_right", "int", "tokens that the window reaches ahead; -1 is unlimited", -1),
    Attr("max_seqlen_q", "int", "the longest query, which steers the tile; -1 is unknown", -1),
    Attr("max_seqlen_kv", "int", "the longest KV, which steers the tile; -1 is unknown", -1),
    Attr("layout_q", "string", "the axes of q", "BSND", _PLAIN_LAYOUTS),
    Attr("layout_kv", "string", "the axes of k and v", "BSND", _PLAIN_LAYOUTS + PAGED_LAYOUTS),
    Attr("layout_out", "string", "the axes of attn_out", "BSND", _PLAIN_LAYOUTS),
)

SIGNATURE = Signature(
    inputs=[
        Port("q", "the queries, in layout_q"),
        Port("k", "the keys, in layout_kv"),
        Port("v", "the values, shaped like k"),
        Port("block_table", "[B, pages of a sequence], for a paged cache", False, _INT32),
        Port("cu_seqlens_q", "[B + 1] running totals, for a TND query", False, _INT32),
        Port("cu_seqlens_kv", "[B + 1] running totals, for TND keys", False, _INT32),
        Port("seqused_q", "[B] lengths of the queries", False, _INT32),
        Port("seqused_kv", "[B] lengths of the keys; a paged cache needs it", False, _INT32),
        Port("sinks", "declared by this release, but not supported", False, ("float32",)),
        Port("attn_mask", "[2048, 2048], unless mask_mode is 0", False, ("int8",)),
        Port("metadata", "the output of FlashAttnMetadata, of any length", True, _INT32),
    ],
    outputs=[
        Port("attn_out", "the result, in layout_out"),
        Port("softmax_lse", "the log-sum-exp of each query row", False, ("float32",)),
    ],
    attrs=[
        Attr("softmax_scale", "float", "the factor of Q K^T, stored as it is, even if 0", 0.0),
        *SHARED_ATTRS,
        Attr("return_softmax_lse", "int", "1 asks for softmax_lse", 0, (0, 1)),
    ],
    rows={FAMILY: [Row((dtype,) * 4) for dtype in ("float16", "bfloat16")]},
)
