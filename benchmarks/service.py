"""The service over loopback, with one worker and default settings, against the floor."""

import json
import threading
import time
from collections.abc import Callable, Sequence
from functools import partial
from statistics import median

from benchmarks.common import (
    GROUPS,
    accepted,
    alternate,
    at_least,
    at_most,
    heading,
    ratio,
    report,
)
from benchmarks.load import (
    FLOOR,
    SERVICE,
    Server,
    as_batch,
    ask,
    batch_seconds,
    mix,
    peak_mebibytes,
    requests_a_second,
    serving,
)
from tiling_core.request.registry import all_operators


def requests(rounds: int, seconds: int) -> None:
    heading("Requests a second against the floor (wrk, 16 connections)")
    with serving(SERVICE) as service, serving(FLOOR) as floor:
        lists = {"an equal mix": mix(5000)} | {name: accepted(op) for name, op in GROUPS.items()}
        for name, cases in lists.items():
            runs = ((service, "?decoded=false"), (floor, ""), (service, ""))
            sides = [partial(requests_a_second, s, cases, q, seconds) for s, q in runs]
            bare, base, decoded = alternate(sides, rounds)
            at_least(name, ratio(bare, base), 1.0, f"{median(bare):.0f} against {median(base):.0f}")
            at_least("  with decoded", ratio(decoded, base), 0.7, f"{median(decoded):.0f}")


def batches(rounds: int, seconds: int) -> None:
    heading("Batches of an equal mix of those five")
    small, large = as_batch(mix(10_000)), as_batch(mix(100_000))
    with serving(SERVICE) as service, serving(FLOOR) as floor:
        sides: list[Callable[[], float]] = [
            partial(requests_a_second, floor, mix(5000), "", seconds),
            # Ten in a row, so that both sizes are timed over spans of the same length.
            lambda: sum(batch_seconds(service, small) for _ in range(10)) / 10,
            partial(batch_seconds, service, large),
        ]
        floors, smalls, larges = alternate(sides, rounds)
        rates = [100_000 / each for each in larges]
        detail = f"{median(rates):.0f} against {median(floors):.0f}"
        at_least("tilings a second over the floor's requests", ratio(rates, floors), 4, detail)
        at_most("100,000 lines over 10,000", ratio(larges, smalls), 11, f"{median(larges):.2f} s")
        body = f"The body is {len(large) / 2**20:.0f} MiB"
        at_most("peak memory, over the batches", peak_mebibytes(service), 300, body, "MiB")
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
    batch, slowest = threading.Thread(target=batch_seconds, args=(server, body)), 0.0
    batch.start()
    while batch.is_alive():
        start = time.perf_counter()
        ask(server.port, "/healthz")
        slowest = max(slowest, time.perf_counter() - start)
        time.sleep(0.02)
    return 1000 * slowest


def memory(_rounds: int) -> None:
    heading("A worker's peak memory")
    with serving(SERVICE) as service:
        at_most("idle", peak_mebibytes(service), 120, unit="MiB")
        for op in all_operators():
            example = next(iter(op.examples.values()))
            ask(service.port, f"/tiling/{op.name}", json.dumps(example).encode())
        at_most("after one request for every operator", peak_mebibytes(service), 200, unit="MiB")


def startup(rounds: int) -> None:
    def seconds(command: Sequence[str]) -> float:
        with serving(command) as server:
            return server.startup_seconds

    heading("Start-up, until the first answer")
    ours, floor = alternate([partial(seconds, SERVICE), partial(seconds, FLOOR)], rounds)
    detail = f"{median(ours):.2f} s against {median(floor):.2f} s"
    report("over the floor's", f"{ratio(ours, floor):.2f} x", detail)
