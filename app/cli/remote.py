"""The backend that asks a service."""

import json
from collections.abc import Iterable, Iterator
from urllib.parse import quote

from app import jsontext
from app.cli.backends import Params
from app.operations import Reply
from tiling_client.transport import BATCH_BYTES, BATCH_LINES, RETRIES, TIMEOUT_SECONDS, Transport


class Remote:
    def __init__(self, url: str, token: str | None) -> None:
        self._transport = Transport(url, token, TIMEOUT_SECONDS, RETRIES)

    def close(self) -> None:
        self._transport.http.close()

    def post(self, route: str, name: str, body: bytes, params: Params) -> Reply:
        return self._request(route, name, params, body)

    def get(self, route: str, name: str | None, params: Params) -> Reply:
        return self._request(route, name, params, None)

    def _request(self, route: str, name: str | None, params: Params, body: bytes | None) -> Reply:
        path = f"{route}/{quote(name, safe='', errors='replace')}" if name else route
        content, headers = self._transport.request(path, params, body)
        return Reply(content, headers.get("content-type", ""), [*headers.items()])

    def batch(self, lines: Iterable[bytes], decoded: bool) -> Iterator[tuple[bytes, str | None]]:
        params = {"decoded": json.dumps(decoded)}
        answers = (a for chunk in _chunks(lines) for a in self._transport.batch(chunk, params))
        for index, answer in enumerate(answers):
            code = answer["error"]["code"] if "error" in answer else None
            yield jsontext.encode(answer | {"index": index}) + b"\n", code


def _chunks(lines: Iterable[bytes]) -> Iterator[list[bytes]]:
    chunk, size = [], 0
    for line in lines:
        chunk.append(line)
        size += len(line)
        if len(chunk) >= BATCH_LINES or size >= BATCH_BYTES:
            yield chunk
            chunk, size = [], 0
    yield chunk
