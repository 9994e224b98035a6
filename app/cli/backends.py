"""Where a command's work is done, and the backend that does it in this process."""

import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any, NamedTuple, Protocol

from app.batch import answer_case, read_case
from app.media import JSON
from app.operations import Reply

# The service's limits protect it from its callers. A local file is the user's own affair.
NO_LIMIT = sys.maxsize


class Expected(NamedTuple):
    """What tells the service's answer from a proxy's page.

    JSON is known by its `fields`. Anything else is known by its media type, with a `header` that
    it has or a regular expression for its `opening`.
    """

    media_type: str = JSON
    fields: tuple[str, ...] = ()
    header: str = "content-type"
    opening: bytes = b""


class Question(NamedTuple):
    """A request to a route, and the function that answers the same without a service.

    `name` is the operator or part that follows the route in the path. With no body, it is a GET.
    """

    route: str
    locally: Callable[[], Reply]
    expected: Expected
    name: str | None = None
    params: Mapping[str, Any] = {}
    body: bytes | None = None
    long: bool = False


class Backend(Protocol):
    def ask(self, question: Question) -> Reply: ...

    def batch(self, lines: Iterable[bytes], decoded: bool) -> Iterator[tuple[bytes, str | None]]:
        """Give each line's answer, with its error's code if it was refused."""


class Local:
    def ask(self, question: Question) -> Reply:
        return question.locally()

    def batch(self, lines: Iterable[bytes], decoded: bool) -> Iterator[tuple[bytes, str | None]]:
        for index, line in enumerate(lines):
            yield answer_case(index, read_case(line, NO_LIMIT), decoded)
