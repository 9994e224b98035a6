"""Metrics, and one JSON line in the log for each failure."""

import json
import logging
import os
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest, multiprocess

from app.operations import Reply

MULTIPROCESS_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
METRICS_TYPE = "text/plain; version=0.0.4; charset=utf-8"
LOGGER = logging.getLogger("ascend_tiling")

_BUCKETS = (0.0001, 0.0003, 0.001, 0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30)


class Metrics:
    """Every label comes from a fixed set: route patterns, operators, statuses and error codes."""

    def __init__(self) -> None:
        self._registry = registry = CollectorRegistry()
        self._requests = Counter(
            "ascend_tiling_requests",
            "Requests answered",
            ("route", "op", "status"),
            registry=registry,
        )
        self._seconds = Histogram(
            "ascend_tiling_request_seconds",
            "Time from a request's headers to the end of its answer",
            ("route",),
            registry=registry,
            buckets=_BUCKETS,
        )
        self._lines = Counter(
            "ascend_tiling_batch_lines",
            "Batch lines answered, by ok or an error's code",
            ("outcome",),
            registry=registry,
        )
        self._series: dict[tuple[str, str, int], tuple[Counter, Histogram]] = {}

    def count_request(self, route: str, op: str, status: int, seconds: float) -> None:
        series = self._series.get((route, op, status))
        if series is None:
            series = self._requests.labels(route, op, status), self._seconds.labels(route)
            self._series[route, op, status] = series
        series[0].inc()
        series[1].observe(seconds)

    def count_lines(self, by_code: Mapping[str | None, int]) -> None:
        for code, count in by_code.items():
            self._lines.labels(code or "ok").inc(count)

    def render(self) -> Reply:
        registry = self._registry
        if MULTIPROCESS_VARIABLE in os.environ:
            registry = CollectorRegistry()
            multiprocess.MultiProcessCollector(registry)  # type: ignore[no-untyped-call]
        return Reply(generate_latest(registry), METRICS_TYPE)


def log_failure(event: str, level: int = logging.WARNING, /, **fields: Any) -> None:
    """Callers pass no header, query string or raw path: any of them could hold a token."""
    time = datetime.now(UTC).isoformat(timespec="milliseconds")
    record = {"time": time, "level": logging.getLevelName(level).lower(), "event": event, **fields}
    LOGGER.log(level, json.dumps(record))
