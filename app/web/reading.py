"""Reading a request's headers, query string and body, within the worker's limits."""

import asyncio
import re
from collections.abc import AsyncIterator
from functools import lru_cache
from io import BytesIO
from urllib.parse import parse_qsl

from starlette.requests import ClientDisconnect, Request
from starlette.types import Message, Receive, Scope

from app.problems import too_large
from app.schemas.options import Options, read_options
from app.settings import Settings
from app.web.limits import Limits, batch_patience, too_late
from app.web.turns import LIGHT_BYTES
from tiling_core.model.errors import refuse
from tiling_core.model.wording import quote

# A connection sets this key of the scope once the whole body is in, so that it needs no timer.
HAS_ARRIVED = "ascend_tiling.has_arrived"

_WEIGHT = re.compile(r";\s*q=([01]?\.\d+|[01])")


def header(scope: Scope, name: bytes) -> bytes:
    for key, value in scope["headers"]:
        if key == name:
            return value  # type: ignore[no-any-return]
    return b""


def weights(accepted: bytes) -> dict[str, float]:
    """Give the weight of each choice in a header such as `Accept`."""
    return {
        item.partition(";")[0].strip(): float(match[1]) if (match := _WEIGHT.search(item)) else 1
        for item in accepted.decode("latin-1").lower().split(",")
    }


def options_of(model: type[Options], scope: Scope) -> Options:
    return _parse_query(model, scope["query_string"], header(scope, b"accept"))


@lru_cache(maxsize=64)
def _parse_query(model: type[Options], query: bytes, accept: bytes) -> Options:
    pairs = parse_qsl(query.decode(errors="replace"), keep_blank_values=True)
    if model.FORMATS and "format" not in dict(pairs):
        accepted = weights(accept)
        best = max(model.FORMATS, key=lambda media_type: _weight_of(media_type, accepted))
        pairs.append(("format", model.FORMATS[best]))
    return read_options(model, pairs)


def _weight_of(media_type: str, accepted: dict[str, float]) -> float:
    names = (media_type.partition(";")[0], media_type.partition("/")[0] + "/*", "*/*")
    return next((accepted[name] for name in names if name in accepted), 0)


def check_announced(scope: Scope, limit: int, setting: str) -> None:
    """Refuse from the headers alone a body that is too long, or compressed."""
    for key, value in scope["headers"]:
        if key == b"content-length" and value.isdigit() and int(value[:30]) > limit:
            raise too_large("the body", limit, "bytes", setting)
        if key == b"content-encoding" and value.lower() != b"identity":
            message = (
                f"Content-Encoding is {quote(value.decode('latin-1'))}; send the body as it is"
            )
            raise refuse("", message, code="malformed_json")


def _piece_of(message: Message) -> tuple[bytes, bool]:
    """Give a piece of the body, and whether more follows."""
    if message["type"] != "http.request":
        raise ClientDisconnect
    return message.pop("body", b""), message.get("more_body", False)


async def request_body(scope: Scope, receive: Receive, limits: Limits) -> bytes:
    """Read a body, counting it among the worker's buffered bytes while it arrives."""
    if HAS_ARRIVED in scope:
        whole, _ = _piece_of(await receive())
        _check_room(0, len(whole), limits)
        return whole
    settings, body, more = limits.settings, BytesIO(), True
    try:
        async with asyncio.timeout(settings.request_seconds):
            while more:
                piece, more = _piece_of(await receive())
                _check_room(body.tell(), len(piece), limits)
                limits.buffered += body.write(piece)
                del piece  # It would otherwise be held twice while the client is silent.
    except TimeoutError:
        raise too_late("the body", settings) from None
    finally:
        limits.buffered -= body.tell()
    return body.getvalue()


def _check_room(held: int, more: int, limits: Limits) -> None:
    """A small request is always taken, and so is one that has the worker to itself."""
    size, settings = held + more, limits.settings
    if size > settings.max_request_bytes:
        raise too_large("the body", settings.max_request_bytes, "bytes", "max_request_bytes")
    overflows = limits.buffered + more >= settings.max_buffered_bytes
    if overflows and size > LIGHT_BYTES and limits.buffered > held:
        raise limits.no_room()


async def batch_pieces(request: Request, settings: Settings) -> AsyncIterator[bytes]:
    """Give the pieces of a body that may be as large as a batch."""
    patience, size, more = batch_patience(settings), 0, True
    while more:
        piece, more = _piece_of(await patience.wait_for(request.receive()))
        patience.earn(len(piece))
        size += len(piece)
        if size > settings.max_batch_bytes:
            raise too_large("the body", settings.max_batch_bytes, "bytes", "max_batch_bytes")
        yield piece


async def batch_body(request: Request, settings: Settings) -> bytes:
    body = BytesIO()
    async for piece in batch_pieces(request, settings):
        body.write(piece)
    return body.getvalue()
