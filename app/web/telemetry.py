"""Metrics, and one JSON line in the log for each failure."""

from __future__ import annotations

import json
import logging
import os
import traceback
from collections.abc import Awaitable, Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from ipaddress import ip_address
from time import perf_counter
from typing import Any

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest, multiprocess
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from app.operations import Reply
from app.problems import problem_document
from tiling_core import TilingError

MULTIPROCESS_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"
METRICS_TYPE = "text/plain; version=0.0.4; charset=utf-8"
LOGGER = logging.getLogger("ascend_tiling")

_OUTCOME = "ascend_tiling.outcome"
_CLIENT_LEFT = 499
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


@dataclass(slots=True)
class Outcome:
    """What became of a request. `status` is the one that was sent, or 0."""

    op: str = ""
    status: int = 0
    has_left: bool = False
    refusal: TilingError | None = None
    is_cut_off: bool = False
    trace: str = ""

    def note_refusal(self, error: TilingError, cause: BaseException) -> None:
        # A copy, because a traceback would keep the request's body alive.
        self.refusal, self.is_cut_off = TilingError(error.code, error.errors), bool(self.status)
        if error.code == "internal_error":
            self.trace = "".join(traceback.format_exception(cause))

    def counted_status(self) -> int:
        """An answer that was cut off counts by its cause, not by the 200 that it began with."""
        if self.has_left:
            return _CLIENT_LEFT
        return problem_document(self.refusal)["status"] if self.refusal else self.status


def outcome_of(scope: Scope) -> Outcome:
    outcome: Outcome = scope[_OUTCOME]
    return outcome


class TelemetryMiddleware:
    def __init__(self, app: ASGIApp, metrics: Metrics) -> None:
        self._app, self._metrics = app, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        started = perf_counter()
        outcome = scope[_OUTCOME] = Outcome()

        def send_noting_status(message: Message) -> Awaitable[None]:
            outcome.status = outcome.status or message["status"]
            return send(message)

        await self._app(scope, receive, send_noting_status)
        route = scope["route"].path if "route" in scope else ""
        status = outcome.counted_status()
        self._metrics.count_request(route, outcome.op, status, perf_counter() - started)
        if outcome.has_left or outcome.refusal:
            place = {"client": address_of(scope.get("client")), "method": scope["method"]}
            _log_outcome(outcome, **place, route=route, op=outcome.op or None, status=status)
        return None


def address_of(client: tuple[str, int] | None) -> str | None:
    """Behind a proxy the client is from X-Forwarded-For, which can hold any text."""
    try:
        return client and str(ip_address(client[0].partition("%")[0]))
    except ValueError:
        return None


def _log_outcome(outcome: Outcome, **fields: object) -> None:
    if outcome.refusal is None:
        log_failure("client_left", **fields)
    elif outcome.trace:
        log_failure(
            "defect", logging.ERROR, **fields, code="internal_error", traceback=outcome.trace
        )
    else:
        event = "cut_off" if outcome.is_cut_off else "refused"
        pointers = [item["pointer"] for item in outcome.refusal.errors]
        log_failure(event, **fields, code=outcome.refusal.code, pointers=pointers)


def log_failure(event: str, level: int = logging.WARNING, /, **fields: Any) -> None:
    """Callers pass no header, query string or raw path: any of them could hold a token."""
    time = datetime.now(UTC).isoformat(timespec="milliseconds")
    record = {"time": time, "level": logging.getLevelName(level).lower(), "event": event, **fields}
    LOGGER.log(level, json.dumps(record))
