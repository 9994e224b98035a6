"""The routes that take a body, as bare ASGI.

They go around FastAPI, whose plumbing costs more than a tiling does. A body is read once, whatever
its content type, and a route is found by one look-up, however many operators there are.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from starlette.requests import Request
from starlette.types import ASGIApp, Receive, Scope, Send

from app import operations
from app.operations import Reply
from app.schemas import ExplainOptions, Options, TileOptions
from app.settings import Settings
from app.web.batches import BatchEndpoint
from app.web.exchange import INLINE_BYTES, Threads, options_of, read_body, send_reply
from app.web.telemetry import Metrics
from tiling_core.request.registry import find_operator

# Scope keys: the operator as the path spells it, and its real name once it has been found.
TYPED_OP = "ascend_tiling.typed_op"
OP = "ascend_tiling.op"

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
        if TYPED_OP in scope:
            op = find_operator(scope[TYPED_OP])
            scope[OP] = op.name
        options = options_of(self._options, scope)
        body = await read_body(scope, receive, self._limit)
        if len(body) > INLINE_BYTES or (op and op.slow):
            work = partial(self._operation, op, body, options)
            reply = await self._threads.run(work, Request(scope, receive))
        else:
            reply = self._operation(op, body, options)
        await send_reply(send, reply)


def body_routes(settings: Settings, metrics: Metrics) -> dict[str, ASGIApp]:
    """Give the POST routes by their patterns."""
    threads = Threads()
    endpoint = partial(Endpoint, settings=settings, threads=threads)
    return {
        "/tiling/{op}": endpoint(operations.tile, TileOptions),
        "/batch": BatchEndpoint(settings, metrics, threads),
        "/explain/{op}": endpoint(operations.explain, ExplainOptions),
        "/decode/{op}": endpoint(lambda op, body, _: operations.decode(op, body), Options),
        "/compat/do_op_tiling": endpoint(
            lambda _, body, __: operations.do_op_tiling(body), Options
        ),
    }
