"""C structs, declared once and then packed, decoded and listed from that declaration.

Each member says where its value comes from, so its name is written nowhere else, and a misspelt
source raises. What has no value is zero in the buffer and passed over in comparisons, as upstream
leaves it unwritten: a member without a source, a source that gives None, and the slots past the end
of a short list.
"""

import math
import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from itertools import chain, islice, repeat
from operator import attrgetter
from typing import Any, NamedTuple

from tiling_core.model.arith import f32, one_nan, round_up
from tiling_core.model.values import spell_float
from tiling_core.wire.compiling import Function
from tiling_core.wire.scalars import Scalar, run_of

Decoded = dict[str, Any]
# A path of attributes such as "plan.split.cores", a constant, or a function.
Source = str | int | Callable[[Any], Any] | None

_Getter = Callable[[Any], Any]
_Writer = Callable[[bytearray, int, Any], None]
_Reader = Callable[[bytes, int], Any]


class Member(NamedTuple):
    """One member: its type, upstream's name for it, what it means, and its value's source.

    A nested struct's members read the object that its source gives or, without one, the same object
    as their parent. `dims` makes an array, and `align` overrides the type's alignment. A member
    that is not `shown` is reserved space: it is never written, and decoding leaves it out.
    """

    type: "Scalar | Struct"
    name: str
    meaning: str
    source: Source = None
    dims: tuple[int, ...] = ()
    shown: bool = True
    align: int = 0

    @property
    def size(self) -> int:
        return self.type.size * math.prod(self.dims)


class Leaf(NamedTuple):
    """One number in a struct, with a path such as `baseTiling.dim0` or `outputDims[1]`."""

    path: str
    offset: int
    type: Scalar
    value: Any


