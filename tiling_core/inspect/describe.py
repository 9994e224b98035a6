"""Platforms and operators described as plain data, from their declarations."""

from collections.abc import Iterator, Sequence
from typing import Any

from tiling_core.declare.operator import Operator
from tiling_core.declare.signature import Port, Signature
from tiling_core.model.errors import TilingError, refuse
from tiling_core.model.hazards import COMMON_HAZARDS
from tiling_core.model.platforms import all_families, all_platforms, find_family, find_platform
from tiling_core.model.wording import listed, nearest, quote
from tiling_core.request.registry import all_operators, find_operator
from tiling_core.wire.keys import PackedKey, PlainKey
from tiling_core.wire.structs import Struct

Description = dict[str, Any]


def list_platforms(
    family: str | None = None, arch: int | None = None, op: str | None = None
) -> Description:
    parts = list(all_platforms().values())
    archs = sorted({part.arch for part in parts})
    if family is not None:
        if (found := find_family(family)) is None:
            raise _bad_filter("family", family, nearest(family, all_families()) or all_families())
        parts = [part for part in parts if part.family == found]
    if arch is not None:
        if arch not in archs:
            raise _bad_filter("arch", arch, archs)
        parts = [part for part in parts if part.arch == arch]
    if op is not None:
        families = find_operator(op).signature.rows
        parts = [part for part in parts if part.family in families]
    return {"platforms": [part._asdict() for part in parts]}


def _bad_filter(name: str, value: object, allowed: Sequence[str | int]) -> TilingError:
    return refuse("", f"the filter {name} is {quote(value)}; try {listed(allowed)}", allowed)


def describe_platform(name: str) -> Description:
    try:
        part = find_platform(name, pointer="")
    except TilingError as error:
        # As the name of a record, a group's name is just one more that has none.
        raise TilingError("unknown_platform", error.errors) from None
    ops = [op.name for op in all_operators() if part.family in op.signature.rows]
    return {**part._asdict(), "ops": ops}


def list_operators() -> Description:
    return {"ops": [_headline(op) for op in all_operators()]}


def _headline(op: Operator[Any]) -> Description:
    return {"name": op.name, "summary": op.summary, "families": sorted(op.signature.rows)}


def describe_operator(name: str) -> Description:
    op = find_operator(name)
    signature = op.signature
    return {
        **_headline(op),
        "inputs": [_port(signature, port, is_input=True) for port in signature.inputs],
        "outputs": [_port(signature, port, is_input=False) for port in signature.outputs],
        "attrs": [{**attr._asdict(), "required": attr.default is None} for attr in signature.attrs],
        "dtype_rows": {family: _rows(signature, family) for family in sorted(signature.rows)},
        "key_fields": _key_fields(op.key) if isinstance(op.key, PackedKey) else [],
        "keys": _plain_keys(op.key) if isinstance(op.key, PlainKey) else [],
        "structs": [
            {"name": struct.name, "size": struct.size, "members": [*_members(struct, "", 0)]}
            for struct in op.structs
        ],
        "warnings": [hazard._asdict() for hazard in dict.fromkeys((*op.hazards, *COMMON_HAZARDS))],
        "examples": list(op.examples.values()),
    }


def port_dtypes(signature: Signature, port: Port, is_input: bool) -> list[str]:
    """List the dtypes that a port has on any family."""
    if port.dtypes:
        return list(port.dtypes)
    tied = signature.tied_inputs if is_input else signature.tied_outputs
    place = tied.index(port.name) + (0 if is_input else len(signature.tied_inputs))
    rows = (row for family in signature.rows.values() for row in family if row.prebuilt)
    return list(dict.fromkeys(row.dtypes[place] for row in rows))


def _port(signature: Signature, port: Port, is_input: bool) -> Description:
    return {**port._asdict(), "dtypes": port_dtypes(signature, port, is_input)}


def _rows(signature: Signature, family: str) -> list[Description]:
    count = len(signature.tied_inputs)
    return [
        {
            "inputs": dict(zip(signature.tied_inputs, dtypes[:count], strict=True)),
            "outputs": dict(zip(signature.tied_outputs, dtypes[count:], strict=True)),
            "prebuilt": prebuilt,
        }
        for dtypes, prebuilt in {row.dtypes: row.prebuilt for row in signature.rows[family]}.items()
    ]


def _key_fields(key: PackedKey) -> list[Description]:
    return [
        {
            "name": p.name,
            "first_bit": shift,
            "bits": p.bits,
            "values": [*p.values],
            "meaning": p.meaning,
        }
        for p, shift in zip(key.params, key.shifts, strict=True)
    ]


def _plain_keys(key: PlainKey) -> list[Description]:
    return [{"key": number, "meaning": meaning} for number, meaning in key.meanings.items()]


def _members(struct: Struct, prefix: str, start: int) -> Iterator[Description]:
    """List members in memory order, each nested one after its parent, with offsets from byte 0."""
    for member in struct.members:
        name, offset = prefix + member.name, start + struct.offsets[member.name]
        c_type = member.type.name + "".join(f"[{length}]" for length in member.dims)
        yield {"name": name, "offset": offset, "type": c_type, "meaning": member.meaning}
        if isinstance(member.type, Struct):
            yield from _members(member.type, f"{name}{'[0]' * len(member.dims)}.", offset)
