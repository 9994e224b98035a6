"""The requests that are measured, and how results are taken and shown."""

import gzip
import json
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from pathlib import Path
from statistics import median
from typing import Any

from tiling_core.request.registry import all_operators

ROOT = Path(__file__).parent.parent
Case = dict[str, Any]

# The operators behind each row of the HTTP figures; a group's title stands for its operators.
GROUPS = {
    "DiagFlat": "DiagFlat",
    "LinSpace": "LinSpace",
    "Addr": "Addr",
    "FlashAttn": "FlashAttn",
    "broadcast family": "Broadcast",
}


@cache
def accepted(*names: str) -> list[Case]:
    """Give the operator and request of each accepted vector of these operators or groups."""
    found = []
    for op in all_operators():
        if op.name in names or op.group.title in names:
            with gzip.open(ROOT / f"tests/vectors/{op.name}.jsonl.gz", "rt") as lines:
                found += [
                    {"op": op.name, "request": case["request"]}
                    for case in map(json.loads, lines)
                    if not case["expect"].keys() & {"refused", "may_decline"}
                ]
    return found


def alternate(sides: Sequence[Callable[[], float]], rounds: int) -> list[list[float]]:
    """Measure each side in turn, round after round, so that drift reaches all of them alike."""
    results = [[side() for side in sides] for _ in range(rounds)]
    return [list(column) for column in zip(*results, strict=True)]


def ratio(tops: Iterable[float], bottoms: Iterable[float]) -> float:
    """Give the median of the rounds' ratios. A ratio of two bests would go by one lucky moment."""
    return median(top / bottom for top, bottom in zip(tops, bottoms, strict=True))


def heading(title: str) -> None:
    print(f"\n{title}", flush=True)


def report(what: str, figure: str, detail: str = "") -> None:
    print(f"  {what:<44}{figure:>12}  {detail}".rstrip(), flush=True)


def at_least(what: str, value: float, target: float, detail: str = "") -> None:
    verdict = "met" if value >= target else "MISSED"
    report(what, f"{value:.2f} x", f"at least {target:g}: {verdict}. {detail}")


def at_most(what: str, value: float, target: float, detail: str = "", unit: str = "x") -> None:
    verdict = "met" if value <= target else "MISSED"
    report(what, f"{value:.3g} {unit}", f"at most {target:g}: {verdict}. {detail}")