class Struct:
    """A little-endian layout, with members at their natural alignment unless `packed`.

    `source` makes the object that the members read, where they need figures worked out together.
    `align` raises the alignment of the whole. `zeroed` says that upstream clears the struct first,
    so what has no value is a written zero. `generic` says that other layouts have the same name, as
    on another family or in another instance of a C++ template.
    """

    def __init__(
        self,
        name: str,
        *members: Member,
        source: str | _Getter | None = None,
        zeroed: bool = False,
        generic: bool = False,
        align: int = 1,
        packed: bool = False,
    ) -> None:
        self.name, self.members = name, members
        self.source = attrgetter(source) if isinstance(source, str) else source
        self.zeroed, self.generic, self.align, self.packed = zeroed, generic, align, packed
        self.alignment: int = align
        self.offsets: dict[str, int] = {}
        end = 0
        for member in members:
            if member.name in self.offsets:
                raise ValueError(f"{name} has two members named {member.name}")
            alignment = member.align or (1 if packed else member.type.alignment)
            self.alignment = max(self.alignment, alignment)
            self.offsets[member.name] = round_up(end, alignment)
            end = self.offsets[member.name] + member.size
        self.size: int = round_up(end, self.alignment)

    def __repr__(self) -> str:
        return f"<struct {self.name}, {self.size} bytes>"

    def pack(self, figures: object) -> tuple[bytes, list[Leaf]]:
        """Give the buffer, and the integers too large for their members, which wrap as in C."""
        buffer = bytearray(self.size)
        try:
            self._write(buffer, 0, figures)
        except (struct.error, OverflowError):
            return self._pack_narrowed(figures)
        return bytes(buffer), []

    def decode(self, data: bytes, start: int = 0) -> Decoded:
        """Read the members; non-finite floats become strings."""
        decoded: Decoded = self._read(data, start)
        return decoded

    def decode_each(self, data: bytes, starts: Iterable[int]) -> list[Decoded]:
        return [*map(self._read, repeat(data), starts)]

    def written(self, figures: object) -> Iterator[Leaf]:
        """List, in memory order, each number that upstream writes."""
        return _leaves(self, (), figures, "", 0, zeroed=False)

    def leaves(self) -> Iterator[Leaf]:
        """List every number that decoding shows, as zeros."""
        return _leaves(self, (), None, "", 0, zeroed=True)

    def _pack_narrowed(self, figures: object) -> tuple[bytes, list[Leaf]]:
        buffer, wrapped = bytearray(self.size), []
        for leaf in self.written(figures):
            kind, value = leaf.type, leaf.value
            stored = one_nan(f32(value)) if kind.is_float else kind.narrow(value)
            if not kind.is_float and stored != value:
                wrapped.append(leaf)
            run_of(kind.code, 1).pack_into(buffer, leaf.offset, stored)
        return bytes(buffer), wrapped

    def format_of(self, members: Iterable[Member]) -> struct.Struct:
        """Give one format for some numbers and arrays of them, which skips what lies between."""
        layout, end = "<", 0
        for member in members:
            assert isinstance(member.type, Scalar)
            layout += (
                f"{self.offsets[member.name] - end}x{math.prod(member.dims)}{member.type.code}"
            )
            end = self.offsets[member.name] + member.size
        return struct.Struct(layout)

    @cached_property
    def getters(self) -> dict[str, _Getter]:
        """How to get the value of each member that has one."""
        return {m.name: getter for m in self.members if m.shown and (getter := _getter(m))}

    @cached_property
    def _write(self) -> _Writer:
        """One call packs all the lone numbers; arrays and structs have their own writers."""
        code = Function("buffer, start, figures")
        if self.source:
            code.add(f"figures = {code.name_of(self.source)}(figures)")
        sourced = [m for m in self.members if m.name in self.getters and m.source != 0]
        numbers = [m for m in sourced if isinstance(m.type, Scalar) and not m.dims]
        values = "".join(f", {_number(code, member)}" for member in numbers)
        # First, because the gaps in this format zero the other members.
        code.add(f"{code.name_of(self.format_of(numbers).pack_into)}(buffer, start{values})")
        for member in sourced:
            if member not in numbers:
                code.add(f"value = {_fetch(code, member.source)}")
                write = _writing(code, member, f"start + {self.offsets[member.name]}")
                code.add(f"if value is not None: {write}")
        return code.compiled()

    @cached_property
    def _read(self) -> _Reader:
        """One call unpacks the numbers and flat arrays; the rest have their own readers."""
        code, shown = Function("data, start"), [member for member in self.members if member.shown]
        unpack_from = self.format_of(filter(_is_flat, shown)).unpack_from
        code.add(f"numbers = [*{code.name_of(unpack_from)}(data, start)]")
        items, taken = [], 0
        for member in shown:
            if _is_flat(member):
                value = _picking(code, member, taken)
                taken += math.prod(member.dims)
            else:
                read = code.name_of(_reader(member.type, member.dims))
                value = f"{read}(data, start + {self.offsets[member.name]})"
            items.append(f"{code.name_of(member.name)}: {value}")
        code.add(f"return {{{', '.join(items)}}}")
        return code.compiled()


# For a launch that has no tiling data at all.
NO_DATA = Struct("")


def _fetch(code: Function, source: Source) -> str:
    if isinstance(source, str):
        return code.follow(f"figures.{source}")
    if callable(source):
        return f"{code.name_of(source)}(figures)"
    return "figures" if source is None else code.name_of(source)


def _number(code: Function, member: Member) -> str:
    value = _fetch(code, member.source)
    return f"{code.name_of(_stored_float)}({value})" if _is_float(member) else f"{value} or 0"


def _stored_float(value: float | None) -> float:
    return 0.0 if value is None else one_nan(value)


def _writing(code: Function, member: Member, start: str) -> str:
    if isinstance(member.type, Scalar) and len(member.dims) == 1 and not member.type.is_float:
        packers = code.name_of(_Packers(member.type, member.dims[0]))
        return f"{packers}[len(value)](buffer, {start}, *value)"
    return f"{code.name_of(_writer(member.type, member.dims))}(buffer, {start}, value)"


def _picking(code: Function, member: Member, index: int) -> str:
    """Give the expression for a member among the unpacked numbers."""
    value = f"numbers[{index}:{index + member.dims[0]}]" if member.dims else f"numbers[{index}]"
    if not _is_float(member):
        return value
    spell = code.name_of(spell_float)
    return f"[*map({spell}, {value})]" if member.dims else f"{spell}({value})"


