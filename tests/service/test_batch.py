import json
import socket

import httpx
import pytest
from hypothesis import given
from hypothesis import strategies as st

from app.batch import LineSplitter
from tests.corpus import outcome_of, sample
from tests.service.wire import counted, events
from tests.support import example, serving, wait_until

pytestmark = pytest.mark.xdist_group("batch")

LINE = json.dumps({"op": "DiagFlat", "request": example("DiagFlat")})
SLOW_LINE = json.dumps(
    {
        "op": "FlashAttnMetadata",
        "request": example("FlashAttnMetadata", attrs={"max_seqlen_q": 10**6, "batch_size": 4}),
    }
)


def answers(response):
    assert (response.status_code, response.headers["content-type"]) == (200, "application/x-ndjson")
    return [json.loads(line) for line in response.content.splitlines()]


def open_batch(server, body, length=None):
    connection = socket.create_connection(("127.0.0.1", server.port))
    head = f"POST /batch HTTP/1.1\r\nHost: x\r\nContent-Length: {length or len(body)}\r\n\r\n"
    connection.sendall(f"{head}{body}".encode())
    return connection


def test_every_vector_gives_what_tile_gives(http):
    lines = (
        json.dumps({name: case[name] for name in ("id", "op", "request")}) for case in sample()
    )
    got = answers(http.post("/batch", content="\n".join(lines)))
    for index, (case, answer) in enumerate(zip(sample(), got, strict=True)):
        assert (answer["index"], answer["id"]) == (index, case["id"])
        outcome = answer.get("result") or {
            name: answer["error"][name] for name in ("code", "errors")
        }
        assert outcome == outcome_of(case)


def test_one_bad_line_spoils_no_other(http):
    bad = {
        b"{oops": "malformed_json",
        b"\xff\xff": "malformed_json",
        b"[]": "invalid_request",
        b'{"id": 7, "op": "Nope", "request": {}}': "unknown_op",
        b'{"id": "a:b", "op": "Add"}': "invalid_request",
        LINE.replace("{", '{"id": "%s", ' % ("x" * 257), 1).encode(): "invalid_request",
        LINE.replace("{", '{"extra": 1, ', 1).encode(): "invalid_request",
        LINE.encode() + b" " * 2**20: "too_large",
    }
    body = b"".join(line + b"\r\n \t\n\n" + LINE.encode() + b"\n" for line in bad)
    got = answers(http.post("/batch?decoded=false", content=body))
    assert [answer["index"] for answer in got] == list(range(2 * len(bad)))
    assert [answer["error"]["code"] for answer in got[::2]] == list(bad.values())
    assert got[0]["error"]["detail"].startswith("in this line, column 2:")
    assert [answer["id"] for answer in got if "id" in answer] == [7, "a:b"]
    assert {("decoded" in a["result"], a["result"]["tiling_key"]) for a in got[1::2]} == {
        (False, 103)
    }


def test_an_empty_batch_has_no_answers(http):
    assert answers(http.post("/batch", content=b"\n\n")) == []


@given(
    st.lists(st.text('{}"é\u2028😀 x', max_size=12)),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.integers(1, 20),
)
def test_lines_are_the_same_however_the_bytes_arrive(lines, ending, encoding, piece):
    data, splitter = ending.join(lines).encode(encoding), LineSplitter(100)
    got = [
        line for at in range(0, len(data), piece) for line in splitter.feed(data[at : at + piece])
    ]
    assert got + splitter.feed(b"", final=True) == [
        line.encode() for line in lines if line.strip(" ")
    ]


def test_an_overlong_line_is_never_taken_for_blank_or_sound():
    splitter = LineSplitter(10)
    got = splitter.feed(b" " * 30) + splitter.feed(b"{}") + splitter.feed(b"\n{}", final=True)
    assert [len(line) > 10 for line in got] == [True, False]


@pytest.fixture(scope="module")
def tight():
    limits = {"max_batch_bytes": 200_000, "max_batch_lines": 500, "max_batch_answer_bytes": 10**9}
    with serving(max_batches=1, max_request_bytes=1000, batch_idle_seconds=2, **limits) as server:
        yield server


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize(
    ("path", "body", "setting"),
    [
        ("/tiling/DiagFlat", " " * 1001, "MAX_REQUEST_BYTES"),
        ("/batch", "\n" * 200_001, "MAX_BATCH_BYTES"),
        ("/batch", "{}\n" * 501, "MAX_BATCH_LINES"),
    ],
    ids=range(3),
)
def test_each_limit_is_a_setting(tight, path, body, setting, chunked):
    def post(text):
        return httpx.post(tight.url + path, content=iter([text.encode()]) if chunked else text)

    assert post(body[:-3]).status_code != 413
    refused = post(body)
    assert (refused.status_code, refused.json()["code"]) == (413, "too_large")
    assert f"ASCEND_TILING_{setting}" in refused.json()["detail"]


def test_lines_past_the_limit_on_answers_are_too_large():
    with serving(max_batch_answer_bytes=1200) as server:
        got = answers(httpx.post(f"{server.url}/batch", content=f"{LINE}\n" * 4))
    assert [answer.get("error", {}).get("code") for answer in got] == [
        None,
        None,
        "too_large",
        "too_large",
    ]


def status_of_a_batch(server):
    return httpx.post(f"{server.url}/batch", content=LINE).status_code


def test_a_stalled_batch_keeps_others_busy_only_until_it_times_out(tight):
    with open_batch(tight, LINE, length=9999) as stalled:
        wait_until(lambda: status_of_a_batch(tight) == 503)
        busy = httpx.post(f"{tight.url}/batch", content=LINE)
        assert (busy.json()["code"], busy.headers["Retry-After"]) == ("busy", "1")
        assert stalled.recv(100).startswith(b"HTTP/1.1 408")
    assert status_of_a_batch(tight) == 200


def test_others_are_answered_during_a_batch_and_it_stops_when_its_client_leaves(tight):
    def lines_done():
        text = httpx.get(f"{tight.url}/metrics").text
        return float(text.partition('batch_lines_total{outcome="ok"} ')[2].partition("\n")[0] or 0)

    before = lines_done()
    with open_batch(tight, f"{SLOW_LINE}\n" * 500) as connection:
        assert connection.recv(100).startswith(b"HTTP/1.1 200")
        assert httpx.post(f"{tight.url}/tiling/DiagFlat", json=example("DiagFlat")).is_success
        assert status_of_a_batch(tight) == 503
    wait_until(lambda: status_of_a_batch(tight) == 200)
    assert 0 < lines_done() - before < 250
    assert [record["route"] for record in events(tight, "client_left")] == ["/batch"]
    assert counted(tight, "/batch", 499) == 1
