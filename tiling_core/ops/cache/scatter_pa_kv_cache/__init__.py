"""ScatterPaKvCache, with one tiler for each generation of vector unit."""

from tiling_core.declare.examples import A2_PART, A3_PART, A5_PART, Request, request, tensor
from tiling_core.declare.operator import Operator
from tiling_core.declare.recorded import one_of
from tiling_core.declare.signature import Attr, Port, Signature
from tiling_core.ops.cache import GROUP
from tiling_core.ops.cache.scatter_pa_kv_cache import a2, a5

_NOTES = """\
`key` and `value` are [T, N, D]: tokens, heads and head size. A cache has Bn pages of Bs slots.

| A cache is | With |
|---|---|
| [Bn, Bs, N, D] | the default modes. On A2 and A3, a `value_cache` of shape [] writes keys only |
| [Bn, N * D / D0, Bs, D0] or [Bn, N, D / D0, Bs, D0] | `cache_mode` `PA_NZ`. D0 elements make 32 \
bytes, and the tensor's `format` stays plain |
| [Bn, N, Bs, D] | `scatter_mode` `NHSD`, on A2 and A3 |

The modes `Alibi`, `Rope`, `Omni` and `Nct` are not covered, and only they read the optional \
inputs, `strides` and `offsets`. Profiles show an absent input as an int64 scalar; omit it."""

_PAGES, _SLOTS = 2048, 128


def _example(part: str, tokens: int, heads: int, head_size: int) -> Request:
    new = tensor("bfloat16", tokens, heads, head_size)
    cache = tensor("bfloat16", _PAGES, _SLOTS, heads, head_size)
    inputs = {"key": new, "key_cache": cache, "slot_mapping": tensor("int32", tokens)}
    return request(part, inputs | {"value": new, "value_cache": cache})


_LATENT_INPUTS = {
    "key": tensor("bfloat16", 2048, 1, 512),
    "key_cache": tensor("bfloat16", _PAGES, 32, _SLOTS, 16),
    "slot_mapping": tensor("int32", 2048),
    "value": tensor("bfloat16", 2048, 1, 64),
    "value_cache": tensor("bfloat16", _PAGES, 4, _SLOTS, 16),
}

OPERATOR = Operator(
    name="ScatterPaKvCache",
    summary="Write each new token's key and value into its slot of a paged KV cache.",
    group=GROUP,
    notes=_NOTES,
    signature=Signature(
        inputs=[
            Port("key", "the new keys: [tokens, heads, head size]"),
            Port("key_cache", "the pages of keys"),
            Port("slot_mapping", "the slot of each token"),
            Port("value", "the new values: [tokens, heads, head size]"),
            Port("value_cache", "the pages of values"),
            Port("compress_lens", "for the modes that compress", required=False),
            Port("compress_seq_offset", "for the modes that compress", required=False),
            Port("seq_lens", "for the modes that compress", required=False),
        ],
        outputs=[
            Port("key_cache", "key_cache, written"),
            Port("value_cache", "the same for values"),
        ],
        attrs=[
            Attr(
                "cache_mode",
                "string",
                "how a page is laid out; empty means Norm",
                default="Norm",
                choices=("Norm", "PA_NZ", ""),
            ),
            Attr("scatter_mode", "string", "None or NHSD; not read with PA_NZ", default="None"),
            Attr("strides", "list_int", "for the mode Nct", default=[1, 1]),
            Attr("offsets", "list_int", "for the mode Nct", default=[0, 0]),
        ],
    ),
    tilers=[a2.TILER, a5.TILER],
    deduce=[one_of("scatter_mode", "None", "NHSD")],
    examples={
        "Qwen3-8B, a decode step of 16 tokens": _example(A2_PART, 16, heads=8, head_size=128),
        "DeepSeek-V3, a prefill of 2048 tokens into NZ pages": request(
            A3_PART, _LATENT_INPUTS, cache_mode="PA_NZ"
        ),
        "Qwen3-8B, a prefill of 2048 tokens on Ascend950": _example(
            A5_PART, 2048, heads=8, head_size=128
        ),
    },
)