def _is_float(member: Member) -> bool:
    return isinstance(member.type, Scalar) and member.type.is_float


def _is_flat(member: Member) -> bool:
    return isinstance(member.type, Scalar) and len(member.dims) < 2


class _Packers(dict[int, Callable[..., None]]):
    """What packs the start of an array, by the count of numbers."""

    def __init__(self, kind: Scalar, most: int) -> None:
        self._code, self._most = kind.code, most

    def __missing__(self, count: int) -> Callable[..., None]:
        if count > self._most:
            raise IndexError(f"{count} items for an array of {self._most}")
        return self.setdefault(count, run_of(self._code, count).pack_into)


def _getter(member: Member) -> _Getter | None:
    source = member.source
    if source is None:
        is_group = isinstance(member.type, Struct) and not member.dims
        return (lambda figures: figures) if is_group else None
    if isinstance(source, int):
        return lambda _: source
    return attrgetter(source) if isinstance(source, str) else source


def _writer(kind: Scalar | Struct, dims: tuple[int, ...]) -> _Writer:
    """For a struct, or any array."""
    if isinstance(kind, Struct) and not dims:
        return kind._write
    if isinstance(kind, Scalar) and len(dims) == 1:
        packers = _Packers(kind, dims[0])
        if kind.is_float:
            return lambda buffer, at, items: packers[len(items)](buffer, at, *map(one_nan, items))
        return lambda buffer, at, items: packers[len(items)](buffer, at, *items)
    write_item, stride = _writer(kind, dims[1:]), kind.size * math.prod(dims[1:])

    def write_items(buffer: bytearray, start: int, items: Sequence[Any]) -> None:
        if len(items) > dims[0]:
            raise IndexError(f"{len(items)} items for an array of {dims[0]}")
        for item in items:
            if item is not None:
                write_item(buffer, start, item)
            start += stride

    return write_items


def _reader(kind: Scalar | Struct, dims: tuple[int, ...]) -> _Reader:
    """For a struct, or any array."""
    if isinstance(kind, Struct) and not dims:
        return kind._read
    if isinstance(kind, Scalar) and len(dims) == 1:
        unpack_from = run_of(kind.code, dims[0]).unpack_from
        if kind.is_float:
            return lambda data, start: [*map(spell_float, unpack_from(data, start))]
        return lambda data, start: [*unpack_from(data, start)]
    size = kind.size * math.prod(dims)
    if isinstance(kind, Scalar) and len(dims) == 2 and size and not kind.is_float:
        rows_of = run_of(kind.code, dims[1]).iter_unpack
        return lambda data, start: [*map(list, rows_of(data[start : start + size]))]
    read_item, stride = _reader(kind, dims[1:]), kind.size * math.prod(dims[1:])
    offsets = [row * stride for row in range(dims[0])]
    return lambda data, start: [read_item(data, start + offset) for offset in offsets]


def _leaves(
    kind: Scalar | Struct, dims: tuple[int, ...], value: Any, path: str, offset: int, zeroed: bool
) -> Iterator[Leaf]:
    if value is None and not zeroed:
        return
    if dims:
        stride, items = kind.size * math.prod(dims[1:]), () if value is None else value
        if len(items) > dims[0]:
            raise IndexError(f"{len(items)} items for {path}, an array of {dims[0]}")
        for index, item in enumerate(islice(chain(items, repeat(None)), dims[0])):
            at = offset + index * stride
            yield from _leaves(kind, dims[1:], item, f"{path}[{index}]", at, zeroed)
    elif isinstance(kind, Scalar):
        yield Leaf(path, offset, kind, 0 if value is None else value)
    else:
        if kind.source and value is not None:
            value = kind.source(value)
        for member in kind.members:
            if member.shown:
                get = kind.getters.get(member.name)
                inner = get(value) if get and value is not None else None
                name = f"{path}.{member.name}" if path else member.name
                at = offset + kind.offsets[member.name]
                yield from _leaves(member.type, member.dims, inner, name, at, zeroed or kind.zeroed)
