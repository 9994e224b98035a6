"""Today's code against the first release, which is unpacked from git beside it."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.common import ROOT, Case, accepted, alternate, at_least, at_most, heading, ratio

_COMMIT = "6360c4e"
_PART = 200
_FAMILIES = (
    "DiagFlat", "LinSpace", "Addr", "FlashAttn", "FlashAttnMetadata", "Broadcast", "Elementwise",
    "Reductions",
)  # fmt: skip

# Reads lists of cases from a file, and times the list that each line of its input names.
_TIMER = """
import json, sys, time
from tiling_core import tile
lists = json.load(open(sys.argv[1]))
for name in sys.stdin:
    start = time.process_time()
    for case in lists[name.strip()]:
        tile(case["op"], **case["request"])
    print(time.process_time() - start, flush=True)
"""
_COMMAND = "from app.cli import main; main()"


@contextmanager
def _first_release() -> Iterator[Path]:
    with tempfile.TemporaryDirectory() as folder:
        archive = subprocess.check_output(["git", "archive", _COMMIT], cwd=ROOT)
        subprocess.run(["tar", "x"], input=archive, cwd=folder, check=True)
        yield Path(folder)


def _python(folder: Path, *arguments: str) -> "subprocess.Popen[str]":
    """Start Python with this copy of the project first on its path."""
    environment = {k: v for k, v in os.environ.items() if k != "PYTHONDONTWRITEBYTECODE"}
    return subprocess.Popen(
        [sys.executable, "-c", *arguments],
        cwd=folder,
        env=environment,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    )


def _seconds(timer: "subprocess.Popen[str]", name: str) -> float:
    assert timer.stdin
    assert timer.stdout
    print(name, file=timer.stdin, flush=True)
    return float(timer.stdout.readline())


def _first_cases(first: Path) -> dict[str, list[Case]]:
    with _python(first, _COMMAND, "ops") as listing:
        names = {op["name"] for op in json.loads(listing.communicate()[0])["ops"]}
    lists = {name: [case for case in accepted(name) if case["op"] in names] for name in _FAMILIES}
    lists["Broadcast"] = [case for case in lists["Broadcast"] if case["op"] != "Addr"]
    return lists


def _in_parts(name: str, cases: list[Case]) -> dict[str, list[Case]]:
    """The sides take turns after each short part, so that both meet the same drift."""
    return {f"{name} {n}": cases[n : n + _PART] for n in range(0, len(cases), _PART)}


def tile_speed(rounds: int) -> None:
    heading(f"tile() on the first release's accepted vectors: its time at {_COMMIT} over today's")
    with ExitStack() as stack:
        first = stack.enter_context(_first_release())
        lists, file = _first_cases(first), first / "cases.json"
        parts = {name: _in_parts(name, cases) for name, cases in lists.items()}
        file.write_text(json.dumps({key: c for part in parts.values() for key, c in part.items()}))
        timers = [stack.enter_context(_python(copy, _TIMER, str(file))) for copy in (first, ROOT)]
        then = now = np.zeros(rounds)
        for name, cases in lists.items():
            sides = [partial(_seconds, timer, key) for key in parts[name] for timer in timers]
            times = np.array(alternate(sides, rounds))
            old, new = times[::2].sum(axis=0), times[1::2].sum(axis=0)
            before, after = (1e6 * median(each) / len(cases) for each in (old, new))
            at_least(name, ratio(old, new), 1, f"{after:.0f} us against {before:.0f} us")
            then, now = then + old, now + new
        at_least("all of them", ratio(then, now), 1.5)


def command_speed(rounds: int) -> None:
    request = json.dumps(accepted("DiagFlat")[0]["request"])

    def seconds(folder: Path) -> float:
        start = time.perf_counter()
        with _python(folder, _COMMAND, "tile", "DiagFlat", "-") as command:
            if "tiling_key" not in command.communicate(request)[0]:
                raise RuntimeError("the command gave no tiling")
        return time.perf_counter() - start

    heading("ascend-tiling tile, as a whole process")
    with _first_release() as first:
        old, new = alternate([partial(seconds, first), partial(seconds, ROOT)], rounds)
    detail = f"{median(new):.2f} s against {median(old):.2f} s"
    at_most(f"its time over that at {_COMMIT}", ratio(new, old), 1, detail)
