"""ArgMinWithValue: the smallest element along an axis, and its place."""

from tiling_core.declare.examples import A5_PART, request, tensor
from tiling_core.ops.reduce._arg_max.operators import place_and_value_of

OPERATOR = place_and_value_of(
    "smallest",
    name="ArgMinWithValue",
    examples={
        "Llama 3 8B: each channel's least activation, for calibration": request(
            A5_PART, {"x": tensor("bfloat16", 2048, 4096)}, dimension=0
        )
    },
)
