"""ArgMin: the place of the smallest element along an axis."""

from tiling_core.declare.examples import A5_PART, constant, request, tensor
from tiling_core.ops.reduce._arg_max.operators import place_of

OPERATOR = place_of(
    "smallest",
    name="ArgMin",
    examples={
        "VQGAN: the nearest of 16384 codes for 256 patches": request(
            A5_PART,
            {"x": tensor("float32", 256, 16384), "dimension": constant("int64", 1)},
            dtype=9,
        )
    },
)
