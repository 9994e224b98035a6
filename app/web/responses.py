"""Answers, whole and streamed."""

import asyncio
from collections.abc import AsyncGenerator, Iterable
from contextlib import aclosing
from functools import partial
from time import monotonic

from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import Message, Receive, Scope, Send

from app.operations import Reply
from app.web.limits import Limits, batch_patience

_PIECE_BYTES = 2**16
_PIECE_SECONDS = 0.5


class Whole(Response):
    """A reply as it is sent. Starlette's way to the same headers takes several times as long."""

    background = None

    def __init__(self, reply: Reply, status: int = 200) -> None:
        self.body, self.status_code = reply.body, status
        self.raw_headers = [
            (b"content-length", b"%d" % len(reply.body)),
            (b"content-type", reply.media_type.encode()),
        ]
        for name, value in reply.headers:
            self.raw_headers.append((name.lower().encode(), value.encode()))


class Stream(Response):
    """An answer that is made as the client reads it, and no further once it stalls or leaves.

    Plain `pieces` are made in turn, off the event loop.
    """

    def __init__(self, pieces: Iterable[bytes] | AsyncGenerator[bytes], media_type: str) -> None:
        self._pieces = pieces
        self.status_code, self.media_type, self.background = 200, media_type, None
        self.init_headers({"X-Accel-Buffering": "no"})

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, pieces = Request(scope, receive), self._pieces
        if not isinstance(pieces, AsyncGenerator):
            pieces = _made_in_turn(pieces, request)
        patience = batch_patience(request.app.state.limits.settings)
        start: Message = {"type": "http.response.start", "status": 200, "headers": self.raw_headers}
        await send(start)
        async with aclosing(pieces):
            async for piece in pieces:
                message = {"type": "http.response.body", "body": piece, "more_body": True}
                await patience.wait_for(send(message))
                patience.earn(len(piece))
                await asyncio.sleep(0)
                if await request.is_disconnected():
                    raise ClientDisconnect
        await patience.wait_for(send({"type": "http.response.body"}))


async def _made_in_turn(pieces: Iterable[bytes], request: Request) -> AsyncGenerator[bytes]:
    limits: Limits = request.app.state.limits
    gather = partial(_gather, iter(pieces))
    while piece := await limits.turns.run(gather, request, long=True):
        yield piece


def _gather(pieces: Iterable[bytes]) -> bytes:
    """Join the next pieces, so that a short one does not cost a turn and a packet of its own."""
    gathered, deadline = bytearray(), monotonic() + _PIECE_SECONDS
    for piece in pieces:
        gathered += piece
        if len(gathered) >= _PIECE_BYTES or (gathered and monotonic() > deadline):
            break
    return bytes(gathered)
