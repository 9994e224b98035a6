"""Warnings: the bytes are upstream's, but something is wrong with them or with the launch."""

from typing import NamedTuple, TypedDict


class WarningItem(TypedDict):
    """One warning as users see it."""

    code: str
    message: str


class Hazard(NamedTuple):
    """A kind of warning. Its code is stable, and its meaning is what the docs list."""

    code: str
    meaning: str

    def warning(self, message: str) -> WarningItem:
        return {"code": self.code, "message": message}


VALUE_WRAPPED = Hazard(
    "value_wrapped", "A figure does not fit its C type, and only its low bits are kept."
)
WORK_NOT_COVERED = Hazard(
    "work_not_covered", "The cores' shares do not add up to the work: some is skipped or overrun."
)
BLOCK_DIM_ZERO = Hazard("block_dim_zero", "Block dim is 0, and the runtime rejects such a launch.")
NO_PREBUILT_KERNEL = Hazard(
    "no_prebuilt_kernel", "The tiler accepts this, but CANN's open source builds no kernel for it."
)
OUTPUT_DIFFERS = Hazard("output_differs", "A given output is not the one that would be inferred.")
VALUE_CHANGED = Hazard(
    "value_changed",
    "Upstream's conversion stores another number than the one given, such as a finite number "
    "for a float16 infinity.",
)
TILE_EXCEEDS_UB = Hazard(
    "tile_exceeds_ub", "The buffers that the tiling asks for do not fit the unified buffer."
)
READS_PAST_INPUT = Hazard(
    "reads_past_input", "The kernel would read more elements than an input has."
)
SHAPE_MISMATCH = Hazard(
    "shape_mismatch",
    "A tensor does not have the shape that the kernel assumes, and the tiler does not check it.",
)
EMPTY_LAUNCH = Hazard("empty_launch", "A core is launched although there are no elements.")
INPUT_IGNORED = Hazard("input_ignored", "The tiler accepts an input that then has no effect.")
ATTR_IGNORED = Hazard(
    "attr_ignored", "The tiler accepts an attribute's value, but tiles as if it had another."
)

# What the shared stages may say of any operator.
COMMON_HAZARDS = (VALUE_WRAPPED, WORK_NOT_COVERED, OUTPUT_DIFFERS, BLOCK_DIM_ZERO)
