"""A sweep's answer: where each key, refusal and warning occurs, and the largest workspace."""

from collections.abc import Sequence
from typing import Any

from tiling_core.flows.sweep.expressions import Point
from tiling_core.flows.sweep.plan import Sweep
from tiling_core.flows.sweep.walk import Walk, walk
from tiling_core.model.errors import TilingError
from tiling_core.model.long_answers import gather

MAX_RANGES = 200

Summary = dict[str, Any]


class _Tally:
    """The points that have one thing in common, as runs of the last variable."""

    def __init__(self, **facts: object) -> None:
        self._facts = facts
        self._points = self._runs = 0
        self._previous = -1
        self._ranges: list[list[Point]] = []

    def add(self, index: int, point: Point, row_length: int) -> None:
        """`index` counts the walk's points, and the last variable has `row_length` values."""
        if index == self._previous:
            return
        self._points += 1
        if index != self._previous + 1 or index % row_length == 0:
            self._runs += 1
            if self._runs <= MAX_RANGES:
                self._ranges.append([point, point])
        elif self._runs <= MAX_RANGES:
            self._ranges[-1][1] = point
        self._previous = index

    def entry(self, variables: Sequence[str]) -> Summary:
        ranges = [
            {**first, **{name: [first[name], last[name]] for name in variables[-1:]}}
            for first, last in self._ranges
        ]
        more = {"more_ranges": self._runs - MAX_RANGES} if self._runs > MAX_RANGES else {}
        return {**self._facts, "points": self._points, "ranges": ranges, **more}


def summarise(sweep: Sweep) -> Summary:
    results = (_result(sweep, each) for each in walk(sweep))
    way_out = "split the sweep, or ask for the format csv"
    return {"results": gather(results, "results", "/launches", way_out)}


def _result(sweep: Sweep, each: Walk) -> Summary:
    names = each.launch.variables
    row_length = len(sweep.variables[names[-1]]) if names else 1
    keys: dict[int | None, _Tally] = {}
    refused: dict[tuple[str, str], _Tally] = {}
    warnings: dict[str, _Tally] = {}
    largest: Summary | None = None
    index = 0
    for index, (point, outcome) in enumerate(each.outcomes):
        if isinstance(outcome, TilingError):
            fault = outcome.errors[0]
            if (cause := (outcome.code, fault["pointer"])) not in refused:
                refused[cause] = _Tally(code=cause[0], pointer=cause[1], message=fault["message"])
            refused[cause].add(index, point, row_length)
            continue
        key, fields = outcome.launch.key or (None, {})
        if key not in keys:
            keys[key] = _Tally(tiling_key=key, key_fields=fields)
        keys[key].add(index, point, row_length)
        for warning in outcome.call.warnings:
            if warning["code"] not in warnings:
                warnings[warning["code"]] = _Tally(**warning)
            warnings[warning["code"]].add(index, point, row_length)
        workspace = sum(outcome.launch.workspaces)
        if largest is None or workspace > largest["bytes"]:
            largest = {"bytes": workspace, "at": point}
    return {
        "id": each.launch.id,
        "op": each.launch.op.name,
        "platform": each.target.label,
        "points": index + 1,
        "keys": [keys[key].entry(names) for key in sorted(keys, key=lambda key: key or 0)],
        "refused": [tally.entry(names) for tally in refused.values()],
        "warnings": [tally.entry(names) for tally in warnings.values()],
        "max_workspace": largest,
    }
