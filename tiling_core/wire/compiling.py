"""Compiles a function that writes one struct, and one that reads it, as `dataclasses` would.

A loop over the members takes up to twice as long. Only the paths in our own declarations become
source text: a member's name, which may come from a user's header, is passed in as a value.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from tiling_core.model.arith import one_nan
from tiling_core.model.values import spell_float
from tiling_core.wire.scalars import Scalar, run_of

if TYPE_CHECKING:
    from tiling_core.wire.structs import Member, Source, Struct

# Each takes the buffer, and the offset in it.
Writer = Callable[[bytearray, int, Any], None]
Reader = Callable[[bytes, int], Any]

_MOST_ROWS_WRITTEN_OUT = 8


class _Function:
    """Gathers statements, and the values that they use."""

    def __init__(self, parameters: str) -> None:
        self._lines = [f"def function({parameters}):"]
        self._values: dict[str, Any] = {}
        self._variables: dict[str, str] = {}

    def add(self, statement: str) -> None:
        self._lines.append(f"    {statement}")

    def name_of(self, value: object) -> str:
        name = f"given_{len(self._values)}"
        self._values[name] = value
        return name

    def follow(self, path: str) -> str:
        """Give an expression for a path such as "a.b.c", fetching "a.b" once for all its users."""
        owner, _, attribute = path.rpartition(".")
        if "." not in owner:
            return path
        if owner not in self._variables:
            fetch = self.follow(owner)
            self._variables[owner] = f"owner_{len(self._variables)}"
            self.add(f"{self._variables[owner]} = {fetch}")
        return f"{self._variables[owner]}.{attribute}"

    def compiled(self) -> Callable[..., Any]:
        exec("\n".join(self._lines), self._values)
        function: Callable[..., Any] = self._values["function"]
        return function


class _Packers(dict[int, Callable[..., None]]):
    """What packs the start of an array, by the count of numbers."""

    def __init__(self, kind: Scalar, most: int) -> None:
        self._code, self._most = kind.code, most

    def __missing__(self, count: int) -> Callable[..., None]:
        if count > self._most:
            raise IndexError(f"{count} items for an array of {self._most}")
        return self.setdefault(count, run_of(self._code, count).pack_into)


def writer_of(layout: Struct) -> Writer:
    """One call packs all the lone numbers, and then each array and struct is written:

    owner_0 = figures.plan
    pack_into(buffer, start, owner_0.cores or 0, owner_0.step or 0)
    value = owner_0.dims
    if value is not None: packers[len(value)](buffer, start + 16, *value)
    """
    code = _Function("buffer, start, figures")
    if layout.source:
        code.add(f"figures = {code.name_of(layout.source)}(figures)")
    sourced = [m for m in layout.members if m.name in layout.getters and m.source != 0]
    numbers = [member for member in sourced if _is_number(member)]
    values = "".join(f", {_stored(code, member)}" for member in numbers)
    # First, because the gaps in this format zero the other members.
    code.add(f"{code.name_of(layout.format_of(numbers).pack_into)}(buffer, start{values})")
    for member in sourced:
        if not _is_number(member):
            code.add(f"value = {_fetched(code, member.source)}")
            start = f"start + {layout.offsets[member.name]}"
            code.add(f"if value is not None: {_writing(code, member.type, member.dims, start)}")
    return code.compiled()


def _is_number(member: Member) -> bool:
    return isinstance(member.type, Scalar) and not member.dims


def _is_float(member: Member) -> bool:
    return isinstance(member.type, Scalar) and member.type.is_float


def _fetched(code: _Function, source: Source) -> str:
    if isinstance(source, str):
        return code.follow(f"figures.{source}")
    if callable(source):
        return f"{code.name_of(source)}(figures)"
    return "figures" if source is None else code.name_of(source)


def _stored(code: _Function, member: Member) -> str:
    value = _fetched(code, member.source)
    return f"{code.name_of(_stored_float)}({value})" if _is_float(member) else f"{value} or 0"


def _stored_float(value: float | None) -> float:
    return 0.0 if value is None else one_nan(value)


def _writing(code: _Function, kind: Scalar | Struct, dims: tuple[int, ...], start: str) -> str:
    """Give the statement that writes `value`, which is a struct or an array."""
    if isinstance(kind, Scalar) and len(dims) == 1:
        numbers = f"map({code.name_of(one_nan)}, value)" if kind.is_float else "value"
        return f"{code.name_of(_Packers(kind, dims[0]))}[len(value)](buffer, {start}, *{numbers})"
    write = _items_writer(kind, dims) if dims or isinstance(kind, Scalar) else kind.write
    return f"{code.name_of(write)}(buffer, {start}, value)"


def _items_writer(kind: Scalar | Struct, dims: tuple[int, ...]) -> Writer:
    """For an array of structs or of arrays."""
    code = _Function("buffer, start, items")
    code.add(f"if len(items) > {dims[0]}: raise IndexError('more items than the array holds')")
    code.add("for value in items:")
    code.add(f"    if value is not None: {_writing(code, kind, dims[1:], 'start')}")
    code.add(f"    start += {kind.size * math.prod(dims[1:])}")
    return code.compiled()


def reader_of(layout: Struct) -> Reader:
    """One call unpacks the numbers and the small arrays, and the rest have their own readers:

    numbers = [*unpack_from(data, start)]
    return {"cores": numbers[0], "dims": numbers[1:9], "inner": read_inner(data, start + 72)}
    """
    code, shown = _Function("data, start"), [member for member in layout.members if member.shown]
    unpack_from = layout.format_of(filter(_is_unpacked, shown)).unpack_from
    code.add(f"numbers = [*{code.name_of(unpack_from)}(data, start)]")
    items, taken = [], 0
    for member in shown:
        if _is_unpacked(member):
            value = _picked(code, member.dims, taken, _is_float(member))
            taken += math.prod(member.dims)
        else:
            read = code.name_of(_reader(member.type, member.dims))
            value = f"{read}(data, start + {layout.offsets[member.name]})"
        items.append(f"{code.name_of(member.name)}: {value}")
    code.add(f"return {{{', '.join(items)}}}")
    return code.compiled()


def _is_unpacked(member: Member) -> bool:
    return isinstance(member.type, Scalar) and (
        len(member.dims) < 2 or (len(member.dims) == 2 and member.dims[0] <= _MOST_ROWS_WRITTEN_OUT)
    )


def _picked(code: _Function, dims: tuple[int, ...], first: int, is_float: bool) -> str:
    """Give the expression for a member among the unpacked numbers."""
    if len(dims) == 2:
        rows = (_picked(code, dims[1:], first + row * dims[1], is_float) for row in range(dims[0]))
        return f"[{', '.join(rows)}]"
    value = f"numbers[{first}:{first + dims[0]}]" if dims else f"numbers[{first}]"
    if not is_float:
        return value
    spell = code.name_of(spell_float)
    return f"[*map({spell}, {value})]" if dims else f"{spell}({value})"


def _reader(kind: Scalar | Struct, dims: tuple[int, ...]) -> Reader:
    """For a struct, or any array."""
    if not dims:
        return kind.read
    if isinstance(kind, Scalar) and len(dims) == 1 and not kind.is_float:
        unpack_from = run_of(kind.code, dims[0]).unpack_from
        return lambda data, start: [*unpack_from(data, start)]
    read_item, stride = _reader(kind, dims[1:]), kind.size * math.prod(dims[1:])
    offsets = [row * stride for row in range(dims[0])]
    return lambda data, start: [read_item(data, start + offset) for offset in offsets]
