"""What matters to whoever runs the service: access, limits, metrics, the log, and stopping."""

import asyncio
import json
import os
import socket
import subprocess
import sys

import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families

from app import operations
from app.settings import Settings
from app.web.main import create_app
from tests.service.wire import events
from tests.support import COMMAND, example, serving, tensor, wait_until

pytestmark = pytest.mark.xdist_group("running")

REQUEST = example("DiagFlat")
TOKEN = "second-token-3f9a"


@pytest.fixture(scope="module")
def guarded():
    with serving(tokens=f"first, {TOKEN}") as server:
        yield server


def test_the_default_is_loopback_with_no_tokens():
    assert (Settings().host, Settings().port, Settings().tokens) == ("127.0.0.1", 8000, ())


@pytest.mark.parametrize(
    "path", ["/", "/healthz", "/openapi.json", "/docs", "/docs/swagger-ui.css"]
)
def test_some_routes_stay_open(guarded, path):
    assert httpx.get(guarded.url + path, follow_redirects=True).status_code == 200


@pytest.mark.parametrize(
    "path",
    [
        "/ops",
        "/metrics",
        "/version",
        "/nope",
        "/batch",
        "/tiling/Add",
        "/decode/Add",
        "/compat/do_op_tiling",
    ],
)
@pytest.mark.parametrize(
    "header", ["", "Bearer", "Bearer wrong", f"Bearer {TOKEN[:-1]}", f"Basic {TOKEN}"]
)
def test_every_other_route_needs_a_token(http, guarded, path, header):
    response = http.get(guarded.url + path, headers={"Authorization": header})
    assert (response.status_code, response.json()["code"]) == (401, "unauthorized")
    assert response.headers["WWW-Authenticate"] == "Bearer"


def test_any_token_opens_and_none_is_logged(guarded):
    for token in ("first", TOKEN):
        headers = {"Authorization": f"bearer {token}"}
        assert httpx.post(
            f"{guarded.url}/tiling/DiagFlat", json=REQUEST, headers=headers
        ).is_success
    httpx.get(f"{guarded.url}/{TOKEN}?token={TOKEN}", headers={"Authorization": f"Bearer {TOKEN}"})
    wait_until(lambda: "not_found" in guarded.log.read_text())
    assert TOKEN[:-1] not in guarded.log.read_text()
    assert httpx.get(f"{guarded.url}/openapi.json").json()["security"] == [{"token": []}]


@pytest.mark.parametrize(
    ("name", "value"), [("TOKENS", " , "), ("TOKENS", "a secret"), ("MAX_BATCHES", "0")]
)
def test_a_bad_setting_stops_the_start_without_being_shown(name, value):
    env = os.environ | {f"ASCEND_TILING_{name}": value}
    result = subprocess.run([COMMAND, "serve"], env=env, capture_output=True, text=True, timeout=60)
    assert (result.returncode, f"ASCEND_TILING_{name}" in result.stderr) == (2, True)
    assert "secret" not in result.stderr


def test_the_variable_that_kubernetes_sets_for_a_service_is_not_a_port(monkeypatch):
    monkeypatch.setenv("ASCEND_TILING_PORT", "tcp://ascend-tiling:80")
    assert Settings().port == 8000


def test_metrics_add_up_across_workers_with_bounded_labels():
    anew = httpx.Client(headers={"Connection": "close"})
    with serving("--workers", "2") as server, anew:
        for n in range(40):
            anew.post(f"{server.url}/tiling/diag_flat", json=REQUEST)
            anew.post(f"{server.url}/tiling/stray{n}", json=REQUEST)
            anew.get(f"{server.url}/stray{n}")
        text = httpx.get(f"{server.url}/metrics").text
        failures = [
            json.loads(line) for line in server.log.read_text().splitlines() if line[0] == "{"
        ]
    counts = {
        tuple(sample.labels[name] for name in ("route", "op", "status")): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
        if sample.name == "ascend_tiling_requests_total" and sample.labels["route"] != "/healthz"
    }
    routes = [("/tiling/{op}", "DiagFlat", "200"), ("/tiling/{op}", "", "404"), ("", "", "404")]
    assert counts == dict.fromkeys(routes, 40)
    assert (
        sorted(failure["code"] for failure in failures) == ["not_found"] * 40 + ["unknown_op"] * 40
    )


