"""A launch of a sweep: a request with holes, resolved once and filled in at each point."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

from tiling_core.declare.call import Call
from tiling_core.declare.examples import Request
from tiling_core.declare.operator import Operator
from tiling_core.flows.sweep.expressions import Expression, Parser, Point
from tiling_core.model.errors import TilingError, below, refuse
from tiling_core.model.values import NON_FINITE
from tiling_core.model.wording import quote
from tiling_core.request.attrs import read_attr
from tiling_core.request.form import check_integer, check_record
from tiling_core.request.pipeline import Tiling, run, run_call
from tiling_core.request.resolve import resolve
from tiling_core.request.tensors import read_list, read_tensor

MAX_PROGRESSION = 65536
MAX_PROGRESSIONS_IN_A_LAUNCH = 10

_Fill = Callable[[Point], Any]


class Hole(NamedTuple):
    """A tensor, list or attribute that depends on the point. `stand_in` has its form alone."""

    side: str
    name: str
    fill: _Fill
    stand_in: Any


@dataclass(frozen=True)
class Launch:
    """`variables` are those that its holes use, in the sweep's order."""

    id: str | int
    op: Operator
    request: Request
    holes: list[Hole]
    variables: list[str]

    def with_holes(self, platform: object, values: list[Any]) -> Request:
        request = {**self.request, "platform": platform}
        for hole, value in zip(self.holes, values, strict=True):
            request[hole.side] = {**request[hole.side], hole.name: value}
        return request

    def varies_at(self, pointer: str) -> bool:
        return any(f"{pointer}/".startswith(f"/{h.side}/{h.name}/") for h in self.holes)


class PointTiler:
    """Tiles one launch on one platform, point after point."""

    def __init__(self, launch: Launch, platform: object) -> None:
        self._launch, self._platform = launch, platform
        self._resolved: Call | None = None
        # Whether such a tensor is present at all depends on its shape.
        droppable = launch.op.signature.droppable_inputs
        self._can_reuse = not any(h.side == "inputs" and h.name in droppable for h in launch.holes)

    def tile(self, point: Point) -> Tiling:
        launch = self._launch
        values = [hole.fill(point) for hole in launch.holes]
        if self._resolved is None and self._can_reuse:
            call = resolve(launch.op, launch.with_holes(self._platform, values))
            self._resolved = None if call.faults else call
        if self._resolved and (refilled := self._refilled(self._resolved, values)):
            return run_call(launch.op, refilled)
        return run(launch.op, launch.with_holes(self._platform, values))

    def _refilled(self, resolved: Call, values: list[Any]) -> Call | None:
        """Give None where a figure cannot be read, so that the whole path words the refusal."""
        op, call = self._launch.op, resolved.copy()
        try:
            for (side, name, _, _), value in zip(self._launch.holes, values, strict=True):
                if side == "attrs":
                    call.attrs[name] = read_attr(*op.signature.attrs_by_name[name], value)
                else:
                    _refill_port(op, call, side, name, value)
        except TilingError:
            return None
        return call


def _refill_port(op: Operator, call: Call, side: str, name: str, value: Any) -> None:
    if side == "outputs" and call.outputs:
        ports, tensors, lists = op.signature.output_ports, call.outputs, call.output_lists
    else:
        ports, tensors, lists = op.signature.input_ports, call.inputs, call.lists
    port, pointer = ports[name]
    if port.many:
        lists[name] = read_list(op, port, pointer, value)
        tensors[name] = lists[name][0]
    else:
        tensors[name] = read_tensor(op, port, pointer, value)


def read_launch(launch_id: str | int, op: Operator, request: Request, parser: Parser) -> Launch:
    """Find the holes of a request. What is ill formed is left for the check of form to word."""
    finder, holes = _Finder(parser), []
    for side in ("inputs", "outputs", "attrs"):
        given = request.get(side)
        for name, value in given.items() if isinstance(given, Mapping) else ():
            pointer = below(f"/{side}", name)
            if side != "attrs":
                found = finder.in_port(value, pointer)
            elif name in op.signature.attrs_by_name:
                found = finder.in_attr(op.signature.attrs_by_name[name][0].type, value, pointer)
            else:
                continue
            if found:
                holes.append(Hole(side, name, *found))
    return Launch(launch_id, op, request, holes, [n for n in parser.variables if n in finder.used])


