"""Uvicorn's HTTP/1.1 connection, with bounds on what it can cost outside the application.

The application sees a request from the end of its headers to the last write of its answer. All
before and after that is bounded here.
"""

import asyncio
from functools import partial
from http import HTTPStatus
from time import monotonic
from typing import Any

import httptools
from uvicorn.protocols.http.flow_control import FlowControl
from uvicorn.protocols.http.httptools_impl import (
    STATUS_LINE,
    HttpToolsProtocol,
    RequestResponseCycle,
)

from app import jsontext
from app.problems import PROBLEM_JSON, problem_document
from app.web.limits import Limits, Patience, busy, too_late
from app.web.reading import HAS_ARRIVED
from app.web.telemetry import Metrics, address_of, log_failure
from tiling_core import TilingError
from tiling_core.model.errors import refuse

MAX_HEAD_BYTES = 32 * 1024
MAX_HEADERS = 100
MAX_QUEUED_REQUESTS = 32

_TICK_SECONDS = 0.5
_LINGER_SECONDS = 2
_WRITE_BUFFER_BYTES = 16 * 1024


class _StopReadingError(Exception):
    """Leaves the parser, from one of its callbacks."""


class _Flow(FlowControl):
    """Reads no further requests while some are queued."""

    def __init__(self, connection: "Connection") -> None:
        super().__init__(connection.transport)
        self._queue = connection.pipeline

    def resume_reading(self) -> None:
        if not self._queue:
            super().resume_reading()


