"""Reading three lists and five masks as a NumPy-style index."""

from collections.abc import Iterator
from typing import NamedTuple

from tiling_core.declare.call import Call
from tiling_core.declare.rules import shape_fault
from tiling_core.declare.scope import unbuilt
from tiling_core.engines.shapes import shown
from tiling_core.model.arith import unsigned
from tiling_core.model.errors import Fault, refusal, refuse
from tiling_core.model.tensors import Shape, Tensor, show_shape
from tiling_core.ops.movement._slice.box import Range

_LISTS = ("begin", "end", "strides")
_MOST_ENTRIES = 16


class _Entry(NamedTuple):
    """An entry that uses an axis of x. One that `shrinks` takes the one index `begin`."""

    place: int
    begin: int | None
    end: int | None
    step: int
    shrinks: bool


def read_index(call: Call) -> tuple[list[Range], Shape]:
    """Give what is taken of each axis of x, and the shape of y."""
    x, count = call.inputs["x"], _count_entries(call)
    if faults := [*_index_faults(call, count)]:
        raise refusal(*faults)
    _decline_unknown_bounds(call)
    ranges: list[Range] = []
    shape: list[int] = []
    left_over = len(x.shape) - _axes_used(call, count)
    for place in range(count):
        if call.attrs["ellipsis_mask"] >> place & 1:
            whole = x.shape[len(ranges) : len(ranges) + left_over]
            ranges += map(whole_axis, whole)
            shape += whole
        elif call.attrs["new_axis_mask"] >> place & 1:
            shape.append(1)
        else:
            entry = _entry_at(call, place)
            ranges.append(_range_of(entry, x, len(ranges)))
            if not entry.shrinks:
                shape.append(ranges[-1].taken)
    rest = x.shape[len(ranges) :]
    return [*ranges, *map(whole_axis, rest)], (*shape, *rest)


def whole_axis(length: int) -> Range:
    return Range(length, taken=length, begin=0, end=length)


def _count_entries(call: Call) -> int:
    x, lists = call.inputs["x"], [call.inputs[name] for name in _LISTS]
    if not x.shape:
        raise refuse(*shape_fault(x, "have an axis to be sliced"))
    if wrong := [t for t in lists if len(t.shape) != 1 or not 0 < t.shape[0] <= _MOST_ENTRIES]:
        rule = f"be a list of 1 to {_MOST_ENTRIES} entries"
        raise refusal(*(shape_fault(tensor, rule) for tensor in wrong))
    begin, *others = lists
    if wrong := [tensor for tensor in others if tensor.shape != begin.shape]:
        rule = f"be as long as begin, which is {show_shape(begin.shape)}"
        raise refusal(*(shape_fault(tensor, rule) for tensor in wrong))
    return begin.shape[0]


def _axes_used(call: Call, count: int) -> int:
    others = call.attrs["ellipsis_mask"] | call.attrs["new_axis_mask"]
    return count - unsigned(others, count).bit_count()


def _index_faults(call: Call, count: int) -> Iterator[Fault]:
    x, steps, ellipsis = call.inputs["x"], call.content("strides"), call.attrs["ellipsis_mask"]
    if 0 in steps:
        message = f"entry {steps.index(0)} of strides is 0, but no step may be, even an unused one"
        yield Fault("/inputs/strides/value", message)
    if (ellipses := unsigned(ellipsis, 64).bit_count()) > 1:
        message = f"ellipsis_mask is {ellipsis}, with {ellipses} bits set, but one is the most"
        yield Fault("/attrs/ellipsis_mask", message)
    if (used := _axes_used(call, count)) > len(x.shape):
        message = (
            f"begin, end and strides index {used} axes, but {shown(x)} has only {len(x.shape)}; "
            "drop an entry, or mark it in new_axis_mask"
        )
        yield Fault("/inputs/begin", message)


def _decline_unknown_bounds(call: Call) -> None:
    for name in ("begin", "end"):
        if call.inputs[name].value is None:
            raise unbuilt(f"/inputs/{name}/value", f'{name} has no "value"')


def _entry_at(call: Call, place: int) -> _Entry:
    attrs, bit = call.attrs, 1 << place
    shrinks = bool(attrs["shrink_axis_mask"] & bit)
    return _Entry(
        place=place,
        begin=None if attrs["begin_mask"] & bit and not shrinks else call.content("begin")[place],
        end=None if attrs["end_mask"] & bit else call.content("end")[place],
        step=call.content("strides")[place],
        shrinks=shrinks,
    )


def _range_of(entry: _Entry, x: Tensor, axis: int) -> Range:
    length = x.shape[axis]
    if not entry.shrinks:
        indexes = range(length)[entry.begin : entry.end : entry.step]
        return Range(length, len(indexes), indexes.start, indexes.stop, entry.step)
    index, marked = entry.begin or 0, f"shrink_axis_mask marks entry {entry.place}"
    if entry.step < 0:
        message = f"{marked}, whose stride is {entry.step}, but it must then be positive"
        raise refuse("/inputs/strides/value", message)
    if not -length <= index < length:
        rule = f"runs from {-length} to {length - 1}" if length else "is empty"
        message = f"{marked}, whose index is {index}, but axis {axis} of {shown(x)} {rule}"
        raise refuse("/inputs/begin/value", message)
    return Range(length, taken=1, begin=index % length, end=index % length + 1)
