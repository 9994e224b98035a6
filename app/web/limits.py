"""What one worker gives its clients: memory, slots for batches, turns and time."""

import asyncio
from collections.abc import Awaitable, Iterator
from contextlib import contextmanager
from time import monotonic
from typing import TypeVar

from app.problems import limit_of
from app.settings import Settings
from app.web.turns import Turns
from tiling_core import TilingError
from tiling_core.model.errors import refuse

_T = TypeVar("_T")


class Limits:
    """`buffered` counts the bytes of bodies and unread answers; `batches`, the slots in use."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.turns = Turns()
        self.buffered = 0
        self.batches = 0

    @property
    def is_full(self) -> bool:
        return self.buffered >= self.settings.max_buffered_bytes

    def no_room(self) -> TilingError:
        most = self.settings.max_buffered_bytes
        return busy(f"holds {most} bytes of requests and answers", "max_buffered_bytes")

    @contextmanager
    def holding(self, size: int) -> Iterator[None]:
        self.buffered += size
        try:
            yield
        finally:
            self.buffered -= size

    @contextmanager
    def batch_slot(self) -> Iterator[None]:
        if self.batches >= self.settings.max_batches:
            raise busy(f"is running {self.batches} batches", "max_batches")
        self.batches += 1
        try:
            yield
        finally:
            self.batches -= 1


def busy(state: str, setting: str) -> TilingError:
    return refuse("", f"this worker {state}, {limit_of(setting)}; try again shortly", code="busy")


def too_late(what: str, settings: Settings) -> TilingError:
    message = f"{what} did not arrive within {settings.request_seconds:g} seconds"
    return refuse("", f"{message}, {limit_of('request_seconds')}", code="timeout")


class Patience:
    """Seconds left to wait for a client. Each byte that it moves earns some back, up to `most`."""

    def __init__(self, most: float, least_rate: int) -> None:
        self.seconds = self._most = most
        self._least_rate = least_rate

    def earn(self, size: int) -> None:
        self.seconds = min(self._most, self.seconds + size / self._least_rate)

    async def wait_for(self, event: Awaitable[_T]) -> _T:
        started = monotonic()
        try:
            async with asyncio.timeout(self.seconds):
                return await event
        except TimeoutError:
            message = (
                f"the client fell {self._most:g} seconds behind {self._least_rate} bytes a second, "
                f"{limit_of('min_bytes_per_second')}"
            )
            raise refuse("", message, code="timeout") from None
        finally:
            self.seconds -= monotonic() - started


def batch_patience(settings: Settings) -> Patience:
    return Patience(settings.batch_idle_seconds, settings.min_bytes_per_second)
