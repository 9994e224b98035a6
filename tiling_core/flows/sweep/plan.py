"""Reading the body of a sweep: its platforms, variables and launches, and its size."""

import keyword
import math
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from tiling_core.flows.sweep.expressions import Parser, Point
from tiling_core.flows.sweep.launches import Launch, read_launch
from tiling_core.model.errors import TilingError, below, refusal, refuse
from tiling_core.model.pacing import checkpoint
from tiling_core.model.platforms import resolve_platform
from tiling_core.model.values import NON_FINITE
from tiling_core.model.wording import listed, quote
from tiling_core.request.form import (
    Check,
    check_form,
    check_id,
    check_integer,
    check_list,
    check_platform,
    check_record,
    check_string,
    mistyped,
)
from tiling_core.request.registry import find_operator
from tiling_core.request.resolve import resolve

MAX_VARIABLES = 16
MAX_RESULTS = 4096
CSV_HEAD = ("id", "op", "platform")
CSV_TAIL = ("tiling_key", "block_dim", "workspace", "balance", "error")

_NAME = re.compile(r"[A-Za-z]\w{0,31}", re.ASCII)
_RESERVED = {*keyword.kwlist, *NON_FINITE, *CSV_HEAD, *CSV_TAIL}


class Target(NamedTuple):
    """A platform as a request gives it, and its name with any overrides."""

    platform: object
    label: str


class Sweep(NamedTuple):
    """`progress` hears, now and then, how many more points are done."""

    targets: list[Target]
    variables: dict[str, Sequence[int]]
    launches: list[Launch]
    progress: Callable[[int], object] | None = None

    @property
    def size(self) -> int:
        """The points of all launches on all platforms."""
        return len(self.targets) * sum(
            math.prod(_count(self.variables[name]) for name in launch.variables)
            for launch in self.launches
        )

    def points(self, names: Sequence[str]) -> Iterator[Point]:
        """Go through every mix of these variables, the last fastest, holding none in memory."""
        if not names:
            yield {}
            return
        *outer, last = names
        for fixed in self.points(outer):
            for value in self.variables[last]:
                yield {**fixed, last: value}


def read_sweep(body: object, max_points: float = math.inf) -> Sweep:
    """Refuse a sweep that is ill formed or too large, before any of it is tiled."""
    fields = check_record(body, "", "a sweep", _FIELDS, required=("platforms", "launches"))
    targets, variables = fields["platforms"], fields.get("vars", {})
    for name in ("platforms", "launches"):
        if not fields[name]:
            raise refuse(f"/{name}", f"{name} is empty, but a sweep needs at least one")
    if (results := len(targets) * len(fields["launches"])) > MAX_RESULTS:
        message = (
            f"the launches and platforms make {results} results, but {MAX_RESULTS} is the most"
        )
        raise refuse("/launches", message, code="too_large")
    parser = Parser(variables)
    launches = [
        _read_launch(given, f"/launches/{index}", parser, targets[0])
        for index, given in enumerate(fields["launches"])
    ]
    sweep = Sweep(targets, variables, launches)
    if sweep.size > max_points:
        message = (
            f"the sweep has {quote(sweep.size)} points, but max_sweep_points is {max_points}; "
            "narrow a variable, give it a step, or split the sweep"
        )
        raise refuse("/vars", message, code="too_large")
    return sweep


def _count(values: Sequence[int]) -> int:
    # `len` overflows on a range of 2^63 values.
    return (values[-1] - values[0]) // values.step + 1 if isinstance(values, range) else len(values)


def _read_launch(given: Mapping[str, Any], pointer: str, parser: Parser, target: Target) -> Launch:
    checkpoint()
    try:
        op = find_operator(given["op"])
    except TilingError as error:
        raise error.moved(lambda _: f"{pointer}/op") from None
    try:
        launch = read_launch(given.get("id", op.name), op, given["request"], parser)
        _check_constants(launch, target)
    except TilingError as error:
        raise error.below(f"{pointer}/request") from None
    return launch


