"""The members that describe a batch, on every chip."""

from tiling_core.ops.matmul._product.problem import BATCH_RANK, BatchAxes
from tiling_core.wire.scalars import UINT32
from tiling_core.wire.structs import Member

_TENSORS = (("a", "x1"), ("b", "x2"), ("c", "y"))


def batch_counts(batch: str) -> list[Member]:
    """`batch` is the path to a `Batch`."""
    return [
        Member(UINT32, f"{letter}BatchDimAll", f"matrices in {name}", f"{batch}.{name}")
        for letter, name in _TENSORS
    ]


def batch_axes(batch: str) -> list[Member]:
    return [
        Member(
            UINT32,
            f"{letter}BatchDim{axis}",
            f"batch axis {axis} of {name}, whose axes are padded in front with ones",
            batch_axis(batch, name, axis),
        )
        for axis in range(BATCH_RANK)
        for letter, name in _TENSORS
    ]


def batch_axis(batch: str, tensor: str, axis: int) -> str:
    return f"{batch}.{tensor}_axes.{BatchAxes._fields[axis]}"
