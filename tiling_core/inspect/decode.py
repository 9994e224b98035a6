"""From a dump and a key to named fields, and to how they differ from a request's own tiling."""

from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any

from tiling_core.declare.operator import Operator
from tiling_core.inspect.dumps import DATA_POINTER
from tiling_core.inspect.forms import check_decode_form
from tiling_core.inspect.locate import Found, Sought, locate
from tiling_core.inspect.meanings import Meaning, meanings_in, meanings_of, notes_on_chip
from tiling_core.inspect.pasted import Pasted, facts_of, notes_on_data, read_pasted
from tiling_core.model.errors import TilingError, refusal, refuse
from tiling_core.model.platforms import resolve_platform
from tiling_core.model.wording import listed
from tiling_core.request.form import check_form
from tiling_core.request.pipeline import Tiling, run
from tiling_core.request.rows import family_fault
from tiling_core.wire.keys import KEY_POINTER, KeyFields
from tiling_core.wire.structs import Struct


def decode_dump(op: Operator, body: object) -> dict[str, Any]:
    """Answer the body of POST /decode/{op}, checking its form too."""
    fields = check_decode_form(body)
    key, given = fields.get("tiling_key"), fields.get("tiling_data")
    if key is None and given is None and not {"request", "block_dim"} <= fields.keys():
        raise refuse(DATA_POINTER, 'there is nothing to decode: give "tiling_data" or "tiling_key"')
    expected = _tile(op, fields["request"]) if "request" in fields else None
    pasted = read_pasted(given, fields.get("encoding"), op.name)
    if not pasted.launch:
        return decode_pasted(op, fields, pasted, expected)
    told = facts_of(pasted.launch)
    notes = [*_corrections(fields, told), *notes_on_data(pasted)]
    if not expected and "platform" not in fields:
        notes += notes_on_chip(op, pasted.launch.key)
    return decode_pasted(op, fields | told, pasted, expected) | told | {"notes": notes}


def decode_pasted(
    op: Operator, fields: dict[str, Any], pasted: Pasted, expected: Tiling | None = None
) -> dict[str, Any]:
    """Name the members of the data, given the other `fields` of a request to decode."""
    try:
        meanings = _meanings(op, fields, expected)
    except TilingError as error:
        raise _about_the_log(op, pasted, error) from None
    structs = [*dict.fromkeys(struct for meaning in meanings for struct in meaning.structs)]
    answer, found = nothing_decoded(), None
    without_data = [struct for struct in structs if not struct.size]
    if without_data and pasted.shows_no_data(expects_none=len(structs) == 1):
        structs, answer["decoded"] = without_data, {}
    elif pasted.has_data:
        structs = [struct for struct in structs if struct.size] or structs
        found = _find(op, structs, pasted, fields, expected)
        structs = [found.struct]
        answer |= found.as_answer()
    answer["key_fields"] = _key_fields(fields.get("tiling_key"), meanings, structs, expected)
    if len({struct.name for struct in structs}) == 1:
        answer["struct"] = structs[0].name or None
    if expected:
        answer["differences"] = [*_differences(expected, fields, found)]
    return answer


def nothing_decoded() -> dict[str, Any]:
    return {"struct": None, "decoded": None, "key_fields": {}, "trailing_bytes": 0}


def _find(
    op: Operator,
    structs: Sequence[Struct],
    pasted: Pasted,
    fields: dict[str, Any],
    expected: Tiling | None,
) -> Found:
    for_data = next((wire.struct_for_data for wire in op.wires if wire.struct_for_data), None)
    sought = Sought(op.name, structs, for_data)
    return locate(sought, pasted.readings(structs), fields.get("offset"), expected)


def _corrections(fields: dict[str, Any], told: dict[str, Any]) -> Iterator[str]:
    """What the log says outranks what was copied out of it."""
    given, real = fields.get("tiling_key"), told.get("tiling_key")
    if None not in (given, real) and given != real:
        yield (
            f"tiling_key is given as {given}, but the real key is {real}, which is used: the "
            'kernel\'s name holds it, while "tilingKey =" is mostly a field that was never set.'
        )
    given, real = fields.get("block_dim"), told.get("block_dim")
    if None not in (given, real) and given != real:
        yield f"block_dim is given as {given}, but the log has {real}, which is used."


