"""The routes that take a body, as bare ASGI: a body is read once, whatever its content type."""

from collections.abc import Callable
from functools import partial
from typing import Any

from starlette.requests import Request
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from app import operations
from app.operations import Reply
from app.schemas import ExplainOptions, Options, TileOptions
from app.settings import Settings
from app.web.batches import BatchEndpoint
from app.web.exchange import INLINE_BYTES, Threads, options_of, read_body, send_reply
from app.web.gate import OP_KEY
from app.web.telemetry import Metrics
from tiling_core.registry import find_operator

# From the operator in the path (None if the route has none), the body and the query's options.
Operation = Callable[[Any, bytes, Any], Reply]


class Endpoint:
    def __init__(
        self, operation: Operation, options: type[Options], settings: Settings, threads: Threads
    ) -> None:
        self._operation = operation
        self._options = options
        self._limit = settings.max_request_bytes
        self._threads = threads

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        op = None
        if name := scope["path_params"].get("op"):
            op = find_operator(name)
            scope[OP_KEY] = op.name
        options = options_of(self._options, scope)
        body = await read_body(scope, receive, self._limit)
        if len(body) > INLINE_BYTES or (op and op.slow):
            work = partial(self._operation, op, body, options)
            reply = await self._threads.run(work, Request(scope, receive))
        else:
            reply = self._operation(op, body, options)
        await send_reply(send, reply)


def body_routes(settings: Settings, metrics: Metrics) -> list[Route]:
    """One route serves every operator, and the busiest comes first: routes are tried in order."""
    threads = Threads()
    endpoint = partial(Endpoint, settings=settings, threads=threads)
    endpoints: dict[str, ASGIApp] = {
        "/tiling/{op}": endpoint(operations.tile, TileOptions),
        "/batch": BatchEndpoint(settings, metrics, threads),
        "/explain/{op}": endpoint(operations.explain, ExplainOptions),
        "/decode/{op}": endpoint(lambda op, body, _: operations.decode(op, body), Options),
        "/compat/do_op_tiling": endpoint(
            lambda _, body, __: operations.do_op_tiling(body), Options
        ),
    }
    return [Route(path, app, methods=["POST"]) for path, app in endpoints.items()]
