"""Laying a header's struct out as a 64-bit compiler does, or as the toolkit's macros do."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from cxxheaderparser import types as cxx

from tiling_core.inspect.headers.constants import Calculator
from tiling_core.inspect.headers.declarations import (
    Alias,
    Constant,
    Declaration,
    Declarations,
    Path,
    Place,
    Record,
    path_of,
    words_of,
)
from tiling_core.inspect.headers.limits import (
    MAX_NESTING,
    MAX_STRUCT_BYTES,
    MAX_STRUCT_VALUES,
    unreadable,
)
from tiling_core.inspect.headers.names import built_in, line_of, look_up
from tiling_core.inspect.headers.preprocess import DEFINED_BY_MACROS
from tiling_core.model.pacing import checkpoint
from tiling_core.model.wording import quote
from tiling_core.wire.scalars import INT32, UINT64, Scalar
from tiling_core.wire.structs import Member, Struct

# The toolkit's macros start each nested struct, and end every struct, at a multiple of this.
_MACRO_ALIGNMENT = 8
_ALIGNMENTS = [2**power for power in range(13)]
_ALIGNING = ("alignas", "aligned")
_PASTE_IT = "#include is not followed, so paste its definition into the header"


class Shaped(NamedTuple):
    """A type, or an array of it.

    `depth` counts the arrays and structs one inside another, and `values` all that it decodes to.
    """

    type: Scalar | Struct
    dims: tuple[int, ...] = ()
    depth: int = 0
    plain: bool = True
    values: int = 1

    @property
    def size(self) -> int:
        return self.type.size * math.prod(self.dims)


def is_defined_by_macros(record: Record) -> bool:
    return _has(record.declared.attributes, DEFINED_BY_MACROS)


class Layouts:
    """Works each declaration out once, when it is needed."""

    def __init__(self, found: Declarations) -> None:
        self._found, self._calculator = found, Calculator()
        self._done: dict[int, Shaped | int] = {}
        self._under_way: list[int] = []

    def type_named(self, name: Path, place: Place) -> Shaped:
        declaration = look_up(self._found, name, place)
        shaped = self.resolve(declaration, name[-1]) if declaration else None
        if shaped is None and (kind := built_in(name)):
            # The toolkit's structs have initialisers.
            is_struct = isinstance(kind, Struct)
            return Shaped(kind, plain=not is_struct, values=kind.size if is_struct else 1)
        if not isinstance(shaped, Shaped):
            raise unreadable(place.line, f"the type {_shown(name)} is not known; {_PASTE_IT}")
        return shaped

    def resolve(self, declaration: Declaration, name: str) -> Shaped | int:
        checkpoint()
        identity, line = id(declaration), line_of(declaration)
        if identity in self._under_way:
            verb = "holds" if isinstance(declaration, Record) else "is defined by"
            raise unreadable(line, f"{name} {verb} itself")
        if len(self._under_way) >= MAX_NESTING:
            raise unreadable(line, f"{name} is nested over {MAX_NESTING} deep")
        if identity not in self._done:
            self._under_way.append(identity)
            self._done[identity] = self._work_out(declaration, name)
            self._under_way.pop()
        return self._done[identity]

    def _work_out(self, declaration: Declaration, name: str) -> Shaped | int:
        if isinstance(declaration, Record):
            return self._struct(declaration, name)
        if isinstance(declaration, Constant):
            return self._constant(declaration, name)
        return self._alias(declaration, name)

    def _alias(self, alias: Alias, name: str) -> Shaped | int:
        if _has(alias.attributes, "packed", "mode", "vector_size", *_ALIGNING):
            raise unreadable(alias.place.line, f"{name} has an attribute; put that on the member")
        if alias.type is None:
            return Shaped(INT32)
        named = path_of(alias.type.typename) if isinstance(alias.type, cxx.Type) else ()
        if named and isinstance(target := look_up(self._found, named, alias.place), Constant):
            return self.resolve(target, name)
        return self._type(alias.type, alias.place)

    def _constant(self, constant: Constant, name: str) -> int:
        value = self._value(constant.words, constant.place) + constant.steps
        kind = constant.type
        if kind is None or (isinstance(kind, cxx.Type) and path_of(kind.typename) == ("auto",)):
            return value
        integer = self._type(kind, constant.place).type
        if not (isinstance(integer, Scalar) and integer.low <= value <= integer.high):
            reason = f"{name} is {value}, which is no integer that its type holds"
            raise unreadable(constant.place.line, reason)
        return value

    def _value(self, words: Sequence[str], place: Place) -> int:
        def constant(name: list[str]) -> int:
            declaration = look_up(self._found, tuple(name), place)
            value = self.resolve(declaration, name[-1]) if declaration else None
            if not isinstance(value, int):
                reason = f"the constant {_shown(name)} is not known; {_PASTE_IT}"
                raise unreadable(place.line, reason)
            return value

        def size_of(name: list[str]) -> int:
            return self.type_named(tuple(name), place).size

        return self._calculator.value_of(words, place.line, constant, size_of)

    def _type(self, kind: cxx.TypeId, place: Place) -> Shaped:
        dims = []
        while isinstance(kind, cxx.Array):
            dims.append(self._value(words_of(kind.size), place) if kind.size else 0)
            if dims[-1] < 1:
                raise unreadable(place.line, f"an array's size is {dims[-1]}, but must be above 0")
            kind = kind.array_of
        if isinstance(kind, cxx.Pointer):
            item = Shaped(UINT64)
        elif isinstance(kind, cxx.Type) and not _is_instance(kind.typename):
            item = self.type_named(path_of(kind.typename), place)
        else:
            reason = "a reference or a template's instance is not read; write the type out"
            raise unreadable(place.line, reason)
        for length in reversed(dims):
            item = _within_limits(_array_of(item, length), "this type", place.line)
        return item

    def _struct(self, record: Record, name: str) -> Shaped:
        if record.obstacle:
            raise unreadable(record.line, f"{name} {record.obstacle}")
        place = Place(record.path, record.line)
        parts = [self._member(record, field, line) for field, line in record.fields]
        outside = place._replace(scope=record.path[:-1])
        bases = [self._type(cxx.Type(base.typename), outside) for base in record.declared.bases]
        members = [*_inherited(bases, record, parts), *(member for member, _ in parts)]
        if not members:
            raise unreadable(record.line, f"{name} has no members")
        least = _MACRO_ALIGNMENT if is_defined_by_macros(record) else 1
        alignment = max(least, self._alignment(record.declared.attributes, place))
        try:
            struct = Struct(name, *members, align=alignment)
        except ValueError as error:
            raise unreadable(record.line, str(error)) from None
        inner = [*bases, *(shaped for _, shaped in parts)]
        depth = 1 + max(shaped.depth for shaped in inner)
        plain = record.plain and all(shaped.plain for shaped in inner)
        values = 1 + sum(shaped.values for shaped in inner)
        return _within_limits(Shaped(struct, (), depth, plain, values), name, record.line)

    def _member(self, record: Record, field: cxx.Field, line: int) -> tuple[Member, Shaped]:
        if field.bits is not None or not field.name:
            raise unreadable(line, "a bit-field or a member without a name is not read")
        place = Place(record.path, line)
        shaped = self._type(field.type, place)
        alignment = shaped.type.alignment
        if _has([*record.declared.attributes, *field.attributes], "packed"):
            if not shaped.plain:
                reason = f"compilers differ on whether {field.name} is packed; use #pragma pack"
                raise unreadable(line, reason)
            alignment = 1
        alignment = max(alignment, self._alignment(field.attributes, place))
        if not is_defined_by_macros(record):
            alignment = min(alignment, record.packing or alignment)
        elif isinstance(shaped.type, Struct):
            alignment = _MACRO_ALIGNMENT
        return Member(shaped.type, field.name, "", dims=shaped.dims, align=alignment), shaped

    def _alignment(self, attributes: Sequence[cxx.Attribute], place: Place) -> int:
        """Give the largest alignment that is asked for."""
        alignments = [1]
        for attribute in attributes:
            if _has([attribute], *_ALIGNING):
                words = words_of(attribute.value) if attribute.value else []
                kind = built_in(tuple(words))
                alignments.append(kind.alignment if kind else self._value(words, place))
                if alignments[-1] not in _ALIGNMENTS:
                    reason = f"an alignment is {alignments[-1]}, but must be a power of 2 up to"
                    raise unreadable(place.line, f"{reason} {_ALIGNMENTS[-1]}")
        return max(alignments)


def _array_of(item: Shaped, length: int) -> Shaped:
    values = 1 + length * item.values
    return item._replace(dims=(length, *item.dims), depth=item.depth + 1, values=values)


def _inherited(
    bases: Sequence[Shaped], record: Record, parts: Sequence[tuple[Member, Shaped]]
) -> Iterator[Member]:
    """Give the bases' members as the struct's own."""
    for shaped in bases:
        base = shaped.type
        if not isinstance(base, Struct) or record.packing or _has_packed(record):
            raise unreadable(record.line, "only a struct can be a base, and of no packed one")
        first, last = base.members[0], base.members[-1]
        is_padded = base.offsets[last.name] + last.size < base.size
        follows_aligned = len(bases) == 1 and (not parts or parts[0][0].align >= base.alignment)
        if is_padded and not follows_aligned:
            reason = f"{base.name} ends in padding, which a compiler may reuse; make it a member"
            raise unreadable(record.line, reason)
        yield first._replace(align=base.alignment)
        yield from base.members[1:]


def _has_packed(record: Record) -> bool:
    return _has(record.declared.attributes, "packed")


def _within_limits(shaped: Shaped, name: str, line: int) -> Shaped:
    if shaped.depth > MAX_NESTING:
        raise unreadable(line, f"{name} is nested over {MAX_NESTING} deep")
    if shaped.size > MAX_STRUCT_BYTES:
        reason = f"{name} has {quote(shaped.size)} bytes, but {MAX_STRUCT_BYTES} is the most"
        raise unreadable(line, reason)
    if shaped.values > MAX_STRUCT_VALUES:
        reason = f"{name} has {shaped.values} parts, but {MAX_STRUCT_VALUES} is the most"
        raise unreadable(line, reason)
    return shaped


def _has(attributes: Sequence[cxx.Attribute], *names: str) -> bool:
    return any(each.name.removeprefix("gnu::").strip("_") in names for each in attributes)


def _is_instance(name: cxx.PQName) -> bool:
    return any(getattr(part, "specialization", None) for part in name.segments)


def _shown(name: Sequence[str]) -> str:
    return quote("::".join(name))
