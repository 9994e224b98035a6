"""FlashAttn: softmax(scale * Q K^T + mask) V. Its modules load when it is first asked for."""

from tiling_core.ops import declared_in

OPERATORS = {"FlashAttn": declared_in(f"{__name__}.declaration")}
