"""A tiling as a self-contained header for C11 and C++."""

import math
import re
from collections.abc import Iterator

from tiling_core.model.catalog import CANN_VERSION
from tiling_core.model.errors import refuse
from tiling_core.model.wording import quote
from tiling_core.request.pipeline import Tiling
from tiling_core.wire.keys import describe_key
from tiling_core.wire.scalars import FLOAT, UINT32, Scalar
from tiling_core.wire.structs import Decoded, Member, Struct

DEFAULT_NAME = "tiling_data"

_IDENTIFIER = re.compile(r"[A-Za-z][A-Za-z0-9_]{0,63}")
# The keywords of both languages, and the macros that compilers and the included headers define.
_RESERVED = frozenset(
    """alignas alignof and and_eq asm auto bitand bitor bool break case catch char class co_await
    co_return co_yield compl concept const const_cast consteval constexpr constinit continue
    decltype default delete do double dynamic_cast else enum explicit export extern false float for
    friend goto if inline int linux long main mutable namespace new noexcept not not_eq nullptr
    operator or or_eq private protected public register reinterpret_cast requires restrict return
    short signed sizeof static static_assert static_cast std struct switch template this
    thread_local throw true try typedef typeid typename typeof typeof_unqual union unix unsigned
    using virtual void volatile while xor xor_eq NULL""".split()  # noqa: SIM905
)
_RESERVED_FORMS = re.compile(r".*__.*|.*_t|.*_|[A-Z0-9_]+_(MIN|MAX|WIDTH|C)")
# Builtins, because <math.h> would claim short names such as exp and y1.
_NON_FINITE = {
    "inf": "__builtin_huge_valf()",
    "-inf": "-__builtin_huge_valf()",
    "nan": '__builtin_nanf("0")',
}


def as_c_header(tiling: Tiling, name: str = DEFAULT_NAME) -> str:
    launch, platform = tiling.launch, tiling.call.platform
    structs = list(dict.fromkeys(_nested_first(launch.struct))) if tiling.data else []
    _check_name(name, structs)
    constant = "// This launch has no tiling data."
    if tiling.data:
        values = _initialiser(launch.struct, (), tiling.data, 0, "")
        constant = f"static const {_type_name(launch.struct)} {name} = {values};"
    facts = [
        f"{tiling.op.name} on {platform.name} ({platform.aic_cores} cube cores, "
        f"{platform.aiv_cores} vector cores, {platform.ub_bytes} bytes of UB),",
        f"as CANN {CANN_VERSION} tiles it. Made by ascend-tiling, for a little-endian target.",
        *(f"Warning: {warning['code']}" for warning in tiling.call.warnings),
    ]
    blocks = [
        "\n".join(f"// {fact}" for fact in facts),
        f"#ifndef ASCEND_TILING_H_{name}\n#define ASCEND_TILING_H_{name}",
        "#include <stdbool.h>\n#include <stdint.h>",
        *map(_typedef, structs),
        constant,
        "\n".join(_launch_constants(tiling, name)),
        "#endif",
    ]
    return "\n\n".join(blocks) + "\n"


def _check_name(name: str, structs: list[Struct]) -> None:
    if not _IDENTIFIER.fullmatch(name):
        rule = "must be a C identifier: a letter, then up to 63 letters, digits or underscores"
    elif name in _RESERVED or _RESERVED_FORMS.fullmatch(name):
        rule = "C or C++ reserves that word"
    elif any(name in (struct.name, _type_name(struct)) for struct in structs):
        rule = "that is the name of one of the header's structs"
    else:
        return
    raise refuse("", f"the parameter name is {quote(name)}, but {rule}")


def _nested_first(struct: Struct) -> Iterator[Struct]:
    for member in struct.members:
        if isinstance(member.type, Struct):
            yield from _nested_first(member.type)
    yield struct


def _type_name(struct: Struct) -> str:
    return f"{struct.name}_{struct.size}" if struct.generic else struct.name


