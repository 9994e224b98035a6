"""ArgMaxWithValue: the largest element along an axis, and its place."""

from tiling_core.declare.examples import A5_PART, request, tensor
from tiling_core.ops.reduce._arg_max.operators import place_and_value_of

OPERATOR = place_and_value_of(
    "largest",
    name="ArgMaxWithValue",
    examples={
        "Llama 3 8B: the largest logit of 4096 tokens": request(
            A5_PART, {"x": tensor("bfloat16", 4096, 128256)}, dimension=-1
        )
    },
)
