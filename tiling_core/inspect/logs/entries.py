"""A log's entries, whole again after wrapping, quoting and the interleaving of workers."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from tiling_core.model.pacing import checkpoint

# A logger's prefix lies within this many characters of a line's start.
_PREFIX_CHARACTERS = 300
# Text without a logger's prefixes is passed on in parts of about this many lines.
_ENTRY_LINES = 200

_LINE = re.compile(r"[^\r\n]+")
_ESCAPED_BREAK = re.compile(r"\\{1,4}[rn]")
_COLOUR = re.compile(r"\x1b\[[0-9;]{0,16}m")
_WORKER = re.compile(
    r"(?:pid=([0-9]{1,10})[^()]{0,40}\)|\[(rank[0-9]{1,6})\]:)"
    r"(?: +[A-Z]{4,8} [-0-9]{5,10} [0-9:.,]{8,16} \[[^\]]{1,100}\])? ?"
)
_PROCESS = re.compile(r"\] [A-Z_]{2,16}\(([0-9]{1,10}),")
_LOGGER = re.compile(r"\[[A-Z]{4,7}\] [A-Z_]{2,16}\([0-9]{1,10},")
_THREAD = re.compile(r"\.(?:cc|cpp|hpp|h|c):[0-9]{1,6}\](?:\[tid:)?\s?([0-9]{1,10})")
_MORE_NUMBERS = re.compile(r"\s*[0-9a-fx,]")


class Speaker(NamedTuple):
    """Who wrote an entry. Either is empty where the log does not say."""

    process: str
    thread: str


class Entry(NamedTuple):
    """A logger's line with those that continue it, and the number of each in the log."""

    worker: str
    lines: list[str]
    numbers: list[int]

    @property
    def speaker(self) -> Speaker:
        process = _PROCESS.search(self.lines[0], 0, _PREFIX_CHARACTERS)
        if not process:
            return Speaker(self.worker, "")
        thread = _THREAD.search("".join(self.lines[:4]), 0, _PREFIX_CHARACTERS)
        return Speaker(process[1], thread[1] if thread else "")


def entries_of(log: str) -> Iterator[Entry]:
    """Give the entries, in order for each worker."""
    unfinished: dict[str, Entry] = {}
    for number, worker, line in _lines(log):
        entry = unfinished.get(worker)
        if entry and not _starts_anew(entry, line):
            entry.lines.append(line)
            entry.numbers.append(number)
            continue
        if entry:
            yield entry
        unfinished[worker] = Entry(worker, [line], [number])
    yield from unfinished.values()


def _starts_anew(entry: Entry, line: str) -> bool:
    if _PROCESS.search(line, 0, _PREFIX_CHARACTERS):
        return True
    return len(entry.lines) >= _ENTRY_LINES and not _MORE_NUMBERS.match(line)


def _lines(log: str) -> Iterator[tuple[int, str, str]]:
    """Give each line's number, its worker and its text. A quoted string may hold many lines."""
    number, counted_to = 1, 0
    line_end = "\n" if "\n" in log else "\r"
    for match in _LINE.finditer(log):
        checkpoint()
        number += log.count(line_end, counted_to, match.start())
        counted_to = match.end()
        # A web page gives no-break spaces, and a terminal colours.
        line, worker = _COLOUR.sub("", match[0]).replace("\xa0", " "), ""
        for part in _parts(line):
            if ("pid=" in part or "[rank" in part) and (prefix := _worker_prefix(part)):
                worker, part = prefix[1] or prefix[2], part[prefix.end() :]
            if part:
                yield number, worker, part


def _parts(line: str) -> Iterator[str]:
    """Break a line at each escaped break, and where a second logger's prefix follows the first."""
    for part in _ESCAPED_BREAK.split(line) if "\\" in line else (line,):
        start = 0
        for prefix in islice(_LOGGER.finditer(part), 1, None):
            yield part[start : prefix.start()]
            start = prefix.start()
        yield part[start:]


def _worker_prefix(line: str) -> re.Match[str] | None:
    """A pid that follows the logger's own prefix is part of the message."""
    logger = _PROCESS.search(line, 0, _PREFIX_CHARACTERS)
    return _WORKER.search(line, 0, logger.start() if logger else _PREFIX_CHARACTERS)
