"""The functions of `tiling_core` over HTTP, for one request or many."""

import dataclasses
import inspect
from collections.abc import (
    AsyncIterable,
    AsyncIterator,
    Callable,
    Coroutine,
    Iterable,
    Iterator,
    Mapping,
)
from typing import Any, Concatenate, ParamSpec, Self, TypeVar

from tiling_client import calls
from tiling_client.answers import read_result
from tiling_client.transport import (
    BATCH_BYTES,
    BATCH_LINES,
    RETRIES,
    TIMEOUT_SECONDS,
    AsyncTransport,
    Call,
    Transport,
)
from tiling_core import TilingError, TilingResult
from tiling_core.request.form import check_case

_Arguments = ParamSpec("_Arguments")
_Result = TypeVar("_Result")

Case = Mapping[str, Any]


@dataclasses.dataclass(frozen=True)
class BatchAnswer:
    """The answer to the case at `index` of a batch: either `result` or `error` is None."""

    index: int
    id: str | int | None
    result: TilingResult | None
    error: TilingError | None


def _blocking(
    build: Callable[_Arguments, Call[_Result]],
) -> Callable[Concatenate["Client", _Arguments], _Result]:
    """Make a method of `Client` from a function of `calls`."""

    def method(self: "Client", /, *args: _Arguments.args, **kwargs: _Arguments.kwargs) -> _Result:
        return self._transport.send(build(*args, **kwargs))

    _present_as(method, build)
    return method


def _awaitable(
    build: Callable[_Arguments, Call[_Result]],
) -> Callable[Concatenate["AsyncClient", _Arguments], Coroutine[Any, Any, _Result]]:
    """Make a method of `AsyncClient` from a function of `calls`."""

    async def method(
        self: "AsyncClient", /, *args: _Arguments.args, **kwargs: _Arguments.kwargs
    ) -> _Result:
        return await self._transport.send(build(*args, **kwargs))

    _present_as(method, build)
    return method


def _present_as(method: Any, build: Callable[..., object]) -> None:
    """Let `help` and `inspect` show the function's own name, text and parameters."""
    receiver = inspect.Parameter("self", inspect.Parameter.POSITIONAL_ONLY)
    parameters = inspect.signature(build).parameters.values()
    method.__signature__ = inspect.Signature([receiver, *parameters])
    method.__name__ = method.__qualname__ = build.__name__
    method.__doc__ = build.__doc__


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

    tile = _blocking(calls.tile)
    explain = _blocking(calls.explain)
    decode = _blocking(calls.decode)
    diagnose = _blocking(calls.diagnose)
    sweep = _blocking(calls.sweep)
    profile = _blocking(calls.profile)

    def batch(
        self, cases: Iterable[Case], *, decoded: bool = True, size: int = BATCH_LINES
    ) -> Iterator[BatchAnswer]:
        """Answer each `{"id"?, "op", "request"}` once and in order, sending `size` at a time."""
        chunk, params = _Chunk(size), calls.decoded_params(decoded)
        for case in cases:
            if chunk.add(case):
                yield from chunk.take(self._transport.batch(chunk.lines, params))
        yield from chunk.take(self._transport.batch(chunk.lines, params))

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

    tile = _awaitable(calls.tile)
    explain = _awaitable(calls.explain)
    decode = _awaitable(calls.decode)
    diagnose = _awaitable(calls.diagnose)
    sweep = _awaitable(calls.sweep)
    profile = _awaitable(calls.profile)

    async def batch(
        self,
        cases: Iterable[Case] | AsyncIterable[Case],
        *,
        decoded: bool = True,
        size: int = BATCH_LINES,
    ) -> AsyncIterator[BatchAnswer]:
        chunk, params = _Chunk(size), calls.decoded_params(decoded)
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
            request = calls.checked_request(fields["op"], fields["request"])
            self.lines.append(calls.encode({"op": fields["op"], "request": request}))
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
            result = None if error else read_result(answer["result"])
            taken.append(BatchAnswer(index, case_id, result, error))
        self._index += len(taken)
        self.lines, self._cases, self._bytes = [], [], 0
        return taken


async def _as_async(cases: Iterable[Case]) -> AsyncIterator[Case]:
    for case in cases:
        yield case
