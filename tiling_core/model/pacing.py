"""Lets whoever runs many callers' work decide where it runs, and when it stops.

With no pacer set, as in the library and the command line, these calls do nothing.
"""

from contextvars import ContextVar
from typing import Protocol


class Interrupted(BaseException):
    """A pacer has stopped the work. Like a cancellation, it passes handlers of `Exception`."""


class Pacer(Protocol):
    """Either method may wait, or raise `Interrupted`."""

    def checkpoint(self) -> None: ...

    def expect_work(self, items: int) -> None: ...


PACER: ContextVar[Pacer | None] = ContextVar("pacer", default=None)


def checkpoint() -> None:
    """Mark a place where long work may pause or stop. Every tiling starts with one."""
    if pacer := PACER.get():
        pacer.checkpoint()


def expect_work(items: int) -> None:
    """Say, before allocating them, that this many items will each take a microsecond or so."""
    if pacer := PACER.get():
        pacer.expect_work(items)
