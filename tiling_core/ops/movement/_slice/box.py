"""The box that a slice copies out of x, after neighbouring axes have been fused."""

from collections.abc import Sequence
from dataclasses import dataclass

from tiling_core.engines.shapes import shown
from tiling_core.model.errors import refuse
from tiling_core.model.hardware import BLOCK_BYTES
from tiling_core.model.tensors import Tensor, show_shape
from tiling_core.model.wording import counted
from tiling_core.ops.movement._axes import MAX_AXES, volumes_of

# A block move pays from this many bytes in a row.
LONG_ROW_BYTES = 64


@dataclass(slots=True)
class Range:
    """Of an axis of `length`, `taken` indexes from `begin` toward `end`, `step` apart."""

    length: int
    taken: int
    begin: int
    end: int
    step: int = 1

    @property
    def is_whole(self) -> bool:
        return self.taken == self.length

    def absorbing(self, inner: int) -> "Range":
        """Fuse a range of step 1 with the whole axis of length `inner` that follows it."""
        return Range(self.length * inner, self.taken * inner, self.begin * inner, self.end * inner)

    def with_step(self, step: int) -> "Range":
        return Range(self.length, self.taken, self.begin, self.end, step)


class Box:
    """`span` is the stretch of input that one output row touches, in elements.

    `last_step` is the distance between neighbours in a row, whichever way it runs.
    """

    def __init__(self, ranges: Sequence[Range], element_bytes: int, begins_are_known: bool) -> None:
        self.element_bytes, self.begins_are_known = element_bytes, begins_are_known
        self.rank = len(ranges)
        self.inputs: list[int] = []
        self.outputs: list[int] = []
        self.begins: list[int] = []
        self.steps: list[int] = []
        self.runs_backward = False
        for axis in ranges:
            self.inputs.append(axis.length)
            self.outputs.append(axis.taken)
            self.begins.append(axis.begin)
            self.steps.append(axis.step)
            self.runs_backward |= axis.step < 0
        self.input_volumes, self.output_volumes = volumes_of(self.inputs), volumes_of(self.outputs)
        self.elements = self.output_volumes[0]
        self.output_bytes = self.elements * element_bytes

        row = ranges[-1]
        self.row_bytes, self.input_row_bytes = row.taken * element_bytes, row.length * element_bytes
        self.last_step = abs(row.step)
        self.span = (row.taken - 1) * self.last_step + 1

    @property
    def block(self) -> int:
        return BLOCK_BYTES // self.element_bytes

    @property
    def row_volumes(self) -> list[int]:
        """The output's rows from each axis inward."""
        return volumes_of(self.outputs[:-1])

    def input_stride(self, axis: int) -> int:
        """Give the input elements from one index that is taken of an axis to the next."""
        return self.steps[axis] * self.input_volumes[axis + 1]


def box_of(
    x: Tensor, ranges: Sequence[Range], element_bytes: int, begins_are_known: bool = True
) -> Box:
    """Refuse ranges that fusing has not brought down to the axes that a kernel has."""
    if len(ranges) > MAX_AXES:
        why = (
            "after whole axes are fused with their neighbours"
            if begins_are_known
            else "as none are fused without the value of offsets"
        )
        message = (
            f"this slice of {shown(x)} has {len(ranges)} axes {why}, but {MAX_AXES} is the most; "
            "slice in two steps"
        )
        raise refuse(f"{x.pointer}/shape", message)
    return Box(ranges, element_bytes, begins_are_known)


def describe(box: Box) -> str:
    shapes = (
        f"x is {show_shape(box.inputs)} in elements of {counted(box.element_bytes, 'byte')}, and "
        f"the slice takes {show_shape(box.outputs)}"
    )
    if not box.begins_are_known:
        return f"{shapes}. The kernel reads the offsets on the device, so no axes are fused."
    steps = "" if set(box.steps) == {1} else f" in steps of {show_shape(box.steps)}"
    return (
        f"Brought to the axes that the kernel walks, {shapes} from {show_shape(box.begins)}{steps}."
    )


def short_rows(box: Box) -> str:
    """Give the reason against moving whole output rows, if there is one."""
    if box.row_bytes >= LONG_ROW_BYTES:
        return ""
    return f"an output row has {counted(box.row_bytes, 'byte')}, fewer than {LONG_ROW_BYTES}"
