"""HTTP with retries. A tiling is a pure function, so any request may be sent again."""

import asyncio
import json
import os
import random
import time
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import httpx

from tiling_core import TilingError

DEFAULT_URL = "http://127.0.0.1:8000"
TIMEOUT_SECONDS = 60
RETRIES = 6
BATCH_LINES = 1000
BATCH_BYTES = 8 << 20

_RETRIED_STATUSES = (502, 503, 504)
_FIRST_DELAY, _LONGEST_DELAY = 0.1, 10.0

Params = Mapping[str, str | int]


class ServiceError(ConnectionError):
    """The service could not be reached, or what answered is not the service."""


def connection_options(url: str | None, token: str | None, timeout: float) -> dict[str, Any]:
    url = url or os.environ.get("ASCEND_TILING_URL") or DEFAULT_URL
    token = (token or os.environ.get("ASCEND_TILING_TOKEN") or "").strip()
    try:
        base = httpx.URL(url)
    except httpx.InvalidURL:
        base = httpx.URL()
    if base.scheme not in ("http", "https") or not base.host:
        raise ValueError(f"the service's URL is {url!r}, but must look like {DEFAULT_URL}")
    if not (token.isascii() and token.isprintable()):
        raise ValueError("the token must be printable ASCII")
    return {
        "base_url": base,
        "headers": {"Authorization": f"Bearer {token}"} if token else {},
        "timeout": httpx.Timeout(timeout, connect=min(timeout, 5)),
    }


class _Exchange:
    """One request and its retries, apart from the sending and waiting.

    The caller sends `body`, and reports each try to `finish` until that gives None for the delay.
    """

    def __init__(self, body: bytes | None, retries: int) -> None:
        self.body = body
        self.received = bytearray()
        self._retries = retries
        self._failures = 0

    def finish(self, request: httpx.Request, outcome: httpx.Response | Exception) -> float | None:
        if isinstance(outcome, httpx.Response) and outcome.status_code == httpx.codes.OK:
            return None
        return self._retry_or_raise(request, outcome)

    def _retry_or_raise(self, request: httpx.Request, outcome: httpx.Response | Exception) -> float:
        url = request.url.copy_with(userinfo=b"", query=None)
        asked, error = "", Exception()
        if isinstance(outcome, Exception):
            error = ServiceError(f"no answer from {url}: {str(outcome) or type(outcome).__name__}")
        else:
            asked, error = outcome.headers.get("retry-after", ""), self._refusal(url, outcome)
        if self._failures >= self._retries or (
            isinstance(outcome, httpx.Response) and outcome.status_code not in _RETRIED_STATUSES
        ):
            raise error
        self.received.clear()
        self._failures += 1
        delay = _FIRST_DELAY * 2.0 ** min(self._failures - 1, 10) * random.uniform(0.5, 1.5)
        return min(delay + (int(asked[:3]) if asked.isdecimal() else 0), _LONGEST_DELAY)

    def _refusal(self, url: httpx.URL, response: httpx.Response) -> Exception:
        try:
            problem = json.loads(self.received)
            return TilingError(problem["code"], problem["errors"])
        except (ValueError, LookupError, TypeError):
            return ServiceError(f"{url} answered {response.status_code} {response.reason_phrase}")


class _BatchExchange(_Exchange):
    """Sends again only the lines that have no whole answer yet."""

    def __init__(self, lines: Sequence[bytes], retries: int) -> None:
        super().__init__(None, retries)
        self.answers: list[dict[str, Any]] = []
        self._lines = lines
        self._most = len(lines)
        self._prepare()

    def _prepare(self) -> None:
        self._sent = self._lines[len(self.answers) :][: self._most]
        # The line breaks in front keep a first line from passing for another encoding.
        self.body = b"\n\n\n\n" + b"\n".join(self._sent)
        self.received.clear()

    def finish(self, request: httpx.Request, outcome: httpx.Response | Exception) -> float | None:
        status = outcome.status_code if isinstance(outcome, httpx.Response) else httpx.codes.OK
        delay = 0.0
        if status == httpx.codes.REQUEST_ENTITY_TOO_LARGE and len(self._sent) > 1:
            self._most = len(self._sent) // 2
        elif status != httpx.codes.OK:
            delay = self._retry_or_raise(request, outcome)
        elif whole := [*self._whole_answers()]:
            self.answers += whole
            self._failures = 0
        else:
            early = (
                outcome if isinstance(outcome, Exception) else EOFError("the answers ended early")
            )
            delay = self._retry_or_raise(request, early)
        self._prepare()
        return delay if self._sent else None

    def _whole_answers(self) -> Iterator[dict[str, Any]]:
        for index, line in enumerate(self.received.split(b"\n")[:-1][: len(self._sent)]):
            try:
                answer = json.loads(line)
                if answer["index"] != index or not answer.keys() & {"result", "error"}:
                    return
            except (ValueError, LookupError, TypeError):
                return
            yield answer


class Transport:
    def __init__(self, url: str | None, token: str | None, timeout: float, retries: int) -> None:
        self.http = httpx.Client(**connection_options(url, token, timeout))
        self._retries = retries

    def request(
        self, path: str, params: Params, body: bytes | None = None
    ) -> tuple[bytes, httpx.Headers]:
        """GET, or POST a body; give the answer's body and headers, or raise its refusal."""
        exchange = _Exchange(body, self._retries)
        headers = self._run(path, params, exchange)
        return bytes(exchange.received), headers

    def batch(self, lines: Sequence[bytes], params: Params) -> list[dict[str, Any]]:
        """Give exactly one answer for each line, in order. Their own `index` means nothing."""
        exchange = _BatchExchange(lines, self._retries)
        if lines:
            self._run("batch", params, exchange)
        return exchange.answers

    def _run(self, path: str, params: Params, exchange: _Exchange) -> httpx.Headers:
        while True:
            request = _build(self.http, path, params, exchange.body)
            outcome: httpx.Response | Exception
            try:
                outcome = response = self.http.send(request, stream=True)
                try:
                    for piece in response.iter_bytes():
                        exchange.received += piece
                finally:
                    response.close()
            except httpx.RequestError as error:
                outcome = error
            if (delay := exchange.finish(request, outcome)) is None:
                return response.headers
            time.sleep(delay)


class AsyncTransport:
    def __init__(self, url: str | None, token: str | None, timeout: float, retries: int) -> None:
        self.http = httpx.AsyncClient(**connection_options(url, token, timeout))
        self._retries = retries

    async def request(self, path: str, params: Params, body: bytes) -> bytes:
        await self._run(path, params, exchange := _Exchange(body, self._retries))
        return bytes(exchange.received)

    async def batch(self, lines: Sequence[bytes], params: Params) -> list[dict[str, Any]]:
        exchange = _BatchExchange(lines, self._retries)
        if lines:
            await self._run("batch", params, exchange)
        return exchange.answers

    async def _run(self, path: str, params: Params, exchange: _Exchange) -> None:
        while True:
            request = _build(self.http, path, params, exchange.body)
            outcome: httpx.Response | Exception
            try:
                outcome = response = await self.http.send(request, stream=True)
                try:
                    async for piece in response.aiter_bytes():
                        exchange.received += piece
                finally:
                    await response.aclose()
            except httpx.RequestError as error:
                outcome = error
            if (delay := exchange.finish(request, outcome)) is None:
                return
            await asyncio.sleep(delay)


def _build(
    http: httpx.Client | httpx.AsyncClient, path: str, params: Params, body: bytes | None
) -> httpx.Request:
    return http.build_request("GET" if body is None else "POST", path, params=params, content=body)
