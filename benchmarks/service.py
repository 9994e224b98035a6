"""The service over loopback, with one worker and default settings, against the floor."""

import http.client
import json
import os
import re
import socket
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import cycle, islice
from pathlib import Path
from typing import NamedTuple

from benchmarks.common import (
    GROUPS,
    ROOT,
    Case,
    accepted,
    alternate,
    at_least,
    at_most,
    heading,
    report,
)

SERVICE = ("-c", "from app.cli import main; main()", "serve")
_FLOOR = ("-m", "uvicorn", "benchmarks.floor:app", "--no-access-log")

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


def _ask(port: int, path: str, body: bytes | None = None) -> int:
    """Send a request, read its answer piece by piece, and give the number of result lines."""
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=120)
    try:
        connection.request("POST" if body else "GET", path, body)
        response, lines = connection.getresponse(), 0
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
                    _ask(port, "/healthz")
                    break
                time.sleep(0.005)
            yield Server(port, process.pid, time.perf_counter() - start)
        finally:
            process.terminate()


def _requests_a_second(server: Server, cases: Sequence[Case], query: str, seconds: int) -> float:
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


def _mix(count: int) -> list[Case]:
    """Take the groups in turn, so that each has an equal share."""
    turns = zip(*(cycle(accepted(file)) for file in GROUPS.values()), strict=False)
    return [*islice((case for turn in turns for case in turn), count)]


def _batch_body(count: int) -> bytes:
    return "".join(json.dumps(case) + "\n" for case in _mix(count)).encode()


def _batch_seconds(server: Server, body: bytes) -> float:
    start = time.perf_counter()
    if _ask(server.port, "/batch?decoded=false", body) != body.count(b"\n"):
        raise RuntimeError("the batch was not answered whole")
    return time.perf_counter() - start


def _peak_mebibytes(server: Server) -> float:
    status = Path(f"/proc/{server.pid}/status").read_text()
    return int(re.findall(r"VmHWM:\s+(\d+)", status)[0]) / 1024


def requests(rounds: int, seconds: int) -> None:
    heading("Requests a second against the floor (wrk, 16 connections)")
    with serving(SERVICE) as service, serving(_FLOOR) as floor:
        for name, file in GROUPS.items():
            runs = ((floor, ""), (service, "?decoded=false"), (service, ""))
            sides = [partial(_requests_a_second, s, accepted(file), q, seconds) for s, q in runs]
            base, bare, decoded = map(max, alternate(sides, rounds))
            at_least(name, bare / base, 1.0, f"{bare:.0f} against {base:.0f}")
            at_least("  with decoded", decoded / base, 0.7, f"{decoded:.0f}")


def batches(rounds: int, seconds: int) -> None:
    heading("Batches of an equal mix of those five")
    small, large = _batch_body(10_000), _batch_body(100_000)
    with serving(SERVICE) as service, serving(_FLOOR) as floor:
        idle = _peak_mebibytes(service)
        sides: list[Callable[[], float]] = [
            partial(_requests_a_second, floor, _mix(5000), "", seconds),
            # Ten in a row, so that both sizes are timed over spans of the same length.
            lambda: sum(_batch_seconds(service, small) for _ in range(10)) / 10,
            partial(_batch_seconds, service, large),
        ]
        floors, smalls, larges = alternate(sides, rounds)
        base, rate = max(floors), 100_000 / min(larges)
        at_least(
            "tilings a second over the floor's requests",
            rate / base,
            4,
            f"{rate:.0f} against {base:.0f}",
        )
        at_most("100,000 lines over 10,000", min(larges) / min(smalls), 11, f"{min(larges):.2f} s")
        at_most("peak memory, idle", idle, 120, unit="MiB")
        body = f"The body is {len(large) / 2**20:.0f} MiB"
        at_most("peak memory, over the batches", _peak_mebibytes(service), 300, body, "MiB")
        at_most(
            "slowest /healthz beside 100,000 lines", _slowest_health(service, large), 100, unit="ms"
        )
        at_most(
            "slowest /healthz beside heavy schedules",
            _slowest_health(service, _heavy()),
            100,
            unit="ms",
        )


def _heavy() -> bytes:
    """Give schedules at the limit of 2^17 heads, with a length for each."""
    lengths = {"dtype": "int32", "value": [1 + n % 199 for n in range(2**17)]}
    attrs = {"num_heads_q": 1, "num_heads_kv": 1, "head_dim": 64, "mask_mode": 3}
    inputs = {"seqused_q": lengths, "seqused_kv": lengths}
    request = {"platform": "Ascend950PR_9599", "inputs": inputs, "attrs": attrs}
    line = json.dumps({"op": "FlashAttnMetadata", "request": request}, separators=(",", ":"))
    return f"{line}\n".encode() * 8


def _slowest_health(server: Server, body: bytes) -> float:
    batch, slowest = threading.Thread(target=_batch_seconds, args=(server, body)), 0.0
    batch.start()
    while batch.is_alive():
        start = time.perf_counter()
        _ask(server.port, "/healthz")
        slowest = max(slowest, time.perf_counter() - start)
        time.sleep(0.02)
    return 1000 * slowest


def startup(rounds: int) -> None:
    def seconds(command: Sequence[str]) -> float:
        with serving(command) as server:
            return server.startup_seconds

    heading("Start-up, until the first answer")
    ours, floor = map(min, alternate([partial(seconds, SERVICE), partial(seconds, _FLOOR)], rounds))
    report("over the floor's", f"{ours / floor:.2f} x", f"{ours:.2f} s against {floor:.2f} s")
