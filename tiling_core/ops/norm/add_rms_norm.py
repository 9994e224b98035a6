"""AddRmsNorm: a residual connection and the RmsNorm after it."""

from tiling_core.ops.norm._add_rms import declare
from tiling_core.ops.norm._add_rms.rules import Variant

OPERATOR = declare(
    "AddRmsNorm",
    "RmsNorm of x1 + x2, which also returns that sum.",
    Variant(result="y", total="x", has_short_kernels=True),
)
