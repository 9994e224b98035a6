"""Starting the service and the floor on loopback, and putting load on them."""

import http.client
import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

from benchmarks.common import GROUPS, ROOT, Case, accepted

SERVICE = ("-c", "from app.cli import main; main()", "serve")
FLOOR = ("-m", "uvicorn", "benchmarks.floor:app", "--no-access-log")

# Sends the lines of a file, "path body", round and round.
_WRK_SCRIPT = """
local requests, turn = {}, 0
function init(args)
  for line in io.lines(args[1]) do
    local path, body = line:match("^(%S+) (.*)$")
    table.insert(requests, wrk.format("POST", path, {["Content-Type"] = "application/json"}, body))
  end
end
function request()
  turn = turn % #requests + 1
  return requests[turn]
end
"""


class Server(NamedTuple):
    port: int
    pid: int
    startup_seconds: float


def ask(port: int, path: str, body: bytes | None = None) -> int:
    """Send a request, read its answer piece by piece, and give the number of result lines."""
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=120)
    try:
        connection.request("POST" if body else "GET", path, body)
        response, lines = connection.getresponse(), 0
        if response.status != http.HTTPStatus.OK:
            raise RuntimeError(f"{path} answered {response.status}: {response.read(500)!r}")
        while piece := response.read(1 << 20):
            lines += piece.count(b"\n")
        return lines
    finally:
        connection.close()


@contextmanager
def serving(command: Sequence[str]) -> Iterator[Server]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    environment = {k: v for k, v in os.environ.items() if not k.startswith("ASCEND_TILING_")}
    start, arguments = time.perf_counter(), [sys.executable, *command, "--port", str(port)]
    with subprocess.Popen(
        arguments, cwd=ROOT, env=environment, stderr=subprocess.DEVNULL
    ) as process:
        try:
            while process.poll() is None:
                with suppress(ConnectionError):
                    ask(port, "/healthz")
                    break
                time.sleep(0.005)
            yield Server(port, process.pid, time.perf_counter() - start)
        finally:
            process.terminate()


def requests_a_second(server: Server, cases: Sequence[Case], query: str, seconds: int) -> float:
    with tempfile.TemporaryDirectory() as folder:
        script, requests = Path(folder, "cycle.lua"), Path(folder, "requests")
        script.write_text(_WRK_SCRIPT)
        requests.write_text(
            "".join(f"/tiling/{c['op']}{query} {json.dumps(c['request'])}\n" for c in cases)
        )
        url = f"http://127.0.0.1:{server.port}"
        command = [
            "wrk",
            "-t1",
            "-c16",
            f"-d{seconds}s",
            "-s",
            str(script),
            url,
            "--",
            str(requests),
        ]
        output = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    if "Non-2xx" in output or "Socket errors" in output:
        raise RuntimeError(f"some requests failed:\n{output}")
    return float(re.findall(r"Requests/sec:\s+(\S+)", output)[0])


def mix(count: int) -> list[Case]:
    """Take the groups in turn, so that each has an equal share."""
    turns = zip(*(cycle(accepted(file)) for file in GROUPS.values()), strict=False)
    return [*islice((case for turn in turns for case in turn), count)]


def as_batch(cases: Sequence[Case]) -> bytes:
    return "".join(json.dumps(case) + "\n" for case in cases).encode()


def batch_seconds(server: Server, body: bytes) -> float:
    start = time.perf_counter()
    if ask(server.port, "/batch?decoded=false", body) != body.count(b"\n"):
        raise RuntimeError("the batch was not answered whole")
    return time.perf_counter() - start


def peak_mebibytes(server: Server) -> float:
    status = Path(f"/proc/{server.pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s+(\d+)", status)[0]) / 1024
