"""Refusals, and the faults that they are made of."""

from collections.abc import Callable, Iterable, Sequence
from itertools import islice
from typing import NamedTuple, NotRequired, TypedDict

from tiling_core.model.wording import QUOTED_CHARACTERS, listed, nearest, quote

MAX_ERRORS = 20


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

    def below(self, pointer: str) -> "TilingError":
        """Give the same refusal, for a request that stands at `pointer` in a larger body."""
        return self.moved(lambda inner: pointer + inner)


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
        return f"{pointer}/{text[:QUOTED_CHARACTERS]}"
    text = text[:QUOTED_CHARACTERS].encode(errors="backslashreplace").decode()
    return f"{pointer}/{text.replace('~', '~0').replace('/', '~1')}"


def unknown_name(pointer: str, what: str, typed: object, names: Sequence[str]) -> Fault:
    """Refuse the key `typed` below `pointer`, given the few `names` that may stand there."""
    close = nearest(typed, names, 1) if isinstance(typed, str) else []
    advice = f"did you mean {close[0]}?" if close else f"use {listed(names)}"
    message = f"{quote(typed)} is not {what}; {advice if names else 'there are none'}"
    return Fault(below(pointer, typed), message, names)
