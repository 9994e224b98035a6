"""ArgMaxV2: the place of the largest element along an axis."""

from tiling_core.declare.examples import A5_PART, constant, request, tensor
from tiling_core.ops.reduce._arg_max.operators import place_of

OPERATOR = place_of(
    "largest",
    name="ArgMaxV2",
    examples={
        "Llama 3 8B: greedy sampling of 8 tokens": request(
            A5_PART,
            {"x": tensor("float32", 8, 128256), "dimension": constant("int64", -1)},
            dtype=9,
        )
    },
)
