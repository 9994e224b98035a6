"""C structs, declared once and then packed, decoded and listed from that declaration.

Each member says where its value comes from, so its name is written nowhere else, and a misspelt
source raises. What has no value is zero in the buffer and passed over in comparisons, as upstream
leaves it unwritten: a member without a source, a source that gives None, and the slots past the end
of a short list.
"""

import math
import struct
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property
from itertools import chain, islice, repeat
from operator import attrgetter
from typing import Any, NamedTuple

from tiling_core.model.arith import f32, one_nan, round_up
from tiling_core.wire.compiling import Reader, Writer, reader_of, writer_of
from tiling_core.wire.scalars import Scalar, run_of

Decoded = dict[str, Any]
# A path of attributes such as "plan.split.cores", a constant, or a function.
Source = str | int | Callable[[Any], Any] | None

_Getter = Callable[[Any], Any]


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
            self.write(buffer, 0, figures)
        except (struct.error, OverflowError):
            return self._pack_narrowed(figures)
        return bytes(buffer), []

    def decode(self, data: bytes, start: int = 0) -> Decoded:
        """Read the members; non-finite floats become strings."""
        decoded: Decoded = self.read(data, start)
        return decoded

    def decode_each(self, data: bytes, starts: Iterable[int]) -> list[Decoded]:
        return [*map(self.read, repeat(data), starts)]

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
            if kind.is_float:
                stored = one_nan(f32(value))
            elif not value:
                continue
            elif (stored := kind.narrow(value)) != value:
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
    def write(self) -> Writer:
        return writer_of(self)

    @cached_property
    def read(self) -> Reader:
        return reader_of(self)


# For a launch that has no tiling data at all.
NO_DATA = Struct("")


def _getter(member: Member) -> _Getter | None:
    source = member.source
    if source is None:
        is_group = isinstance(member.type, Struct) and not member.dims
        return (lambda figures: figures) if is_group else None
    if isinstance(source, int):
        return lambda _: source
    return attrgetter(source) if isinstance(source, str) else source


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