@pytest.mark.parametrize(
    ("forwarded", "logged"),
    [("127.0.0.9", "127.0.0.9"), (TOKEN, None), (f"::1%{TOKEN}", "::1")],
    ids=["address", "text", "zone"],
)
def test_a_forwarded_client_is_logged_only_as_an_address(guarded, forwarded, logged):
    def refusals():
        return [record for record in events(guarded, "refused") if record["method"] == "PUT"]

    before = len(refusals())
    httpx.put(f"{guarded.url}/ops", headers={"X-Forwarded-For": forwarded})
    wait_until(lambda: len(refusals()) > before)
    assert refusals()[-1]["client"] == logged


def test_a_defect_is_a_problem_document_and_one_log_line(monkeypatch, caplog):
    async def post():
        transport = httpx.ASGITransport(create_app(Settings()))
        async with httpx.AsyncClient(transport=transport, base_url="http://app") as client:
            return await client.post("/tiling/DiagFlat", json=REQUEST)

    monkeypatch.setattr(operations, "run", lambda *_: 1 / 0)
    response = asyncio.run(post())
    assert (response.status_code, response.json()["code"]) == (500, "internal_error")
    assert "ZeroDivision" not in response.text
    (record,) = (record for record in caplog.records if record.name == "ascend_tiling")
    assert "ZeroDivisionError" in json.loads(record.message)["traceback"]


def repeated(item, size):
    return ",".join([item] * (size // (len(item) + 1)))


@pytest.mark.skipif(sys.platform != "linux", reason="caps and reads memory as Linux does")
def test_hostile_sizes_are_refused_within_a_memory_cap():
    import resource

    def chunks(piece, count):
        return (piece for _ in range(count))

    almost = 2**20 - 200
    in_x = '{"platform": "910B1", "inputs": {"x": {"dtype": "int8", "%s": [%s]}}}'
    names = ",".join(f'"{n:x}":[[]]' for n in range(almost // 13))
    huge_batch = example("FlashAttnMetadata", attrs={"batch_size": 2**31 - 1})
    attempts = [
        ("/tiling/DiagFlat", chunks(b" " * 2**16, 200), 413),
        ("/batch", chunks(b"\n" * 2**20, 65), 413),
        ("/batch", chunks(b"x" * 2**20, 65), 413),
        ("/batch", chunks(b"0\n" * 2**19, 60), 413),
        ("/tiling/DiagFlat", in_x % ("shape", repeated("[]", almost)), 422),
        ("/tiling/DiagFlat", in_x % ("shape", repeated("1", almost)), 422),
        ("/tiling/DiagFlat", in_x % ("value", repeated("{}", almost)), 422),
        ("/tiling/DiagFlat", f'{{"platform": "910B1", "inputs": {{{names}}}}}', 422),
        ("/tiling/DiagFlat", f"{{{names}}}", 422),
        ("/tiling/FlashAttnMetadata", json.dumps(huge_batch), 422),
        (
            "/tiling/Fill",
            json.dumps(example("Fill", inputs={"dims": tensor("int8", value=[9] * 300_000)})),
            422,
        ),
        ("/decode/Add", json.dumps({"tiling_data": "[" * almost}), 422),
    ]
    with serving() as server, httpx.Client(base_url=server.url, timeout=60) as client:
        resource.prlimit(server.process.pid, resource.RLIMIT_DATA, (400 * 2**20,) * 2)
        for path, body, status in attempts:
            response = client.post(path, content=body)
            assert (response.status_code, len(response.content) < 8000) == (status, True)
        with socket.create_connection(("127.0.0.1", server.port)) as connection:
            connection.sendall(
                b"POST /batch HTTP/1.1\r\nHost: x\r\nContent-Length: 99999999999\r\n\r\n"
            )
            assert connection.recv(100).startswith(b"HTTP/1.1 413")
