"""Reading tiling data as people paste it: from logs, unit tests or this service.

Text gives one reading for each encoding that it could be in; `decode` chooses among them.
"""

import base64
import re
import struct
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from itertools import takewhile
from typing import NamedTuple

from tiling_core.model.errors import TilingError, refuse
from tiling_core.model.wording import quote

DATA_POINTER = "/tiling_data"
ENCODINGS = ("base64", "hex", "bytes", "uint32", "int32", "int64", "args")

# The format character and range of each encoding that is a list of numbers. Printers differ in
# sign, and both readings of a word are the same bytes.
_WORDS = {
    "bytes": ("B", 0, 2**8),
    "uint32": ("I", 0, 2**32),
    "int32": ("I", -(2**31), 2**32),
    "int64": ("Q", -(2**63), 2**64),
    "args": ("Q", 0, 2**64),
}
_PIECE_CHARACTERS = 700
# The pointers of an argument block take no more than this, and point into these addresses.
ARGS_BYTES = 4096
_ADDRESSES = range(2**40, 2**56)

_QUOTED = re.compile(r"""["']tiling_data["']: ?["']([0-9A-Za-z+/=]+)["']""")
_PIECE = re.compile(r"PrintTilingData\[([0-9]{1,6})\]: ?([^\r\n]*)")
_PIECE_HEAD = re.compile(r"(?:Size: ([0-9]{1,9}), )?data\(uint32_t\):")
_ARGS = re.compile(
    r"args(?: (?:before|after) execute)?\(([0-9]{1,6}) to ([0-9]{1,6})\)(?: after execute)?:(.*)"
)
_BYTES = re.compile(r"tiling[ _]data ?[:=]((?:[\s,]*+0x[0-9a-f]{1,2}\b)++)(?!\W*0x)", re.IGNORECASE)
_LABELLED = re.compile(r"\b(u?int32|int64)(?:_t)?\)? ?: ?(\[[^\[\]]*\])")
_TIMESTAMP = re.compile(r"[0-9]{2}:[0-9]{2}:[0-9]{2}(?:[.,][0-9]{1,9}){0,2}(?:Z|[+-][0-9:]{4,5})?")
_MAY_HAVE_PREFIX = re.compile(r"[:=\]]")
_TAG = re.compile(r"\[([^\[\]]*)\](?:\[[0-9]+\])*")
_NUMBER = re.compile(r"-?[0-9]{1,20}|0[xX][0-9a-fA-F]{1,16}")
_NUMBER_LIST = re.compile(r"[-0-9a-fA-FxX,\s]*")
_SEPARATORS = str.maketrans(dict.fromkeys("[](){},;\"'\ufeff", " "))


class Reading(NamedTuple):
    encoding: str
    data: bytes


def words_of(data: bytes) -> Iterator[int]:
    return (int.from_bytes(data[at : at + 8], "little") for at in range(0, len(data), 8))


def opening_pointers(data: bytes) -> list[int]:
    """Give the words at the start that could be pointers, null ones included."""
    return [*takewhile(lambda word: word == 0 or word in _ADDRESSES, words_of(data[:ARGS_BYTES]))]


def is_surely_pointer(word: int) -> bool:
    return word in _ADDRESSES and word % 2**32 >= 2**16


def read_dump(given: str | Sequence[int], encoding: str | None) -> list[Reading]:
    """Give every reading of the data, or only the one in `encoding`; refuse if there is none."""
    if not isinstance(given, str):
        return _readings(encoding, ("bytes", "int32", "int64"), lambda name: _pack(name, given))
    if quoted := _QUOTED.findall(given):
        return read_dump(_only(quoted), encoding)
    if marked := _marked(given, encoding):
        if encoding not in (None, marked.encoding) and {encoding, marked.encoding} != {
            "int32",
            "uint32",
        }:
            message = f"encoding is {encoding}, but the text is a log of {marked.encoding}"
            raise refuse("/encoding", message, [marked.encoding])
        return [marked]
    tokens = " ".join(map(_without_prefix, given.splitlines())).translate(_SEPARATORS).split()
    if not tokens:
        raise refuse(DATA_POINTER, f"there is no data in {quote(given)}")
    numbers = cache(partial(_numbers, tokens))
    return _readings(encoding, _likely(tokens), lambda name: _read_tokens(name, tokens, numbers))


