"""Slice's rules, and the fusing of its axes."""

from collections.abc import Iterator, Sequence

from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.rules import shape_fault
from tiling_core.engines.movement import check_scope
from tiling_core.engines.shapes import shown
from tiling_core.model.dtypes import BITS, BYTES
from tiling_core.model.errors import Fault, refusal, refuse
from tiling_core.model.tensors import Tensor, show_shape
from tiling_core.ops.movement._slice.box import Box, Range, box_of

_TO_THE_END = -1


def check(call: Call) -> tuple[Box, Inferred]:
    check_scope(call)
    x, offsets = call.inputs["x"], call.inputs["offsets"]
    _check_lengths(x, offsets, call.inputs["size"])
    are_known = offsets.value is not None
    begins, sizes = offsets.value or [0] * len(x.shape), call.content("size")
    is_packed = BITS[x.dtype] == 4
    if is_packed and (faults := [*_odd_faults(x, begins[-1], sizes[-1])]):
        raise refusal(*faults)
    ranges = _read_ranges(x, begins, sizes, are_known)
    shape = tuple([axis.taken for axis in ranges])
    if is_packed:
        row = ranges[-1]
        ranges[-1] = Range(row.length // 2, row.taken // 2, row.begin // 2, row.end // 2)
    box = box_of(x, _fused(ranges) if are_known else ranges, BYTES[x.dtype], are_known)
    return box, {"y": (shape, x.dtype)}


def _check_lengths(x: Tensor, offsets: Tensor, size: Tensor) -> None:
    if not x.shape:
        raise refuse(*shape_fault(x, "have an axis to be sliced"))
    shape = (len(x.shape),)
    if not offsets.shape == size.shape == shape:
        rule = f"be {show_shape(shape)}, with one entry for each axis of {shown(x)}"
        raise refusal(*(shape_fault(each, rule) for each in (offsets, size) if each.shape != shape))


def _odd_faults(x: Tensor, begin: int, size: int) -> Iterator[Fault]:
    for pointer, what, figure in (
        ("/inputs/x/shape", "dimension of x", x.shape[-1]),
        ("/inputs/offsets/value", "offset", begin),
        ("/inputs/size/value", "size", size),
    ):
        if figure % 2:
            message = f"the last {what} is {figure}, but must be even: a byte holds two {x.dtype}"
            yield Fault(pointer, message)


def _read_ranges(
    x: Tensor, begins: Sequence[int], sizes: Sequence[int], are_known: bool
) -> list[Range]:
    ranges, faults = [], []
    for axis, length in enumerate(x.shape):
        begin, size = begins[axis], sizes[axis]
        taken = length - begin if size == _TO_THE_END and are_known else size
        if not 0 <= begin <= begin + taken <= length:
            faults.append(_range_fault(x, axis, begin, size))
        ranges.append(Range(length, taken, begin, begin + taken))
    if faults:
        raise refusal(*faults)
    return ranges


def _range_fault(x: Tensor, axis: int, begin: int, size: int) -> Fault:
    length, where = x.shape[axis], f"axis {axis} of {shown(x)}"
    if not 0 <= begin <= length:
        message = f"the offset on {where} is {begin}, but must be from 0 to {length}"
        return Fault("/inputs/offsets/value", message)
    if size == _TO_THE_END:
        rule = 'that needs the "value" of offsets; add it, or give the size itself'
    else:
        rule = f"from offset {begin} it must be 0 to {length - begin}, or -1 for all the rest"
    return Fault("/inputs/size/value", f"the size on {where} is {size}, but {rule}")


def _fused(ranges: Sequence[Range]) -> list[Range]:
    """Runs of whole axes become one; only the last run also joins an axis that is not whole."""
    fused = [ranges[0]]
    for axis in ranges[1:]:
        if axis.is_whole and fused[-1].is_whole:
            fused[-1] = fused[-1].absorbing(axis.length)
        else:
            fused.append(axis)
    if len(fused) > 1 and fused[-1].is_whole:
        fused[-2:] = [fused[-2].absorbing(fused[-1].length)]
    return fused
