"""What a key means for an operator, which can differ by family and even by template."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from tiling_core.declare.operator import Operator, Tiler
from tiling_core.model.errors import TilingError, refuse
from tiling_core.model.platforms import A2, A3, A5, parts_of
from tiling_core.model.wording import listed
from tiling_core.wire.keys import KEY_POINTER, KeyFields, PackedKey, PlainKey, describe_key
from tiling_core.wire.structs import Struct
from tiling_core.wire.wires import Wire


class Meaning(NamedTuple):
    """A key's fields, and the structs that can go with it."""

    key_fields: KeyFields
    structs: Sequence[Struct]


def meanings_of(op: Operator, tilers: Sequence[Tiler[Any]], key: int) -> list[Meaning]:
    """Give the meanings that all of the `tilers` which have this key share, or refuse."""
    found = {tiler: meanings for tiler in tilers if (meanings := meanings_in(tiler, key))}
    if not found:
        raise _no_such_key(op, [wire for tiler in tilers for wire in tiler.wires], key)
    first, *others = found.values()
    if any(meanings != first for meanings in others):
        raise _depends_on_platform(found, key)
    return first


def meanings_in(tiler: Tiler[Any], key: int) -> list[Meaning]:
    """Give a meaning for each of a tiler's tables that has this key."""
    meanings = []
    for wire in tiler.wires:
        try:
            if wire.key:
                fields = wire.key.read(key)
                structs = wire.structs_for_key(fields) if wire.structs_for_key else wire.structs
                meanings.append(Meaning(fields, [*structs]))
        except TilingError:
            continue
    return meanings


def families_with(op: Operator, key: int | None) -> list[str]:
    """List the covered families whose kernels have this key, or all if there is no key."""
    tilers = [tiler for tiler in op.tilers if key is None or meanings_in(tiler, key)]
    return sorted(family for tiler in tilers for family in tiler.rows)


def notes_on_chip(op: Operator, key: int | None) -> list[str]:
    """A log does not name its chip, and another chip's kernel may have the same key by chance."""
    families = families_with(op, key)
    if not families or {A2, A3, A5} <= op.rows.keys():
        return []
    return [
        f"This is read as the {op.name} of {listed(families)}. Other chips have other kernels, "
        'so give "platform" to be sure.'
    ]


def _no_such_key(op: Operator, wires: Sequence[Wire], key: int) -> TilingError:
    """A key that is real, but not covered, is the more telling fault."""
    tables = [wire.key for wire in wires if wire.key]
    plain = {n: "" for table in tables if isinstance(table, PlainKey) for n in table.meanings}
    packed: list[PlainKey | PackedKey] = [
        table for table in tables if not isinstance(table, PlainKey)
    ]
    errors = []
    whole_tables = packed or ([PlainKey(plain)] if plain else [])
    for table in (*whole_tables, *tables):
        try:
            table.read(key)
        except TilingError as error:
            errors.append(error)
    if errors:
        return max(errors, key=lambda error: error.code == "not_covered")
    return refuse(KEY_POINTER, f"{op.name} launches no kernel, so it has no key; leave it out")


def _depends_on_platform(found: dict[Tiler[Any], list[Meaning]], key: int) -> TilingError:
    readings = (
        f"on {listed(tiler.rows, 'and')} it is {describe_key((key, meanings[0].key_fields))} with "
        f"{listed(dict.fromkeys(s.name for meaning in meanings for s in meaning.structs))}"
        for tiler, meanings in found.items()
    )
    families = [family for tiler in found for family in tiler.rows]
    message = (
        f'key {key} means different things by family: {"; ".join(readings)}. Give "platform", '
        f"such as {parts_of(families[0])[-1].name}, or the request that was tiled"
    )
    return refuse("/platform", message)
