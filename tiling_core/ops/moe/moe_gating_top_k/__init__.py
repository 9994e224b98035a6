"""MoeGatingTopK: a router's logits become each token's experts and their weights."""

from tiling_core.declare.examples import A2_PART, A5_PART, Request, request, tensor
from tiling_core.declare.operator import Operator
from tiling_core.declare.recorded import last_output_length
from tiling_core.declare.signature import Attr, Port, Signature
from tiling_core.ops.moe import GROUP
from tiling_core.ops.moe.moe_gating_top_k.tilers import A2_TILER, A5_TILER

_SIGNATURE = Signature(
    inputs=[
        Port("x", "the router's logits, [tokens, experts]"),
        Port("bias", "added to the scores when choosing, [experts]", required=False),
    ],
    outputs=[
        Port("y", "the weights of the experts kept, [tokens, k]"),
        Port("expert_idx", "the experts kept, [tokens, k]"),
        Port("out", "every expert's score, written with out_flag"),
    ],
    attrs=[
        Attr("k", "int", "experts to keep for a token"),
        Attr("k_group", "int", "groups to keep before choosing experts", 1),
        Attr("group_count", "int", "equal groups that the experts form", 1),
        Attr("group_select_mode", "int", "a group scores its best (0) or best two (1)", 0, (0, 1)),
        Attr("renorm", "int", "1 to make the kept weights add up to 1", 0, (0, 1)),
        Attr("norm_type", "int", "0 softmax, 1 sigmoid, 2 softplus (Ascend950)", 0, (0, 1, 2)),
        Attr("out_flag", "bool", "whether out is written", False),
        Attr("routed_scaling_factor", "float", "multiplies the weights", 1.0),
        Attr("eps", "float", "added to the sum that divides the weights", 1e-20),
    ],
)


def _deepseek(part: str, tokens: int) -> Request:
    return request(
        part,
        {"x": tensor("bfloat16", tokens, 256), "bias": tensor("bfloat16", 256)},
        k=8,
        k_group=4,
        group_count=8,
        group_select_mode=1,
        norm_type=1,
        routed_scaling_factor=2.5,
    )


OPERATOR = Operator(
    name="MoeGatingTopK",
    summary="Score each token's experts and keep the best k, optionally from the best groups.",
    group=GROUP,
    notes="vllm-ascend launches CANN's operator on Ascend950, but its own build of it on A2 and "
    "A3, whose bytes may differ. An empty tensor is not covered.",
    signature=_SIGNATURE,
    tilers=[A2_TILER, A5_TILER],
    deduce=[last_output_length("k")],
    examples={
        "Qwen3-30B-A3B, a decode step of 12 tokens": request(
            A2_PART, {"x": tensor("bfloat16", 12, 128)}, k=8, renorm=1
        ),
        "DeepSeek-V3, 256 tokens on A2": _deepseek(A2_PART, 256),
        "DeepSeek-V3, 4096 tokens on Ascend950": _deepseek(A5_PART, 4096),
    },
)
