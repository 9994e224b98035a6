"""`tile()` in process: each engine, the attention scheduler, and the reduction's searches."""

import random
import statistics
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate
from typing import Any

from benchmarks.common import GROUPS, Case, accepted, alternate, at_most, heading, report
from tiling_core import tile

_ROWS = {
    **GROUPS,
    "elementwise family": "Elementwise",
    "reduction family": "Reductions",
    "FlashAttnMetadata": "FlashAttnMetadata",
}


def _microseconds(cases: Sequence[Case]) -> float:
    start = time.perf_counter()
    for case in cases:
        tile(case["op"], **case["request"])
    return 1e6 * (time.perf_counter() - start) / len(cases)


def engines(rounds: int) -> None:
    heading("tile(), with decoded: the mean over the accepted vectors")
    sides = [partial(_microseconds, accepted(file)) for file in _ROWS.values()]
    for name, times in zip(_ROWS, alternate(sides, rounds), strict=True):
        report(name, f"{min(times):.0f} us")


def _schedule(attrs: dict[str, Any], **lengths: list[int]) -> Case:
    inputs = {name: {"dtype": "int32", "value": value} for name, value in lengths.items()}
    attrs = {"num_heads_q": 32, "num_heads_kv": 8, "head_dim": 128, **attrs}
    request = {"platform": "Ascend950PR_9589", "inputs": inputs, "attrs": attrs}
    return {"op": "FlashAttnMetadata", "request": request}


def _prefill(scale: int) -> Case:
    tokens = 8192 * scale
    return _schedule(
        {"batch_size": 1, "max_seqlen_q": tokens, "max_seqlen_kv": tokens, "mask_mode": 3}
    )


def _ragged(scale: int) -> Case:
    lengths = random.Random(1).choices(range(1, 4001), k=16)
    totals = [0, *accumulate(scale * length for length in lengths)]
    attrs = {"mask_mode": 3, "layout_q": "TND", "layout_kv": "TND", "layout_out": "TND"}
    return _schedule(attrs, cu_seqlens_q=totals, cu_seqlens_kv=totals)


def _decode(scale: int) -> Case:
    lengths = [scale * length for length in random.Random(1).choices(range(1, 32001), k=64)]
    return _schedule(
        {"batch_size": 64, "max_seqlen_q": 1, "layout_kv": "PA_BBND"}, seqused_kv=lengths
    )


def scheduler(rounds: int) -> None:
    heading("FlashAttnMetadata (32 query and 8 KV heads) against tile() for FlashAttn's vectors")
    cases: dict[str, Callable[[int], Case]] = {
        "causal prefill, 1 x 8,192": _prefill,
        "16 ragged causal, up to 4,000": _ragged,
        "paged decode, 64 of up to 32,000": _decode,
    }
    for name, make in cases.items():
        # Many short rounds of about equal length, so that each side meets a quiet moment.
        lists = (accepted("FlashAttn")[:200], [make(1)] * 20, [make(10)] * 2)
        base, once, tenfold = map(
            min, alternate([partial(_microseconds, c) for c in lists], 10 * rounds)
        )
        at_most(name, once / base, 30, f"{once:.0f} us against {base:.0f} us")
        at_most("  with ten times the tokens", tenfold / once, 10, f"{tenfold:.0f} us")


def reductions(rounds: int) -> None:
    heading("The reduction's searches")
    sides = [partial(_microseconds, [case]) for case in accepted("Reductions")]
    times = [*map(min, alternate(sides, rounds))]
    slowest, median = max(times), statistics.median(times)
    at_most(
        "slowest vector over the median", slowest / median, 20, f"{slowest:.0f} us, {median:.0f} us"
    )
