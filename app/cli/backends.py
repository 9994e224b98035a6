"""Where a command's work is done, and the backend that does it in this process."""

from collections.abc import Iterable, Iterator
from typing import Any, Protocol

from app import operations
from app.batch import answer_case, read_case
from app.operations import Reply, json_reply
from app.problems import too_large
from app.schemas import ExplainOptions, TileOptions, read_options
from tiling_core.inspect import describe
from tiling_core.request.registry import find_operator

Params = dict[str, Any]


class Backend(Protocol):
    """A route is named by its first segment, and `name` is the operator or part after it."""

    def post(self, route: str, name: str, body: bytes, params: Params) -> Reply: ...

    def get(self, route: str, name: str | None, params: Params) -> Reply: ...

    def batch(self, lines: Iterable[bytes], decoded: bool) -> Iterator[tuple[bytes, str | None]]:
        """Give each line's answer, with its error's code if it was refused."""


class Local:
    def __init__(self, max_request_bytes: int) -> None:
        self._limit = max_request_bytes

    def post(self, route: str, name: str, body: bytes, params: Params) -> Reply:
        op = find_operator(name)
        if len(body) > self._limit:
            raise too_large("the body", self._limit, "bytes", "max_request_bytes")
        if route == "tiling":
            return operations.tile(op, body, read_options(TileOptions, params.items()))
        if route == "explain":
            return operations.explain(op, body, read_options(ExplainOptions, params.items()))
        return operations.decode(op, body)

    def get(self, route: str, name: str | None, params: Params) -> Reply:
        if route == "ops":
            return json_reply(
                describe.describe_operator(name) if name else describe.list_operators()
            )
        return json_reply(
            describe.describe_platform(name) if name else describe.list_platforms(**params)
        )

    def batch(self, lines: Iterable[bytes], decoded: bool) -> Iterator[tuple[bytes, str | None]]:
        for index, line in enumerate(lines):
            yield answer_case(index, read_case(line, self._limit), decoded)
