"""The types and constants that a header declares, as cxxheaderparser reports them.

Nothing is worked out here, so that what the chosen struct does not use cannot spoil it.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from cxxheaderparser import types as cxx
from cxxheaderparser.errors import CxxParseError
from cxxheaderparser.parser import CxxParser
from cxxheaderparser.visitor import NullVisitor

from tiling_core.inspect.headers.limits import MAX_NESTING, unreadable
from tiling_core.model.errors import TilingError
from tiling_core.model.pacing import checkpoint
from tiling_core.model.wording import quote

# A qualified name, or the namespaces and structs around a declaration.
Path = tuple[str, ...]

_PACKINGS = ("1", "2", "4", "8", "16")


class Place(NamedTuple):
    scope: Path
    line: int


@dataclass(eq=False)
class Record:
    """A struct, class or union. `packing` is that of `#pragma pack`, or 0.

    One that is not `plain` has initialisers, constructors, bases or private members. `obstacle`
    says why it cannot be laid out.
    """

    path: Path
    line: int
    declared: cxx.ClassDecl
    packing: int
    fields: list[tuple[cxx.Field, int]] = field(default_factory=list)
    plain: bool = True
    is_virtual: bool = False
    obstacle: str = ""


class Alias(NamedTuple):
    """Another name for a type. An enumeration is one for its integer, or None for `int`."""

    place: Place
    type: cxx.TypeId | None
    attributes: list[cxx.Attribute]


class Constant(NamedTuple):
    """An enumerator is `steps` past the last value that is written out, and has no `type`."""

    place: Place
    words: list[str]
    type: cxx.TypeId | None = None
    steps: int = 0


Declaration = Record | Alias | Constant


class Declarations(NullVisitor):
    """`imports` has, for each scope, the namespaces and names that `using` brings into it."""

    def __init__(self) -> None:
        self.by_path: defaultdict[Path, list[Declaration]] = defaultdict(list)
        self.records: list[Record] = []
        self.imports: defaultdict[Path, list[Path]] = defaultdict(list)
        self._packings = [0]

    def on_parse_start(self, state: Any) -> None:
        state.user_data = ()

    def on_extern_block_start(self, state: Any) -> None:
        state.user_data = _scope(state.parent)

    def on_namespace_start(self, state: Any) -> None:
        names = () if state.namespace.inline else state.namespace.names
        state.user_data = _nested(state, *names)

    def on_using_namespace(self, state: Any, namespace: list[str]) -> None:
        imports = self.imports[_scope(state)]
        if (path := tuple(filter(None, namespace))) not in imports:
            imports.append(path)
        if len(imports) > MAX_NESTING:
            raise unreadable(state.location.lineno, f"over {MAX_NESTING} namespaces are in use")

    def on_using_declaration(self, state: Any, using: cxx.UsingDecl) -> None:
        alias = Alias(_place(state), cxx.Type(using.typename), [])
        self._declare(state, path_of(using.typename)[-1], alias)

    def on_class_start(self, state: Any) -> None:
        declared = state.class_decl
        path = _nested(state, *path_of(declared.typename))
        record = Record(path, state.location.lineno, declared, self._packings[-1])
        record.plain = not declared.bases
        if declared.template:
            record.obstacle = "is a template; write out the instance that the kernel uses"
        elif declared.typename.classkey == "union":
            record.obstacle = "is a union; keep only the member that the kernel uses"
        elif any(base.virtual for base in declared.bases):
            record.obstacle = "has a virtual base, which tiling data cannot"
        state.user_data = record
        self.records.append(record)
        self.by_path[path].append(record)

    def on_class_field(self, state: Any, declared: cxx.Field) -> None:
        record = state.user_data
        if not declared.static:
            record.fields.append((declared, state.location.lineno))
            record.plain &= declared.value is None and declared.access == "public"
        elif declared.name:
            self._declare_constant(state, declared.name, declared)

    def on_class_method(self, state: Any, method: cxx.Method) -> None:
        checkpoint()
        state.user_data.plain &= not (method.constructor or method.destructor)
        if method.virtual or method.override:
            state.user_data.is_virtual = True
            state.user_data.obstacle = "has virtual functions, which tiling data cannot"

    def on_class_end(self, state: Any) -> None:
        if state.user_data.packing != self._packings[-1]:
            state.user_data.obstacle = "has a #pragma pack inside it; put that before it"

    def on_variable(self, state: Any, variable: cxx.Variable) -> None:
        self._declare_constant(state, path_of(variable.name)[-1], variable)

    def on_typedef(self, state: Any, typedef: cxx.Typedef) -> None:
        kind = typedef.type
        if not (isinstance(kind, cxx.Type) and path_of(kind.typename) == (typedef.name,)):
            self._declare(state, typedef.name, Alias(_place(state), kind, typedef.attributes))

    def on_using_alias(self, state: Any, using: cxx.UsingAlias) -> None:
        self._declare(state, using.alias, Alias(_place(state), using.type, using.attributes))

    def on_enum(self, state: Any, enum: cxx.EnumDecl) -> None:
        name, place = path_of(enum.typename)[-1], _place(state)
        base = cxx.Type(enum.base) if enum.base else None
        self._declare(state, name, Alias(place, base, enum.attributes))
        constant = Constant(place._replace(scope=(*place.scope, name)), ["0"], steps=-1)
        for enumerator in enum.values:
            if enumerator.value:
                constant = Constant(constant.place, words_of(enumerator.value))
            else:
                constant = constant._replace(steps=constant.steps + 1)
            self.by_path[*place.scope, name, enumerator.name].append(constant)
            if enum.typename.classkey == "enum":
                self._declare(state, enumerator.name, constant)

    def on_pragma(self, state: Any, content: cxx.Value) -> None:
        match [word for word in words_of(content) if word not in "(,)"][1:]:
            case []:
                self._packings[-1] = 0
            case ["push"]:
                self._packings.append(self._packings[-1])
            case ["pop"] if len(self._packings) > 1:
                self._packings.pop()
            case ["push", packing] if packing in _PACKINGS:
                self._packings.append(int(packing))
            case [packing] if packing in _PACKINGS:
                self._packings[-1] = int(packing)
            case _:
                reason = "#pragma pack takes (n), (), (push), (push, n) and, after a push, (pop)"
                raise unreadable(state.location.lineno, f"{reason}, with n a power of 2 up to 16")

    def _declare_constant(self, state: Any, name: str, declared: cxx.Variable | cxx.Field) -> None:
        if declared.value and (declared.constexpr or getattr(declared.type, "const", False)):
            constant = Constant(_place(state), words_of(declared.value), declared.type)
            self._declare(state, name, constant)

    def _declare(self, state: Any, name: str, declaration: Declaration) -> None:
        checkpoint()
        self.by_path[*_scope(state), name].append(declaration)


def declarations_in(text: str) -> Declarations:
    """Parse a header that has been preprocessed."""
    found = Declarations()
    parser = CxxParser("header", text, found)
    try:
        parser.parse()
    except CxxParseError as error:
        if isinstance(error.__cause__, TilingError):
            raise error.__cause__ from None
        raise _not_parsed(parser, error.__cause__, text) from None
    if parser.state.parent:
        raise unreadable(parser.state.location.lineno, "the header ends before the closing brace")
    return found


def path_of(name: cxx.PQName) -> Path:
    return tuple(map(_spelling, name.segments))


def _spelling(part: cxx.PQNameSegment) -> str:
    """A type without a name is given one that no header can have."""
    if isinstance(part, cxx.AnonymousName):
        return f"(unnamed {part.id})"
    return "decltype" if isinstance(part, cxx.DecltypeSpecifier) else part.name


def words_of(value: cxx.Value) -> list[str]:
    return [token.value for token in value.tokens]


def _scope(state: Any) -> Path:
    scope: Path = state.user_data.path if isinstance(state.user_data, Record) else state.user_data
    return scope


def _place(state: Any) -> Place:
    return Place(_scope(state), state.location.lineno)


def _nested(state: Any, *names: str) -> Path:
    checkpoint()
    path = (*_scope(state.parent), *names)
    if len(path) > MAX_NESTING:
        raise unreadable(state.location.lineno, f"declarations nest over {MAX_NESTING} deep")
    return path


def _not_parsed(parser: CxxParser, cause: BaseException | None, text: str) -> TilingError:
    lines = text.split("\n")
    place = getattr(getattr(cause, "tok", None), "location", None) or parser.lex.current_location()
    line = max(1, min(place.lineno, len(lines) - 1))
    if isinstance(cause, RecursionError):
        return unreadable(line, "this declaration nests too deep")
    if isinstance(cause, EOFError):
        return unreadable(line, "the header ends inside a declaration")
    reason = f" ({quote(str(cause))})" if isinstance(cause, CxxParseError) else ""
    message = (
        f"{quote(' '.join(lines[line - 1].split()))} is not read as C++{reason}. #include is not "
        "followed, so define any macro that is used here or just before, or leave the lines out"
    )
    return unreadable(line, message)
