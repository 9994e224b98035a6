"""C structs, declared once and then packed, decoded and listed from that declaration.

A struct is little-endian with natural alignment. The values to pack are a dict by member name,
nested as the struct nests. They hold just what upstream writes: a member that is left out, like
the slots past the end of a short list, is zero in the buffer and passed over in comparisons.
"""

import math
import struct
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property
from itertools import repeat
from typing import Any, NamedTuple

from tiling_core.model.arith import one_nan, round_up
from tiling_core.model.values import spell_float

Members = Mapping[str, Any]
Decoded = dict[str, Any]
_Writer = Callable[[bytearray, int, Any], None]
_Reader = Callable[[bytes, int], Any]


class Scalar(NamedTuple):
    """A C number type, its format character for the `struct` module, and an integer's range."""

    name: str
    code: str
    size: int
    low: int = 0
    high: int = 0

    @property
    def alignment(self) -> int:
        return self.size

    def narrow(self, value: int) -> int:
        """Give what a C assignment to this integer type keeps of `value`."""
        return (value - self.low) % (1 << 8 * self.size) + self.low

    def read(self, data: bytes, offset: int) -> int | float | str:
        value: float = _run(self.code, 1).unpack_from(data, offset)[0]
        return spell_float(value)


BOOL = Scalar("bool", "B", 1, 0, 1)
UINT8 = Scalar("uint8_t", "B", 1, 0, 2**8 - 1)
INT16 = Scalar("int16_t", "h", 2, -(2**15), 2**15 - 1)
INT32 = Scalar("int32_t", "i", 4, -(2**31), 2**31 - 1)
UINT32 = Scalar("uint32_t", "I", 4, 0, 2**32 - 1)
INT64 = Scalar("int64_t", "q", 8, -(2**63), 2**63 - 1)
UINT64 = Scalar("uint64_t", "Q", 8, 0, 2**64 - 1)
FLOAT = Scalar("float", "f", 4)


class Member(NamedTuple):
    """One member: its type, upstream's name for it, and what it means.

    `dims` makes it an array. A member that is not `shown` is reserved space: it is never written,
    and decoding leaves it out.
    """

    type: "Scalar | Struct"
    name: str
    meaning: str
    dims: tuple[int, ...] = ()
    shown: bool = True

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
    """`generic` says that other layouts have the same name, as instances of a C++ template do."""

    def __init__(self, name: str, *members: Member, generic: bool = False) -> None:
        self.name = name
        self.generic = generic
        self.members = members
        self.alignment: int = max(member.type.alignment for member in members)
        self.offsets: dict[str, int] = {}
        end = 0
        for member in members:
            self.offsets[member.name] = round_up(end, member.type.alignment)
            end = self.offsets[member.name] + member.size
        self.size: int = round_up(end, self.alignment)

    def __repr__(self) -> str:
        return f"<struct {self.name}, {self.size} bytes>"

    def pack(self, values: Members) -> tuple[bytes, list[Leaf]]:
        """Give the buffer, and the integers too large for their members, which wrap as in C.

        Arrays and floats must already fit.
        """
        buffer = bytearray(self.size)
        wrapped: list[Leaf] = []
        try:
            self._write(buffer, 0, values)
        except struct.error:
            self._write(buffer, 0, self._narrowed(values, "", 0, wrapped))
        return bytes(buffer), wrapped

    def decode(self, data: bytes, start: int = 0) -> Decoded:
        """Read the members; non-finite floats become strings."""
        decoded: Decoded = self._read(data, start)
        return decoded

    def decode_each(self, data: bytes, starts: Iterable[int]) -> list[Decoded]:
        return [*map(self._read, repeat(data), starts)]

    def written(self, values: Members) -> Iterator[Leaf]:
        """List, in memory order, each number that packing `values` writes."""
        return _leaves(self, (), values, "", 0)

    def _narrowed(self, values: Members, path: str, start: int, wrapped: list[Leaf]) -> Members:
        narrowed = {**values}
        for kind, name, _, dims, _ in self.members:
            if not (value := values.get(name)):
                continue
            at = start + self.offsets[name]
            if isinstance(kind, Scalar):
                if not dims and kind is not FLOAT and not kind.low <= value <= kind.high:
                    wrapped.append(Leaf(path + name, at, kind, value))
                    narrowed[name] = kind.narrow(value)
            elif not dims:
                narrowed[name] = kind._narrowed(value, f"{path}{name}.", at, wrapped)
        return narrowed

    @cached_property
    def _scalars(self) -> tuple[list[str], struct.Struct]:
        """The members that are single numbers, and one format that skips what lies between."""
        names, layout, end = [], "<", 0
        for member in self.members:
            if isinstance(member.type, Scalar) and not member.dims and member.shown:
                names.append(member.name)
                layout += f"{self.offsets[member.name] - end}x{member.type.code}"
                end = self.offsets[member.name] + member.size
        return names, struct.Struct(layout)

    @property
    def scalar_format(self) -> struct.Struct:
        return self._scalars[1]

    @property
    def _compounds(self) -> list[Member]:
        return [m for m in self.members if m.shown and m.name not in self._scalars[0]]

    @property
    def _floats(self) -> list[str]:
        return [m.name for m in self.members if m.type is FLOAT and m.name in self._scalars[0]]

    @cached_property
    def _write(self) -> _Writer:
        names, layout = self._scalars
        pack_into, floats, zeros = layout.pack_into, self._floats, [0] * len(names)
        rest = [(m.name, self.offsets[m.name], _writer(m.type, m.dims)) for m in self._compounds]

        def write(buffer: bytearray, start: int, values: Members) -> None:
            for name in floats:
                if name in values and values[name] != values[name]:
                    values = {**values, name: one_nan(values[name])}
            if names:
                # First, because the gaps in this format zero the arrays and nested structs.
                pack_into(buffer, start, *map(values.get, names, zeros))
            for name, offset, write_member in rest:
                if name in values:
                    write_member(buffer, start + offset, values[name])

        return write

    @cached_property
    def _read(self) -> _Reader:
        names, layout = self._scalars
        unpack_from, floats = layout.unpack_from, self._floats
        in_order: Decoded = dict.fromkeys(member.name for member in self.members if member.shown)
        rest = [(m.name, self.offsets[m.name], _reader(m.type, m.dims)) for m in self._compounds]

        def read(data: bytes, start: int) -> Decoded:
            values = in_order.copy()
            values.update(zip(names, unpack_from(data, start), strict=True))
            for name in floats:
                values[name] = spell_float(values[name])
            for name, offset, read_member in rest:
                values[name] = read_member(data, start + offset)
            return values

        def read_integers(data: bytes, start: int) -> Decoded:
            return dict(zip(names, unpack_from(data, start), strict=True))

        return read if rest or floats else read_integers


