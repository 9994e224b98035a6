"""Bearer tokens, compression, HEAD, and the room for answers."""

from __future__ import annotations

import hashlib
import hmac
from collections.abc import Awaitable, Sequence

from pydantic import SecretStr
from starlette.middleware.gzip import GZipMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.web.limits import Limits
from app.web.reading import header, weights
from tiling_core.model.errors import refuse

# The pages hold no data, and ask for a token themselves.
_OPEN_PATHS = frozenset({"/", "/healthz", "/openapi.json", "/docs", "/explore", "/explore/"})
_OPEN_PREFIXES = ("/docs/",)
_SMALL_ANSWER_BYTES = 2**16


class TokenMiddleware:
    def __init__(self, app: ASGIApp, tokens: Sequence[SecretStr]) -> None:
        self._app = app
        self._digests = [_digest(token.get_secret_value().encode()) for token in tokens]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http":
            path = scope["path"].removeprefix(scope.get("root_path", ""))
            if path not in _OPEN_PATHS and not path.startswith(_OPEN_PREFIXES):
                self._check(header(scope, b"authorization"))
        await self._app(scope, receive, send)

    def _check(self, authorization: bytes) -> None:
        """Compare digests, and all of them, so that timing shows no length, prefix or position."""
        scheme, _, token = authorization.partition(b" ")
        offered = _digest(token.strip())
        matches = [hmac.compare_digest(offered, digest) for digest in self._digests]
        if scheme.lower() != b"bearer":
            message = 'this service needs a token: send the header "Authorization: Bearer <token>"'
            raise refuse("", message, code="unauthorized")
        if not any(matches):
            raise refuse("", "the token is not one of this service's", code="unauthorized")


def _digest(token: bytes) -> bytes:
    return hashlib.sha256(token).digest()


class GzipMiddleware:
    """Starlette's, but heeding `gzip;q=0`, and at no cost to a client that does not ask."""

    def __init__(self, app: ASGIApp) -> None:
        self._plain, self._compressing = app, GZipMiddleware(app, compresslevel=1)

    def __call__(self, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        accepted = scope["type"] == "http" and header(scope, b"accept-encoding")
        app = self._compressing if accepted and weights(accepted).get("gzip") else self._plain
        return app(scope, receive, send)


class HeadMiddleware:
    """Routes HEAD as GET. The server, whose own scope still says HEAD, leaves out the body."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    def __call__(self, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        is_head = scope.get("method") == "HEAD"
        return self._app({**scope, "method": "GET"} if is_head else scope, receive, send)


class RoomMiddleware:
    """Refuses to send a large answer while the worker's buffers are full."""

    def __init__(self, app: ASGIApp, limits: Limits) -> None:
        self._app, self._limits = app, limits

    def __call__(self, scope: Scope, receive: Receive, send: Send) -> Awaitable[None]:
        def send_if_room(message: Message) -> Awaitable[None]:
            starts_when_full = self._limits.is_full and message["type"] == "http.response.start"
            if starts_when_full and _length_of(message) > _SMALL_ANSWER_BYTES:
                raise self._limits.no_room()
            return send(message)

        return self._app(scope, receive, send_if_room)


def _length_of(start: Message) -> int:
    return int(header(start, b"content-length") or 0)
