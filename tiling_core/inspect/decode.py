"""From a dump and a key to named fields, and to how they differ from a request's own tiling."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any

from tiling_core.declare.operator import Operator
from tiling_core.inspect.dumps import DATA_POINTER, ENCODINGS, read_dump
from tiling_core.inspect.locate import Found, locate
from tiling_core.inspect.meanings import Meaning, meanings_in, meanings_of
from tiling_core.model.errors import TilingError, refusal, refuse
from tiling_core.model.platforms import resolve_platform
from tiling_core.model.wording import listed, quote
from tiling_core.request.form import (
    Check,
    as_given,
    check_form,
    check_integer,
    check_list,
    check_platform,
    check_record,
    check_string,
    mistyped,
)
from tiling_core.request.pipeline import Tiling, run
from tiling_core.request.rows import family_fault
from tiling_core.wire.keys import KeyFields
from tiling_core.wire.structs import Struct

_KEY_TEXT = re.compile(r"\s*(?:([0-9]{1,20})|0[xX]([0-9a-fA-F]{1,16}))\s*")
_KEY_LIMIT = 2**64 - 1


def check_decode_form(body: object) -> dict[str, Any]:
    """Give the body as plain data, but for the request in it."""
    return check_record(body, "", "a decode request", _FIELDS)


def decode_dump(op: Operator, body: object) -> dict[str, Any]:
    """Answer the body of POST /decode/{op}, checking its form too."""
    fields = check_decode_form(body)
    key, dump = fields.get("tiling_key"), fields.get("tiling_data")
    if key is None and dump is None and not {"request", "block_dim"} <= fields.keys():
        raise refuse(DATA_POINTER, 'there is nothing to decode: give "tiling_data" or "tiling_key"')
    expected = _tile(op, fields["request"]) if "request" in fields else None
    meanings = _meanings(op, fields, expected)
    structs = [*dict.fromkeys(struct for meaning in meanings for struct in meaning.structs)]
    answer: dict[str, Any] = {
        "struct": None,
        "decoded": None,
        "key_fields": {},
        "trailing_bytes": 0,
    }
    found = None
    without_data = [struct for struct in structs if not struct.size]
    if dump is not None and not (dump == "" and without_data):
        readings = read_dump(dump, fields.get("encoding"))
        structs = [struct for struct in structs if struct.size] or structs
        found = locate(op, structs, readings, fields.get("offset"), expected)
        structs = [found.struct]
        answer.update(
            decoded=found.struct.decode(found.data, found.offset),
            trailing_bytes=found.trailing,
            encoding=found.encoding,
            offset=found.offset,
        )
    elif dump is not None:
        structs, answer["decoded"] = without_data, {}
    answer["key_fields"] = _key_fields(key, meanings, structs, expected)
    if len({struct.name for struct in structs}) == 1:
        answer["struct"] = structs[0].name or None
    if expected:
        answer["differences"] = [*_differences(expected, fields, found)]
    return answer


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
        if "tiling_key" not in given:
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


def _check_data(given: object, pointer: str) -> object:
    if isinstance(given, str):
        return check_string(given, pointer)
    return check_list(given, pointer, _check_word, "text, or a list of numbers")


def _check_word(given: object, pointer: str) -> int:
    return check_integer(given, pointer, -(2**63), _KEY_LIMIT)


def _check_encoding(given: object, pointer: str) -> object:
    if not isinstance(given, str) or given not in ENCODINGS:
        message = f"encoding is {quote(given)}, but must be {listed(ENCODINGS)}"
        raise refuse(pointer, message, ENCODINGS)
    return given


def _check_key(given: object, pointer: str) -> int:
    if isinstance(given, str):
        if not (match := _KEY_TEXT.fullmatch(given)):
            raise mistyped(given, pointer, 'a number, or one as a string: "103" or "0x67"')
        given = int(match[1]) if match[1] else int(match[2], 16)
    return check_integer(given, pointer, 0, _KEY_LIMIT)


_FIELDS: dict[str, Check[Any]] = {
    "tiling_data": _check_data,
    "encoding": _check_encoding,
    "offset": lambda given, pointer: check_integer(given, pointer, 0, 2**32 - 1),
    "tiling_key": _check_key,
    "block_dim": lambda given, pointer: check_integer(given, pointer, 0, 2**32 - 1),
    "platform": check_platform,
    "request": as_given,
}
