"""The statements of CANN's loggers about a fault. A pasted line may be wrapped anywhere."""

import re
from collections.abc import Callable, Iterator
from itertools import takewhile

from tiling_core.inspect.dumps import read_byte_line
from tiling_core.inspect.logs.entries import Entry
from tiling_core.inspect.logs.kernels import read_kernel_name
from tiling_core.inspect.logs.launch import LoggedLaunch, Printing, Row, Source
from tiling_core.model.pacing import checkpoint

# The parts of the line that names the kernel are no further from the name than this.
_NEARBY = 300
_WORDS_IN_A_ROW = 20


def _phrase(words: str) -> str:
    return r"\s*+".join(map(re.escape, words.replace(" ", ""))) + r"\s*+"


_NUMBER = r"[0-9]{1,20}(?:\n[0-9]{1,20}(?![^\n]))?(?![0-9])"
_INDEX = r"[0-9][0-9\s]{0,12}"
_NAME = r"[\w./-]{0,400}+(?:(?:\n ?[\w./-]{0,400}+){1,4}?(?=,))?"
_BINARY = r"\w{1,400}+(?:\n\w{1,400}+(?![^\n])){0,4}"
_WORDS_ON_A_LINE = r"(?:[0-9b-fA-FxX,]++|a(?!rgs)|[^\S\n]++|\(nil\))*+"
_STATEMENTS = {
    "error": rf"{_phrase('para base:')}(?P<address>0\s*+x[0-9a-f\s]{{1,20}})",
    "args": (
        rf"{_phrase('args')}(?:(?P<before>{_phrase('before execute')})|"
        rf"(?P<after>{_phrase('after execute')}))?"
        rf"\(\s*+(?P<first>{_INDEX}){_phrase('to')}(?P<last>{_INDEX})\)\s*+"
        rf"(?:{_phrase('after execute')})?:"
        rf"(?P<words>{_WORDS_ON_A_LINE}(?:\n{_WORDS_ON_A_LINE}(?![^\n.\['\"]))*+)"
    ),
    "summary": (
        rf"(?:{_phrase('GetArgsInfo: tilingKey')}|{_phrase('Times totalLen')})"
        rf"[^\[]{{0,120}}?{_phrase('blockDim=')}(?P<blocks>{_NUMBER})"
    ),
    "kernel": rf"{_phrase('fault kernel_name=')}(?P<name>{_NAME})",
    "dumped": (
        rf"{_phrase('AIC_INFO]')}(?:{_phrase('block_dim:')}(?P<block_dim>{_NUMBER})|"
        rf"{_phrase('tiling_key:')}(?P<key>0x[0-9a-fA-F]{{1,16}}|{_NUMBER})|"
        rf"{_phrase('dev_func:')}(?P<binary>{_BINARY})|(?P<data>tiling_data:))"
    ),
}
# The look ahead lets the search skip most characters at once.
_STATEMENT = re.compile(
    "(?=[paGTfA])(?:{})".format("|".join(f"(?P<{k}>{v})" for k, v in _STATEMENTS.items()))
)
_WORD = re.compile(r"(?:0[xX])?[0-9a-fA-F]{1,16}")
_TOTAL_WORDS = re.compile(r"totalLen=\(([0-9]{1,9})\*8\)")
_TASK = re.compile(r"device_id=[0-9]+,stream_id=[0-9]+,[\w=,]*")
_EXTENDED_NAME = re.compile(rf"\s*+,\s*+{_phrase('fault kernel info ext=')}({_NAME})")


def statements_in(entry: Entry) -> Iterator[tuple[LoggedLaunch, bool]]:
    """Give each statement as the part of a launch that it tells, and whether it is the last."""
    text, speaker = "\n".join(entry.lines), None
    index = counted_to = 0
    for match in _STATEMENT.finditer(text):
        checkpoint()
        index += text.count("\n", counted_to, match.start())
        counted_to, speaker = match.start(), speaker or entry.speaker
        source, read = _READERS[str(match.lastgroup)]
        told = LoggedLaunch(entry.numbers[index], speaker, {source})
        read(match, told)
        # Releases that write this tag name the kernel after its args; older ones name it first.
        yield told, match.lastgroup == "kernel" and "[DFX_INFO]" in _before(match)


def _unwrapped(text: str) -> str:
    return "".join(text.split())


def _before(match: re.Match[str]) -> str:
    return _unwrapped(match.string[max(0, match.start() - _NEARBY) : match.start()])


def _read_error(match: re.Match[str], told: LoggedLaunch) -> None:
    told.args_address = int("0" + _unwrapped(match["address"])[len("0x") :], 16)


def _read_args(match: re.Match[str], told: LoggedLaunch) -> None:
    printing: Printing = "before" if match["before"] else "after" if match["after"] else "runtime"
    if printing != "runtime":
        told.sources = {"dump"}
    first, last = int(_unwrapped(match["first"])), int(_unwrapped(match["last"]))
    text, announced = match["words"].replace("(nil)", "0"), last - first + 1
    tokens = _tokens(text, announced)
    is_ended = text.endswith((" ", ",")) or match.string.startswith(".", match.end())
    if len(tokens) < announced and not is_ended:
        # The line may have been cut inside a number.
        tokens = tokens[:-1]
    words = [int(token, 16) for token in takewhile(_WORD.fullmatch, tokens)]
    # Older releases announce one word too many in the last line.
    told.rows[printing, first] = Row(
        words, cut=len(words) < announced - 1, full=announced == _WORDS_IN_A_ROW
    )


def _tokens(text: str, announced: int) -> list[str]:
    if "," in text:
        return _unwrapped(text).rstrip(",").split(",")
    tokens = text.split()
    return tokens if len(tokens) <= announced else text.replace("\n", "").split()


def _read_summary(match: re.Match[str], told: LoggedLaunch) -> None:
    """The line's `tilingKey` is mostly a field that was never set."""
    told.block_dim = int(_unwrapped(match["blocks"]))
    if total := _TOTAL_WORDS.search(_unwrapped(match[0])):
        told.args_words = int(total[1])


def _read_kernel(match: re.Match[str], told: LoggedLaunch) -> None:
    kernel = read_kernel_name(_unwrapped(match["name"]).rstrip("."))
    extended = _EXTENDED_NAME.match(match.string, match.end())
    if extended and (kernel.op is None or kernel.key is None) and not kernel.static:
        # The first name is then that of a graph's node.
        real = read_kernel_name(_unwrapped(extended[1]).rstrip("."))
        kernel = real if real.key is not None or real.static else kernel
    told.kernel, told.key = kernel, kernel.key
    if tasks := _TASK.findall(_before(match)):
        told.task = tasks[-1]


def _read_dumped(match: re.Match[str], told: LoggedLaunch) -> None:
    if match["block_dim"]:
        told.block_dim = int(_unwrapped(match["block_dim"]))
    elif key := match["key"]:
        told.key = int(_unwrapped(key), 16 if "x" in key else 10) % 2**64
    elif match["binary"]:
        told.binary = read_kernel_name(_unwrapped(match["binary"]))._replace(key=None)
    else:
        told.printed = read_byte_line(match.string, match.start("data"))


_READERS: dict[str, tuple[Source, Callable[[re.Match[str], LoggedLaunch], None]]] = {
    "error": ("device", _read_error),
    "args": ("runtime", _read_args),
    "summary": ("runtime", _read_summary),
    "kernel": ("runtime", _read_kernel),
    "dumped": ("dump", _read_dumped),
}
