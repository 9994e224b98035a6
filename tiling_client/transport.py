"""HTTP with retries. A tiling is a pure function, so any request may be sent again."""

import asyncio
import json
import random
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, Generic, NamedTuple, TypeVar

import httpx

from tiling_client.answers import MISREAD, read_refusal, read_result
from tiling_client.connection import Connection

TIMEOUT_SECONDS = 60
RETRIES = 6
BATCH_LINES = 1000
BATCH_BYTES = 8 << 20

_RETRIED_STATUSES = (502, 503, 504)
_FIRST_DELAY, _LONGEST_DELAY = 0.1, 10.0
_LONG_SECONDS = 600
_QUOTED_BYTES = 60
_FIRST_ANSWER = b'{"index":'

_Result = TypeVar("_Result")
Params = Mapping[str, str | int]
Outcome = httpx.Response | Exception


class ServiceError(ConnectionError):
    """The service could not be reached, or what answered is not the service."""


class Call(NamedTuple, Generic[_Result]):
    """One request: a POST, or a GET if it has no body.

    `read` takes the answer's body and headers. It raises one of `MISREAD` for what is not this
    route's answer, such as a proxy's login page. The service may be silent for minutes on a `long`
    call.
    """

    path: str
    params: Params
    body: bytes | None
    read: Callable[[bytes, Mapping[str, str]], _Result]
    long: bool = False


class _Exchange:
    """One request and its retries, apart from the sending and waiting.

    The caller sends `body`, and reports each try to `finish` until that gives None for the delay.
    """

    def __init__(self, place: str, body: bytes | None, retries: int, long: bool = False) -> None:
        self.body, self.long = body, long
        self.received = bytearray()
        self._place = place
        self._retries = retries
        self._failures = 0

    def finish(self, outcome: Outcome) -> float | None:
        if isinstance(outcome, httpx.Response) and outcome.status_code == httpx.codes.OK:
            return None
        return self._retry_or_raise(outcome)

    def result(self, call: Call[_Result], response: httpx.Response) -> _Result:
        try:
            return call.read(bytes(self.received), response.headers)
        except MISREAD:
            raise self._stranger() from None

    def _stranger(self) -> ServiceError:
        start = bytes(self.received[:_QUOTED_BYTES])
        return ServiceError(f"what came from {self._place} is not the service's answer: {start!r}")

    def _retry_or_raise(self, outcome: Outcome) -> float:
        if isinstance(outcome, Exception):
            cause = str(outcome) or type(outcome).__name__
            return self._back_off(ServiceError(f"no answer from {self._place}: {cause}"))
        if outcome.status_code not in _RETRIED_STATUSES:
            raise self._refusal(outcome)
        asked = outcome.headers.get("retry-after", "")
        return self._back_off(self._refusal(outcome), int(asked[:3]) if asked.isdecimal() else 0)

    def _back_off(self, error: Exception, asked_seconds: int = 0) -> float:
        if self._failures >= self._retries:
            raise error
        self.received.clear()
        delay = _FIRST_DELAY * 2.0 ** min(self._failures, 10) * random.uniform(0.5, 1.5)
        self._failures += 1
        return min(delay + asked_seconds, _LONGEST_DELAY)

    def _refusal(self, response: httpx.Response) -> Exception:
        try:
            return read_refusal(json.loads(self.received))
        except MISREAD:
            status = f"{response.status_code} {response.reason_phrase}"
            return ServiceError(f"{self._place} answered {status}")


