"""The backend that asks a service."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from functools import partial

from app import jsontext
from app.cli.backends import Expected, Question
from app.media import JSON
from app.operations import Reply
from tiling_client.answers import object_with
from tiling_client.calls import fits_a_path, path_to
from tiling_client.transport import (
    BATCH_BYTES,
    BATCH_LINES,
    RETRIES,
    TIMEOUT_SECONDS,
    Call,
    Transport,
)


class Remote:
    def __init__(self, url: str, token: str | None) -> None:
        self._transport = Transport(url, token, TIMEOUT_SECONDS, RETRIES)

    def close(self) -> None:
        self._transport.http.close()

    def ask(self, question: Question) -> Reply:
        route, name = question.route, question.name
        if name is not None and not fits_a_path(name):
            # No operator or part has such a name, and the refusal is the same here.
            return question.locally()
        path = route if name is None else path_to(route, name)
        read = partial(_read, question.expected)
        return self._transport.send(Call(path, question.params, question.body, read, question.long))

    def batch(self, lines: Iterable[bytes], decoded: bool) -> Iterator[tuple[bytes, str | None]]:
        params = {"decoded": json.dumps(decoded)}
        answers = (a for chunk in _chunks(lines) for a in self._transport.batch(chunk, params))
        for index, answer in enumerate(answers):
            code = answer["error"]["code"] if "error" in answer else None
            yield jsontext.encode(answer | {"index": index}) + b"\n", code


def _read(expected: Expected, body: bytes, headers: Mapping[str, str]) -> Reply:
    if expected.media_type == JSON:
        object_with(*expected.fields)(body, headers)
    elif not (
        headers["content-type"].startswith(expected.media_type.partition(";")[0])
        and expected.header in headers
        and re.match(expected.opening, body)
    ):
        raise ValueError("another kind of answer")
    return Reply(body, expected.media_type, [*headers.items()])


def _chunks(lines: Iterable[bytes]) -> Iterator[list[bytes]]:
    chunk, size = [], 0
    for line in lines:
        chunk.append(line)
        size += len(line)
        if len(chunk) >= BATCH_LINES or size >= BATCH_BYTES:
            yield chunk
            chunk, size = [], 0
    yield chunk
