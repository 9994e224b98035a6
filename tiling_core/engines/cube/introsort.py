"""The item that libstdc++'s std::sort puts first, where the comparison is not consistent.

Any other sort, or a minimum, would pick another.
"""

from collections.abc import Callable, Iterable
from typing import TypeVar

_T = TypeVar("_T")
_Before = Callable[[_T, _T], bool]

# Ranges of up to this many items are left to the insertion sort.
_SHORT = 16


class SortAstrayError(Exception):
    """The C++ would read outside the list, or fall back to a heap sort."""


def first_sorted(unsorted: Iterable[_T], before: _Before[_T]) -> _T:
    items = list(unsorted)
    _split(items, 0, len(items), 2 * (len(items).bit_length() - 1), before)
    _insert(items, range(1, min(len(items), _SHORT)), before)
    # A later item cannot become the first, but one that goes before it may stray past it.
    first = items[0]
    for index in range(len(items) - 1, _SHORT - 1, -1):
        if before(items[index], first):
            _insert(items, range(_SHORT, index + 1), before)
            break
    return first


def _insert(items: list[_T], indices: range, before: _Before[_T]) -> None:
    for index in indices:
        item, place = items[index], index
        if index < _SHORT and before(item, items[0]):
            place = 0
        else:
            while before(item, items[place - 1]):
                place -= 1
                if place == 0:
                    raise SortAstrayError
        if place != index:
            items.insert(place, items.pop(index))


def _split(items: list[_T], start: int, end: int, depth: int, before: _Before[_T]) -> None:
    if end - start <= _SHORT:
        return
    if depth == 0:
        raise SortAstrayError
    pivot = _median(items, start + 1, (start + end) // 2, end - 1, before)
    items[start], items[pivot] = items[pivot], items[start]
    middle = _partition(items, start, end, before)
    _split(items, middle, end, depth - 1, before)
    _split(items, start, middle, depth - 1, before)


def _median(items: list[_T], first: int, second: int, third: int, before: _Before[_T]) -> int:
    if before(items[first], items[second]):
        if before(items[second], items[third]):
            return second
        return third if before(items[first], items[third]) else first
    if before(items[first], items[third]):
        return first
    return third if before(items[second], items[third]) else second


def _partition(items: list[_T], start: int, end: int, before: _Before[_T]) -> int:
    """The pivot, which is not before itself, stops the scan downward. Nothing stops the other."""
    pivot, low, high = items[start], start + 1, end - 1
    while True:
        try:
            while before(items[low], pivot):
                low += 1
        except IndexError:
            raise SortAstrayError from None
        while before(pivot, items[high]):
            high -= 1
        if low >= high:
            return low
        items[low], items[high] = items[high], items[low]
        low, high = low + 1, high - 1
