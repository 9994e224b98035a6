"""Reading tiling data as people paste it: from logs, unit tests or this service.

Text gives one reading for each encoding that it could be in; `locate` chooses among them. The args
lines of a fault are read with the rest of its log, in `logs`.
"""

import base64
import re
import struct
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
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
WORD = 8
_PIECE_CHARACTERS = 700
# No one wraps base64 to fewer characters than this.
_SHORTEST_LINE = 16
# The logger cuts a line at 1,024 characters, which leaves about this many printed bytes.
_CUT_LINE_CHARACTERS = range(1014, 1030)
_CUT_LINE_BYTES = range(160, 200)
_LOGGER_PREFIX = re.compile(r"\[[A-Z]{4,7}\] [A-Z_]{2,16}\([0-9]")
_PREFIX_CHARACTERS = 600
# The pointers of an argument block take no more than this, and point into these addresses.
ARGS_BYTES = 4096
_ADDRESSES = range(2**40, 2**56)

_QUOTED = re.compile(r"""["']tiling_data["']: ?["']([0-9A-Za-z+/=]+)["']""")
_PIECE = re.compile(r"PrintTilingData\[([0-9]{1,6})\]: ?([^\r\n]*)")
_PIECE_HEAD = re.compile(r"(?:Size: ([0-9]{1,9}), )?data\(uint32_t\):")
_BYTES = re.compile(
    r"tiling[ _]data ?[:=]((?:[\s,]*+0x[0-9a-f]{1,2}\b)++)(?!\W*0x[0-9a-f])", re.IGNORECASE
)
_LABELLED = re.compile(r"\b(u?int32|int64)(?:_t)?\)? ?: ?(\[[^\[\]]*\])")
_TIMESTAMP = re.compile(r"[0-9]{2}:[0-9]{2}:[0-9]{2}(?:[.,][0-9]{1,9}){0,2}(?:Z|[+-][0-9:]{4,5})?")
_MAY_HAVE_PREFIX = re.compile(r"[:=\]]")
_TAG = re.compile(r"\[([^\[\]]*)\](?:\[[0-9]+\])*")
_NUMBER = re.compile(r"-?[0-9]{1,20}|0[xX][0-9a-fA-F]{1,16}")
_NUMBER_LIST = re.compile(r"[-0-9a-fA-FxX,\s]*")
_SEPARATORS = str.maketrans(dict.fromkeys("[](){},;\"'\ufeff", " "))


class Reading(NamedTuple):
    """Data that is `cut` has lost its end. `start` is where the log shows the struct to be."""

    encoding: str
    data: bytes
    cut: bool = False
    start: int | None = None


def words_of(data: bytes) -> Iterator[int]:
    return (int.from_bytes(data[at : at + WORD], "little") for at in range(0, len(data), WORD))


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
    if marked := read_marked(given, encoding):
        return [in_encoding(marked, encoding)]
    tokens = " ".join(map(_without_prefix, given.splitlines())).translate(_SEPARATORS).split()
    if not tokens:
        raise refuse(DATA_POINTER, f"there is no data in {quote(given)}")
    numbers = cache(partial(_numbers, tokens))
    return _readings(encoding, _likely(tokens), lambda name: _read_tokens(name, tokens, numbers))


def in_encoding(marked: Reading, encoding: str | None) -> Reading:
    """Refuse an encoding that is not the one which the log names."""
    named = {encoding or marked.encoding, marked.encoding}
    if len(named) > 1 and named != {"int32", "uint32"}:
        message = f"encoding is {encoding}, but the text is a log of {marked.encoding}"
        raise refuse("/encoding", message, [marked.encoding])
    return marked


def read_byte_line(text: str, position: int) -> Reading | None:
    """Read the `tiling_data:` at `position`, and notice if the logger has cut it."""
    match = _BYTES.match(text, position)
    if not match:
        return None
    tokens = match[1].lower().replace(",", " ").split()
    prefixes = [*_LOGGER_PREFIX.finditer(text, max(0, position - _PREFIX_CHARACTERS), position)]
    cut = len(tokens) in _CUT_LINE_BYTES and len(tokens) % WORD != 0
    if prefixes:
        cut = cut or match.end() - prefixes[-1].start() in _CUT_LINE_CHARACTERS
    if cut and len(tokens[-1]) < len("0x00"):
        tokens.pop()
    return Reading("bytes", _read_words("bytes", tokens), cut)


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
    with suppress(ValueError):
        if encoding == "hex":
            return bytes.fromhex("".join(token.lower().removeprefix("0x") for token in tokens))
        # Prose has the characters of base64, but in words.
        if not any(len(token) < _SHORTEST_LINE and len(token) % 4 for token in tokens[:-1]):
            return base64.b64decode(text + "=" * (-len(text) % 4), validate=True)
    raise refuse(
        DATA_POINTER,
        f"{quote(' '.join(tokens[:20]))} ({len(text)} characters) is not {encoding}; paste the "
        "whole buffer in one of the encodings, with or without its log prefixes",
        ENCODINGS,
    )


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


def read_marked(text: str, encoding: str | None) -> Reading | None:
    """Read a log whose own words say what it holds. A whole log may hold several forms."""
    found: list[tuple[str, Callable[[], Reading | None]]] = []
    if pieces := _PIECE.findall(text):
        found.append(("uint32", lambda: Reading("uint32", _joined_pieces(pieces))))
    elif _PIECE_HEAD.search(text):
        found.append(("uint32", lambda: Reading("uint32", _uint32_words(text))))
    if lines := [*_BYTES.finditer(text)]:
        found.append(("bytes", partial(_read_only_line, lines)))
    for name in ("int32", "uint32", "int64"):
        if lists := [items for label, items in _LABELLED.findall(text) if label == name]:
            found.append((name, partial(_read_list, name, lists)))
    if not found:
        return None
    return next((read for name, read in found if name == encoding), found[0][1])()


def _read_only_line(copies: Sequence[re.Match[str]]) -> Reading | None:
    _only([copy[1] for copy in copies])
    return read_byte_line(copies[0].string, copies[0].start())


def _read_list(encoding: str, lists: Sequence[str]) -> Reading:
    return Reading(encoding, _read_words(encoding, _split(_only(lists))))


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