def _readings(
    encoding: str | None, likely: Sequence[str], read: Callable[[str], bytes]
) -> list[Reading]:
    readings, errors = [], []
    for name in [encoding] if encoding else likely:
        try:
            readings.append(Reading(name, read(name)))
        except TilingError as error:
            errors.append(error)
    if not readings:
        raise errors[-1]
    if not encoding and readings[-1].encoding == "int64":
        data = readings[-1].data
        if any(map(is_surely_pointer, opening_pointers(data))):
            readings.append(Reading("args", data))
    return readings


def _likely(tokens: list[str]) -> Sequence[str]:
    """Tell from the look of bare text which encodings it can be in, the most telling one last."""
    joined = "".join(tokens)
    if any(token[:2] in ("0x", "0X") and _NUMBER.fullmatch(token) for token in tokens[:64]):
        return ["bytes"] if max(map(len, tokens)) <= len("0x00") else ["args"]
    numbers = (
        ["bytes", "int32", "int64"] if len(tokens) > 1 and _NUMBER.fullmatch(tokens[0]) else []
    )
    if not numbers and "00" in joined and re.fullmatch("(0[xX])?[0-9a-fA-F]*", joined):
        # The base64 of a struct never has only these characters; an odd count is hex cut short.
        return ["hex"]
    if re.fullmatch("[0-9a-fA-F]*", joined) and not any(len(token) % 2 for token in tokens):
        if any(len(token) > 1 and token[0] == "0" for token in tokens):
            # No printer pads a decimal number with zeros.
            return ["hex"]
        return ["hex", *numbers] if numbers else ["base64", "hex"]
    return numbers or ["base64"]


def _without_prefix(line: str) -> str:
    """Drop what a logger put before the data: tags, a timestamp, and a label up to its colon."""
    if not _MAY_HAVE_PREFIX.search(line):
        return line
    ends = [0, line.rfind(":") + 1, *(match.end() for match in _TIMESTAMP.finditer(line))]
    ends += (tag.end() for tag in _TAG.finditer(line) if not _NUMBER_LIST.fullmatch(tag[1]))
    if " = " in line:
        ends.append(line.rindex(" = ") + len(" = "))
    return line[max(ends) :]


def _read_tokens(encoding: str, tokens: list[str], numbers: Callable[[int], list[int]]) -> bytes:
    if encoding in _WORDS:
        return _pack(encoding, numbers(_base(encoding)))
    text = "".join(tokens)
    try:
        if encoding == "hex":
            return bytes.fromhex("".join(token.lower().removeprefix("0x") for token in tokens))
        return base64.b64decode(text + "=" * (-len(text) % 4), validate=True)
    except ValueError:
        raise refuse(
            DATA_POINTER,
            f"{quote(' '.join(tokens[:20]))} ({len(text)} characters) is not {encoding}; paste the "
            "whole buffer in one of the encodings, with or without its log prefixes",
            ENCODINGS,
        ) from None


def _base(encoding: str) -> int:
    return 16 if encoding == "args" else 10


def _numbers(tokens: Sequence[str], base: int) -> list[int]:
    numbers = []
    for token in tokens:
        if _NUMBER.fullmatch(token) or (base == 16 and _NUMBER.fullmatch(f"0x{token}")):
            numbers.append(int(token, 16 if token[1:2] in ("x", "X") else base))
        elif token == "nil":
            numbers.append(0)
        else:
            message = f"item {len(numbers)} of the data is {quote(token)}, not a number"
            raise refuse(DATA_POINTER, message)
    return numbers


