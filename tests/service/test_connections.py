"""What a broken, slow or greedy connection can cost."""

import json
import select
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import httpx
import pytest

from tests.service import wire
from tests.service.wire import BODY, HEAVY, LINE, answer, connect, post, refusal, until_closed
from tests.support import example, serving, wait_until

pytestmark = pytest.mark.xdist_group("connections")

TILE = "/tiling/DiagFlat"
HEALTH = b"GET /healthz HTTP/1.1\r\nHost: x\r\n\r\n"
SCRIPT = "/docs/swagger-ui-bundle.js"
H2C = ("Connection: Upgrade, HTTP2-Settings", "Upgrade: h2c", "HTTP2-Settings: AAMAAABkAAQ")
BULKY_LINE = json.dumps({"op": "FlashAttnMetadata", "request": example("FlashAttnMetadata")})


@pytest.fixture(scope="module")
def hasty():
    limits = {"request_seconds": 1, "batch_idle_seconds": 1, "min_bytes_per_second": 1000}
    with serving(max_batches=1, **limits) as server:
        yield server
        assert "Traceback" not in server.log.read_text()


@pytest.mark.parametrize(
    "sent",
    [
        b"GET /" + b"a" * 40_000,
        b"GET / HTTP/1.1\r\nX: " + b"a" * 400_000,
        b"GET / HTTP/1.1\r\nX: " + b"a" * 40_000 + b"\r\n\r\n",
        b"GET / HTTP/1.1\r\n" + b"a: b\r\n" * 200,
        b"GET / HTTP/1.1\r\n" + b"a: b\r\n" * 101 + b"\r\n",
    ],
    ids=["path", "endless value", "long value", "endless lines", "many lines"],
)
def test_headers_past_the_limit_get_431(hasty, sent):
    with connect(hasty, sent) as connection:
        status, code, detail = refusal(connection)
        assert (status, code, "32768 bytes or 100 lines" in detail) == (431, "too_large", True)
        assert until_closed(connection) == b""


def test_headers_within_the_limit_are_taken_with_a_large_body(hasty):
    headers = [f"X-{number}: {'a' * 300}" for number in range(98)]
    with connect(hasty) as connection:
        for _ in range(2):
            connection.sendall(post(TILE, BODY + b" " * 200_000, *headers))
            assert answer(connection)[0] == 200


def test_endless_trailers_close_the_connection(hasty):
    start = f"POST {TILE} HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n1\r\n{{\r\n0\r\n".encode()
    with connect(hasty, start + b"a: b\r\n" * 200) as connection:
        assert until_closed(connection) == b""


def test_a_request_that_stops_arriving_gets_408(hasty):
    whole = post(TILE, BODY)
    with ExitStack() as stack:
        stalled = [
            stack.enter_context(connect(hasty, sent)) for sent in (b"", whole[:30], whole[:-9])
        ]
        second = stack.enter_context(connect(hasty, whole))
        assert answer(second)[0] == 200
        second.sendall(whole[:30])
        for connection in [*stalled, second]:
            status, code, detail = refusal(connection)
            assert (status, code, "REQUEST_SECONDS" in detail) == (408, "timeout", True)
            assert until_closed(connection) == b""


def drip(connection, piece):
    """Send a piece now and then, until the server has something to say."""
    wait_until(lambda: select.select([connection], [], [], 0.2)[0] or connection.sendall(piece))


@pytest.mark.parametrize(
    ("start", "setting"),
    [
        (b"GET / HTTP/1.1\r\nX: a", "REQUEST_SECONDS"),
        (post(TILE, b"{", length=9999), "REQUEST_SECONDS"),
        (post("/batch", b"{", length=9999), "MIN_BYTES_PER_SECOND"),
    ],
    ids=["headers", "body", "batch"],
)
def test_a_byte_now_and_then_keeps_nothing_open(hasty, start, setting):
    with connect(hasty, start) as connection:
        drip(connection, b" ")
        status, _, detail = refusal(connection)
    assert (status, setting in detail) == (408, True)
    assert httpx.post(f"{hasty.url}/batch", content=LINE).status_code == 200


def test_a_batch_at_the_least_rate_may_take_longer_than_the_idle_time(hasty):
    piece, count = LINE * 20, 15
    with connect(hasty, post("/batch", b"", length=len(piece) * count)) as connection:
        for _ in range(count):
            assert select.select([connection], [], [], 0.1)[0] == []
            connection.sendall(piece)
        status, lines = answer(connection)
    assert (status, lines.count(b'"result"')) == (200, 20 * count)


def test_the_rest_of_a_refused_body_is_not_awaited_for_ever(hasty):
    with connect(hasty, post("/tiling/Nope", b"{", length=9999)) as connection:
        assert refusal(connection)[0] == 404
        with suppress(ConnectionError):
            drip(connection, b" ")
            assert until_closed(connection) == b""


