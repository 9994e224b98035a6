import asyncio
import json
import math
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import numpy as np
import pytest

from tests.corpus import as_json, outcome_of, sample
from tests.support import example, free_port, serving, tensor
from tiling_client import AsyncClient, Client, ServiceError, TilingError
from tiling_core import tile

REQUEST = example("DiagFlat")
NUMBERED = [
    {"id": n, "op": "DiagFlat", "request": example("DiagFlat", attrs={"diagonal": n})}
    for n in range(10)
]


def as_cases(vectors):
    return ({name: case[name] for name in ("id", "op", "request")} for case in vectors)


@contextmanager
def flaky_proxy(server, mishaps):
    """Pass requests on, but spoil the first few: with a status, a hang-up or an edited body."""
    seen = []

    class Handler(BaseHTTPRequestHandler):
        protocol_version = "HTTP/1.1"

        def do_POST(self):
            body = self.rfile.read(int(self.headers["Content-Length"]))
            seen.append((self.client_address, body))
            mishap = mishaps.pop(0) if mishaps else bytes
            if mishap == "hang up":
                self.close_connection = True
                return
            answer = httpx.post(server.url + self.path, content=body).content
            content = b"<html>" if isinstance(mishap, int) else mishap(answer)
            self.send_response(mishap if isinstance(mishap, int) else 200)
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as proxy:
        threading.Thread(target=proxy.serve_forever, args=(0.01,)).start()
        try:
            yield f"http://127.0.0.1:{proxy.server_port}", seen
        finally:
            proxy.shutdown()


def test_every_vector_gives_what_tile_gives(server):
    with Client(server.url) as client:
        for index, (case, answer) in enumerate(
            zip(sample(), client.batch(as_cases(sample())), strict=True)
        ):
            assert (answer.index, answer.id) == (index, case["id"])
            assert as_json(answer.result or answer.error) == outcome_of(case)
        for case in sample()[::2]:
            assert outcome_of(case, client.tile) == outcome_of(case)


def test_the_async_client_does_the_same(server):
    async def each(items):
        for item in items:
            yield item

    async def use():
        async with AsyncClient(server.url) as client:
            assert await client.tile("diag_flat", **REQUEST) == tile("DiagFlat", **REQUEST)
            with pytest.raises(TilingError, match="not an operator"):
                await client.tile("Nope", **REQUEST)
            return [
                as_json(a.result or a.error)
                async for a in client.batch(each(as_cases(some)), size=40)
            ]

    some = sample()[::10]
    assert asyncio.run(use()) == [outcome_of(case) for case in some]


@pytest.mark.parametrize(
    ("op", "changes"),
    [
        ("Muls", {"attrs": {"value": -math.inf}}),
        ("Muls", {"attrs": {"value": 10**5000}}),
        ("Muls", {"attrs": {"value": object()}}),
        ("Muls", {"inputs": {"x": {"shape": np.array([3, 4]), "dtype": np.dtype("half")}}}),
        ("Muls", {"inputs": {"x": tensor("\ud800")}}),
        ("Muls", {"input": {}}),
        ("../ops", {}),
        ("Nope", {"platform": None}),
        ("a b?#", {}),
        (7, {}),
    ],
    ids=range(10),
)
def test_python_values_are_taken_as_tile_takes_them(server, op, changes):
    case = {"op": op, "request": example("Muls", **changes)}
    with Client(server.url) as client:
        (answer,) = client.batch([case])
        assert outcome_of(case, client.tile) == outcome_of(case)
    assert as_json(answer.result or answer.error) == outcome_of(case)


def test_failures_are_retried_and_the_connection_is_kept(server):
    with flaky_proxy(server, ["hang up", 502, 503, 504]) as (url, seen), Client(url) as client:
        assert [client.tile("DiagFlat", **REQUEST).tiling_key for _ in range(3)] == [103] * 3
    assert len(seen) == 7
    assert len({address for address, _ in seen[1:]}) == 1


def test_what_retrying_cannot_mend_is_a_service_error(server):
    with flaky_proxy(server, [500, 502, 502]) as (url, seen), Client(url, retries=1) as client:
        for status, tries in ((500, 1), (502, 3)):
            with pytest.raises(ServiceError, match=str(status)):
                client.tile("DiagFlat", **REQUEST)
            assert len(seen) == tries
    with (
        Client(f"http://127.0.0.1:{free_port()}", retries=0) as client,
        pytest.raises(ServiceError),
    ):
        client.tile("DiagFlat", **REQUEST)
    with pytest.raises(ValueError, match="must look like"):
        Client("localhost:8000")


def test_a_stream_that_ends_early_loses_and_repeats_nothing(server):
    def keeping(*numbers, more=b""):
        return lambda answer: b"".join(answer.splitlines(True)[n] for n in numbers) + more

    mishaps = [
        keeping(0, 1, 2, more=b'{"index":3,"res'),
        keeping(),
        keeping(0, 0, 1),
        "hang up",
        keeping(0, 2),
    ]
    with flaky_proxy(server, mishaps) as (url, seen), Client(url) as client:
        got = [(answer.id, answer.result.decoded["diagonal"]) for answer in client.batch(NUMBERED)]
    assert got == [(n, n) for n in range(10)]
    assert [
        json.loads(body.strip().splitlines()[0])["request"]["attrs"]["diagonal"] for _, body in seen
    ] == [0, 3, 3, 4, 4, 5]


def test_a_long_iterable_is_read_a_batch_at_a_time(server):
    source = iter(NUMBERED)
    with Client(server.url) as client:
        assert next(client.batch(source, size=4)).id == 0
    assert next(source)["id"] == 4


def test_the_token_and_a_lower_limit_on_lines_are_met(monkeypatch):
    with serving(tokens="sesame", max_batch_lines=3) as guarded:
        monkeypatch.setenv("ASCEND_TILING_URL", guarded.url)
        with Client() as client, pytest.raises(TilingError) as caught:
            client.tile("DiagFlat", **REQUEST)
        assert caught.value.code == "unauthorized"
        monkeypatch.setenv("ASCEND_TILING_TOKEN", "sesame")
        with Client() as client:
            assert [answer.result.decoded["diagonal"] for answer in client.batch(NUMBERED)] == list(
                range(10)
            )