def _read_words(encoding: str, tokens: Sequence[str]) -> bytes:
    return _pack(encoding, _numbers(tokens, _base(encoding)))


def _pack(encoding: str, numbers: Sequence[int]) -> bytes:
    if encoding not in _WORDS:
        raise refuse("/encoding", f"encoding is {encoding}, but the data is a list", [*_WORDS])
    code, low, high = _WORDS[encoding]
    if numbers and not (low <= min(numbers) and max(numbers) < high):
        index = next(index for index, number in enumerate(numbers) if not low <= number < high)
        message = f"item {index} of the data is {quote(numbers[index])}, but {encoding} holds"
        raise refuse(DATA_POINTER, f"{message} {low} to {high - 1}")
    return struct.pack(f"<{len(numbers)}{code}", *(number % high for number in numbers))


def _split(text: str) -> list[str]:
    return text.translate(_SEPARATORS).split()


def _marked(text: str, encoding: str | None) -> Reading | None:
    """Read a log whose own words say what it holds. A whole log may hold several forms."""
    found: list[tuple[str, Callable[[], bytes]]] = []
    if pieces := _PIECE.findall(text):
        found.append(("uint32", lambda: _joined_pieces(pieces)))
    elif _PIECE_HEAD.search(text):
        found.append(("uint32", lambda: _uint32_words(text)))
    if dumps := _BYTES.findall(text):
        found.append(("bytes", lambda: _read_words("bytes", _split(_only(dumps)))))
    if lines := _ARGS.findall(text):
        found.append(("args", lambda: _joined_args(lines)))
    for name in ("int32", "uint32", "int64"):
        if lists := [items for label, items in _LABELLED.findall(text) if label == name]:
            found.append((name, partial(_read_list, name, lists)))
    if not found:
        return None
    name, read = next((form for form in found if form[0] == encoding), found[0])
    return Reading(name, read())


def _read_list(encoding: str, lists: Sequence[str]) -> bytes:
    return _read_words(encoding, _split(_only(lists)))


def _only(copies: Sequence[str]) -> str:
    if len({tuple(_split(copy)) for copy in copies}) > 1:
        raise refuse(DATA_POINTER, "the text holds different dumps; paste that of one launch")
    return copies[0]


def _by_number(pieces: Sequence[tuple[str, str]]) -> list[tuple[int, str]]:
    copies: dict[int, list[str]] = {}
    for number, piece in pieces:
        copies.setdefault(int(number), []).append(piece)
    return [(number, _only(copies[number])) for number in sorted(copies)]


def _joined_pieces(pieces: Sequence[tuple[str, str]]) -> bytes:
    texts = []
    for expected, (number, piece) in enumerate(_by_number(pieces)):
        if number != expected:
            raise refuse(DATA_POINTER, f"PrintTilingData[{expected}] is missing; paste every piece")
        # A cut can fall just after a space, which editors then trim from the end of the line.
        texts.append(piece + " " * (len(piece) == _PIECE_CHARACTERS - 1))
    return _uint32_words("".join(texts), f"; is PrintTilingData[{len(texts)}] missing?")


def _uint32_words(text: str, advice: str = "") -> bytes:
    head = _PIECE_HEAD.search(text)
    data = _read_words("uint32", _split(text[head.end() :] if head else text))
    if head and head[1] and not 0 <= len(data) - int(head[1]) < 4:
        message = f"the log says {head[1]} bytes, but its numbers make {len(data)}"
        raise refuse(DATA_POINTER, message + advice * (len(data) < int(head[1])))
    return data


def _joined_args(lines: Sequence[tuple[str, str, str]]) -> bytes:
    words: list[str] = []
    for first, line in _by_number([(first, rest.rstrip().rstrip(".")) for first, _, rest in lines]):
        if first != len(words):
            message = f"a line starts at word {first}, but {len(words)} words come before it"
            raise refuse(DATA_POINTER, f"{message}; paste every args line, whole")
        words += _split(line)
    return _read_words("args", words)