class _Found(NamedTuple):
    fill: _Fill
    stand_in: Any


class _Finder:
    """Each method gives how to fill a part of a request, or None if that part is constant."""

    def __init__(self, parser: Parser) -> None:
        self._parser = parser
        self._progressions = 0
        self.used: set[str] = set()

    def in_port(self, given: Any, pointer: str) -> _Found | None:
        if isinstance(given, list | tuple):
            return self._in_items(given, pointer, self._in_tensor)
        return self._in_tensor(given, pointer)

    def in_attr(self, kind: str, given: Any, pointer: str) -> _Found | None:
        if kind == "int":
            return self._in_number(given, pointer)
        return self._in_value(given, pointer) if kind in ("list_int", "list_float") else None

    def _in_tensor(self, given: Any, pointer: str) -> _Found | None:
        if not isinstance(given, Mapping):
            return None
        parts = {
            "shape": self._in_items(given.get("shape"), f"{pointer}/shape"),
            "storage_shape": self._in_items(given.get("storage_shape"), f"{pointer}/storage_shape"),
            "value": self._in_value(given.get("value"), f"{pointer}/value"),
        }
        found = {name: part for name, part in parts.items() if part}
        if not found:
            return None
        fills = [(name, part.fill) for name, part in found.items()]

        def fill(point: Point) -> dict[str, Any]:
            tensor = {**given}
            for name, fill_part in fills:
                tensor[name] = fill_part(point)
            return tensor

        return _Found(fill, {**given, **{name: part.stand_in for name, part in found.items()}})

    def _in_value(self, given: Any, pointer: str) -> _Found | None:
        if isinstance(given, Mapping):
            return self._progression(given, pointer)
        return self._in_number(given, pointer) or self._in_items(given, pointer)

    def _in_items(
        self, given: Any, pointer: str, find: Callable[[Any, str], _Found | None] | None = None
    ) -> _Found | None:
        if not isinstance(given, list | tuple):
            return None
        find, stand_in, fills = find or self._in_number, [*given], []
        for index, item in enumerate(given):
            if found := find(item, f"{pointer}/{index}"):
                stand_in[index] = found.stand_in
                fills.append((index, found.fill))

        def fill(point: Point) -> list[Any]:
            items = [*given]
            for index, fill_item in fills:
                items[index] = fill_item(point)
            return items

        return _Found(fill, stand_in) if fills else None

    def _in_number(self, given: Any, pointer: str) -> _Found | None:
        if not isinstance(given, str) or given in NON_FINITE:
            return None
        return _Found(self._expression(given, pointer).evaluate, 1)

    def _expression(self, given: Any, pointer: str) -> Expression:
        text = given if isinstance(given, str) else str(check_integer(given, pointer))
        expression = self._parser.parse(text, pointer)
        self.used |= expression.variables
        return expression

    def _progression(self, given: Mapping[str, Any], pointer: str) -> _Found:
        self._progressions += 1
        if self._progressions > MAX_PROGRESSIONS_IN_A_LAUNCH:
            message = (
                f"with this one the launch has {self._progressions} progressions, but "
                f"{MAX_PROGRESSIONS_IN_A_LAUNCH} is the most"
            )
            raise refuse(pointer, message, code="too_large")
        checks = dict.fromkeys(("count", "start", "step"), self._expression)
        fields = check_record(given, pointer, "a progression", checks, ("count", "start"))
        fields.setdefault("step", self._expression(0, pointer))

        def fill(point: Point) -> list[int]:
            count, start, step = (fields[name].evaluate(point) for name in checks)
            if not 0 <= count <= MAX_PROGRESSION:
                message = f"count is {quote(count)}, but must be from 0 to {MAX_PROGRESSION}"
                raise refuse(f"{pointer}/count", message)
            check_integer(start, f"{pointer}/start")
            check_integer(step, f"{pointer}/step")
            return [*range(start, start + count * step, step)] if step else [start] * count

        return _Found(fill, [1])
