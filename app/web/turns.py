"""Light work runs on the event loop. The rest runs in a thread, one piece of work at a time.

Python runs one thread at a time anyway, so taking turns costs no speed, and a worker needs memory
for one large schedule only.
"""

import asyncio
import math
from collections.abc import Callable
from time import monotonic
from typing import TypeVar

from anyio import CapacityLimiter, from_thread, to_thread
from starlette.requests import ClientDisconnect, Request

from tiling_core.model.pacing import PACER, Interrupted

# Reading a larger body is heavy work in itself.
LIGHT_BYTES = 8192
_LIGHT_ITEMS = 1024
_TURN_SECONDS = 0.05

_T = TypeVar("_T")


class _OnTheLoop:
    _items = 0

    def checkpoint(self) -> None:
        pass

    def expect_work(self, items: int) -> None:
        self._items += items
        if self._items > _LIGHT_ITEMS:
            raise Interrupted


def if_light(work: Callable[[], _T]) -> _T | None:
    """Do the work here, or give None as soon as it turns out to be heavy."""
    token = PACER.set(_OnTheLoop())
    try:
        return work()
    except Interrupted:
        return None
    finally:
        PACER.reset(token)


class Turns:
    def __init__(self) -> None:
        self._lock = asyncio.Lock()
        self._threads = CapacityLimiter(math.inf)

    async def run(self, work: Callable[[], _T], request: Request, *, long: bool = False) -> _T:
        """Do the work in its turn, unless the client has left.

        `long` work lets others go first at its checkpoints, and stops there if the client has left.
        """
        turn = _Turn(self._lock, request)
        token = PACER.set(turn if long else None)
        try:
            if await turn.renew():
                return await to_thread.run_sync(work, limiter=self._threads)
            raise ClientDisconnect
        except Interrupted:
            raise ClientDisconnect from None
        finally:
            turn.close()
            PACER.reset(token)


class _Turn:
    def __init__(self, lock: asyncio.Lock, request: Request) -> None:
        self._lock = lock
        self._request = request
        self._is_held = self._is_closed = False
        self._ends = 0.0

    async def renew(self) -> bool:
        """Go to the back of the queue, wait, and say whether the work is still wanted."""
        self._release()
        self._is_held = await self._lock.acquire()
        if self._is_closed or await self._request.is_disconnected():
            self._release()
            return False
        self._ends = monotonic() + _TURN_SECONDS
        return True

    def close(self) -> None:
        self._is_closed = True
        self._release()

    def _release(self) -> None:
        if self._is_held:
            self._is_held = False
            self._lock.release()

    def checkpoint(self) -> None:
        if self._is_closed or (monotonic() > self._ends and not from_thread.run(self.renew)):
            raise Interrupted

    def expect_work(self, items: int) -> None:
        pass
