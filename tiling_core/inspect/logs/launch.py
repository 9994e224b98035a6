"""What a log says of one launch, and the tiling data in that."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from tiling_core.inspect.dumps import ARGS_BYTES, DATA_POINTER, WORD, Reading, words_of
from tiling_core.inspect.logs.entries import Speaker
from tiling_core.inspect.logs.kernels import Kernel
from tiling_core.model.errors import TilingError, refuse
from tiling_core.wire.structs import Struct

# The device reports an error, the runtime prints the launch, and the exception dump may too.
Source = Literal["device", "runtime", "dump"]
# The printings of an argument block. The first is what the kernel was given.
Printing = Literal["before", "runtime", "after"]
_PRINTINGS: tuple[Printing, ...] = ("before", "runtime", "after")
# Two accounts of one launch agree on these.
_TELLING = ("kernel", "binary", "key", "block_dim")
_FACTS = (*_TELLING, "task", "args_address", "args_words", "printed")


class Row(NamedTuple):
    """The words of one args line, which is `cut` if it has fewer than it announces.

    One that is `full` announces as many as a line holds, so another may have followed.
    """

    words: list[int]
    cut: bool
    full: bool


@dataclass(slots=True)
class LoggedLaunch:
    """`binary` is a kernel's name without its key, and `printed` the `tiling_data:` line.

    `rows` are by the number of their first word. `task` holds the runtime's ids of the launch.
    """

    line: int
    speaker: Speaker
    sources: set[Source]
    kernel: Kernel | None = None
    binary: Kernel | None = None
    key: int | None = None
    block_dim: int | None = None
    task: str | None = None
    args_address: int | None = None
    args_words: int | None = None
    printed: Reading | None = None
    rows: dict[tuple[Printing, int], Row] = field(default_factory=dict)

    @property
    def named(self) -> Kernel | None:
        return self.kernel or self.binary

    @property
    def has_data(self) -> bool:
        return bool(self.rows or self.printed)

    def repeats(self, other: "LoggedLaunch") -> bool:
        """Say whether `other` tells a fact that this has already."""
        return any(self._pairs(other, _FACTS)) or any(place in self.rows for place in other.rows)

    def contradicts(self, other: "LoggedLaunch") -> bool:
        ours, theirs = self.named, other.named
        if ours and theirs and ours.op != theirs.op:
            return True
        return any(own != told for own, told in self._pairs(other, (*_TELLING, "printed"))) or any(
            self.rows.get(place, row) != row for place, row in other.rows.items()
        )

    def absorb(self, other: "LoggedLaunch") -> None:
        if self.sources == {"device"} != other.sources:
            self.line = other.line
        self.sources |= other.sources
        self.rows |= other.rows
        for name in _FACTS:
            if getattr(self, name) is None:
                setattr(self, name, getattr(other, name))

    def _pairs(self, other: "LoggedLaunch", names: Sequence[str]) -> list[tuple[Any, Any]]:
        told = ((name, fact) for name in names if (fact := getattr(other, name)) is not None)
        return [(own, fact) for name, fact in told if (own := getattr(self, name)) is not None]


def reading_of(launch: LoggedLaunch, structs: Sequence[Struct]) -> Reading:
    """Choose between the tiling data as printed, which the logger may have cut, and the args."""
    printed = launch.printed
    if printed and (not launch.rows or _is_whole(printed, structs)):
        return printed
    try:
        args = args_of(launch)
    except TilingError:
        if printed:
            return printed
        raise
    if not printed or args.start is not None:
        return args
    offsets = range(0, min(len(args.data), ARGS_BYTES), WORD)
    starts = [offset for offset in offsets if args.data.startswith(printed.data, offset)]
    if not starts:
        return printed
    return args._replace(start=starts[0]) if len(starts) == 1 else args


def args_of(launch: LoggedLaunch) -> Reading:
    """Give the best printing of the argument block, or refuse if each lacks a line."""
    blocks, errors = _blocks(launch)
    if not blocks:
        raise errors[0]
    block = min(blocks, key=lambda block: block.cut)
    return block._replace(start=_tiling_offset(block, launch.args_address))


def first_overwritten_word(launch: LoggedLaunch) -> int | None:
    """Compare the argument block before the kernel ran with the block after."""
    blocks, _ = _blocks(launch)
    for later in blocks[1:]:
        pairs = zip(words_of(blocks[0].data), words_of(later.data), strict=False)
        for index, (before, after) in enumerate(pairs):
            if before != after:
                return index
    return None


def _is_whole(printed: Reading, structs: Sequence[Struct]) -> bool:
    return not printed.cut and any(0 <= len(printed.data) - s.size < WORD for s in structs)


def _blocks(launch: LoggedLaunch) -> tuple[list[Reading], list[TilingError]]:
    blocks, errors = [], []
    for printing in _PRINTINGS:
        rows = {first: row for (kind, first), row in launch.rows.items() if kind == printing}
        try:
            if rows:
                blocks.append(_joined(rows, launch.args_words))
        except TilingError as error:
            errors.append(error)
    return blocks, errors


def _joined(rows: dict[int, Row], announced: int | None) -> Reading:
    words: list[int] = []
    for first in sorted(rows):
        if first != len(words):
            message = f"a line starts at word {first}, but {len(words)} words come before it"
            raise refuse(DATA_POINTER, f"{message}; paste every args line, whole")
        words += rows[first].words
    last = rows[max(rows)]
    cut = last.cut or (last.full if announced is None else len(words) < announced)
    return Reading("args", struct.pack(f"<{len(words)}Q", *words), cut)


def _tiling_offset(block: Reading, address: int | None) -> int | None:
    """Follow the last pointer into the block itself. Tensors that it carries come earlier."""
    if address is None:
        return None
    size = max(len(block.data), ARGS_BYTES) if block.cut else len(block.data)
    offset, pointers_end = None, ARGS_BYTES
    for index, word in enumerate(words_of(block.data)):
        if index * WORD >= pointers_end:
            break
        if index * WORD < word - address <= size:
            offset = word - address
            pointers_end = min(pointers_end, offset)
    return offset
