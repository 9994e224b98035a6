"""Logs and headers through the routes, the clients and the commands."""

import asyncio
import gzip
import json
from pathlib import Path

import pytest

import tiling_core
from app.cli import decode, diagnose, views
from app.schemas.answers import Decoding
from app.schemas.diagnosis import Diagnosis
from tests.fault_logs import fault_log, sample_log
from tiling_client import AsyncClient, Client

HEADER = "struct Mine { int32_t rows, columns; }; struct Other { int64_t size; };"
DATA = bytes([3, 0, 0, 0, 4, 0, 0, 0])
LOG = sample_log("log-disagrees") + fault_log("Mine_1b59_0", DATA)
OWN = {"header": HEADER, "struct": "Mine"}


def test_every_way_in_gives_the_same(server, run):
    diagnosed, decoded = tiling_core.diagnose(LOG, **OWN), tiling_core.decode(None, DATA, **OWN)
    assert diagnosed["faults"][1]["decoded"] == decoded["decoded"] == {"rows": 3, "columns": 4}
    Diagnosis.model_validate(diagnosed)
    Decoding.model_validate(tiling_core.decode("Add", LOG))

    async def ask():
        async with AsyncClient(server.url) as client:
            return await client.diagnose(LOG, **OWN), await client.decode(None, DATA, **OWN)

    with Client(server.url) as client:
        answers = client.diagnose(LOG, **OWN), client.decode(None, DATA, **OWN)
    assert answers == asyncio.run(ask()) == (diagnosed, decoded)
    Path("mine.h").write_bytes(f"// 行数\n{HEADER}".encode("gbk"))
    Path("tiling.bin").write_bytes(DATA)
    for backend in ([], ["--url", server.url]):
        options = ["--header", "mine.h", "--struct", "Mine", *backend]
        log = LOG.encode("utf-16") if backend else LOG.encode() + b"\xff"
        assert json.loads(run("diagnose", "-", *options, stdin=log).stdout) == diagnosed
        assert json.loads(run("decode", "tiling.bin", *options).stdout) == decoded


def test_a_log_may_be_larger_than_a_request(http):
    response = http.post("/diagnose", json={"log": f"{'x' * 999}\n" * 1100 + LOG})
    assert [fault["line"] for fault in response.json()["faults"]] == [1102, 1111]


@pytest.mark.parametrize("path", ["/diagnose", "/decode"])
def test_the_examples_in_the_document_work(http, path):
    body = http.get("/openapi.json").json()["paths"][path]["post"]["requestBody"]
    for example in body["content"]["application/json"]["examples"].values():
        answer = http.post(path, json=example["value"]).json()
        assert answer.get("faults", [answer])[0]["decoded"]


@pytest.mark.parametrize(
    ("path", "body", "pointer"),
    [
        ("/diagnose", {}, "/log"),
        ("/diagnose", {"log": "", "platform": "910Z"}, "/platform"),
        ("/diagnose", {"log": "", "struct": "Mine"}, "/struct"),
        ("/diagnose", {"log": "", "header": "struct {"}, "/header"),
        ("/decode", {"tiling_data": "00"}, "/header"),
        ("/decode", {"tiling_data": "00", "header": HEADER}, "/struct"),
        ("/decode", {"tiling_data": "00", **OWN}, "/tiling_data"),
    ],
)
def test_refusals_are_problem_documents(http, path, body, pointer):
    response = http.post(path, json=body)
    assert response.headers["content-type"] == "application/problem+json"
    assert (response.status_code, response.json()["errors"][0]["pointer"]) == (422, pointer)


@pytest.mark.parametrize(
    "arguments", ["", "--header -", "Add - --header -", "Add - --struct S", "absent --header -"]
)
def test_wrong_usage_of_decode(run, arguments):
    assert run("decode", *arguments.split()).returncode == 2


def test_a_person_is_given_no_all_clear(capsys):
    views.show(diagnose.view(tiling_core.diagnose(LOG)))
    views.show(decode.view({"struct": "S", "decoded": None, "key_fields": {}, "differences": []}))
    screen = " ".join(capsys.readouterr().out.split())
    for words in (
        "Line 2: Add_FLOAT16",
        "Suspect: blockNum",
        "still be wrong",
        "no data was compared",
    ):
        assert words in screen


def test_a_log_with_zero_bytes_is_no_raw_buffer(run):
    log = sample_log("wrapped-args").encode()
    clean = run("decode", "ReduceSum", "-", stdin=log).stdout
    assert json.loads(clean)["decoded"]["groupR"] == 4
    assert run("decode", "ReduceSum", "-", stdin=bytes(100) + log + b"\0").stdout == clean


@pytest.mark.parametrize("raw", [[48, 0, 64, 0], [0, 0, 0, *range(128)]], ids=["UTF-16", "ASCII"])
def test_a_raw_buffer_that_looks_like_text_is_none(raw, run, tmp_path):
    (header := tmp_path / "mine.h").write_text(f"struct Mine {{ uint8_t all[{len(raw)}]; }};")
    done = run("decode", "--header", str(header), "-", stdin=bytes(raw))
    assert json.loads(done.stdout)["decoded"] == {"all": raw}


def test_a_compressed_log_is_not_said_to_have_no_faults(run):
    done = run("diagnose", "-", stdin=gzip.compress(LOG.encode()))
    assert (done.returncode, b"unpack it" in done.stderr) == (2, True)