class _BatchExchange(_Exchange):
    """Sends again only the lines that have no whole answer yet."""

    def __init__(self, place: str, lines: Sequence[bytes], retries: int) -> None:
        super().__init__(place, None, retries)
        self.answers: list[dict[str, Any]] = []
        self._lines = lines
        self._most = len(lines)
        self._prepare()

    def _prepare(self) -> None:
        self._sent = self._lines[len(self.answers) :][: self._most]
        # The line breaks in front keep a first line from passing for another encoding.
        self.body = b"\n\n\n\n" + b"\n".join(self._sent)
        self.received.clear()

    def finish(self, outcome: Outcome) -> float | None:
        delay = 0.0
        if isinstance(outcome, Exception) or outcome.status_code == httpx.codes.OK:
            delay = self._take_answers(outcome)
        elif outcome.status_code == httpx.codes.REQUEST_ENTITY_TOO_LARGE:
            self._send_less(outcome)
        else:
            delay = self._retry_or_raise(outcome)
        self._prepare()
        return delay if self._sent else None

    def _take_answers(self, outcome: Outcome) -> float:
        if whole := [*self._whole_answers()]:
            self.answers += whole
            self._failures = 0
            return 0.0
        if isinstance(outcome, Exception):
            return self._retry_or_raise(outcome)
        if not _FIRST_ANSWER.startswith(self.received[: len(_FIRST_ANSWER)]):
            raise self._stranger()
        return self._retry_or_raise(EOFError("the answers ended early"))

    def _send_less(self, response: httpx.Response) -> None:
        """A line that is too large even alone is refused alone."""
        if len(self._sent) > 1:
            self._most = len(self._sent) // 2
        elif isinstance(error := self._refusal(response), ServiceError):
            raise error
        else:
            self.answers.append({"index": 0, "error": json.loads(self.received)})

    def _whole_answers(self) -> Iterator[dict[str, Any]]:
        for index, line in enumerate(self.received.split(b"\n")[:-1][: len(self._sent)]):
            try:
                answer = json.loads(line)
                if answer["index"] != index:
                    return
                if "error" in answer:
                    read_refusal(answer["error"])
                else:
                    read_result(answer["result"])
            except MISREAD:
                return
            yield answer


class Transport:
    def __init__(self, url: str | None, token: str | None, timeout: float, retries: int) -> None:
        self._connection = Connection(url, token, timeout)
        self.http = self._connection.open(httpx.Client, httpx.HTTPTransport)
        self._retries = retries

    def send(self, call: Call[_Result]) -> _Result:
        """Give what the call reads from its answer, or raise its refusal."""
        exchange = _Exchange(self._connection.place(call.path), call.body, self._retries, call.long)
        return exchange.result(call, self._run(call.path, call.params, exchange))

    def batch(self, lines: Sequence[bytes], params: Params) -> list[dict[str, Any]]:
        """Give exactly one answer for each line, in order. Their own `index` means nothing."""
        exchange = _BatchExchange(self._connection.place("batch"), lines, self._retries)
        if lines:
            self._run("batch", params, exchange)
        return exchange.answers

    def _run(self, path: str, params: Params, exchange: _Exchange) -> httpx.Response:
        while True:
            request = _build(self.http, path, params, exchange)
            outcome: Outcome
            try:
                outcome = response = self.http.send(request, stream=True)
                try:
                    for piece in response.iter_bytes():
                        exchange.received += piece
                finally:
                    response.close()
            except httpx.RequestError as error:
                outcome = error
            if (delay := exchange.finish(outcome)) is None:
                return response
            time.sleep(delay)


class AsyncTransport:
    def __init__(self, url: str | None, token: str | None, timeout: float, retries: int) -> None:
        self._connection = Connection(url, token, timeout)
        self.http = self._connection.open(httpx.AsyncClient, httpx.AsyncHTTPTransport)
        self._retries = retries

    async def send(self, call: Call[_Result]) -> _Result:
        exchange = _Exchange(self._connection.place(call.path), call.body, self._retries, call.long)
        return exchange.result(call, await self._run(call.path, call.params, exchange))

    async def batch(self, lines: Sequence[bytes], params: Params) -> list[dict[str, Any]]:
        exchange = _BatchExchange(self._connection.place("batch"), lines, self._retries)
        if lines:
            await self._run("batch", params, exchange)
        return exchange.answers

    async def _run(self, path: str, params: Params, exchange: _Exchange) -> httpx.Response:
        while True:
            request = _build(self.http, path, params, exchange)
            outcome: Outcome
            try:
                outcome = response = await self.http.send(request, stream=True)
                try:
                    async for piece in response.aiter_bytes():
                        exchange.received += piece
                finally:
                    await response.aclose()
            except httpx.RequestError as error:
                outcome = error
            if (delay := exchange.finish(outcome)) is None:
                return response
            await asyncio.sleep(delay)


def _build(
    http: httpx.Client | httpx.AsyncClient, path: str, params: Params, exchange: _Exchange
) -> httpx.Request:
    method, timeout = "GET" if exchange.body is None else "POST", http.timeout
    if exchange.long and timeout.read is not None:
        timeout = httpx.Timeout(timeout.connect, read=max(timeout.read, _LONG_SECONDS))
    return http.build_request(method, path, params=params, content=exchange.body, timeout=timeout)
