"""Platforms and operators described as plain data, from their declarations."""

from collections.abc import Iterator, Sequence
from typing import Any

from tiling_core.declare.operator import Operator, Tiler
from tiling_core.declare.signature import Port, Row, Signature
from tiling_core.model.errors import TilingError, refuse
from tiling_core.model.hazards import COMMON_HAZARDS
from tiling_core.model.platforms import (
    Platform,
    all_families,
    all_platforms,
    find_family,
    find_platform,
)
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
        families = find_operator(op).rows
        parts = [part for part in parts if part.family in families]
    return {"platforms": [*map(_part, parts)]}


def _bad_filter(name: str, value: object, allowed: Sequence[str | int]) -> TilingError:
    return refuse("", f"the filter {name} is {quote(value)}; try {listed(allowed)}", allowed)


def describe_platform(name: str) -> Description:
    try:
        part = find_platform(name, pointer="")
    except TilingError as error:
        # As the name of a record, a group's name is just one more that has none.
        raise TilingError("unknown_platform", error.errors) from None
    ops = [op.name for op in all_operators() if part.family in op.rows]
    return {**_part(part), "ops": ops}


def list_operators() -> Description:
    return {"ops": [_headline(op) for op in all_operators()]}


def _headline(op: Operator) -> Description:
    return {"name": op.name, "summary": op.summary, "families": [*op.rows], "group": op.group.title}


def describe_operator(name: str) -> Description:
    """`key_fields` is the first packed key's; `tilers` has every key, by family."""
    op = find_operator(name)
    signature, keys = op.signature, [wire.key for wire in op.wires]
    packed = [key for key in keys if isinstance(key, PackedKey)]
    return {
        **_headline(op),
        "notes": op.notes,
        "inputs": [_port(op, port, is_input=True) for port in signature.inputs],
        "outputs": [_port(op, port, is_input=False) for port in signature.outputs],
        "attrs": [{**attr._asdict(), "required": attr.default is None} for attr in signature.attrs],
        "dtype_rows": {family: _rows(signature, rows) for family, rows in op.rows.items()},
        "closed_families": [*op.closed],
        "unbuilt_families": [*op.unbuilt],
        "key_fields": _key_fields(packed[0]) if packed else [],
        "keys": [each for key in keys if isinstance(key, PlainKey) for each in _plain_keys(key)],
        "structs": [_struct(op, struct) for struct in op.structs if struct.size],
        "tilers": [*map(_tiler, op.tilers)],
        "warnings": [hazard._asdict() for hazard in dict.fromkeys((*op.hazards, *COMMON_HAZARDS))],
        "examples": [*op.examples.values()],
        "example_titles": [*op.examples],
    }


def _part(part: Platform) -> Description:
    """Leave out the figures that are known for some parts only."""
    return {k: v for k, v in part._asdict().items() if k not in Platform._field_defaults}


def _port(op: Operator, port: Port, is_input: bool) -> Description:
    return {
        "name": port.name,
        "meaning": port.meaning,
        "required": port.required,
        "list": port.many,
        "dtypes": op.dtypes_of(port, is_input),
        "reads_value": port.reads_value,
    }


def _rows(signature: Signature, rows: Sequence[Row]) -> list[Description]:
    count = len(signature.tied_inputs)
    return [
        {
            "inputs": dict(zip(signature.tied_inputs, dtypes[:count], strict=True)),
            "outputs": dict(zip(signature.tied_outputs, dtypes[count:], strict=True)),
            "prebuilt": prebuilt,
        }
        for dtypes, prebuilt in {row.dtypes: row.prebuilt for row in rows}.items()
    ]


def _tiler(tiler: Tiler[Any]) -> Description:
    return {
        "families": sorted(tiler.rows),
        "templates": [{"name": each.name, "applies": each.when} for each in tiler.templates],
        "key_tables": [
            {
                "key_fields": _key_fields(wire.key) if isinstance(wire.key, PackedKey) else [],
                "keys": _plain_keys(wire.key) if isinstance(wire.key, PlainKey) else [],
                "structs": [*dict.fromkeys(struct.name for struct in wire.structs if struct.size)],
            }
            for wire in tiler.wires
        ],
    }


def _struct(op: Operator, struct: Struct) -> Description:
    families = [family for family in op.rows if struct in op.tiler_by_family[family].structs]
    members = [*_members(struct, "", 0)]
    return {"name": struct.name, "size": struct.size, "families": families, "members": members}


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
