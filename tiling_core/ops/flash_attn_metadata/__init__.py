"""FlashAttnMetadata: FlashAttn's scheduler. It and NumPy load when it is first asked for."""

from tiling_core.ops import declared_in

OPERATORS = {"FlashAttnMetadata": declared_in(f"{__name__}.declaration")}
