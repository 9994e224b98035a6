"""JSON as people save it in, and as the service writes it out."""

import json
import math
import re
from collections import Counter
from typing import Any, NoReturn

import msgspec

from tiling_core import TilingError
from tiling_core.model.errors import below, refuse
from tiling_core.model.wording import quote

# Writes bytes as base64, which is how `tiling_data` travels.
encode = msgspec.json.Encoder().encode

_STRING = re.compile(rb'"(?:[^"\\]++|\\.)*+"?', re.DOTALL)
_STRING_OR_CONSTANT = re.compile(r'"(?:[^"\\]++|\\.)*+"|(NaN|-?Infinity)')
_MOST_DIGITS = 400
_HINTS = {
    "'": "strings take double quotes",
    "\u201c": "strings take straight double quotes",
    "/": "JSON has no comments",
    "#": "JSON has no comments",
    "`": "remove the Markdown fence",
    "\xa0": "that is a no-break space",
    "\x1f": "the body looks compressed; send it as it is",
}


class _Repeats(dict[str, Any]):
    """An object in which the name `repeated` stands more than once."""

    repeated: str


def text_of(body: bytes) -> str:
    """Decode UTF-8, with or without a byte-order mark, or UTF-16."""
    try:
        return body.decode(json.detect_encoding(body), "surrogatepass")
    except UnicodeDecodeError as error:
        line = body.count(b"\n", 0, error.start) + 1
        column = error.start - body.rfind(b"\n", 0, error.start)
        message = (
            f"line {line}, column {column}: the text is not {error.encoding}; save it as UTF-8"
        )
        raise refuse("", message, code="malformed_json") from None


def structure_exceeds(body: bytes, limit: int) -> bool:
    """Say whether more than `limit` bytes lie outside strings: those grow most when parsed."""
    return len(body) > limit and len(_STRING.sub(b'""', body, count=limit)) > limit


def parse(body: bytes) -> Any:
    """Parse strictly, or refuse with the line and column at fault."""
    text, repeats = text_of(body), []

    def as_object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        members = dict(pairs)
        if len(members) == len(pairs):
            return members
        repeats.append(marked := _Repeats(members))
        marked.repeated = Counter(name for name, _ in pairs).most_common(1)[0][0]
        return marked

    def no_constant(name: str) -> NoReturn:
        place = next(match for match in _STRING_OR_CONSTANT.finditer(text) if match[1]).start()
        rule = f'{name} is not JSON; write "inf", "-inf" or "nan" as a string'
        raise json.JSONDecodeError(rule, text, place)

    decoder = json.JSONDecoder(
        object_pairs_hook=as_object, parse_constant=no_constant, parse_float=_float, parse_int=_int
    )
    try:
        value = decoder.decode(text)
    except json.JSONDecodeError as error:
        raise _malformed(error) from None
    except RecursionError:
        message = "line 1, column 1: the lists and objects are nested too deeply"
        raise refuse("", message, code="malformed_json") from None
    if repeats:
        raise _repeated_name(value)
    return value


def _float(text: str) -> float:
    # A finite number too large for a float must be refused as such, not read as an infinity.
    value = float(text)
    return value if math.isfinite(value) else int(math.copysign(1, value)) * 10**_MOST_DIGITS


def _int(text: str) -> int:
    # Converting a very long number takes quadratic time; it is out of every range regardless.
    return int(text[:_MOST_DIGITS])


def _malformed(error: json.JSONDecodeError) -> TilingError:
    found = error.doc[error.pos : error.pos + 20]
    hint = _HINTS.get(found[:1], "")
    if not error.doc.strip():
        hint = "the body is empty"
    elif found[:1] in ("}", "]") and error.doc[: error.pos].rstrip().endswith(","):
        hint = "JSON allows no comma before a closing bracket"
    elif error.msg == "Extra data":
        hint = "one JSON value is expected; for many requests, use a batch"
    message = f"line {error.lineno}, column {error.colno}: {error.msg.removesuffix(' at')}"
    message += f", at {quote(found)}" if found else ", at the end of the text"
    return refuse("", f"{message}; {hint}" if hint else message, code="malformed_json")


def _repeated_name(value: Any) -> TilingError:
    """Find the first object with a repeated name. A path is linked to its parent's."""
    pending: list[tuple[Any, Any]] = [(value, None)]
    while not isinstance((item := pending.pop())[0], _Repeats):
        children = item[0].items() if isinstance(item[0], dict) else enumerate(item[0])
        pending += ((v, (k, item[1])) for k, v in children if v and isinstance(v, dict | list))
    (marked, path), keys = item, []
    while path:
        key, path = path
        keys.append(key)
    pointer = "".join(below("", key) for key in [*reversed(keys), marked.repeated][:8])
    return refuse(pointer, f"{quote(marked.repeated)} is given more than once; keep one")