def test_a_batch_that_is_not_read_is_cut_off_counted_and_logged(hasty):
    before = wire.counted(hasty, "/batch", 408)
    with connect(hasty, post("/batch", f"{BULKY_LINE}\n".encode() * 3000)) as connection:
        wait_until(lambda: wire.events(hasty, "cut_off") and wire.events(hasty, "answer_unread"))
        assert not until_closed(connection).endswith(b"0\r\n\r\n")
    (record,) = wire.events(hasty, "cut_off")
    assert (record["route"], record["code"]) == ("/batch", "timeout")
    assert wire.counted(hasty, "/batch", 408) == before + 1


@pytest.mark.parametrize("in_one_piece", [True, False])
@pytest.mark.parametrize(("path", "body"), [(TILE, BODY), ("/batch", LINE)], ids=["one", "batch"])
def test_an_offer_to_upgrade_gets_the_plain_answer(hasty, path, body, in_one_piece):
    sent = post(path, body, *H2C, *(() if in_one_piece else ["Expect: 100-continue"]))
    with connect(hasty, sent if in_one_piece else sent.removesuffix(body)) as connection:
        if not in_one_piece:
            assert connection.recv(100).startswith(b"HTTP/1.1 100")
            connection.sendall(body)
        status, got = answer(connection)
        assert (status, b'"tiling_key":103' in got) == (200, True)
        connection.sendall(HEALTH)
        assert answer(connection)[0] == 200


@pytest.mark.parametrize("sent", [b"CONNECT /x HTTP/1.1\r\n\r\n", b"\x16\x03\x01 hello"])
def test_what_is_no_request_for_us_gets_400(hasty, sent):
    with connect(hasty, sent) as connection:
        assert until_closed(connection).startswith(b"HTTP/1.1 400")


def test_requests_sent_ahead_are_answered_in_order_up_to_a_limit(hasty):
    last = post("/tiling/Nope", BODY, "Connection: close")
    with connect(hasty, post(TILE, BODY) * 5 + last) as connection:
        statuses = [part[:3] for part in until_closed(connection).split(b"HTTP/1.1 ")[1:]]
    assert statuses == [b"200"] * 5 + [b"404"]
    with connect(hasty, HEALTH * 100) as connection:
        assert until_closed(connection).count(b"HTTP/1.1 200") == 33


def test_unread_answers_fill_the_budget_only_until_they_are_dropped():
    def status_of(path):
        return httpx.get(server.url + path, headers={"Accept-Encoding": "identity"}).status_code

    asks = f"GET {SCRIPT} HTTP/1.1\r\n\r\n".encode() * 10
    with serving(max_buffered_bytes=100_000, request_seconds=3) as server, ExitStack() as stack:
        for _ in range(3):
            stack.enter_context(connect(server, asks))
        wait_until(lambda: status_of(SCRIPT) == 503)
        refused = httpx.post(server.url + TILE, content=BODY + b" " * 10_000)
        assert "MAX_BUFFERED_BYTES" in refused.json()["detail"]
        assert refused.headers["Retry-After"] == "1"
        assert httpx.post(server.url + TILE, content=BODY).status_code == 200
        wait_until(lambda: status_of(SCRIPT) == 200)
        assert wire.events(server, "answer_unread")
        assert "Traceback" not in server.log.read_text()


def test_past_the_limit_on_connections_the_idle_make_room_and_then_there_is_none():
    waits = post(TILE, b"", "Expect: 100-continue", length=len(BODY))
    with serving(max_connections=2) as server, connect(server) as idle, ExitStack() as stack:
        for _ in range(2):
            assert stack.enter_context(connect(server, waits)).recv(100).startswith(b"HTTP/1.1 100")
        assert refusal(idle)[:2] == (503, "busy")
        status, code, detail = refusal(stack.enter_context(connect(server, HEALTH)))
        assert (status, code, "MAX_CONNECTIONS" in detail) == (503, "busy", True)


@pytest.mark.skipif(sys.platform != "linux", reason="reads memory as Linux gives it")
def test_500_unfinished_bodies_and_eight_large_schedules_stay_under_512_mib():
    def schedule(_):
        return httpx.post(f"{server.url}/tiling/FlashAttnMetadata", json=HEAVY, timeout=120)

    unfinished = post(TILE, b" " * (2**20 - 1), length=2**20)
    with serving(request_seconds=120) as server, ExitStack() as stack:
        for _ in range(500):
            stack.enter_context(connect(server, unfinished))
        with ThreadPoolExecutor(8) as pool:
            assert [response.status_code for response in pool.map(schedule, range(8))] == [200] * 8
        assert 400 < wire.counted(server, "/tiling/{op}", 503) < 450
        assert wire.peak_mib(server) < 512
