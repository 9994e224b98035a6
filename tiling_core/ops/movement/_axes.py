"""What the slices, Transpose and BroadcastTo share, as they walk a tensor axis by axis."""

from collections.abc import Sequence

# The slots of a struct's array with one figure for each axis.
MAX_AXES = 8
# How many axes one element DMA can walk.
DMA_AXES = 5
# What the operators that walk axes with that DMA all have kernels for.
DTYPES = (
    "int8", "uint8", "int16", "uint16", "int32", "uint32", "int64", "uint64", "float32", "float16",
    "bfloat16", "bool", "hifloat8", "float8_e5m2", "float8_e4m3fn",
)  # fmt: skip


def volumes_of(shape: Sequence[int]) -> list[int]:
    """Count the elements from each axis inward, and add a 1: [2, 3, 4] -> [24, 12, 4, 1].

    So the stride of axis i is item i + 1.
    """
    volume, volumes = 1, [1]
    for length in shape[::-1]:
        volume *= length
        volumes.append(volume)
    return volumes[::-1]


def filled(figures: Sequence[int], slots: int, spare: int = 1) -> list[int]:
    """Fill up an array whose spare slots are not zero."""
    return [*figures] + [spare] * (slots - len(figures))
