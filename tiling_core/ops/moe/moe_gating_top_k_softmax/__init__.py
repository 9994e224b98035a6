"""MoeGatingTopKSoftmax: the plain router, a softmax and then the best k."""

from tiling_core.declare.examples import A2_PART, A5_PART, Request, request, tensor
from tiling_core.declare.operator import Operator
from tiling_core.declare.recorded import last_output_length
from tiling_core.declare.signature import Attr, Port, Signature
from tiling_core.model.platforms import ASCEND_310P
from tiling_core.ops.moe import GROUP
from tiling_core.ops.moe.moe_gating_top_k_softmax import a2, a5


def _qwen3(part: str, tokens: int) -> Request:
    return request(part, {"x": tensor("bfloat16", tokens, 128)}, k=8)


OPERATOR = Operator(
    name="MoeGatingTopKSoftmax",
    summary="Take a softmax over the experts, and keep each token's best k.",
    group=GROUP,
    notes="On A2 and A3, a row that does not fit the UB (about 7,000 experts; keys 6 to 8) is not "
    "covered.",
    signature=Signature(
        inputs=[
            Port("x", "the router's logits, [tokens, experts] or [batch, tokens, experts]"),
            Port("finished", "true for each token that needs no experts", required=False),
        ],
        outputs=[
            Port("y", "the weights of the experts kept"),
            Port("expert_idx", "the experts kept"),
            Port("row_idx", "a number for each choice: j * tokens + t for token t's j-th expert"),
        ],
        attrs=[Attr("k", "int", "experts to keep for a token")],
    ),
    tilers=[a2.TILER, a5.TILER],
    unbuilt=[ASCEND_310P],
    deduce=[last_output_length("k")],
    examples={
        "Qwen3-30B-A3B, a prefill of 2048 tokens on A2": _qwen3(A2_PART, 2048),
        "Qwen3-30B-A3B, a prefill of 4096 tokens on Ascend950": _qwen3(A5_PART, 4096),
        "Qwen3-Next-80B-A3B, 10 of 512 experts": request(
            A2_PART, {"x": tensor("bfloat16", 4096, 512)}, k=10
        ),
    },
)