def _once(name: str, definition: str) -> str:
    """Guard a type, so that several headers can be included together."""
    guard = f"ASCEND_TILING_TYPE_{name}"
    return f"#ifndef {guard}\n#define {guard}\n{definition}\n#endif"


def _typedef(struct: Struct) -> str:
    name = _type_name(struct)
    members = "".join(_declaration(struct, member) for member in struct.members)
    attributes = " __attribute__((packed))" if struct.packed else ""
    definition = _once(
        name, f"typedef struct {name} {{\n{members}}}{attributes}{_aligned(struct.align)} {name};"
    )
    if struct.generic:
        definition += "\n" + _once(struct.name, f"typedef {name} {struct.name};")
    return definition


def _declaration(struct: Struct, member: Member) -> str:
    dims = "".join(f"[{length}]" for length in member.dims)
    comment = f"{struct.offsets[member.name]}: {member.meaning}"
    kind = _type_name(member.type) if isinstance(member.type, Struct) else member.type.name
    return f"    {kind} {member.name}{dims}{_aligned(member.align)};  // {comment}\n"


def _aligned(alignment: int) -> str:
    return f" __attribute__((aligned({alignment})))" if alignment > 1 else ""


def _initialiser(
    kind: Scalar | Struct, dims: tuple[int, ...], data: bytes, at: int, indent: str
) -> str:
    """Write values by position, which both languages take. An array ends with its last non-zero."""
    inner = indent + "    "
    if dims:
        stride = kind.size * math.prod(dims[1:])
        count = max(-(-len(data[at : at + dims[0] * stride].rstrip(b"\0")) // stride), 1)
        starts = range(at, at + count * stride, stride)
        if isinstance(kind, Struct) and len(dims) == 1 and _is_record(kind):
            items = [_record(kind, values) for values in kind.decode_each(data, starts)]
        else:
            items = [_initialiser(kind, dims[1:], data, start, inner) for start in starts]
        if isinstance(kind, Scalar) and len(dims) == 1:
            return f"{{{', '.join(items)}}}"
        return "{\n" + "".join(f"{inner}{item},\n" for item in items) + indent + "}"
    if isinstance(kind, Scalar):
        return _literal(kind, kind.read(data, at))
    lines = []
    for member in kind.members:
        value = _initialiser(member.type, member.dims, data, at + kind.offsets[member.name], inner)
        lines.append(f"{inner}/* {member.name} */ {value},\n")
    return "{\n" + "".join(lines) + indent + "}"


def _is_record(kind: Struct) -> bool:
    """Say whether a struct holds only 32-bit words and reserved space."""
    return all(not m.shown or (m.type is UINT32 and not m.dims) for m in kind.members)


def _record(kind: Struct, values: Decoded) -> str:
    """Write it on one line, as an array may hold tens of thousands."""
    return f"{{{', '.join([str(values.get(member.name, '{0}')) for member in kind.members])}}}"


def _literal(kind: Scalar, value: float | str) -> str:
    if isinstance(value, str):
        return _NON_FINITE[value]
    if kind is FLOAT:
        # Nine digits name one binary32 exactly.
        digits = f"{value:.9g}"
        return f"{digits}f" if "." in digits or "e" in digits else f"{digits}.0f"
    if value == -(2**63):
        return "INT64_MIN"
    return f"{value}u" if value >= 2**63 else str(value)


def _launch_constants(tiling: Tiling, name: str) -> Iterator[str]:
    launch = tiling.launch
    if launch.block_dim is None:
        yield "// This is the content of a tensor: nothing is launched, so there is no key."
        return
    yield f"// The key is {describe_key(launch.key)}." if launch.key else "// There is no key."
    for suffix, bits, value in (
        ("KEY", 64, launch.key and launch.key[0]),
        ("BLOCK_DIM", 32, launch.block_dim),
        ("SCHEDULE_MODE", 32, launch.schedule_mode),
        ("LOCAL_MEMORY_SIZE", 32, launch.local_memory_size),
        ("WORKSPACE", 64, sum(launch.workspaces)),
    ):
        if value is not None:
            yield f"#define {name.upper()}_{suffix} UINT{bits}_C({value})"
