"""What a name in a header stands for: one of its declarations, or a type that needs none."""

from collections.abc import Iterator

from tiling_core.engines.cube.wire import TCUBE_TILING
from tiling_core.engines.softmax import SOFTMAX_TILING
from tiling_core.engines.top_k import TOP_K_TILING
from tiling_core.inspect.headers.declarations import Declaration, Declarations, Path, Place, Record
from tiling_core.inspect.headers.limits import unreadable
from tiling_core.wire import scalars
from tiling_core.wire.scalars import Scalar
from tiling_core.wire.structs import Struct

_SIGNED = (scalars.INT8, scalars.INT16, scalars.INT32, scalars.INT64)
_UNSIGNED = (scalars.UINT8, scalars.UINT16, scalars.UINT32, scalars.UINT64)
_HALF = Scalar("half", "e", 2)
_BUILT_IN: dict[str, Scalar | Struct] = {
    **{kind.name: kind for kind in (*_SIGNED, *_UNSIGNED, scalars.BOOL, scalars.FLOAT, _HALF)},
    "double": Scalar("double", "d", 8),
    "float16_t": _HALF,
    **dict.fromkeys(("size_t", "uintptr_t"), scalars.UINT64),
    **dict.fromkeys(("ssize_t", "intptr_t", "ptrdiff_t"), scalars.INT64),
    **{struct.name: struct for struct in (TCUBE_TILING, SOFTMAX_TILING, TOP_K_TILING)},
}
_BUILT_IN_SCOPES = {"", "std", "AscendC", "tiling", "optiling"}
# The bytes of each word of C's integer types, the most telling first.
_INTEGER_WORDS = {"char": 1, "short": 2, "long": 8, "int": 4, "signed": 4, "unsigned": 4}


def built_in(name: Path) -> Scalar | Struct | None:
    if not name or not set(name[:-1]) <= _BUILT_IN_SCOPES:
        return None
    words = name[-1].split()
    if not words or not set(words) <= _INTEGER_WORDS.keys():
        return _BUILT_IN.get(name[-1])
    size = next(size for word, size in _INTEGER_WORDS.items() if word in words)
    kinds = _UNSIGNED if "unsigned" in words else _SIGNED
    return next(kind for kind in kinds if kind.size == size)


def look_up(found: Declarations, name: Path, place: Place) -> Declaration | None:
    """Search from the innermost scope outward.

    What comes later counts only if nothing comes earlier, so that headers may be pasted together in
    any order.
    """
    candidates = [
        found.by_path[path] for path in _paths(found, name, place) if path in found.by_path
    ]
    earlier = [each for each in candidates if line_of(each[0]) <= place.line]
    if not candidates:
        return None
    first, *others = (earlier or candidates)[0]
    if others:
        reason = f"{name[-1]} is declared again, after line {line_of(first)}; keep one"
        raise unreadable(line_of(others[0]), reason)
    return first


def line_of(declaration: Declaration) -> int:
    return declaration.line if isinstance(declaration, Record) else declaration.place.line


def _paths(found: Declarations, name: Path, place: Place) -> Iterator[Path]:
    if name[:1] == ("",):
        yield name[1:]
        return
    for depth in range(len(place.scope), -1, -1):
        scope = place.scope[:depth]
        yield (*scope, *name)
        for imported in found.imports.get(scope, ()):
            yield (*scope, *imported, *name)
            yield (*imported, *name)
