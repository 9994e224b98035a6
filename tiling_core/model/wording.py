"""Helpers for sentences, which also quote a user's input safely."""

import difflib
import json
from collections.abc import Iterable
from itertools import islice

QUOTED_CHARACTERS = 60
_QUOTED_ITEMS = 8


def quote(value: object) -> str:
    """Write any value as short, printable JSON-like text."""
    text = _sketch(value, depth=2)
    return text if len(text) <= 2 * QUOTED_CHARACTERS else text[: 2 * QUOTED_CHARACTERS] + "..."


def _sketch(value: object, depth: int) -> str:
    if isinstance(value, str):
        short = value[:QUOTED_CHARACTERS] + "..." * (len(value) > QUOTED_CHARACTERS)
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
    return f"a Python {type(value).__name__[:QUOTED_CHARACTERS]}"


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
    matches = difflib.get_close_matches(typed[:QUOTED_CHARACTERS].lower(), by_fold, most)
    return [by_fold[match] for match in matches]
