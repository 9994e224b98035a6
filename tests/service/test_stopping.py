"""Starting and stopping."""

import os
import socket
import subprocess

import httpx
import pytest

from tests.service import wire
from tests.service.wire import BODY, LINE, connect, post, refusal
from tests.support import COMMAND, serving, wait_until


@pytest.mark.parametrize("workers", ["1", "2"])
def test_a_request_in_flight_finishes_on_sigterm(workers):
    with serving("--workers", workers) as server:
        with httpx.stream("POST", f"{server.url}/batch", content=LINE * 15_000) as response:
            server.process.terminate()
            assert response.read().count(b"\n") == 15_000
        assert server.process.wait(timeout=30) == 0
        assert "Traceback" not in server.log.read_text()


def test_past_the_deadline_a_request_gets_503_and_a_batch_is_cut_off():
    waits = post("/tiling/DiagFlat", b"", "Expect: 100-continue", length=len(BODY))
    with (
        serving(shutdown_seconds=1) as server,
        connect(server, waits) as single,
        connect(server, post("/batch", LINE * 50_000)) as batch,
    ):
        assert single.recv(100).startswith(b"HTTP/1.1 100")
        assert batch.recv(100).startswith(b"HTTP/1.1 200")
        server.process.terminate()
        assert refusal(single) == (503, "busy", "this worker is stopping; try again shortly")
        assert server.process.wait(timeout=30) == 0
        assert [record["status"] for record in wire.events(server, "cut_off")] == [503]
        assert "Traceback" not in server.log.read_text()


def test_workers_exit_when_their_supervisor_is_killed(monkeypatch, tmp_path):
    def is_free(port):
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", port)) != 0

    monkeypatch.setenv("TMPDIR", str(tmp_path))
    with serving("--workers", "2") as server:
        server.process.kill()
        wait_until(lambda: is_free(server.port))


def test_a_missing_folder_for_metrics_stops_the_start(tmp_path):
    env = os.environ | {"PROMETHEUS_MULTIPROC_DIR": str(tmp_path / "missing")}
    command = [COMMAND, "serve", "--port", "0"]
    result = subprocess.run(command, env=env, capture_output=True, text=True, timeout=60)
    (line,) = result.stderr.splitlines()
    assert (result.returncode, "PROMETHEUS_MULTIPROC_DIR" in line) == (2, True)


def test_an_earlier_runs_metrics_are_cleared_and_nothing_else(monkeypatch, tmp_path):
    monkeypatch.setenv("PROMETHEUS_MULTIPROC_DIR", str(tmp_path))
    (tmp_path / "notes.txt").write_text("mine")
    for _ in range(2):
        with serving() as server:
            httpx.get(f"{server.url}/version")
            assert wire.counted(server, "/version", 200) == 1
    assert (tmp_path / "notes.txt").read_text() == "mine"
