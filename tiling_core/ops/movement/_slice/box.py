"""The box that a slice copies out of x, after neighbouring axes have been fused."""

from collections.abc import Sequence
from typing import NamedTuple

from tiling_core.engines.shapes import shown
from tiling_core.model.errors import refuse
from tiling_core.model.hardware import BLOCK_BYTES
from tiling_core.model.tensors import Shape, Tensor, show_shape
from tiling_core.model.wording import counted
from tiling_core.ops.movement._axes import MAX_AXES, volumes_of

# A block move pays from this many bytes in a row.
LONG_ROW_BYTES = 64


class Range(NamedTuple):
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


class Box(NamedTuple):
    """`span` is the stretch of input that one output row touches, in elements."""

    inputs: Shape
    outputs: Shape
    begins: Shape
    steps: Shape
    input_volumes: Sequence[int]
    output_volumes: Sequence[int]
    rank: int
    span: int
    element_bytes: int
    begins_are_known: bool

    @property
    def elements(self) -> int:
        return self.output_volumes[0]

    @property
    def output_bytes(self) -> int:
        return self.output_volumes[0] * self.element_bytes

    @property
    def row_bytes(self) -> int:
        return self.outputs[-1] * self.element_bytes

    @property
    def input_row_bytes(self) -> int:
        return self.inputs[-1] * self.element_bytes

    @property
    def last_step(self) -> int:
        """The distance between neighbours in a row, whichever way it runs."""
        return abs(self.steps[-1])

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
    inputs, outputs, begins, _, steps = zip(*ranges, strict=True)
    return Box(
        inputs=inputs,
        outputs=outputs,
        begins=begins,
        steps=steps,
        input_volumes=volumes_of(inputs),
        output_volumes=volumes_of(outputs),
        rank=len(ranges),
        span=(outputs[-1] - 1) * abs(steps[-1]) + 1,
        element_bytes=element_bytes,
        begins_are_known=begins_are_known,
    )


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
