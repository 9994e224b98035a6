"""MoeFinalizeRoutingV2: the way back from the experts on Ascend950."""

from tiling_core.declare.examples import A5_PART, Request, request, tensor
from tiling_core.declare.operator import Operator
from tiling_core.declare.signature import Attr, Port, Signature
from tiling_core.model.platforms import A2, A3, ASCEND_310P, KIRIN
from tiling_core.ops.moe import GROUP
from tiling_core.ops.moe.moe_finalize_routing_v2.problem import (
    MODES,
    NO_RANGE,
    SPECIAL_INPUTS,
    SPECIAL_RANGES,
)
from tiling_core.ops.moe.moe_finalize_routing_v2.tiler import TILER

_SIGNATURE = Signature(
    inputs=[
        Port("expanded_x", "the experts' outputs, [rows, hidden] or [experts, capacity, hidden]"),
        Port("expanded_row_idx", "the row of each token's each expert, [tokens * k]"),
        Port("x1", "a residual, [tokens, hidden]", required=False),
        Port("x2", "a second residual, which needs x1", required=False),
        Port("bias", "added to each expert's rows, [experts, hidden]", required=False),
        Port("scales", "the weights, [tokens, k]; without them k is 1", required=False),
        Port("expert_idx", "each token's experts, [tokens, k], for bias", required=False),
        *(
            Port(name, "for special experts; not covered", required=False)
            for name in SPECIAL_INPUTS
        ),
    ],
    outputs=[Port("y", "the sums, [tokens, hidden]")],
    attrs=[
        Attr(
            "drop_pad_mode",
            "int",
            "1 and 3 pad each expert to a capacity; 2 and 3 list the indexes token by token",
            0,
            tuple(MODES),
        ),
        *(
            Attr(name, "list_int", "special experts; only [-1, -1] is covered", NO_RANGE)
            for name in SPECIAL_RANGES
        ),
    ],
)


def _example(tokens: int, hidden: int, **residuals: object) -> Request:
    inputs = {
        "expanded_x": tensor("bfloat16", 8 * tokens, hidden),
        "expanded_row_idx": tensor("int32", 8 * tokens),
        "scales": tensor("bfloat16", tokens, 8),
    }
    return request(A5_PART, inputs | residuals, drop_pad_mode=2)


OPERATOR = Operator(
    name="MoeFinalizeRoutingV2",
    summary="Add up each token's expert outputs, with weights, biases and residuals.",
    group=GROUP,
    notes="`aclnnMoeTokenUnpermute` launches this on Ascend950, with `drop_pad_mode` 2 and `probs` "
    "as `scales`. Zero, copy and constant experts, and empty tensors, are not covered.\n\n"
    "Under the keys from 20000 to 20032, CANN leaves five members as they were in its buffer. "
    "They are 0 here, as in a first call; a dump from a long-running process may hold earlier "
    "figures.",
    signature=_SIGNATURE,
    tilers=[TILER],
    unbuilt=[ASCEND_310P, A2, A3, *KIRIN],
    examples={
        "Qwen3-30B-A3B, a prefill of 2048 tokens": _example(2048, 2048),
        "DeepSeek-V3, 512 tokens with the shared expert's output": _example(
            512, 7168, x1=tensor("bfloat16", 512, 7168)
        ),
    },
)
