"""Reading a request and sending a reply, at the ASGI level."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import TypeVar
from urllib.parse import parse_qsl

from anyio import CapacityLimiter, to_thread
from starlette.requests import ClientDisconnect, Request
from starlette.types import Receive, Scope, Send

from app import jsontext
from app.operations import Reply
from app.problems import PROBLEM_JSON, problem_document, too_large
from app.schemas import Options, read_options
from tiling_core import TilingError
from tiling_core.model.errors import refuse
from tiling_core.model.wording import quote

# A larger body is worked on in a thread, so that the event loop keeps answering.
INLINE_BYTES = 8192
_THREADS = 8

_T = TypeVar("_T")
_Options = TypeVar("_Options", bound=Options)


def header(scope: Scope, name: bytes) -> bytes:
    for key, value in scope["headers"]:
        if key == name:
            return value  # type: ignore[no-any-return]
    return b""


def options_of(model: type[_Options], scope: Scope) -> _Options:
    return _parse_query(model, scope["query_string"])  # type: ignore[return-value]


@lru_cache(maxsize=64)
def _parse_query(model: type[Options], query: bytes) -> Options:
    return read_options(model, parse_qsl(query.decode(errors="replace"), keep_blank_values=True))


def check_announced(scope: Scope, limit: int, what: str, setting: str) -> None:
    """Refuse from the headers alone a body that is too long, or compressed."""
    for key, value in scope["headers"]:
        if key == b"content-length" and value.isdigit() and int(value[:30]) > limit:
            raise too_large(what, limit, "bytes", setting)
        if key == b"content-encoding" and value.lower() != b"identity":
            message = (
                f"Content-Encoding is {quote(value.decode('latin-1'))}; send the body as it is"
            )
            raise refuse("", message, code="malformed_json")


async def next_piece(receive: Receive) -> tuple[bytes, bool]:
    """Give the next piece of the body, and whether more follows."""
    message = await receive()
    if message["type"] != "http.request":
        raise ClientDisconnect
    return message.get("body", b""), message.get("more_body", False)


async def read_body(scope: Scope, receive: Receive, limit: int) -> bytes:
    check_announced(scope, limit, "the body", "max_request_bytes")
    body, more = await next_piece(receive)
    if more:
        pieces = bytearray(body)
        while more and len(pieces) <= limit:
            body, more = await next_piece(receive)
            pieces += body
        body = bytes(pieces)
    if len(body) > limit:
        raise too_large("the body", limit, "bytes", "max_request_bytes")
    return body


class Threads:
    """Runs slow work beside the event loop."""

    def __init__(self) -> None:
        self._turns = CapacityLimiter(_THREADS)

    async def run(self, work: Callable[[], _T], request: Request | None = None) -> _T:
        """Wait for a turn, and give it up if the client of `request` has left meanwhile."""
        async with self._turns:
            if request and await request.is_disconnected():
                raise ClientDisconnect
            return await to_thread.run_sync(work)


async def send_reply(send: Send, reply: Reply, status: int = 200) -> None:
    body, media_type, extra = reply
    headers = [(b"content-type", media_type.encode()), (b"content-length", b"%d" % len(body))]
    if extra:
        headers += ((name.lower().encode(), value.encode()) for name, value in extra)
    await send({"type": "http.response.start", "status": status, "headers": headers})
    await send({"type": "http.response.body", "body": body})


async def send_problem(
    send: Send, error: TilingError, headers: Sequence[tuple[str, str]] = ()
) -> None:
    problem = problem_document(error)
    standard = {"busy": [("Retry-After", "1")], "unauthorized": [("WWW-Authenticate", "Bearer")]}
    headers = [*headers, *standard.get(error.code, ())]
    await send_reply(
        send, Reply(jsontext.encode(problem), PROBLEM_JSON, headers), problem["status"]
    )
