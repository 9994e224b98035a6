"""AscendQuantV2: round(x * scale + offset)."""

from tiling_core.declare.examples import A2_PART, A5_PART, request, tensor
from tiling_core.declare.operator import Operator
from tiling_core.declare.recorded import one_of, output_dtype
from tiling_core.declare.signature import Attr, Port, Signature
from tiling_core.model.platforms import ASCEND_310P
from tiling_core.ops.quant import GROUP
from tiling_core.ops.quant._dtypes import dst_type
from tiling_core.ops.quant.ascend_quant_v2 import a2, a5

_ROUNDINGS = "round; for an integer y also floor, ceil or trunc, and for hifloat8 hybrid"


def _inputs(tokens: int, hidden: int) -> dict[str, object]:
    column = tensor("bfloat16", hidden)
    return {"x": tensor("bfloat16", tokens, hidden), "scale": column, "offset": column}


OPERATOR = Operator(
    name="AscendQuantV2",
    summary="Quantise with a given scale and offset.",
    group=GROUP,
    notes="Block dim is always the number of vector cores; `numCore` says how many get work.",
    signature=Signature(
        inputs=[
            Port("x", "the values"),
            Port("scale", "what x is multiplied by: one value, or one for each index of axis"),
            Port("offset", "what is then added, in the shape of scale", required=False),
        ],
        outputs=[Port("y", "the quantised values")],
        attrs=[
            Attr("sqrt_mode", "bool", "whether scale is a square root, to be applied twice", False),
            Attr("round_mode", "string", _ROUNDINGS, "round"),
            dst_type(a5.RESULTS),
            Attr("axis", "int", "the axis that scale runs along: one of the last two", -1),
        ],
        other_formats="no_kernel",
    ),
    tilers=[a2.TILER, a5.TILER],
    unbuilt=[ASCEND_310P],
    deduce=[output_dtype("dst_type"), one_of("axis", -1, -2)],
    examples={
        "DeepSeek-V3, a decode step of 16 tokens": request(A2_PART, _inputs(16, 7168)),
        "Qwen3-30B-A3B, 2048 tokens": request(A2_PART, _inputs(2048, 2048)),
        "DeepSeek-V3, 4096 tokens on Ascend950": request(A5_PART, _inputs(4096, 7168)),
    },
)
