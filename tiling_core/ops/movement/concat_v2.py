"""ConcatV2: tensors joined along an axis that is the last input."""

from tiling_core.declare.examples import A5_PART, constant, request, tensor
from tiling_core.declare.operator import Operator
from tiling_core.declare.recorded import any_axis, input_count
from tiling_core.declare.signature import Row, Signature
from tiling_core.engines.movement import CLOSED, INDEX_DTYPES, axis_from_input
from tiling_core.ops.movement import GROUP
from tiling_core.ops.movement._concat import tiler

_ROWS = [Row((dtype, index, dtype)) for index in INDEX_DTYPES for dtype in tiler.JOINED_DTYPES]
_TOKENS = [tensor("float16", 64, 1, 768), tensor("float16", 64, 196, 768)]

OPERATOR = Operator(
    name="ConcatV2",
    summary="Join tensors along an axis that is given as the last input.",
    group=GROUP,
    notes=tiler.NOTES,
    signature=Signature(inputs=[tiler.X, tiler.AXIS], outputs=[tiler.Y], attrs=[tiler.COUNT]),
    tilers=[tiler.joining_tiler(_ROWS, axis_from_input)],
    closed=CLOSED,
    deduce=[any_axis("concat_dim"), input_count("N")],
    examples={
        "ViT-B/16: the class token before the patches": request(
            A5_PART, {"x": _TOKENS, "concat_dim": constant("int32", 1)}
        )
    },
)
