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
from itertools import accumulate, chain, islice, pairwise, repeat
from operator import attrgetter, itemgetter
from typing import Any, NamedTuple

from tiling_core.model.arith import f32, one_nan, round_up
from tiling_core.model.values import spell_float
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
        """Most members are integers at a path: one call gets them all, and one packs them."""
        sourced = [m for m in self.members if m.name in self.getters and m.source != 0]
        plain = [m for m in sourced if _is_integer(m) and not m.dims and isinstance(m.source, str)]
        plain = plain if len(plain) > 1 else []
        get_plain = attrgetter(*(str(member.source) for member in plain)) if plain else None
        source, pack_plain = self.source, self.format_of(plain).pack_into
        others = [
            (
                self.getters[member.name],
                self.offsets[member.name],
                _writer(member.type, member.dims),
            )
            for member in sourced
            if member not in plain
        ]

        def write(buffer: bytearray, start: int, figures: object) -> None:
            if source:
                figures = source(figures)
            if get_plain:
                values = get_plain(figures)
                # First, because the gaps in this format zero the other members.
                pack_plain(buffer, start, *([v or 0 for v in values] if None in values else values))
            for get, offset, write_member in others:
                if (value := get(figures)) is not None:
                    write_member(buffer, start + offset, value)

        return write

    @cached_property
    def _read(self) -> _Reader:
        """One call unpacks the integers and their flat arrays; the rest have their own readers."""
        shown = [member for member in self.members if member.shown]
        plain = [member for member in shown if _is_integer(member) and len(member.dims) < 2]
        names, unpack_from = [member.name for member in plain], self.format_of(plain).unpack_from
        group = _grouper(plain)
        in_order: Decoded = dict.fromkeys(member.name for member in shown)
        others = [
            (member.name, self.offsets[member.name], _reader(member.type, member.dims))
            for member in shown
            if not _is_integer(member) or len(member.dims) > 1
        ]

        def read(data: bytes, start: int) -> Decoded:
            numbers, values = unpack_from(data, start), in_order.copy()
            values.update(zip(names, group([*numbers]) if group else numbers))  # noqa: B905
            for name, offset, read_member in others:
                values[name] = read_member(data, start + offset)
            return values

        return read


# For a launch that has no tiling data at all.
NO_DATA = Struct("")


def _is_integer(member: Member) -> bool:
    return isinstance(member.type, Scalar) and not member.type.is_float


def _grouper(members: Sequence[Member]) -> Callable[[list[int]], Sequence[Any]] | None:
    """Give what turns a flat list into these members' values, if any of them is an array."""
    if not any(member.dims for member in members):
        return None
    starts = [*accumulate((math.prod(member.dims) for member in members), initial=0)]
    places = (
        slice(*ends) if m.dims else ends[0]
        for m, ends in zip(members, pairwise(starts), strict=True)
    )
    # With one place, an itemgetter would give the value itself and not a tuple of it.
    return itemgetter(*places, slice(0))


def _getter(member: Member) -> _Getter | None:
    source = member.source
    if source is None:
        is_group = isinstance(member.type, Struct) and not member.dims
        return (lambda figures: figures) if is_group else None
    if isinstance(source, int):
        return lambda _: source
    return attrgetter(source) if isinstance(source, str) else source


def _writer(kind: Scalar | Struct, dims: tuple[int, ...]) -> _Writer:
    if not dims:
        return kind._write if isinstance(kind, Struct) else _number_writer(kind)
    if isinstance(kind, Scalar) and len(dims) == 1:
        code, is_float, (most,) = kind.code, kind.is_float, dims

        def write_numbers(buffer: bytearray, start: int, items: Sequence[Any]) -> None:
            if (count := len(items)) > most:
                raise IndexError(f"{count} items for an array of {most}")
            run_of(code, count).pack_into(
                buffer, start, *(map(one_nan, items) if is_float else items)
            )

        return write_numbers
    write_item, stride = _writer(kind, dims[1:]), kind.size * math.prod(dims[1:])

    def write_items(buffer: bytearray, start: int, items: Sequence[Any]) -> None:
        if len(items) > dims[0]:
            raise IndexError(f"{len(items)} items for an array of {dims[0]}")
        for item in items:
            if item is not None:
                write_item(buffer, start, item)
            start += stride

    return write_items


def _number_writer(kind: Scalar) -> _Writer:
    pack_into = run_of(kind.code, 1).pack_into
    if kind.is_float:
        return lambda buffer, start, value: pack_into(buffer, start, one_nan(value))
    return pack_into


def _reader(kind: Scalar | Struct, dims: tuple[int, ...]) -> _Reader:
    if not dims:
        return kind._read if isinstance(kind, Struct) else kind.read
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
