"""Bringing stepped ranges down to as few axes as give the same copy."""

from collections.abc import Sequence

from tiling_core.ops.movement._slice.box import Range
from tiling_core.ops.movement.strided_slice.index import whole_axis


def fused(ranges: Sequence[Range]) -> list[Range]:
    for axis in ranges:
        if axis.step < 0:
            return _fused_backward(_fused_forward(ranges))
    return _fused_forward([*ranges[:-1], *_unstepped(ranges[-1])])


def _unstepped(last: Range) -> list[Range]:
    """Every n-th element of a row is one column of that row seen as a matrix of n columns."""
    if last.step == 1 or last.taken * last.step != last.length or last.begin >= last.step:
        return [last]
    return [whole_axis(last.taken), Range(last.step, taken=1, begin=last.begin, end=last.begin + 1)]


def _fused_forward(ranges: Sequence[Range]) -> list[Range]:
    kept: list[Range] = []
    for given in ranges:
        axis = _with_short_step(given) if given.step > 1 else given
        if kept and axis.step == kept[-1].step == 1 and axis.is_whole:
            kept[-1] = kept[-1].absorbing(axis.length)
        else:
            kept.append(axis)
    return kept


def _fused_backward(ranges: Sequence[Range]) -> list[Range]:
    first, *others = (_with_short_step(axis) if axis.step < 0 else axis for axis in ranges)
    kept = [first]
    for axis in others:
        if axis.length == 1:
            continue
        if axis.is_whole and axis.step == kept[-1].step == -1:
            kept[-1] = _absorbing_reversed(kept[-1], axis.length)
        else:
            kept.append(axis)
    return [axis.with_step(1) if axis.step < 0 and axis.taken == 1 else axis for axis in kept]


def _with_short_step(axis: Range) -> Range:
    """A step need be no longer than the distance to the range's end."""
    distance = axis.end - axis.begin
    return axis.with_step(distance) if abs(distance) < abs(axis.step) else axis


def _absorbing_reversed(outer: Range, inner: int) -> Range:
    taken, begin = outer.taken * inner, outer.begin * inner + inner - 1
    return Range(outer.length * inner, taken, begin, end=begin - taken, step=-1)
