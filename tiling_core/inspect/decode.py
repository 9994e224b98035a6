"""From a dump and a key to named fields, and to how they differ from a request's own tiling."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any

from tiling_core.declare.operator import Operator
from tiling_core.inspect.dumps import DATA_POINTER, ENCODINGS, read_dump
from tiling_core.inspect.locate import Found, locate
from tiling_core.model.errors import TilingError, refuse
from tiling_core.model.wording import listed, quote
from tiling_core.request.form import (
    Check,
    as_given,
    check_form,
    check_integer,
    check_list,
    check_record,
    check_string,
    mistyped,
)
from tiling_core.request.pipeline import Tiling, run
from tiling_core.wire.keys import KEY_POINTER, KeyFields
from tiling_core.wire.structs import Struct

_KEY_TEXT = re.compile(r"\s*(?:([0-9]{1,20})|0[xX]([0-9a-fA-F]{1,16}))\s*")
_KEY_LIMIT = 2**64 - 1


def decode_dump(op: Operator[Any], body: object) -> dict[str, Any]:
    """Answer the body of POST /decode/{op}, checking its form too."""
    fields = check_record(body, "", "a decode request", _FIELDS)
    key, dump = fields.get("tiling_key"), fields.get("tiling_data")
    if key is None and dump is None and not {"request", "block_dim"} <= fields.keys():
        raise refuse(DATA_POINTER, 'there is nothing to decode: give "tiling_data" or "tiling_key"')
    key_fields, structs = ({}, op.structs) if key is None else _read_key(op, key)
    expected = _tile(op, fields["request"]) if "request" in fields else None
    answer: dict[str, Any] = {
        "struct": structs[0].name if len({struct.name for struct in structs}) == 1 else None,
        "decoded": None,
        "key_fields": key_fields,
        "trailing_bytes": 0,
    }
    found = None
    if dump is not None:
        readings = read_dump(dump, fields.get("encoding"))
        found = locate(op, structs, readings, fields.get("offset"), expected)
        answer.update(
            struct=found.struct.name,
            decoded=found.struct.decode(found.data, found.offset),
            trailing_bytes=found.trailing,
            encoding=found.encoding,
            offset=found.offset,
        )
    if expected:
        answer["differences"] = [*_differences(expected, fields, found)]
    return answer


def _read_key(op: Operator[Any], key: int) -> tuple[KeyFields, Sequence[Struct]]:
    if op.key is None:
        raise refuse(KEY_POINTER, f"{op.name} launches no kernel, so it has no key; leave it out")
    fields = op.key.read(key)
    return fields, op.structs_for_key(key, fields) if op.structs_for_key else op.structs


def _tile(op: Operator[Any], request: object) -> Tiling:
    try:
        return run(op, check_form(request))
    except TilingError as error:
        raise error.moved(lambda pointer: f"/request{pointer}") from None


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
    if found.struct is not struct and not expected.op.struct_for_data:
        if "tiling_key" not in given:
            yield {"field": "struct", "got": found.struct.name, "expected": struct.name}
        return
    # A layout that the data sizes is compared as far as the two agree.
    pairs = zip(struct.members, found.struct.members, strict=False)
    end = next((struct.offsets[a.name] for a, b in pairs if a != b), struct.size)
    for leaf in takewhile(lambda leaf: leaf.offset < end, struct.written(launch.members)):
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
    "request": as_given,
}
