"""Concat: tensors joined along an axis that is the first input."""

from tiling_core.declare.examples import A5_PART, constant, request, tensor
from tiling_core.declare.operator import Operator
from tiling_core.declare.recorded import any_axis, input_count
from tiling_core.declare.signature import Row, Signature
from tiling_core.engines.movement import CLOSED, INDEX_DTYPES, axis_from_input
from tiling_core.ops.movement import GROUP
from tiling_core.ops.movement._concat import tiler

_ROWS = [Row((index, dtype, dtype)) for index in INDEX_DTYPES for dtype in tiler.JOINED_DTYPES]

OPERATOR = Operator(
    name="Concat",
    summary="Join tensors along an axis that is given as the first input.",
    group=GROUP,
    notes=tiler.NOTES,
    signature=Signature(inputs=[tiler.AXIS, tiler.X], outputs=[tiler.Y], attrs=[tiler.COUNT]),
    tilers=[tiler.joining_tiler(_ROWS, axis_from_input)],
    closed=CLOSED,
    deduce=[any_axis("concat_dim"), input_count("N")],
    examples={
        "Llama 3 8B: the two halves of each rotated head": request(
            A5_PART,
            {"concat_dim": constant("int32", -1), "x": [tensor("bfloat16", 1, 32, 2048, 64)] * 2},
        )
    },
)
