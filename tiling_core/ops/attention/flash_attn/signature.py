"""FlashAttn's tensors and attributes."""

from tiling_core.declare.signature import Attr, Port, Signature
from tiling_core.ops.attention._flash.attrs import SHARED_ATTRS

_INT32 = ("int32",)

SIGNATURE = Signature(
    inputs=[
        Port("q", "the queries, in layout_q"),
        Port("k", "the keys, in layout_kv"),
        Port("v", "the values, shaped like k"),
        Port(
            "block_table",
            "[B, pages of a sequence], for a paged cache",
            required=False,
            dtypes=_INT32,
        ),
        Port(
            "cu_seqlens_q", "[B + 1] running totals, for a TND query", required=False, dtypes=_INT32
        ),
        Port(
            "cu_seqlens_kv", "[B + 1] running totals, for TND keys", required=False, dtypes=_INT32
        ),
        Port("seqused_q", "[B] lengths of the queries", required=False, dtypes=_INT32),
        Port(
            "seqused_kv",
            "[B] lengths of the keys; a paged cache needs it",
            required=False,
            dtypes=_INT32,
        ),
        Port(
            "sinks",
            "declared by this release, but not supported",
            required=False,
            dtypes=("float32",),
        ),
        Port("attn_mask", "[2048, 2048], unless mask_mode is 0", required=False, dtypes=("int8",)),
        Port("metadata", "the output of FlashAttnMetadata, of any length", dtypes=_INT32),
    ],
    outputs=[
        Port("attn_out", "the result, in layout_out"),
        Port(
            "softmax_lse", "the log-sum-exp of each query row", required=False, dtypes=("float32",)
        ),
    ],
    attrs=[
        Attr("softmax_scale", "float", "the factor of Q K^T, stored as it is, even if 0", 0.0),
        *SHARED_ATTRS,
        Attr("return_softmax_lse", "int", "1 asks for softmax_lse", 0, (0, 1)),
    ],
)