@cache
def _run(code: str, count: int) -> struct.Struct:
    return struct.Struct(f"<{count}{code}")


def _writer(kind: Scalar | Struct, dims: tuple[int, ...]) -> _Writer:
    if isinstance(kind, Struct) and not dims:
        return kind._write
    if isinstance(kind, Scalar) and len(dims) == 1:
        packers = [_run(kind.code, count).pack_into for count in range(dims[0] + 1)]
        if kind is FLOAT:
            return lambda buffer, at, items: packers[len(items)](buffer, at, *map(one_nan, items))
        return lambda buffer, at, items: packers[len(items)](buffer, at, *items)
    write_item, stride = _writer(kind, dims[1:]), kind.size * math.prod(dims[1:])

    def write_items(buffer: bytearray, start: int, items: Sequence[Any]) -> None:
        if len(items) > dims[0]:
            raise IndexError(f"{len(items)} items for an array of {dims[0]}")
        for item in items:
            if item:
                write_item(buffer, start, item)
            start += stride

    return write_items


def _reader(kind: Scalar | Struct, dims: tuple[int, ...]) -> _Reader:
    if isinstance(kind, Struct) and not dims:
        return kind._read
    if isinstance(kind, Scalar) and len(dims) == 1:
        unpack_from = _run(kind.code, dims[0]).unpack_from
        if kind is FLOAT:
            return lambda data, start: [*map(spell_float, unpack_from(data, start))]
        return lambda data, start: [*unpack_from(data, start)]
    read_item, stride = _reader(kind, dims[1:]), kind.size * math.prod(dims[1:])
    offsets = range(0, dims[0] * stride, stride)
    return lambda data, start: [read_item(data, start + offset) for offset in offsets]


def _leaves(
    kind: Scalar | Struct, dims: tuple[int, ...], value: Any, path: str, offset: int
) -> Iterator[Leaf]:
    if dims:
        stride = kind.size * math.prod(dims[1:])
        for index, item in enumerate(value):
            yield from _leaves(kind, dims[1:], item, f"{path}[{index}]", offset + index * stride)
    elif isinstance(kind, Scalar):
        yield Leaf(path, offset, kind, value)
    else:
        if strays := value.keys() - kind.offsets.keys():
            raise KeyError(f"{kind.name} has no member {sorted(strays)}")
        for member in kind.members:
            if member.name in value:
                inner = f"{path}.{member.name}" if path else member.name
                start = offset + kind.offsets[member.name]
                yield from _leaves(member.type, member.dims, value[member.name], inner, start)
