"""DequantSwigluQuant: all that lies between the two quantised matmuls of a feed-forward block."""

from tiling_core.declare.examples import A2_PART, A5_PART, Request, request, tensor
from tiling_core.declare.operator import Operator
from tiling_core.declare.recorded import any_axis, one_of, output_dtype
from tiling_core.declare.signature import Attr, Port, Signature
from tiling_core.ops.quant import GROUP
from tiling_core.ops.quant._dtypes import dst_type
from tiling_core.ops.quant.dequant_swiglu_quant import a2, a5
from tiling_core.ops.quant.dequant_swiglu_quant.a5.rules import RESULTS
from tiling_core.ops.quant.dequant_swiglu_quant.problem import DYNAMIC, STATIC

_ROUNDINGS = "on Ascend950: rint; round for hifloat8; for float4 also round, floor, ceil or trunc"


def _example(part: str, rows: int, intermediate: int, experts: int = 0) -> Request:
    inputs = {
        "x": tensor("int32", rows, 2 * intermediate),
        "weight_scale": tensor("float32", experts or 1, 2 * intermediate),
        "activation_scale": tensor("float32", rows),
    }
    if experts:
        inputs["group_index"] = tensor("int64", experts)
    return request(part, inputs, activate_left=True, quant_mode=DYNAMIC)


OPERATOR = Operator(
    name="DequantSwigluQuant",
    summary="Scale a matmul's int32 result to floats, apply SwiGlu, and quantise it again.",
    group=GROUP,
    notes=(
        "The counts in `group_index` are read on the device, so with groups `/explain` gives the "
        "rule that divides the rows, and no shares. Keys such as 10010 mean another struct on "
        "Ascend950 than before it, so give `/decode` the platform."
    ),
    signature=Signature(
        inputs=[
            Port("x", "both halves of SwiGlu's input: int32 to dequantise, or 16-bit floats"),
            Port("weight_scale", "a scale for each column of an int32 x", required=False),
            Port("activation_scale", "a scale for each row of an int32 x", required=False),
            Port("bias", "what is added to each column of an int32 x", required=False),
            Port("quant_scale", "the scales of y if static, or its smoothing", required=False),
            Port("quant_offset", "the offsets of y, if static", required=False),
            Port("group_index", "each expert's count of rows, or pairs of both", required=False),
        ],
        outputs=[
            Port("y", "the quantised result: x with one axis halved"),
            Port("scale", "the scale found for each row, if dynamic"),
        ],
        attrs=[
            Attr("activate_left", "bool", "whether the first half is the gate", False),
            Attr("quant_mode", "string", "static for given scales, dynamic to find them", STATIC),
            dst_type(RESULTS),
            Attr("round_mode", "string", _ROUNDINGS, "rint"),
            Attr("activate_dim", "int", "the axis to halve; before Ascend950, the last", -1),
            Attr("swiglu_mode", "int", "1 for the clamped variant, with interleaved halves", 0),
            Attr("clamp_limit", "float", "the bound of the clamped variant", 7.0),
            Attr("glu_alpha", "float", "the factor inside its sigmoid", 1.702),
            Attr("glu_bias", "float", "what it adds to the linear half", 1.0),
        ],
        other_formats="no_kernel",
    ),
    tilers=[a2.TILER, a5.TILER],
    deduce=[
        output_dtype("dst_type"),
        one_of("quant_mode", "dynamic", "static"),
        any_axis("activate_dim"),
    ],
    examples={
        "DeepSeek-V3, the shared expert on 1024 tokens": _example(A2_PART, 1024, 2048),
        "Qwen3-30B-A3B, 2048 tokens routed to 8 of 128 experts": _example(A2_PART, 16384, 768, 128),
        "DeepSeek-V3, the shared expert on Ascend950": _example(A5_PART, 1024, 2048),
        "DeepSeek-V3, a decode step over 256 experts on Ascend950": _example(
            A5_PART, 256, 2048, 256
        ),
    },
)