class Connection(HttpToolsProtocol):
    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        transport.set_write_buffer_limits(_WRITE_BUFFER_BYTES)
        self.flow, self.headers = _Flow(self), []
        self._limits: Limits = self.app_state["limits"]
        self._running: RequestResponseCycle | None = None
        self._is_in_head = self._is_reading = True
        # Bytes since the last that reached the application, and bytes counted as buffered.
        self._overhead = self._buffered = 0
        self._unread, self._patience = 0, self._new_patience()
        self._deadline = monotonic() + self._limits.settings.request_seconds
        self._watch = self.loop.call_later(_TICK_SECONDS, self._tick)
        if len(self.connections) > self._limits.settings.max_connections:
            self._make_room()

    def connection_lost(self, exc: Exception | None) -> None:
        self._watch.cancel()
        self._limits.buffered -= self._buffered
        self._buffered = 0
        if self._running:
            # Uvicorn tells only the last of the queued requests.
            self._running.disconnected = True
            self._running.message_event.set()
        self.pipeline.clear()
        self._unset_keepalive_if_required()
        super().connection_lost(exc)

    def _make_room(self) -> None:
        """Close the connection that has waited longest for a request, or else refuse this one."""
        others = [c for c in self.connections if isinstance(c, Connection) and c is not self]
        idle = [c for c in others if not (c._running or c._buffered or c.transport.is_closing())]
        loser = min(idle, key=lambda other: other._deadline, default=self)
        if loser._awaits_headers():
            most = self._limits.settings.max_connections
            loser._refuse(busy(f"has {most} connections", "max_connections"))
        if idle:
            loser.transport.close()

    def _awaits_headers(self) -> bool:
        return self._is_in_head and self._is_reading and not self.transport.is_closing()

    def data_received(self, data: bytes) -> None:
        if not self._is_reading:
            return
        if self.timeout_keep_alive_task:
            self._unset_keepalive_if_required()
            self._deadline = monotonic() + self._limits.settings.request_seconds
        self._overhead += len(data)
        self._parse(data)
        if self._is_reading and (self._overhead > MAX_HEAD_BYTES or self._has_too_many_headers()):
            self._refuse_head()
        if self.pipeline:
            self._count_buffered()

    def _parse(self, data: bytes) -> None:
        while self._is_reading:
            try:
                return self.parser.feed_data(data)
            except httptools.HttpParserUpgrade as upgrade:
                data = self._without_upgrade() + data[upgrade.args[0] :]
                self.parser = httptools.HttpRequestParser(self)
                self.parser.set_dangerous_leniencies(lenient_data_after_close=True)
            except httptools.HttpParserError:
                if self._is_reading:
                    self._is_reading = False
                    self.send_400_response("Invalid HTTP request received.")
        return None

    def _without_upgrade(self) -> bytes:
        """The parser skips the body of a request to upgrade, so it gets the head again, plain."""
        version = self.parser.get_http_version().encode()
        lines = [b"%s %s HTTP/%s" % (self.parser.get_method(), self.url, version)]
        lines += [b"%s: %s" % header for header in self.headers if header[0] != b"upgrade"]
        return b"\r\n".join([*lines, b"", b""])

    def on_message_begin(self) -> None:
        self._is_in_head = True
        super().on_message_begin()

    def on_headers_complete(self) -> None:
        if self._has_too_many_headers() or (self._overhead > MAX_HEAD_BYTES and self._is_long()):
            self._refuse_head()
        elif self.pipeline and (len(self.pipeline) >= MAX_QUEUED_REQUESTS or self._limits.is_full):
            self._is_reading = self.cycle.keep_alive = False
        if not self._is_reading or self.parser.get_method() == b"CONNECT":
            raise _StopReadingError
        if not self.parser.should_upgrade():
            super().on_headers_complete()
            self._is_in_head, self._overhead = False, 0

    def _has_too_many_headers(self) -> bool:
        return len(self.headers) > MAX_HEADERS

    def _is_long(self) -> bool:
        lines = (len(name) + len(value) for name, value in self.headers)
        return len(self.url) + sum(lines) > MAX_HEAD_BYTES

    def on_body(self, body: bytes) -> None:
        self._overhead = 0
        super().on_body(body)

    def on_message_complete(self) -> None:
        if not self._is_in_head:
            self.scope[HAS_ARRIVED] = True  # type: ignore[literal-required]
            super().on_message_complete()

    def _start_asgi_task(self, cycle: RequestResponseCycle, app: Any) -> None:
        self._running = cycle
        if self.flow.write_paused:
            app = partial(_after_earlier_answers, cycle, app)
        super()._start_asgi_task(cycle, app)

    def on_response_complete(self) -> None:
        if self._running:
            # A refusal leaves the start of the body unread.
            self._running.body, self._running = bytearray(), None
        self._deadline = monotonic() + self._limits.settings.request_seconds
        super().on_response_complete()
        self._count_buffered()

    def resume_writing(self) -> None:
        super().resume_writing()
        self._count_buffered()

    def _count_buffered(self) -> None:
        size = self.transport.get_write_buffer_size()
        if self.pipeline:
            size += sum(len(cycle.body) for cycle, _ in self.pipeline)
        self._limits.buffered += size - self._buffered
        self._buffered = size

    def _tick(self) -> None:
        self._watch = self.loop.call_later(_TICK_SECONDS, self._tick)
        self._count_buffered()
        self._watch_answer()
        if self._running or self._unread or monotonic() < self._deadline:
            return
        if self._awaits_headers():
            self._refuse(too_late("the headers", self._limits.settings))
        elif not self.timeout_keep_alive_task:
            self.transport.close()

    def _watch_answer(self) -> None:
        """Drop a client that leaves its answer unread. A running stream watches for itself."""
        before, self._unread = self._unread, self.transport.get_write_buffer_size()
        is_streaming = self._running and self._running.chunked_encoding
        if not self._unread or (is_streaming and not self.transport.is_closing()):
            self._patience = self._new_patience()
            return
        self._patience.earn(max(before - self._unread, 0))
        self._patience.seconds -= _TICK_SECONDS
        if self._patience.seconds < 0:
            log_failure("answer_unread", client=address_of(self.client), bytes=self._unread)
            self.transport.abort()

    def _new_patience(self) -> Patience:
        settings = self._limits.settings
        return Patience(settings.request_seconds, settings.min_bytes_per_second)

    def _refuse_head(self) -> None:
        message = f"the headers have more than {MAX_HEAD_BYTES} bytes or {MAX_HEADERS} lines"
        error = refuse("", message, code="too_large")
        self._refuse(error, HTTPStatus.REQUEST_HEADER_FIELDS_TOO_LARGE)

    def _refuse(self, error: TilingError, status: int = 0) -> None:
        """Answer if no other answer is due. Closing at once would reset it away unread."""
        problem = problem_document(error)
        problem["status"] = status = int(status or problem["status"])
        metrics: Metrics = self.app_state["metrics"]
        metrics.count_request("", "", status, 0)
        log_failure("refused", client=address_of(self.client), status=status, code=error.code)
        self._is_reading = False
        if self._running or not self._is_in_head:
            self.transport.close()
            return
        self.headers.clear()
        self.transport.write(_as_response(problem))
        self.transport.write_eof()
        self._unset_keepalive_if_required()
        self._deadline = monotonic() + _LINGER_SECONDS


async def _after_earlier_answers(cycle: RequestResponseCycle, app: Any, *arguments: Any) -> None:
    """Make no answer while the client has yet to read the last."""
    await cycle.flow.drain()
    if not cycle.disconnected:
        await app(*arguments)


def _as_response(problem: dict[str, Any]) -> bytes:
    body = jsontext.encode(problem)
    headers = (
        f"content-type: {PROBLEM_JSON}\r\ncontent-length: {len(body)}\r\nconnection: close\r\n"
    )
    if problem["code"] == "busy":
        headers += "retry-after: 1\r\n"
    return STATUS_LINE[problem["status"]] + f"{headers}\r\n".encode() + body
