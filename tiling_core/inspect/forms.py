"""The form of the requests to decode and to diagnose."""

import re
from typing import Any

from tiling_core.inspect.dumps import ENCODINGS
from tiling_core.model.errors import refuse
from tiling_core.model.wording import listed, quote
from tiling_core.request.form import (
    Check,
    as_given,
    check_integer,
    check_list,
    check_platform,
    check_record,
    check_string,
    mistyped,
)

_KEY_TEXT = re.compile(r"\s*(?:([0-9]{1,20})|0[xX]([0-9a-fA-F]{1,16}))\s*")
_KEY_LIMIT = 2**64 - 1


def check_decode_form(body: object) -> dict[str, Any]:
    """Give the body as plain data, but for the request in it."""
    return check_record(body, "", "a decode request", _FIELDS)


def check_header_form(body: object) -> dict[str, Any]:
    fields = _DUMP_FIELDS | _HEADER_FIELDS
    what = "a decode request without an operator"
    return check_record(body, "", what, fields, required=("header", "tiling_data"))


def check_diagnose_form(body: object) -> dict[str, Any]:
    fields = check_record(body, "", "a diagnose request", _LOG_FIELDS, required=("log",))
    if "struct" in fields and "header" not in fields:
        raise refuse("/struct", '"struct" names one of a header\'s structs, so give "header" too')
    return fields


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


_DUMP_FIELDS: dict[str, Check[Any]] = {
    "tiling_data": _check_data,
    "encoding": _check_encoding,
    "offset": lambda given, pointer: check_integer(given, pointer, 0, 2**32 - 1),
}
_FIELDS: dict[str, Check[Any]] = {
    **_DUMP_FIELDS,
    "tiling_key": _check_key,
    "block_dim": lambda given, pointer: check_integer(given, pointer, 0, 2**32 - 1),
    "platform": check_platform,
    "request": as_given,
}
_HEADER_FIELDS: dict[str, Check[Any]] = {"header": check_string, "struct": check_string}
_LOG_FIELDS: dict[str, Check[Any]] = {
    "log": check_string,
    "platform": check_platform,
    **_HEADER_FIELDS,
}
