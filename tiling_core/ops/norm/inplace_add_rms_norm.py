"""InplaceAddRmsNorm: AddRmsNorm that writes over its inputs."""

from tiling_core.ops.norm._add_rms import declare
from tiling_core.ops.norm._add_rms.rules import Variant

OPERATOR = declare(
    "InplaceAddRmsNorm",
    "AddRmsNorm that writes the result over x1 and the sum over x2.",
    Variant(result="x1", total="x2", has_short_kernels=False),
)
