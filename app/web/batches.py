"""POST /batch: read the whole body, then stream the answers.

Common clients send everything before they read, so answering while reading would deadlock.
"""

import asyncio
from collections import Counter, deque
from functools import partial
from time import perf_counter

from starlette.requests import ClientDisconnect
from starlette.types import Receive, Scope, Send

from app.batch import Case, LineSplitter, answer_case, read_case
from app.problems import too_large
from app.schemas import BatchOptions
from app.settings import Settings
from app.web.exchange import INLINE_BYTES, Threads, check_announced, next_piece, options_of
from app.web.telemetry import Metrics, log_failure
from tiling_core.model.errors import refuse

JSON_LINES = "application/x-ndjson"

# How long the running batches, together, keep the event loop before other requests get a turn.
_TURN_SECONDS = 0.008


class BatchEndpoint:
    def __init__(self, settings: Settings, metrics: Metrics, threads: Threads) -> None:
        self._settings = settings
        self._metrics = metrics
        self._threads = threads
        self._running = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        settings, options = self._settings, options_of(BatchOptions, scope)
        check_announced(scope, settings.max_batch_bytes, "the batch", "max_batch_bytes")
        if self._running >= settings.max_batches:
            message = (
                f"this worker is running {self._running} batches, its limit; try again shortly"
            )
            raise refuse("", message, code="busy")
        self._running += 1
        try:
            lines = await self._read_lines(receive)
            await self._stream(_Run(lines, options.decoded, settings, self._threads), receive, send)
        except TimeoutError:
            message = (
                f"the client sent and read nothing for {settings.batch_idle_seconds:g} seconds"
            )
            raise refuse("", message, code="timeout") from None
        finally:
            self._running -= 1

    async def _read_lines(self, receive: Receive) -> deque[bytes]:
        settings, lines = self._settings, deque[bytes]()
        splitter, size, more = LineSplitter(settings.max_request_bytes), 0, True
        while more:
            async with asyncio.timeout(settings.batch_idle_seconds):
                piece, more = await next_piece(receive)
            size += len(piece)
            if size > settings.max_batch_bytes:
                raise too_large("the batch", settings.max_batch_bytes, "bytes", "max_batch_bytes")
            lines += splitter.feed(piece, final=not more)
            if len(lines) > settings.max_batch_lines:
                raise too_large("the batch", settings.max_batch_lines, "lines", "max_batch_lines")
        return lines

    async def _stream(self, run: "_Run", receive: Receive, send: Send) -> None:
        # With the body read, the only message still to come is that the client has left.
        left = asyncio.ensure_future(receive())
        headers = [(b"content-type", JSON_LINES.encode()), (b"x-accel-buffering", b"no")]
        try:
            await send({"type": "http.response.start", "status": 200, "headers": headers})
            while run.lines:
                body = await run.next_slice(_TURN_SECONDS / self._running)
                async with asyncio.timeout(self._settings.batch_idle_seconds):
                    await send({"type": "http.response.body", "body": body, "more_body": True})
                await asyncio.sleep(0)
                if left.done():
                    raise ClientDisconnect
            await send({"type": "http.response.body"})
        finally:
            left.cancel()
            self._metrics.count_lines(run.outcomes)
            if refused := {code: count for code, count in run.outcomes.items() if code}:
                log_failure("batch_lines_refused", route="/batch", lines=run.index, codes=refused)


class _Run:
    """One batch's progress. A line is dropped once it is answered."""

    def __init__(self, lines: deque[bytes], decoded: bool, settings: Settings, threads: Threads):
        self.lines = lines
        self.index = 0
        self.outcomes = Counter[str | None]()
        self._decoded = decoded
        self._settings = settings
        self._threads = threads
        self._room = settings.max_batch_answer_bytes

    async def next_slice(self, seconds: float) -> bytes:
        lines, limit, decoded = self.lines, self._settings.max_request_bytes, self._decoded
        answers: list[bytes] = []
        codes, deadline = [], perf_counter() + seconds
        while not answers or (lines and perf_counter() < deadline):
            line = lines.popleft()
            if is_large := len(line) > INLINE_BYTES:
                case = await self._threads.run(partial(read_case, line, limit))
            else:
                case = read_case(line, limit)
            if self._room <= 0:
                most = self._settings.max_batch_answer_bytes
                case = Case(
                    case.id, too_large("the answer", most, "bytes", "max_batch_answer_bytes")
                )
            if is_large or case.slow:
                answer, code = await self._threads.run(
                    partial(answer_case, self.index, case, decoded)
                )
            else:
                answer, code = answer_case(self.index, case, decoded)
            self.index += 1
            self._room -= len(answer)
            answers.append(answer)
            codes.append(code)
        self.outcomes.update(codes)
        return b"".join(answers)
