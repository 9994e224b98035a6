"""The classes of the routes that take a body.

FastAPI's own reader holds any number of bytes, heeds the content type, accepts repeated names and
costs more than a tiling does. These take its place, and FastAPI does the rest.
"""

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
from app.web.responses import Whole
from app.web.telemetry import outcome_of
from app.web.turns import LIGHT_BYTES, if_light
from tiling_core.request.registry import find_operator

Arguments = dict[str, Any]

_ARGUMENTS = {"op", "options", "body", "request", "return"}


class BodyRoute(APIRoute):
    """A handler may take `op`, `options`, `body` and `request`, and gives a `Reply`.

    It runs on the event loop. If the work proves heavy, it is run again in its turn.
    """

    limit_setting = "max_request_bytes"

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._types = get_type_hints(self.endpoint)
        if self.dependencies or self._types.keys() - _ARGUMENTS:
            raise TypeError(f"{self.name} may take only op, options, body and request")

    async def handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["method"] != "POST":
            return await super().handle(scope, receive, send)
        limits: Limits = scope["app"].state["limits"]
        arguments = self._arguments(scope, receive, limits)
        return await self._answer(arguments, limits, scope, receive, send)

    async def _answer(
        self, arguments: Arguments, limits: Limits, scope: Scope, receive: Receive, send: Send
    ) -> None:
        body = await request_body(scope, receive, limits)
        work = partial(self._call, arguments, body, limits)
        reply = if_light(work) if len(body) <= LIGHT_BYTES else None
        if reply is None:
            with limits.holding(len(body)):
                reply = await limits.turns.run(work, Request(scope, receive))
        await Whole(reply)(scope, receive, send)

    def _arguments(self, scope: Scope, receive: Receive, limits: Limits) -> Arguments:
        """Check all that comes before the body."""
        types = self._types
        arguments: Arguments = {}
        if "op" in types:
            arguments["op"] = outcome_of(scope).op = find_operator(scope["path_params"]["op"]).name
        options = options_of(types.get("options", Options), scope)
        if "options" in types:
            arguments["options"] = options
        if "request" in types:
            arguments["request"] = Request(scope, receive)
        check_announced(scope, getattr(limits.settings, self.limit_setting), self.limit_setting)
        return arguments

    def _call(self, arguments: Arguments, body: bytes, limits: Limits) -> Any:
        model, most = self._types["body"], limits.settings.max_request_bytes
        if model is bytes:
            return self.endpoint(body=body, **arguments)
        if jsontext.structure_exceeds(body, most):
            raise too_large("the JSON outside its strings", most, "bytes", "max_request_bytes")
        return self.endpoint(body=read_body(model, body), **arguments)


class LongRoute(BodyRoute):
    """Takes a batch's slot. Its handler runs in turns, and is stopped if the client leaves.

    The handler may give a `Stream`. An asynchronous one reads the body itself.
    """

    async def _answer(
        self, arguments: Arguments, limits: Limits, scope: Scope, receive: Receive, send: Send
    ) -> None:
        with limits.batch_slot():
            reply = await self._reply(arguments, Request(scope, receive), limits)
            response: Response = Whole(reply) if isinstance(reply, Reply) else reply
            await response(scope, receive, send)

    async def _reply(self, arguments: Arguments, request: Request, limits: Limits) -> Any:
        if iscoroutinefunction(self.endpoint):
            return await self.endpoint(**arguments)
        work = partial(self._call, arguments, await self._read(request, limits), limits)
        return await limits.turns.run(work, request, long=True)

    async def _read(self, request: Request, limits: Limits) -> bytes:
        return await request_body(request.scope, request.receive, limits)


class BulkRoute(LongRoute):
    """A long route whose body may be as large as a batch."""

    limit_setting = "max_batch_bytes"

    async def _read(self, request: Request, limits: Limits) -> bytes:
        return await batch_body(request, limits.settings)
