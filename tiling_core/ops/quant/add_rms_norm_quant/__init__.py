"""AddRmsNormQuant: AddRmsNorm, quantised once or twice with given scales."""

from tiling_core.declare.examples import A2_PART, A5_PART, Request, request, tensor
from tiling_core.declare.operator import Operator
from tiling_core.declare.recorded import output_dtype
from tiling_core.declare.signature import Attr, Port, Signature
from tiling_core.ops.quant import GROUP
from tiling_core.ops.quant._dtypes import dst_type
from tiling_core.ops.quant.add_rms_norm_quant import a2, a5


def _example(part: str, tokens: int, hidden: int) -> Request:
    x, column = tensor("bfloat16", tokens, hidden), tensor("bfloat16", hidden)
    inputs = {"x1": x, "x2": x, "gamma": column, "scales1": column, "zero_points1": column}
    return request(part, inputs)


OPERATOR = Operator(
    name="AddRmsNormQuant",
    summary="Add two tensors, apply RmsNorm, and quantise the result with given scales.",
    group=GROUP,
    notes=(
        "Before Ascend950, CANN remembers: once a process has tiled a call with `scales2` or "
        "`beta`, its calls without them go on using that call's tile lengths, which changes "
        "`ubFactor` and may change the key. This service gives the bytes of a first call, so a "
        "dump from a long-running process may differ."
    ),
    signature=Signature(
        inputs=[
            Port("x1", "the values"),
            Port("x2", "what is added to x1, in its shape"),
            Port("gamma", "the weights, in the shape of the trailing axes that are normalised"),
            Port("scales1", "the scales of y1, one for each element of gamma"),
            Port("scales2", "the scales of y2, in the shape of scales1", required=False),
            Port("zero_points1", "the offsets of y1, in the shape of scales1", required=False),
            Port("zero_points2", "the offsets of y2, in the shape of scales1", required=False),
            Port("beta", "what is added after the weights, in their shape", required=False),
        ],
        outputs=[
            Port("y1", "the result, quantised with scales1"),
            Port("y2", "the result, quantised with scales2; [1] without those"),
            Port("x", "the sum of x1 and x2"),
        ],
        attrs=[
            Attr("axis", "int", "the axis of the scales, which the tiler never reads", -1),
            Attr("epsilon", "float", "added to the mean square", 1e-6),
            Attr("div_mode", "bool", "whether to divide by the scales, not multiply", True),
            dst_type(a5.RESULTS),
        ],
        other_formats="no_kernel",
    ),
    tilers=[a2.TILER, a5.TILER],
    deduce=[output_dtype("dst_type")],
    examples={
        "Qwen3-30B-A3B, 2048 tokens": _example(A2_PART, 2048, 2048),
        "DeepSeek-V3, a decode step of 32 tokens": _example(A2_PART, 32, 7168),
        "DeepSeek-V3, 4096 tokens on Ascend950": _example(A5_PART, 4096, 7168),
    },
)
