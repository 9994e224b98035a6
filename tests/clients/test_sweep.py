"""A sweep through the route, the command, the clients and the library."""

import json
import socket

import httpx
import numpy as np
import pytest

import tiling_core
from app.schemas.sweep import SweepSummary
from tests.support import serving, tensor, wait_until
from tiling_client import Client


def body(last=100):
    launch = {"id": "diag", "op": "DiagFlat", "request": {"inputs": {"x": tensor("int8", "T - 1")}}}
    return {"platforms": ["910B1"], "vars": {"T": {"from": 0, "to": last}}, "launches": [launch]}


def test_every_way_in_gives_the_same_summary(server, run):
    summary = tiling_core.sweep(**body())
    SweepSummary.model_validate(summary)
    assert [entry["points"] for entry in summary["results"][0]["keys"]] == [65, 35]
    with Client(server.url) as client:
        assert client.sweep(**body() | {"vars": {"T": np.arange(101)}}) == summary
    assert json.loads(run("sweep", "-", stdin=json.dumps(body()).encode()).stdout) == summary


@pytest.mark.parametrize("form", ["json", "text", "csv", "svg"])
def test_flags_replace_the_files_in_each_format(form, server, http, run):
    flags = ["--var", "T=60..70:5", "--platform", "310P3", "--platform", "910B4", "--format", form]
    meant = body() | {"vars": {"T": [60, 65, 70]}, "platforms": ["310P3", "910B4"]}
    expected = http.post("/sweep", params={"format": form}, json=meant).content.strip()
    for where in ([], ["--url", server.url]):
        done = run("sweep", "-", *flags, *where, stdin=json.dumps(body()).encode())
        assert (done.returncode, done.stdout.strip()) == (0, expected)


@pytest.mark.parametrize(("flag", "words"), [("T=1-9", b"must read"), ("t=1..9", b"the file has")])
def test_a_mistyped_variable_is_wrong_usage(flag, words, run):
    done = run("sweep", "-", "--var", flag, stdin=json.dumps(body()).encode())
    assert (done.returncode, words in done.stderr) == (2, True)


def test_points_are_limited_and_the_slot_is_freed_when_the_client_leaves():
    with serving(max_batches=1, max_sweep_points=10**9) as server:
        url = f"{server.url}/sweep"
        problem = httpx.post(url, json=body(10**9)).json()
        assert (problem["status"], problem["code"]) == (413, "too_large")
        sent = json.dumps(body(10**9 - 1)).encode()
        head = b"POST /sweep HTTP/1.1\r\nHost: x\r\nContent-Length: %d\r\n\r\n" % len(sent)
        with socket.create_connection(("127.0.0.1", server.port)) as caller:
            caller.sendall(head + sent)
            wait_until(lambda: httpx.post(url, json=body()).status_code == 503)
        wait_until(lambda: httpx.post(url, json=body()).status_code == 200)