def _check_constants(launch: Launch, target: Target) -> None:
    """Refuse the faults of form, names and dtypes, which no variable and no platform can mend."""
    if launch.request.get("platform") is not None:
        message = 'a launch runs on each of the sweep\'s "platforms", so leave this one out'
        raise refuse("/platform", message)
    stand_ins = [hole.stand_in for hole in launch.holes]
    call = resolve(launch.op, check_form(launch.with_holes(target.platform, stand_ins)))
    if faults := [
        fault
        for fault in call.faults
        if fault.code == "invalid_request" and not _may_blame_a_stand_in(launch, fault.pointer)
    ]:
        raise refusal(*faults)


def _may_blame_a_stand_in(launch: Launch, pointer: str) -> bool:
    """A hole's 1 may be no legal choice, or leave a value at odds with its tensor's shape."""
    return launch.varies_at(pointer) and (
        pointer.startswith("/attrs/") or pointer.endswith("/value")
    )


def _check_target(given: object, pointer: str) -> Target:
    platform = check_platform(given, pointer)
    try:
        name = resolve_platform(platform).name
    except TilingError as error:
        raise error.moved(lambda inner: pointer + inner.removeprefix("/platform")) from None
    overrides = [] if isinstance(platform, str) else [k for k in platform if k != "name"]
    changes = ", ".join(f"{figure} {platform[figure]}" for figure in overrides)
    return Target(platform, f"{name} ({changes})" if changes else name)


def _check_variables(given: object, pointer: str) -> dict[str, Sequence[int]]:
    if not isinstance(given, Mapping):
        raise mistyped(given, pointer, 'an object by name, such as {"T": {"from": 1, "to": 64}}')
    if len(given) > MAX_VARIABLES:
        raise refuse(pointer, f"there are {len(given)} variables, but {MAX_VARIABLES} is the most")
    for name in given:
        if not isinstance(name, str) or not _NAME.fullmatch(name) or name in _RESERVED:
            taken = listed((*CSV_HEAD, *CSV_TAIL, "inf", "nan", "a keyword of Python"))
            rule = f"a letter, then up to 31 letters, digits or underscores, and not {taken}"
            raise refuse(below(pointer, name), f"a variable is named {quote(name)}; use {rule}")
    return {name: _check_values(values, f"{pointer}/{name}") for name, values in given.items()}


def _check_values(given: object, pointer: str) -> Sequence[int]:
    if not isinstance(given, Mapping):
        wanted = 'a list of integers, or a range such as {"from": 1, "to": 64}'
        if values := check_list(given, pointer, check_integer, wanted):
            return values
        raise refuse(pointer, "the list is empty, but a variable needs at least one value")
    span = check_record(given, pointer, "a range", _RANGE, required=("from", "to"))
    if span["to"] < span["from"]:
        message = f'"to" is {span["to"]}, but must be at least "from", which is {span["from"]}'
        raise refuse(f"{pointer}/to", message)
    return range(span["from"], span["to"] + 1, span.get("step", 1))


def _check_launch(given: object, pointer: str) -> dict[str, Any]:
    return check_record(given, pointer, "a launch", _LAUNCH, required=("op", "request"))


def _check_request(given: object, pointer: str) -> object:
    if not isinstance(given, Mapping):
        raise mistyped(given, pointer, "a request without its platform")
    return given


_RANGE: dict[str, Check[Any]] = {
    "from": check_integer,
    "to": check_integer,
    "step": lambda given, pointer: check_integer(given, pointer, low=1),
}
_LAUNCH: dict[str, Check[Any]] = {"id": check_id, "op": check_string, "request": _check_request}
_FIELDS: dict[str, Check[Any]] = {
    "platforms": lambda given, pointer: check_list(
        given, pointer, _check_target, "a list of parts"
    ),
    "vars": _check_variables,
    "launches": lambda given, pointer: check_list(given, pointer, _check_launch, "a list"),
}
