"""What every request passes: access, routing, compression, problem documents and telemetry."""

import logging
import traceback
from collections.abc import Awaitable, Mapping
from time import perf_counter

from starlette.exceptions import HTTPException
from starlette.middleware.gzip import GZipMiddleware
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.settings import Settings
from app.web.access import Tokens
from app.web.endpoints import OP, TYPED_OP
from app.web.exchange import header, send_problem
from app.web.telemetry import Metrics, log_failure
from tiling_core import TilingError
from tiling_core.model.errors import refuse
from tiling_core.model.wording import listed, nearest, quote

_DESCRIBING_ROUTES = (
    "/ops",
    "/platforms",
    "/healthz",
    "/version",
    "/metrics",
    "/docs",
    "/openapi.json",
)
_CLIENT_LEFT = 499


class Gate:
    """Sends a request to one of the `body_routes`, or else to `others`."""

    def __init__(
        self,
        body_routes: Mapping[str, ASGIApp],
        others: ASGIApp,
        settings: Settings,
        metrics: Metrics,
    ) -> None:
        self._body_routes = body_routes
        self._others = others
        self._tokens = Tokens(settings.tokens) if settings.tokens else None
        self._metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._others(scope, receive, send)
        started, status = perf_counter(), 0

        def send_noting_status(message: Message) -> Awaitable[None]:
            nonlocal status
            status = status or message["status"]
            return send(message)

        path = scope["path"].removeprefix(scope.get("root_path", ""))
        route = self._body_route(path, scope)
        try:
            await self._admit(path, route, scope)(scope, receive, send_noting_status)
        except ClientDisconnect:
            status = _CLIENT_LEFT
            log_failure("client_left", **_place(scope, route))
        except Exception as failure:
            error, headers = self._as_refusal(failure, scope)
            if not status:
                await send_problem(send_noting_status, error, headers)
            _log_refusal(_place(scope, route) | {"status": status}, error, failure)
        seconds = perf_counter() - started
        self._metrics.count_request(route or _pattern(scope), scope.get(OP, ""), status, seconds)
        return None

    def _body_route(self, path: str, scope: Scope) -> str:
        first, _, op = path.rpartition("/")
        if op and (route := first + "/{op}") in self._body_routes:
            scope[TYPED_OP] = op
            return route
        return path if path in self._body_routes else ""

    def _admit(self, path: str, route: str, scope: Scope) -> ASGIApp:
        if self._tokens:
            self._tokens.check(path, header(scope, b"authorization"))
        if route and scope["method"] != "POST":
            raise HTTPException(405, headers={"Allow": "POST"})
        app = self._body_routes[route] if route else self._others
        accepted = header(scope, b"accept-encoding")
        return GZipMiddleware(app, compresslevel=1) if accepted and _takes_gzip(accepted) else app

    def _as_refusal(
        self, failure: Exception, scope: Scope
    ) -> tuple[TilingError, list[tuple[str, str]]]:
        if isinstance(failure, TilingError):
            return failure, []
        if not isinstance(failure, HTTPException):
            message = (
                "the service failed on this request; its log has the details. Please report it"
            )
            return refuse("", message, code="internal_error"), []
        path, headers = quote(scope["path"]), failure.headers or {}
        if "Allow" in headers:
            methods = sorted(headers["Allow"].split(", "))
            message = f"{path} takes {listed(methods)}, not {quote(scope['method'])}"
            return refuse("", message, methods, "method_not_allowed"), [*headers.items()]
        close = nearest(scope["path"], (*self._body_routes, *_DESCRIBING_ROUTES))
        advice = f"did you mean {listed(close)}? " if close else ""
        return refuse(
            "", f"{path} is not a route; {advice}/docs lists them", close, "not_found"
        ), []


def _takes_gzip(accepted: bytes) -> bool:
    _, found, rest = accepted.partition(b"gzip")
    weight = rest.partition(b",")[0].replace(b" ", b"")
    return bool(found) and weight.rstrip(b"0.") != b";q="


def _pattern(scope: Scope) -> str:
    """Give the pattern of the FastAPI route that a request reached, if any."""
    return scope["route"].path if "route" in scope else ""


def _place(scope: Scope, route: str) -> dict[str, object]:
    client = scope.get("client")
    return {
        "client": client and client[0],
        "method": scope["method"],
        "route": route or _pattern(scope),
        "op": scope.get(OP),
    }


def _log_refusal(fields: dict[str, object], error: TilingError, failure: Exception) -> None:
    if error.code == "internal_error":
        trace = "".join(traceback.format_exception(failure))
        log_failure("defect", logging.ERROR, **fields, code=error.code, traceback=trace)
    else:
        pointers = [item["pointer"] for item in error.errors]
        log_failure("refused", **fields, code=error.code, pointers=pointers)
