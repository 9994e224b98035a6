"""Reading three lists and five masks as a NumPy-style index."""

from collections.abc import Sequence

from tiling_core.declare.call import Call
from tiling_core.declare.rules import shape_fault
from tiling_core.declare.scope import unbuilt
from tiling_core.engines.shapes import shown
from tiling_core.model.arith import ceil_div, unsigned
from tiling_core.model.errors import Fault, refusal, refuse
from tiling_core.model.tensors import Shape, Tensor, show_shape
from tiling_core.ops.movement._slice.box import Range

_MOST_ENTRIES = 16


def read_index(call: Call) -> tuple[list[Range], Shape]:
    """Give what is taken of each axis of x, and the shape of y."""
    x, count, attrs = call.inputs["x"], _count_entries(call), call.attrs
    steps, ellipsis, new_axes = (
        call.content("strides"),
        attrs["ellipsis_mask"],
        attrs["new_axis_mask"],
    )
    used = count - unsigned(ellipsis | new_axes, count).bit_count()
    if faults := _index_faults(x, steps, ellipsis, used):
        raise refusal(*faults)
    begins, ends = _known_bounds(call.inputs["begin"]), _known_bounds(call.inputs["end"])

    ranges: list[Range] = []
    shape: list[int] = []
    for place, step in enumerate(steps):
        bit, axis = 1 << place, len(ranges)
        if ellipsis & bit:
            whole = x.shape[axis : axis + len(x.shape) - used]
            ranges += map(whole_axis, whole)
            shape += whole
        elif new_axes & bit:
            shape.append(1)
        elif attrs["shrink_axis_mask"] & bit:
            ranges.append(_one_index(x, axis, place, begins[place], step))
        else:
            begin = None if attrs["begin_mask"] & bit else begins[place]
            end = None if attrs["end_mask"] & bit else ends[place]
            ranges.append(_stepped(x.shape[axis], begin, end, step))
            shape.append(ranges[-1].taken)
    for length in x.shape[len(ranges) :]:
        ranges.append(whole_axis(length))
        shape.append(length)
    return ranges, tuple(shape)


def whole_axis(length: int) -> Range:
    return Range(length, length, 0, length)


def _stepped(length: int, begin: int | None, end: int | None, step: int) -> Range:
    start, stop, _ = slice(begin, end, step).indices(length)
    taken = ceil_div(stop - start, step)
    return Range(length, max(taken, 0), start, stop, step)


def _count_entries(call: Call) -> int:
    inputs = call.inputs
    x, begin, end, strides = inputs["x"], inputs["begin"], inputs["end"], inputs["strides"]
    if not x.shape:
        raise refuse(*shape_fault(x, "have an axis to be sliced"))
    if _is_list(begin) and begin.shape == end.shape == strides.shape:
        return begin.shape[0]
    if wrong := [tensor for tensor in (begin, end, strides) if not _is_list(tensor)]:
        rule = f"be a list of 1 to {_MOST_ENTRIES} entries"
    else:
        wrong = [tensor for tensor in (end, strides) if tensor.shape != begin.shape]
        rule = f"be as long as begin, which is {show_shape(begin.shape)}"
    raise refusal(*(shape_fault(tensor, rule) for tensor in wrong))


def _is_list(tensor: Tensor) -> bool:
    return len(tensor.shape) == 1 and 0 < tensor.shape[0] <= _MOST_ENTRIES


def _index_faults(x: Tensor, steps: Sequence[int], ellipsis: int, used: int) -> list[Fault]:
    """`used` counts the entries that each index one axis of x."""
    faults = []
    if 0 in steps:
        message = f"entry {steps.index(0)} of strides is 0, but no step may be, even an unused one"
        faults.append(Fault("/inputs/strides/value", message))
    if ellipsis and (ellipses := unsigned(ellipsis, 64).bit_count()) > 1:
        message = f"ellipsis_mask is {ellipsis}, with {ellipses} bits set, but one is the most"
        faults.append(Fault("/attrs/ellipsis_mask", message))
    if used > len(x.shape):
        message = (
            f"begin, end and strides index {used} axes, but {shown(x)} has only {len(x.shape)}; "
            "drop an entry, or mark it in new_axis_mask"
        )
        faults.append(Fault("/inputs/begin", message))
    return faults


def _known_bounds(bounds: Tensor) -> Sequence[int]:
    if bounds.value is None:
        raise unbuilt(f"{bounds.pointer}/value", f'{bounds.name} has no "value"')
    return bounds.value


def _one_index(x: Tensor, axis: int, place: int, index: int, step: int) -> Range:
    """Read the entry at `place`, which shrink_axis_mask marks."""
    length = x.shape[axis]
    if step > 0 and -length <= index < length:
        return Range(length, 1, index % length, index % length + 1)
    marked = f"shrink_axis_mask marks entry {place}"
    if step < 0:
        message = f"{marked}, whose stride is {step}, but it must then be positive"
        raise refuse("/inputs/strides/value", message)
    rule = f"runs from {-length} to {length - 1}" if length else "is empty"
    message = f"{marked}, whose index is {index}, but axis {axis} of {shown(x)} {rule}"
    raise refuse("/inputs/begin/value", message)