def _about_the_log(op: Operator, pasted: Pasted, error: TilingError) -> TilingError:
    """Blame the log for a key that the log gave."""
    launch, fault = pasted.launch, error.errors[0]
    if not launch or launch.key is None or fault["pointer"] != KEY_POINTER:
        return error
    message = f"in the log, {fault['message']}"
    if error.code != "not_covered":
        message += (
            f". So this is the {op.name} of another chip or CANN release, whose struct is not "
            f"known; this service covers it on {listed(op.rows, 'and')}"
        )
    return refuse(DATA_POINTER, message, code="not_covered")


def _meanings(op: Operator, fields: dict[str, Any], expected: Tiling | None) -> list[Meaning]:
    """A platform settles the tiler. A request only favours its own, as the dump may differ."""
    tilers, key = op.tilers, fields.get("tiling_key")
    if "platform" in fields:
        platform = resolve_platform(fields["platform"])
        if platform.family not in op.tiler_by_family:
            raise refusal(family_fault(op, platform))
        tilers = [op.tiler_by_family[platform.family]]
    own = op.tiler_by_family[expected.call.platform.family] if expected else None
    favoured = own if own in tilers else None
    if key is not None:
        return (favoured and meanings_in(favoured, key)) or meanings_of(op, tilers, key)
    structs = [struct for tiler in tilers for struct in tiler.structs]
    if favoured:
        names = {struct.name for struct in favoured.structs}
        structs = [s for s in structs if s in favoured.structs or s.name not in names]
    return [Meaning({}, structs)]


def _key_fields(
    key: int | None, meanings: list[Meaning], structs: Sequence[Struct], expected: Tiling | None
) -> KeyFields:
    """Where one family has several tables with this key, the struct tells them apart."""
    possible = [m for m in meanings if any(s in structs for s in m.structs)] or meanings
    if expected:
        possible = [m for m in possible if expected.launch.struct in m.structs] or possible
    if any(meaning.key_fields != possible[0].key_fields for meaning in possible):
        names = listed(dict.fromkeys(struct.name for m in possible for struct in m.structs))
        message = f"key {key} is read in another way for each struct ({names}); give the data too"
        raise refuse(DATA_POINTER, message)
    return possible[0].key_fields


def _tile(op: Operator, request: object) -> Tiling:
    try:
        return run(op, check_form(request))
    except TilingError as error:
        raise error.below("/request") from None


def _differences(expected: Tiling, given: dict[str, Any], found: Found | None) -> Iterator[Any]:
    launch = expected.launch
    for name, value in (
        ("tiling_key", launch.key and launch.key[0]),
        ("block_dim", launch.block_dim),
    ):
        if given.get(name, value) != value:
            yield {"field": name, "got": given[name], "expected": value}
    if found is None:
        return
    struct = launch.struct
    if found.struct is not struct and not any(wire.struct_for_data for wire in expected.op.wires):
        key = launch.key and launch.key[0]
        if given.get("tiling_key", key) == key:
            yield {"field": "struct", "got": found.struct.name, "expected": struct.name}
        return
    # A layout that the data sizes is compared as far as the two agree.
    pairs = zip(struct.members, found.struct.members, strict=False)
    end = next((struct.offsets[a.name] for a, b in pairs if a != b), struct.size)
    for leaf in takewhile(lambda leaf: leaf.offset < end, struct.written(expected.figures)):
        got = leaf.type.read(found.data, found.offset + leaf.offset)
        want = leaf.type.read(expected.data, leaf.offset)
        # By their spelling, so that NaN equals NaN and -0.0 differs from 0.0.
        if str(got) != str(want):
            yield {"field": leaf.path, "got": got, "expected": want}
