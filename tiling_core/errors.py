"""Refusals, and the helpers that quote a user's input in them safely."""

import difflib
import json
from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import NamedTuple, NotRequired, TypedDict

MAX_ERRORS = 20
_QUOTED_CHARACTERS = 60
_QUOTED_ITEMS = 8


class ErrorItem(TypedDict):
    """One fault as users see it: where, what, and the legal values if they are few."""

    pointer: str
    message: str
    allowed: NotRequired[list[str | int]]


class TilingError(Exception):
    """A refused request. `code` and `errors` are those of the service's problem document."""

    def __init__(self, code: str, errors: Iterable[ErrorItem]) -> None:
        self.code = code
        self.errors = list(islice(errors, MAX_ERRORS))
        super().__init__(code, self.errors)

    def __str__(self) -> str:
        lines = (f"{e['pointer']}: {e['message']}".removeprefix(": ") for e in self.errors)
        return "\n".join(lines) or self.code

    def moved(self, new_pointer: Callable[[str], str]) -> "TilingError":
        """Give the same refusal, for a request that was part of another or had another form."""
        errors: list[ErrorItem] = [{**e, "pointer": new_pointer(e["pointer"])} for e in self.errors]
        return TilingError(self.code, errors)


class Fault(NamedTuple):
    """One broken rule. The message gives the value received, the rule, and a way out."""

    pointer: str
    message: str
    allowed: Sequence[str | int] = ()
    code: str = "invalid_request"


def refusal(*faults: Fault) -> TilingError:
    """Make the error for these faults. The first is the root cause, and gives the code."""
    return TilingError(faults[0].code, map(_as_item, faults))


def refuse(
    pointer: str, message: str, allowed: Sequence[str | int] = (), code: str = "invalid_request"
) -> TilingError:
    """Make the error for a single fault."""
    return refusal(Fault(pointer, message, allowed, code))


def _as_item(fault: Fault) -> ErrorItem:
    item = ErrorItem(pointer=fault.pointer, message=fault.message)
    if fault.allowed:
        item["allowed"] = list(fault.allowed)
    return item


def below(pointer: str, key: object) -> str:
    """Extend a JSON pointer by a key that a user chose."""
    text = key if isinstance(key, str) else quote(key)
    if text.isidentifier():
        return f"{pointer}/{text[:_QUOTED_CHARACTERS]}"
    text = text[:_QUOTED_CHARACTERS].encode(errors="backslashreplace").decode()
    return f"{pointer}/{text.replace('~', '~0').replace('/', '~1')}"


def quote(value: object) -> str:
    """Write any value as short, printable JSON-like text."""
    text = _sketch(value, depth=2)
    return text if len(text) <= 2 * _QUOTED_CHARACTERS else text[: 2 * _QUOTED_CHARACTERS] + "..."


def _sketch(value: object, depth: int) -> str:
    if isinstance(value, str):
        short = value[:_QUOTED_CHARACTERS] + "..." * (len(value) > _QUOTED_CHARACTERS)
        return json.dumps(short, ensure_ascii=not short.isprintable())
    if isinstance(value, int) and value.bit_length() > 128:
        return "a number beyond 10^38"
    if value is None or isinstance(value, int | float):
        return json.dumps(value)
    if isinstance(value, list | tuple):
        items = (_sketch(item, depth - 1) for item in value)
        return f"[{_first_few(items, len(value), depth)}]"
    if isinstance(value, dict):
        pairs = (f"{_sketch(k, 0)}: {_sketch(v, depth - 1)}" for k, v in value.items())
        return f"{{{_first_few(pairs, len(value), depth)}}}"
    return f"a Python {type(value).__name__[:_QUOTED_CHARACTERS]}"


def _first_few(items: Iterable[str], count: int, depth: int) -> str:
    shown = list(islice(items, _QUOTED_ITEMS if depth > 0 else 0))
    return ", ".join(shown + ["..."] * (count > len(shown)))


def listed(items: Iterable[object], last: str = "or") -> str:
    """Join words as a sentence does: "a, b or c"."""
    words = [str(item) for item in items]
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else "".join(words)


def counted(count: int, noun: str) -> str:
    """Give a count with its regular noun: "1 core", "48 cores"."""
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def nearest(typed: str, names: Iterable[str], most: int = 3) -> list[str]:
    """Find the names that a mistyped one resembles, best first, whatever their case."""
    by_fold = {name.lower(): name for name in names}
    matches = difflib.get_close_matches(typed[:_QUOTED_CHARACTERS].lower(), by_fold, most)
    return [by_fold[match] for match in matches]


def unknown_name(pointer: str, what: str, typed: object, names: Sequence[str]) -> Fault:
    """Refuse the key `typed` below `pointer`, given the few `names` that may stand there."""
    close = nearest(typed, names, 1) if isinstance(typed, str) else []
    advice = f"did you mean {close[0]}?" if close else f"use {listed(names)}"
    message = f"{quote(typed)} is not {what}; {advice if names else 'there are none'}"
    return Fault(below(pointer, typed), message, names)
