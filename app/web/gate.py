"""The one middleware: access, compression, errors as problem documents, metrics and the log."""

import logging
import traceback
from collections.abc import Awaitable
from time import perf_counter

from starlette.exceptions import HTTPException
from starlette.middleware.gzip import GZipMiddleware
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.settings import Settings
from app.web.access import Tokens
from app.web.exchange import header, send_problem
from app.web.telemetry import Metrics, log_failure
from tiling_core import TilingError
from tiling_core.errors import listed, nearest, quote, refuse

# The scope key under which a route names its operator, for the metrics and the log.
OP_KEY = "ascend_tiling.op"

_ROUTES = (
    "/tiling/{op}", "/batch", "/explain/{op}", "/decode/{op}", "/compat/do_op_tiling", "/ops",
    "/platforms", "/healthz", "/version", "/metrics", "/docs", "/openapi.json",
)  # fmt: skip
_CLIENT_LEFT = 499


class Gate:
    def __init__(self, app: ASGIApp, settings: Settings, metrics: Metrics) -> None:
        self._app = app
        self._compressing = GZipMiddleware(app, minimum_size=500, compresslevel=1)
        self._tokens = Tokens(settings.tokens) if settings.tokens else None
        self._metrics = metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started, status = perf_counter(), 0

        def send_noting_status(message: Message) -> Awaitable[None]:
            nonlocal status
            status = status or message["status"]
            return send(message)

        try:
            if self._tokens:
                path = scope["path"].removeprefix(scope.get("root_path", ""))
                self._tokens.check(path, header(scope, b"authorization"))
            accepted = header(scope, b"accept-encoding")
            app = self._compressing if accepted and _takes_gzip(accepted) else self._app
            await app(scope, receive, send_noting_status)
        except ClientDisconnect:
            status = _CLIENT_LEFT
            log_failure("client_left", **_place(scope))
        except Exception as failure:
            error, headers = _as_refusal(failure, scope)
            if not status:
                await send_problem(send_noting_status, error, headers)
            _log_refusal(scope, status, error, failure)
        route = scope.get("route")
        seconds = perf_counter() - started
        self._metrics.count_request(
            route.path if route else "", scope.get(OP_KEY, ""), status, seconds
        )
        return None


def _takes_gzip(accepted: bytes) -> bool:
    _, found, rest = accepted.partition(b"gzip")
    weight = rest.partition(b",")[0].replace(b" ", b"")
    return bool(found) and weight.rstrip(b"0.") != b";q="


def _as_refusal(failure: Exception, scope: Scope) -> tuple[TilingError, list[tuple[str, str]]]:
    if isinstance(failure, TilingError):
        return failure, []
    if not isinstance(failure, HTTPException):
        message = "the service failed on this request; its log has the details. Please report it"
        return refuse("", message, code="internal_error"), []
    path, headers = quote(scope["path"]), failure.headers or {}
    if "Allow" in headers:
        methods = sorted(headers["Allow"].split(", "))
        message = f"{path} takes {listed(methods)}, not {quote(scope['method'])}"
        return refuse("", message, methods, "method_not_allowed"), [*headers.items()]
    close = nearest(scope["path"], _ROUTES)
    advice = f"did you mean {listed(close)}? " if close else ""
    return refuse("", f"{path} is not a route; {advice}/docs lists them", close, "not_found"), []


def _place(scope: Scope) -> dict[str, object]:
    route, client = scope.get("route"), scope.get("client")
    return {
        "client": client and client[0],
        "method": scope["method"],
        "route": route and route.path,
        "op": scope.get(OP_KEY),
    }


def _log_refusal(scope: Scope, status: int, error: TilingError, failure: Exception) -> None:
    fields = {**_place(scope), "status": status, "code": error.code}
    if error.code == "internal_error":
        trace = "".join(traceback.format_exception(failure))
        log_failure("defect", logging.ERROR, **fields, traceback=trace)
    else:
        log_failure("refused", **fields, pointers=[item["pointer"] for item in error.errors])
