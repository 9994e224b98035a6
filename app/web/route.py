"""The classes of the routes that take a body.

FastAPI's own reader holds any number of bytes, heeds the content type, accepts repeated names and
costs more than a tiling does. These take its place, and FastAPI does the rest.
"""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from inspect import iscoroutinefunction
from typing import Any, get_type_hints

from fastapi import Request, Response
from fastapi.routing import APIRoute
from starlette.types import Receive, Scope, Send

from app import jsontext
from app.operations import Reply
from app.problems import too_large
from app.schemas.bodies import read_body
from app.schemas.options import Options
from app.web.limits import Limits
from app.web.reading import batch_body, check_announced, options_of, request_body
from app.web.responses import respond
from app.web.telemetry import outcome_of
from app.web.turns import LIGHT_BYTES, if_light
from tiling_core.request.registry import find_operator

Arguments = dict[str, Any]

_ARGUMENTS = {"op", "options", "body", "request", "return"}


class BodyRoute(APIRoute):
    """A handler may take `op`, `options`, `body` and `request`, and gives a `Reply` or a response.

    It runs on the event loop. If the work proves heavy, it is run again in its turn. An
    asynchronous handler reads the body itself.
    """

    limit_setting = "max_request_bytes"

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._types = get_type_hints(self.endpoint)
        self._reads_itself = iscoroutinefunction(self.endpoint)
        if self.dependencies or self._types.keys() - _ARGUMENTS:
            raise TypeError(f"{self.name} may take only op, options, body and request")

    async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["method"] != "POST":
            return await super().handle(scope, receive, send)
        request, limits = Request(scope, receive), scope["app"].state.limits
        arguments = self._arguments(request, limits)
        with self._slot(limits):
            response = await self._respond(arguments, request, limits)
            return await response(scope, receive, send)

    async def _respond(self, arguments: Arguments, request: Request, limits: Limits) -> Response:
        if self._reads_itself:
            reply: Reply | Response = await self.endpoint(**arguments)
        else:
            body = await self._read(request, limits)
            work = partial(self._call, arguments, body, limits)
            reply = await self._work(work, len(body), request)
        return respond(reply) if isinstance(reply, Reply) else reply

    def _arguments(self, request: Request, limits: Limits) -> Arguments:
        """Check all that comes before the body."""
        scope, types, arguments = request.scope, self._types, Arguments()
        if "op" in types:
            arguments["op"] = outcome_of(scope).op = find_operator(scope["path_params"]["op"]).name
        options = options_of(types.get("options", Options), scope)
        if "options" in types:
            arguments["options"] = options
        if "request" in types:
            arguments["request"] = request
        check_announced(scope, getattr(limits.settings, self.limit_setting), self.limit_setting)
        return arguments

    def _slot(self, limits: Limits) -> AbstractContextManager[None]:
        return nullcontext()

    async def _read(self, request: Request, limits: Limits) -> bytes:
        return await request_body(request, limits)

    def _call(self, arguments: Arguments, body: bytes, limits: Limits) -> Any:
        model, most = self._types["body"], limits.settings.max_request_bytes
        if model is bytes:
            return self.endpoint(body=body, **arguments)
        if jsontext.structure_exceeds(body, most):
            raise too_large("the JSON outside its strings", most, "bytes", "max_request_bytes")
        return self.endpoint(body=read_body(model, body), **arguments)

    async def _work(self, work: Callable[[], Any], size: int, request: Request) -> Any:
        if size <= LIGHT_BYTES and (reply := if_light(work)):
            return reply
        limits: Limits = request.app.state.limits
        limits.buffered += size
        try:
            return await limits.turns.run(work, request)
        finally:
            limits.buffered -= size


class LongRoute(BodyRoute):
    """Takes a batch's slot. Its handler runs in turns, and is stopped if the client leaves."""

    def _slot(self, limits: Limits) -> AbstractContextManager[None]:
        return limits.batch_slot()

    async def _work(self, work: Callable[[], Any], size: int, request: Request) -> Any:
        return await request.app.state.limits.turns.run(work, request, long=True)


class BulkRoute(LongRoute):
    """A long route whose body may be as large as a batch."""

    limit_setting = "max_batch_bytes"

    async def _read(self, request: Request, limits: Limits) -> bytes:
        return await batch_body(request, limits.settings)
