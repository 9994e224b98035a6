"""RopeWithSinCosCache, which has one tiler for A2, A3 and Ascend950."""

from tiling_core.declare.examples import A2_PART, A5_PART, Request, request, tensor
from tiling_core.declare.operator import Operator
from tiling_core.declare.signature import Attr, Port, Signature
from tiling_core.model.platforms import KIRIN
from tiling_core.ops.cache import GROUP
from tiling_core.ops.cache.rope_with_sin_cos_cache.tiler import TILER

_NOTES = """\
This is `torch_npu.npu_mrope`. The tiler takes the heads from the attributes, and only the number \
of tokens from `queryIn`. For contiguous tensors, aclnn sets `qStride` to `numQHeads * headSize` \
and `kStride` to `numKHeads * headSize`."""


def _qwen3(part: str, tokens: int) -> Request:
    query_heads, key_heads, head_size = 32, 8, 128
    inputs = {
        "positions": tensor("int64", tokens),
        "queryIn": tensor("bfloat16", tokens, query_heads * head_size),
        "keyIn": tensor("bfloat16", tokens, key_heads * head_size),
        "cosSinCache": tensor("bfloat16", 40960, head_size),
    }
    return request(
        part,
        inputs,
        numQHeads=query_heads,
        numKHeads=key_heads,
        headSize=head_size,
        qStride=query_heads * head_size,
        kStride=key_heads * head_size,
    )


OPERATOR = Operator(
    name="RopeWithSinCosCache",
    summary="Rotate query and key by each token's row in a table of cosines and sines.",
    group=GROUP,
    notes=_NOTES,
    signature=Signature(
        inputs=[
            Port("positions", "each token's row in the table"),
            Port("queryIn", "[tokens, numQHeads * headSize]"),
            Port("keyIn", "[tokens, numKHeads * headSize]"),
            Port("cosSinCache", "the table: [positions, channels that turn]"),
        ],
        outputs=[Port("queryOut", "queryIn, rotated"), Port("keyOut", "keyIn, rotated")],
        attrs=[
            Attr("numQHeads", "int", "heads of queryIn"),
            Attr("numKHeads", "int", "heads of keyIn"),
            Attr("headSize", "int", "channels in a head"),
            Attr(
                "mropeSection",
                "list_int",
                "pairs of channels for each of 3 or 4 axes of position; zeros for one axis",
                default=[0, 0, 0],
            ),
            Attr("qStride", "int", "elements between two tokens of queryIn", default=0),
            Attr("kStride", "int", "elements between two tokens of keyIn", default=0),
            Attr("isNeoxStyle", "bool", "true pairs halves, and false neighbours", default=True),
            Attr("cacheMode", "int", "how the sections lie in a row of the table", default=0),
        ],
    ),
    tilers=[TILER],
    unbuilt=KIRIN,
    examples={
        "Qwen3-8B, a prefill of 512 tokens": _qwen3(A2_PART, 512),
        "Qwen3-8B, a decode step of 16 tokens on Ascend950": _qwen3(A5_PART, 16),
    },
)
