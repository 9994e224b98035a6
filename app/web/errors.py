"""The one place where a failure becomes a problem document."""

from asyncio import CancelledError

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import iter_route_contexts
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from app import jsontext
from app.operations import Reply
from app.problems import PROBLEM_JSON, defect, problem_document
from app.web.responses import Whole
from app.web.telemetry import outcome_of
from tiling_core import TilingError
from tiling_core.model.errors import Fault, refusal, refuse
from tiling_core.model.wording import listed, nearest, quote

_HEADERS = {
    "busy": [("Retry-After", "1")],
    "timeout": [("Connection", "close")],
    "unauthorized": [("WWW-Authenticate", "Bearer")],
}


def map_errors(app: FastAPI) -> None:
    """FastAPI catches its own errors itself; the middleware catches all others."""
    app.add_exception_handler(HTTPException, problem_response)
    app.add_exception_handler(RequestValidationError, problem_response)
    app.add_middleware(ErrorMiddleware)


class ErrorMiddleware:
    """Where the answer has begun, it is left unfinished, so that no client takes it for whole."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        try:
            await self._app(scope, receive, send)
        except ClientDisconnect:
            outcome_of(scope).has_left = True
        except (Exception, CancelledError) as failure:
            response = await problem_response(Request(scope), failure)
            if not outcome_of(scope).status:
                await response(scope, receive, send)
        return None


async def problem_response(request: Request, failure: BaseException) -> Response:
    error = _as_refusal(request, failure)
    outcome_of(request.scope).note_refusal(error, failure)
    headers = _HEADERS.get(error.code, [])
    if error.code == "method_not_allowed":
        headers = [("Allow", ", ".join(map(str, error.errors[0]["allowed"])))]
    problem = problem_document(error)
    return Whole(Reply(jsontext.encode(problem), PROBLEM_JSON, headers), problem["status"])


def _as_refusal(request: Request, failure: BaseException) -> TilingError:
    match failure:
        case TilingError():
            return failure
        case CancelledError():
            return refuse("", "this worker is stopping; try again shortly", code="busy")
        case RequestValidationError():
            return refusal(*(Fault("", f"{e['loc'][-1]}: {e['msg']}") for e in failure.errors()))
        case HTTPException(status_code=405, headers={"Allow": allowed}):
            return _wrong_method(request, allowed.split(", "))
        case HTTPException(status_code=404):
            return _no_route(request)
    return defect()


def _wrong_method(request: Request, methods: list[str]) -> TilingError:
    methods = sorted({*methods, "HEAD"} if "GET" in methods else methods)
    message = f"{quote(request.scope['path'])} takes {listed(methods)}, not {quote(request.method)}"
    return refuse("", message, methods, "method_not_allowed")


def _no_route(request: Request) -> TilingError:
    path = request.scope["path"]
    close = nearest(path, [route.path or "" for route in iter_route_contexts(request.app.routes)])
    advice = f"did you mean {listed(close)}? " if close else ""
    return refuse("", f"{quote(path)} is not a route; {advice}/docs lists them", close, "not_found")
