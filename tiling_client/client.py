"""`tiling_core.tile` over HTTP, for one request or many."""

import base64
import dataclasses
import json
from collections.abc import AsyncIterable, AsyncIterator, Iterable, Iterator, Mapping
from typing import Any, Self
from urllib.parse import quote

from tiling_client.transport import (
    BATCH_BYTES,
    BATCH_LINES,
    RETRIES,
    TIMEOUT_SECONDS,
    AsyncTransport,
    Params,
    ServiceError,
    Transport,
)
from tiling_core import TilingError, TilingResult
from tiling_core.declare.examples import Request
from tiling_core.model.values import spell_float
from tiling_core.request.form import check_case, check_form, check_string
from tiling_core.request.registry import find_operator

_RESULT_FIELDS = frozenset(field.name for field in dataclasses.fields(TilingResult))
# Past every range, and still short enough for Python to print.
_HUGE = 10**400

Case = Mapping[str, Any]
Fields = Mapping[str, Any] | None


@dataclasses.dataclass(frozen=True)
class BatchAnswer:
    """The answer to the case at `index` of a batch: either `result` or `error` is None."""

    index: int
    id: str | int | None
    result: TilingResult | None
    error: TilingError | None


class Client:
    """A connection to the service, kept alive until `close` or the end of a `with` block.

    `url` and `token` default to ASCEND_TILING_URL and ASCEND_TILING_TOKEN. A connection failure, a
    `timeout` (in seconds) or a 502, 503 or 504 is tried again up to `retries` times, with backoff.
    A refusal raises `TilingError`, and a service that stays out of reach `ServiceError`.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        timeout: float = TIMEOUT_SECONDS,
        retries: int = RETRIES,
    ) -> None:
        self._transport = Transport(url, token, timeout, retries)

    def tile(
        self,
        op: str,
        platform: str | Fields = None,
        inputs: Fields = None,
        outputs: Fields = None,
        attrs: Fields = None,
        *,
        decoded: bool = True,
        **unknown: object,
    ) -> TilingResult:
        """The same call and result as `tiling_core.tile`."""
        request = {"platform": platform, "inputs": inputs, "outputs": outputs, "attrs": attrs}
        body, _ = self._transport.request(*_tile_call(op, request | unknown, decoded))
        return _read_result(body)

    def batch(
        self, cases: Iterable[Case], *, decoded: bool = True, size: int = BATCH_LINES
    ) -> Iterator[BatchAnswer]:
        """Answer each `{"id"?, "op", "request"}` once and in order, sending `size` at a time."""
        chunk = _Chunk(size)
        for case in cases:
            if chunk.add(case):
                yield from chunk.take(self._transport.batch(chunk.lines, _params(decoded)))
        yield from chunk.take(self._transport.batch(chunk.lines, _params(decoded)))

    def close(self) -> None:
        self._transport.http.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class AsyncClient:
    """`Client`, for asyncio."""

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        timeout: float = TIMEOUT_SECONDS,
        retries: int = RETRIES,
    ) -> None:
        self._transport = AsyncTransport(url, token, timeout, retries)

    async def tile(
        self,
        op: str,
        platform: str | Fields = None,
        inputs: Fields = None,
        outputs: Fields = None,
        attrs: Fields = None,
        *,
        decoded: bool = True,
        **unknown: object,
    ) -> TilingResult:
        request = {"platform": platform, "inputs": inputs, "outputs": outputs, "attrs": attrs}
        return _read_result(
            await self._transport.request(*_tile_call(op, request | unknown, decoded))
        )

    async def batch(
        self,
        cases: Iterable[Case] | AsyncIterable[Case],
        *,
        decoded: bool = True,
        size: int = BATCH_LINES,
    ) -> AsyncIterator[BatchAnswer]:
        chunk, params = _Chunk(size), _params(decoded)
        async for case in cases if isinstance(cases, AsyncIterable) else _as_async(cases):
            if chunk.add(case):
                for answer in chunk.take(await self._transport.batch(chunk.lines, params)):
                    yield answer
        for answer in chunk.take(await self._transport.batch(chunk.lines, params)):
            yield answer

    async def aclose(self) -> None:
        await self._transport.http.aclose()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()


class _Chunk:
    """The cases gathered for the next batch. One that is not even well formed is refused here."""

    def __init__(self, size: int) -> None:
        self.lines: list[bytes] = []
        self._size, self._bytes, self._index = size, 0, 0
        self._cases: list[tuple[Any, TilingError | None]] = []

    def add(self, case: Case) -> bool:
        """Give whether the chunk is now full."""
        error = None
        try:
            fields = check_case(case)
            self.lines.append(
                _encode({"op": fields["op"], "request": _checked(fields["op"], fields["request"])})
            )
            self._bytes += len(self.lines[-1])
        except TilingError as refusal:
            error = refusal
        self._cases.append((case.get("id") if isinstance(case, Mapping) else None, error))
        return len(self._cases) >= self._size or self._bytes >= BATCH_BYTES

    def take(self, answers: list[dict[str, Any]]) -> list[BatchAnswer]:
        taken, remaining = [], iter(answers)
        for index, (case_id, error) in enumerate(self._cases, self._index):
            answer = {} if error else next(remaining)
            if problem := answer.get("error"):
                error = TilingError(problem["code"], problem["errors"])
            taken.append(
                BatchAnswer(index, case_id, None if error else _result(answer["result"]), error)
            )
        self._index += len(taken)
        self.lines, self._cases, self._bytes = [], [], 0
        return taken


async def _as_async(cases: Iterable[Case]) -> AsyncIterator[Case]:
    for case in cases:
        yield case


def _params(decoded: bool) -> Params:
    return {} if decoded else {"decoded": "false"}


def _tile_call(op: str, request: Mapping[str, object], decoded: bool) -> tuple[str, Params, bytes]:
    name = check_string(op, "/op")
    if "/" in name or not name.strip("."):
        # No path can carry such a name, and no operator has one.
        find_operator(name)
    return (
        f"tiling/{quote(name[:200], safe='')}",
        _params(decoded),
        _encode(_checked(name, request)),
    )


def _checked(op: str, request: object) -> Request:
    """Check the form here, as JSON cannot carry every mistake. An unknown operator comes first."""
    try:
        return check_form(request)
    except TilingError:
        find_operator(op)
        raise


def _encode(value: object) -> bytes:
    try:
        return json.dumps(value, allow_nan=False).encode()
    except ValueError:
        return json.dumps(_within_json(value)).encode()


def _within_json(value: object) -> object:
    if isinstance(value, dict):
        return {name: _within_json(member) for name, member in value.items()}
    if isinstance(value, list):
        return [_within_json(item) for item in value]
    if type(value) is int:
        return max(-_HUGE, min(value, _HUGE))
    return spell_float(value) if isinstance(value, float) else value


def _read_result(body: bytes) -> TilingResult:
    try:
        return _result(json.loads(body))
    except (ValueError, LookupError, TypeError) as error:
        raise ServiceError(f"the answer is not a tiling: {body[:60]!r}") from error


def _result(answer: Mapping[str, Any]) -> TilingResult:
    """Pass over any field that a newer service has added."""
    fields = {name: answer[name] for name in _RESULT_FIELDS if name in answer}
    fields["tiling_data"] = base64.b64decode(answer["tiling_data"])
    return TilingResult(**fields)
