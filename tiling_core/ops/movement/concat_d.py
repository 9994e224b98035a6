"""ConcatD: tensors joined along an axis that is an attribute."""

from tiling_core.declare.examples import A5_PART, request, tensor
from tiling_core.declare.operator import Operator
from tiling_core.declare.recorded import any_axis, input_count
from tiling_core.declare.signature import Attr, Row, Signature
from tiling_core.engines.movement import CLOSED, axis_from_attr
from tiling_core.ops.movement import GROUP
from tiling_core.ops.movement._concat import tiler

_ROWS = [Row((dtype, dtype)) for dtype in (*tiler.JOINED_DTYPES, "float4_e1m2", "float4_e2m1")]

OPERATOR = Operator(
    name="ConcatD",
    summary="Join tensors along an axis that is given as an attribute.",
    group=GROUP,
    notes=f"{tiler.NOTES} 4-bit floats move in pairs, so the tiling counts bytes of them.",
    signature=Signature(
        inputs=[tiler.X],
        outputs=[tiler.Y],
        attrs=[Attr("concat_dim", "int", tiler.AXIS_MEANING), tiler.COUNT],
    ),
    tilers=[tiler.joining_tiler(_ROWS, axis_from_attr)],
    closed=CLOSED,
    deduce=[any_axis("concat_dim"), input_count("N")],
    examples={
        "DeepSeek-V3: the plain and the rotary part of each head": request(
            A5_PART,
            {"x": [tensor("bfloat16", 4096, 128, 128), tensor("bfloat16", 4096, 128, 64)]},
            concat_dim=-1,
        ),
        "Llama 3 8B: one more token in a KV cache": request(
            A5_PART,
            {"x": [tensor("bfloat16", 1, 8, 2047, 128), tensor("bfloat16", 1, 8, 1, 128)]},
            concat_dim=2,
        ),
    },
)
