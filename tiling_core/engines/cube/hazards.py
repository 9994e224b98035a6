"""The warning that any tiler of the cube cores may give."""

from tiling_core.model.hazards import Hazard

BUFFER_OVERFLOW = Hazard(
    "buffer_overflow", "The blocks do not fit L0 or L1, or leave no room for one of an operand."
)
