"""Whole workloads: a sweep against a batch, a profile against its reading, and growing logs."""

import csv
import io
import json
import time
from collections.abc import Callable
from functools import partial
from itertools import cycle, islice, zip_longest
from statistics import median

from benchmarks.common import ROOT, Case, alternate, at_least, at_most, heading, ratio
from benchmarks.load import SERVICE, Server, as_batch, ask, batch_seconds, peak_mebibytes, serving

_PART = "Ascend910B4"
_POINTS = 5000
_ROWS = 100_000
_LOG_BYTES = 4_000_000
_PROCESSES = 8
_ROUTINE_LINES = 50
_ROUTINE = (
    "[INFO] RUNTIME(7001,python3):2026-02-03-10:11:12.345.678 [stream.cc:9]7001 task is sent\n"
)


def _norm(tokens: int | str) -> Case:
    shapes = {"x": [tokens, 4096], "gamma": [4096]}
    inputs = {name: {"shape": shape, "dtype": "bfloat16"} for name, shape in shapes.items()}
    return {"inputs": inputs}


def _sweep(points: int) -> bytes:
    launch = {"op": "RmsNorm", "request": _norm("T")}
    variables = {"T": {"from": 1, "to": points}}
    return json.dumps({"platforms": [_PART], "vars": variables, "launches": [launch]}).encode()


def _seconds(server: Server, path: str, body: bytes, times: int = 1) -> float:
    start = time.perf_counter()
    for _ in range(times):
        ask(server.port, path, body)
    return (time.perf_counter() - start) / times


def sweeps(rounds: int) -> None:
    heading(f"A sweep of RmsNorm over {_POINTS} lengths")
    requests = (_norm(tokens) | {"platform": _PART} for tokens in range(1, _POINTS + 1))
    lines = as_batch([{"op": "RmsNorm", "request": request} for request in requests])
    with serving(SERVICE) as service:
        sides: list[Callable[[], float]] = [
            # Ten in a row, so that all sides are timed over spans of about the same length.
            lambda: sum(batch_seconds(service, lines) for _ in range(10)) / 10,
            partial(_seconds, service, "/sweep", _sweep(_POINTS), times=10),
            partial(_seconds, service, "/sweep", _sweep(10 * _POINTS)),
        ]
        batch, once, tenfold = alternate(sides, rounds)
    rate = _POINTS / median(once)
    at_least("points a second over /batch's", ratio(batch, once), 1.5, f"{rate:.0f}")
    at_most("ten times the points", ratio(tenfold, once), 11, f"{median(tenfold):.2f} s")


def _recording() -> str:
    """Repeat the example's rows, with as many columns of counters as the profiler writes."""
    head, *rows = (ROOT / "examples/kernel_details.csv").read_text("utf-8").splitlines()
    counters = range(47 - len(next(csv.reader([head]))))
    head += "".join(f",counter_{number}" for number in counters)
    figures = "".join(f",{number * 37.123:.3f}" for number in counters)
    return "\n".join([head, *(row + figures for row in islice(cycle(rows), _ROWS)), ""])


def _reading_seconds(text: str) -> float:
    start = time.perf_counter()
    for _ in csv.reader(io.StringIO(text)):
        pass
    return time.perf_counter() - start


def profiles(rounds: int) -> None:
    text = _recording()
    heading(f"A profile of {_ROWS} rows ({len(text) / 2**20:.0f} MiB)")
    with serving(SERVICE) as service:
        ours = partial(_seconds, service, f"/profile?platform={_PART}", text.encode())
        whole, reading = alternate([ours, partial(_reading_seconds, text)], rounds)
        detail = f"{median(whole):.2f} s"
        at_most("its time over csv.reader's alone", ratio(whole, reading), 4, detail)
        at_most("peak memory", peak_mebibytes(service), 400, unit="MiB")


def _log(size: int) -> bytes:
    """Repeat two faults among routine lines, from processes that take turns line by line."""
    names = ("key-in-kernel-name", "printed-key-zero")
    faults = [(ROOT / f"tests/logs/{name}.log").read_text("utf-8") for name in names]
    processes = [
        (_ROUTINE * _ROUTINE_LINES + fault).replace("7001", str(pid)).splitlines(keepends=True)
        for pid, fault in zip(range(7001, 7001 + _PROCESSES), cycle(faults))
    ]
    turns = "".join(map("".join, zip_longest(*processes, fillvalue="")))
    return json.dumps({"log": turns * round(size / len(turns))}).encode()


def logs(rounds: int) -> None:
    small, large = _log(_LOG_BYTES), _log(10 * _LOG_BYTES)
    faults = large.count(b"fault kernel_name=")
    heading(f"A log of {len(large) / 1e6:.0f} MB, with {faults} faults of {_PROCESSES} processes")
    with serving(SERVICE) as service:
        sides = [
            partial(_seconds, service, "/diagnose", small, times=10),
            partial(_seconds, service, "/diagnose", large),
        ]
        once, tenfold = alternate(sides, rounds)
    detail = f"{median(tenfold):.2f} s"
    at_most("its time over that of a tenth of it", ratio(tenfold, once), 11, detail)
