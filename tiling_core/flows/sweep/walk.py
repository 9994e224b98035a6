"""Tiling every point of a sweep, one at a time."""

from collections.abc import Iterator
from typing import NamedTuple

from tiling_core.flows.sweep.expressions import Point
from tiling_core.flows.sweep.launches import Launch, PointTiler
from tiling_core.flows.sweep.plan import Sweep, Target
from tiling_core.model.errors import TilingError
from tiling_core.model.pacing import checkpoint
from tiling_core.request.pipeline import Tiling

_POINTS_IN_A_REPORT = 256

Outcomes = Iterator[tuple[Point, Tiling | TilingError]]


class Walk(NamedTuple):
    """One launch on one platform. Its points are tiled as `outcomes` is read."""

    launch: Launch
    target: Target
    outcomes: Outcomes


def walk(sweep: Sweep) -> list[Walk]:
    """Refuse a launch that is wrong whatever the variables are, and then give the walks."""
    for index, launch in enumerate(sweep.launches):
        if error := _wrong_everywhere(sweep, launch):
            raise error.below(f"/launches/{index}/request")
    return [
        Walk(launch, target, _outcomes(sweep, launch, target))
        for launch in sweep.launches
        for target in sweep.targets
    ]


def _outcomes(sweep: Sweep, launch: Launch, target: Target) -> Outcomes:
    tile = PointTiler(launch, target.platform).tile
    done = 0
    for done, point in enumerate(sweep.points(launch.variables), 1):
        # A point may be refused before its tiling starts.
        checkpoint()
        outcome: Tiling | TilingError
        try:
            outcome = tile(point)
        except TilingError as error:
            outcome = error
        yield point, outcome
        if sweep.progress and done % _POINTS_IN_A_REPORT == 0:
            sweep.progress(_POINTS_IN_A_REPORT)
    if sweep.progress:
        sweep.progress(done % _POINTS_IN_A_REPORT)


def _wrong_everywhere(sweep: Sweep, launch: Launch) -> TilingError | None:
    """Find a broken rule that every point on every platform blames on one constant part.

    This nearly always ends at the first point.
    """
    first: TilingError | None = None
    for target in sweep.targets:
        for _, outcome in _outcomes(sweep._replace(progress=None), launch, target):
            if not isinstance(outcome, TilingError) or outcome.code != "invalid_request":
                return None
            first, pointer = first or outcome, outcome.errors[0]["pointer"]
            if pointer != first.errors[0]["pointer"] or not _is_constant(launch, pointer):
                return None
    return first


def _is_constant(launch: Launch, pointer: str) -> bool:
    return pointer.count("/") > 1 and not (
        pointer.startswith("/platform") or launch.varies_at(pointer)
    )
