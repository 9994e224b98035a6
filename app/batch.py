"""A batch: cutting its bytes into lines, and answering one line."""

import codecs
import json
import re
from dataclasses import dataclass
from typing import Any

from app import jsontext
from app.problems import problem_document, too_large
from app.schemas.bodies import read_sound_line
from tiling_core import TilingError
from tiling_core.declare.examples import Request
from tiling_core.declare.operator import Operator
from tiling_core.model.errors import refuse
from tiling_core.request.answer import answer
from tiling_core.request.form import check_case, check_form, check_id
from tiling_core.request.pipeline import run
from tiling_core.request.registry import find_operator

_BYTES_TO_DETECT = 4
_BLANK_LINES = re.compile(rb"[\r\n]\s*[\r\n]")


class LineSplitter:
    """Gives the non-blank lines, in UTF-8, of a text that arrives in pieces.

    Of a line over the limit it keeps just enough to show that.
    """

    def __init__(self, max_line_bytes: int) -> None:
        self._limit = max_line_bytes
        self._start: bytes | None = b""
        self._decoder: codecs.IncrementalDecoder | None = None
        self._partial = b""

    def feed(self, data: bytes, final: bool = False) -> list[bytes]:
        data = self._as_utf8(data, final)
        end = len(data) if final else max(data.rfind(b"\n"), data.rfind(b"\r")) + 1
        lines = []
        if end or final:
            whole, self._partial = self._partial + data[:end], b""
            if 16 * (whole.count(b"\n") + whole.count(b"\r")) > len(whole):
                # Millions of blank lines are dropped far faster by the run than one by one.
                whole = _BLANK_LINES.sub(b"\n", whole)
            lines = [*filter(bytes.strip, whole.splitlines())]
            if len(whole) > self._limit:
                lines = [*map(self._shortened, lines)]
        self._partial = self._shortened(self._partial + data[end:])
        return lines

    def _shortened(self, line: bytes) -> bytes:
        """Keep one byte past the limit, which is blank only if all that it stands for is."""
        if len(line) <= self._limit:
            return line
        return line[: self._limit] + (b" " if line[self._limit :].isspace() else b"?")

    def _as_utf8(self, data: bytes, final: bool) -> bytes:
        if self._start is not None:
            data = self._start = self._start + data
            if len(data) < _BYTES_TO_DETECT and not final:
                return b""
            self._start, encoding = None, json.detect_encoding(data)
            if not encoding.startswith("utf-8"):
                self._decoder = codecs.getincrementaldecoder(encoding)("surrogatepass")
            data = data.removeprefix(codecs.BOM_UTF8)
        if self._decoder is None:
            return data
        try:
            return self._decoder.decode(data, final).encode(errors="surrogatepass")
        except UnicodeDecodeError as error:
            message = f"the batch starts as {error.encoding}, but is not: {error.reason}"
            raise refuse("", message, code="malformed_json") from None


@dataclass(slots=True)
class Case:
    """A line that has been read: an operator with its request, or the reason that it has none."""

    id: str | int | None
    work: tuple[Operator, Request] | TilingError


def read_case(line: bytes, max_bytes: int) -> Case:
    if len(line) > max_bytes:
        return Case(None, too_large("the line", max_bytes, "bytes", "max_request_bytes"))
    case_id = None
    try:
        if sound := read_sound_line(line):
            case_id = sound.get("id")
            return Case(case_id, (find_operator(sound["op"]), sound["request"]))
        given = jsontext.parse(line)
        if isinstance(given, dict) and given.get("id") is not None:
            case_id = check_id(given["id"], "/id")
        fields = check_case(given)
        return Case(case_id, (find_operator(fields["op"]), check_form(fields["request"])))
    except TilingError as error:
        if error.code == "malformed_json":
            fault = error.errors[0]["message"].removeprefix("line 1, ")
            message = f"in this line, {fault}. Each line of a batch is one whole JSON object"
            return Case(case_id, refuse("", message, code=error.code))
        return Case(case_id, error)


def answer_case(index: int, case: Case, decoded: bool) -> tuple[bytes, str | None]:
    """Give the answer as one line of JSON, and the error's code if the case was refused."""
    case_id, work = case.id, case.work
    line: dict[str, Any] = {"index": index} if case_id is None else {"index": index, "id": case_id}
    try:
        if isinstance(work, TilingError):
            raise work
        line["result"] = answer(run(*work), decoded)
    except TilingError as error:
        line["error"] = problem_document(error)
        return jsontext.encode(line) + b"\n", error.code
    return jsontext.encode(line) + b"\n", None
