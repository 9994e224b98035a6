"""From the text of a header to the one struct that is asked for."""

from typing import NamedTuple

from cxxheaderparser import types as cxx

from tiling_core.inspect.headers.declarations import (
    Alias,
    Declarations,
    Path,
    Record,
    declarations_in,
    path_of,
)
from tiling_core.inspect.headers.layout import Layouts, Shaped, is_defined_by_macros
from tiling_core.inspect.headers.limits import HEADER_POINTER, MAX_HEADER_CHARACTERS
from tiling_core.inspect.headers.names import built_in, line_of
from tiling_core.inspect.headers.preprocess import preprocess
from tiling_core.model.errors import TilingError, refuse
from tiling_core.model.pacing import expect_work
from tiling_core.model.wording import listed, quote
from tiling_core.wire.structs import Struct

_STRUCT_POINTER = "/struct"
_SHOWN = 20
_MOST_NOTES = 3
# Setting the parsers up takes about this many microseconds.
_SETUP_WORK = 20_000


class OwnStruct(NamedTuple):
    """`values` counts all that the struct decodes to, and `notes` say what had to be assumed."""

    struct: Struct
    values: int
    notes: list[str]


def read_header(header: str, name: str | None) -> OwnStruct:
    """Lay out the struct of this name or, without one, the only struct that no other holds."""
    if len(header) > MAX_HEADER_CHARACTERS:
        message = (
            f"the header has {len(header)} characters, but {MAX_HEADER_CHARACTERS} is the most"
        )
        raise refuse(HEADER_POINTER, f"{message}; give only the struct and what it needs")
    expect_work(_SETUP_WORK + len(header))
    source = header.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")
    text, undefined = preprocess(source.replace("\xa0", " "))
    notes = [
        f"Line {line} of the header tests {quote(macro)}, which is taken as undefined; if the "
        "build defines it, #define it at the top."
        for macro, line in [*undefined.items()][:_MOST_NOTES]
    ]
    return OwnStruct(*_chosen(declarations_in(text), name), notes)


def _chosen(found: Declarations, name: str | None) -> tuple[Struct, int]:
    structs = _named_structs(found)
    paths = _outermost(structs) if name is None else _called(found, name)
    if not paths and name and isinstance(toolkits := built_in(tuple(name.split("::"))), Struct):
        return toolkits, toolkits.size
    if len(paths) != 1:
        raise _no_choice(name, paths, [*structs])
    first, *others = found.by_path[paths[0]]
    if others:
        lines = f"lines {line_of(first)} and {line_of(others[0])}"
        raise refuse(HEADER_POINTER, f"{lines} both declare {paths[0][-1]}; keep one")
    shaped = Layouts(found).resolve(first, paths[0][-1])
    if not isinstance(shaped, Shaped) or not isinstance(shaped.type, Struct) or shaped.dims:
        raise _no_choice(name, [], [*structs])
    return Struct(paths[0][-1], *shaped.type.members, align=shaped.type.alignment), shaped.values


def _named_structs(found: Declarations) -> dict[Path, Record]:
    """List the structs that have members. One without a name goes by that of its typedef."""
    typedefs = {
        (*path[:-1], *path_of(alias.type.typename)): path
        for path, (alias, *_) in found.by_path.items()
        if isinstance(alias, Alias) and isinstance(alias.type, cxx.Type)
    }
    structs = {}
    for record in found.records:
        path = record.path if record.path[-1].isidentifier() else typedefs.get(record.path)
        if path and (record.fields or record.declared.bases):
            structs[path] = record
    return structs


def _outermost(structs: dict[Path, Record]) -> list[Path]:
    """The toolkit's macros mark tiling data, so plain structs beside theirs are something else.

    So is a class with virtual functions: that is the tiler, which holds its data as a member.
    """
    marked = {path: record for path, record in structs.items() if is_defined_by_macros(record)}
    data = {path: record for path, record in structs.items() if not record.is_virtual}
    candidates = marked or data or structs
    held = {name for path, record in candidates.items() for name in _held(record) - {path[-1]}}
    return [path for path in candidates if path[-1] not in held] or [*candidates][:1]


def _held(record: Record) -> set[str]:
    names = [base.typename for base in record.declared.bases]
    for field, _ in record.fields:
        kind = field.type
        while isinstance(kind, cxx.Array):
            kind = kind.array_of
        if isinstance(kind, cxx.Type):
            names.append(kind.typename)
    return {path_of(name)[-1] for name in names}


def _called(found: Declarations, name: str) -> list[Path]:
    parts = tuple(name.strip().removeprefix("::").split("::"))
    if parts in found.by_path:
        return [parts]
    return [path for path in found.by_path if path[-len(parts) :] == parts]


def _no_choice(name: str | None, matches: list[Path], structs: list[Path]) -> TilingError:
    if not structs:
        return refuse(HEADER_POINTER, "the header defines no struct with members")
    names = ["::".join(path) for path in (matches or structs)[:_SHOWN]]
    if name is None:
        message = f'the header has {len(matches)} structs that no other holds; give "struct"'
    elif matches:
        message = f"{quote(name)} names {len(matches)} things in the header; qualify it"
    else:
        message = f"{quote(name)} is not a struct of the header; name one"
    return refuse(_STRUCT_POINTER, f"{message}: {listed(names)}", names)
