import asyncio
import inspect
import json
import math
from urllib.request import urlopen

import httpx
import numpy as np
import pytest

import tiling_core
from tests.clients.mock_server import Canned, mock_server
from tests.corpus import accepted, as_json, outcome_of, sample
from tests.support import example, free_port, serving, tensor
from tiling_client import AsyncClient, Client, ServiceError, TilingError
from tiling_client.connection import proxy_for
from tiling_core import tile

REQUEST = example("DiagFlat")
NUMBERED = [
    {"id": n, "op": "DiagFlat", "request": example("DiagFlat", attrs={"diagonal": n})}
    for n in range(10)
]


def as_cases(vectors):
    return ({name: case[name] for name in ("id", "op", "request")} for case in vectors)


def flaky_proxy(server, mishaps):
    """Pass requests on, but spoil the first few: with a status, a hang-up or an edited body."""

    def respond(request):
        mishap = mishaps.pop(0) if mishaps else bytes
        if mishap == "hang up":
            return None
        if isinstance(mishap, int):
            return Canned(mishap)
        with urlopen(server.url + request.path, request.body) as response:
            return Canned(body=mishap(response.read()))

    return mock_server(respond)


def test_every_vector_gives_what_tile_gives(server):
    with Client(server.url) as client:
        for index, (case, answer) in enumerate(
            zip(sample(4), client.batch(as_cases(sample(4))), strict=True)
        ):
            assert (answer.index, answer.id) == (index, case["id"])
            assert as_json(answer.result or answer.error) == outcome_of(case)
        for case in sample(2):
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

    some = sample(1)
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
    assert len({request.peer for request in seen[1:]}) == 1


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
        json.loads(sent.body.strip().splitlines()[0])["request"]["attrs"]["diagonal"]
        for sent in seen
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


def outcome(function, *arguments, **fields):
    try:
        return function(*arguments, **fields)
    except TilingError as error:
        return as_json(error)


def test_explain_and_decode_are_the_same_in_process_and_over_http(server, http):
    with Client(server.url) as client:
        for case in accepted(sample(1)):
            op, request = case["op"], case["request"]
            assert client.explain(op, **request) == tiling_core.explain(op, **request)
            result = tile(op, **request)
            decoded = tiling_core.decode(op, result.tiling_data, request=request)
            assert (decoded["decoded"], decoded["differences"]) == (result.decoded, [])
            assert client.decode(op, result.tiling_data, request=request) == decoded
    explained = http.post("/explain/DiagFlat", json=REQUEST).json()
    assert tiling_core.explain("DiagFlat", **REQUEST) == explained


@pytest.mark.parametrize(
    ("method", "fields", "pointer"),
    [
        ("explain", REQUEST | {"cann_version": "8.0"}, "/cann_version"),
        ("explain", REQUEST | {"deterministic": "yes"}, "/deterministic"),
        ("explain", REQUEST | {"self": 1}, "/self"),
        ("tile", REQUEST | {"cann_version": "8.0"}, "/cann_version"),
        ("decode", {}, "/tiling_data"),
        ("decode", {"tiling_data": object()}, "/tiling_data"),
        ("decode", {"tiling_data": b"\0" * 8, "encoding": "hex"}, "/encoding"),
        ("decode", {"tiling_key": np.uint64(1)}, "/tiling_key"),
        ("decode", {"tiling_key": 103, "request": {"platform": object()}}, "/request/platform"),
        ("decode", {"key": 103}, "/key"),
    ],
)
def test_every_method_refuses_as_its_function_does(server, method, fields, pointer):
    expected = outcome(getattr(tiling_core, method), "DiagFlat", **fields)
    assert expected["errors"][0]["pointer"] == pointer
    with Client(server.url) as client:
        assert outcome(getattr(client, method), "DiagFlat", **fields) == expected


def test_both_clients_have_each_function_with_its_parameters(server):
    async def use():
        async with AsyncClient(server.url) as client:
            return (
                await client.explain("DiagFlat", **REQUEST, deterministic=True, cann_version="9.1"),
                await client.decode("DiagFlat", tiling_key=103),
            )

    explained = tiling_core.explain("DiagFlat", **REQUEST)
    assert asyncio.run(use()) == (explained, tiling_core.decode("DiagFlat", tiling_key=103))
    for name in filter(str.islower, tiling_core.__all__):
        parameters = ["self", *inspect.signature(getattr(tiling_core, name)).parameters]
        for client in (Client, AsyncClient):
            assert [*inspect.signature(getattr(client, name)).parameters] == parameters


@pytest.mark.parametrize(
    "page",
    [
        Canned(),
        Canned(body=b'{"login": true}'),
        Canned(body=b"[" * 100_000),
        Canned(403, b'{"code": 403, "errors": ["forbidden"]}'),
    ],
    ids=["html", "json", "deep", "refusal"],
)
def test_a_page_that_is_not_the_services_is_a_service_error(page):
    with mock_server(lambda _: page) as (url, seen), Client(url) as client:
        for use in (
            lambda: client.tile("DiagFlat", **REQUEST),
            lambda: client.explain("DiagFlat", **REQUEST),
            lambda: client.decode("DiagFlat", tiling_key=103),
            lambda: [*client.batch(NUMBERED)],
        ):
            with pytest.raises(ServiceError, match=url):
                use()
    assert len(seen) == 4


def test_a_line_too_large_for_a_batch_is_refused_alone(server):
    problem = {"code": "too_large", "errors": [{"pointer": "", "message": "too many bytes"}]}

    def respond(request):
        if b'"diagonal": 1}' in request.body:
            return Canned(413, json.dumps(problem).encode())
        with urlopen(server.url + request.path, request.body) as response:
            return Canned(body=response.read())

    with mock_server(respond) as (url, _), Client(url) as client:
        codes = [answer.error and answer.error.code for answer in client.batch(NUMBERED[:3])]
    assert codes == [None, "too_large", None]


def test_proxy_variables_never_capture_this_machine(server, monkeypatch):
    with mock_server(lambda _: Canned()) as (proxy, seen):
        monkeypatch.setenv("HTTP_PROXY", proxy)
        monkeypatch.setenv("ALL_PROXY", "nonsense://")
        with Client(server.url) as client:
            assert client.tile("DiagFlat", **REQUEST).tiling_key == 103
        with Client("http://tiling.invalid") as client, pytest.raises(ServiceError) as caught:
            client.tile("DiagFlat", **REQUEST)
    assert "through the proxy in HTTP_PROXY" in str(caught.value)
    assert [request.path for request in seen] == ["http://tiling.invalid/tiling/DiagFlat"]
    monkeypatch.setenv("NO_PROXY", "inner.invalid")
    for host in ("localhost", "LOCALHOST.", "127.8.0.1", "[::1]", "0.0.0.0", "a.inner.invalid"):
        assert proxy_for(httpx.URL(f"http://{host}:8000")) is None


@pytest.mark.parametrize("proxy", ["ftp://me:secret@127.0.0.1", "http://me:secret@127.0.0.1:port"])
def test_a_proxy_that_cannot_be_used_is_named_but_not_shown(monkeypatch, proxy):
    monkeypatch.setenv("all_proxy", proxy)
    with pytest.raises(ValueError, match="the proxy in all_proxy cannot be used") as caught:
        AsyncClient("http://tiling.invalid")
    assert "secret" not in str(caught.value)
