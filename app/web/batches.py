"""A batch on the event loop: its lines are answered in slices, with other requests in between."""

import logging
import traceback
from collections import Counter, deque
from collections.abc import AsyncGenerator
from functools import partial
from time import perf_counter

from starlette.requests import Request

from app.batch import Case, LineSplitter, answer_case, read_case
from app.problems import defect, too_large
from app.settings import Settings
from app.web.limits import Limits
from app.web.reading import batch_pieces
from app.web.telemetry import log_failure
from app.web.turns import LIGHT_BYTES, if_light

# How long the running batches, together, keep the event loop before other requests get it.
_SLICE_SECONDS = 0.008
_MOST_LOGGED_DEFECTS = 3


async def read_lines(request: Request) -> deque[bytes]:
    settings: Settings = request.app.state.limits.settings
    lines, splitter = deque[bytes](), LineSplitter(settings.max_request_bytes)

    def add(more: list[bytes]) -> None:
        lines.extend(more)
        if len(lines) > settings.max_batch_lines:
            raise too_large("the batch", settings.max_batch_lines, "lines", "max_batch_lines")

    async for piece in batch_pieces(request, settings):
        add(splitter.feed(piece))
    add(splitter.feed(b"", final=True))
    return lines


class BatchRun:
    """One batch's progress. A line is dropped once it is answered."""

    def __init__(self, lines: deque[bytes], decoded: bool, request: Request) -> None:
        self._lines = lines
        self._decoded = decoded
        self._request = request
        self._limits: Limits = request.app.state.limits
        self._room = self._limits.settings.max_batch_answer_bytes
        self._index = 0
        self._outcomes = Counter[str | None]()

    async def answers(self) -> AsyncGenerator[bytes]:
        try:
            while self._lines:
                yield await self._next_slice(_SLICE_SECONDS / self._limits.batches)
        finally:
            self._request.app.state.metrics.count_lines(self._outcomes)
            if refused := {code: count for code, count in self._outcomes.items() if code}:
                log_failure("batch_lines_refused", route="/batch", lines=self._index, codes=refused)

    async def _next_slice(self, seconds: float) -> bytes:
        answers: list[bytes] = []
        deadline = perf_counter() + seconds
        while not answers or (self._lines and perf_counter() < deadline):
            line = self._lines.popleft()
            work = partial(self._answer, line)
            light = if_light(work) if len(line) <= LIGHT_BYTES else None
            answer, code = light or await self._limits.turns.run(work, self._request)
            self._index += 1
            self._room -= len(answer)
            self._outcomes[code] += 1
            answers.append(answer)
        return b"".join(answers)

    def _answer(self, line: bytes) -> tuple[bytes, str | None]:
        settings = self._limits.settings
        case = read_case(line, settings.max_request_bytes)
        if self._room <= 0:
            most = settings.max_batch_answer_bytes
            case = Case(case.id, too_large("the answer", most, "bytes", "max_batch_answer_bytes"))
        try:
            return answer_case(self._index, case, self._decoded)
        except Exception:
            if self._outcomes["internal_error"] < _MOST_LOGGED_DEFECTS:
                place = {"route": "/batch", "index": self._index}
                log_failure("defect", logging.ERROR, **place, traceback=traceback.format_exc())
            return answer_case(self._index, Case(case.id, defect()), self._decoded)
