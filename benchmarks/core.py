"""`tile()` in process: how the schedulers grow, and the searches' slowest cases."""

import random
import time
from collections.abc import Callable, Sequence
from functools import partial
from itertools import accumulate
from statistics import median
from typing import Any

from benchmarks.common import Case, accepted, alternate, at_most, heading, ratio
from tiling_core import tile
from tiling_core.declare.examples import A2_PART, A5_PART, constant, request, tensor

_SEARCHES = {
    "Reductions": 20,
    **dict.fromkeys(("CubeTiling", "MatMulV3", "BatchMatMulV3", "TransposeBatchMatMul"), 100),
    **dict.fromkeys(("GroupedMatmul", "QuantBatchMatmulV3"), 100),
}


def _microseconds(cases: Sequence[Case]) -> float:
    start = time.perf_counter()
    for case in cases:
        tile(case["op"], **case["request"])
    return 1e6 * (time.perf_counter() - start) / len(cases)


def _schedule(attrs: dict[str, Any], **lengths: list[int]) -> Case:
    inputs = {name: {"dtype": "int32", "value": value} for name, value in lengths.items()}
    attrs = {"num_heads_q": 32, "num_heads_kv": 8, "head_dim": 128, **attrs}
    return {"op": "FlashAttnMetadata", "request": request(A5_PART, inputs, **attrs)}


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
        # Many short rounds of about equal length, so that the sides meet the same drift.
        lists = (accepted("FlashAttn")[:200], [make(1)] * 20, [make(10)] * 2)
        base, once, tenfold = alternate([partial(_microseconds, c) for c in lists], 10 * rounds)
        detail = f"{median(once):.0f} us against {median(base):.0f} us"
        at_most(name, ratio(once, base), 30, detail)
        detail = f"{median(tenfold):.0f} us"
        at_most("  with ten times the tokens", ratio(tenfold, once), 10, detail)


def _serving(platform: str, sequences: int, new: int, cached: int) -> Case:
    """Give a paged call of FusedInferAttentionScore, with Qwen3-8B's heads."""
    cache = tensor("bfloat16", 65536, 128, 1024)
    inputs = {
        "query": tensor("bfloat16", sequences * new, 32, 128),
        "key": cache,
        "value": cache,
        "atten_mask": tensor("int8", 2048, 2048),
        "actual_seq_lengths": constant("int64", [new * n for n in range(1, sequences + 1)]),
        "actual_seq_lengths_kv": constant("int64", [new + cached] * sequences),
        "block_table": tensor("int32", sequences, 1024),
    }
    attrs = {"num_heads": 32, "num_key_value_heads": 8, "input_layout": "TND", "sparse_mode": 3}
    call = request(platform, inputs, **attrs, inner_precise=0, block_size=128)
    return {"op": "FusedInferAttentionScore", "request": call}


def attention(rounds: int) -> None:
    heading("FusedInferAttentionScore: the time for ten times the size")
    for part in (A2_PART, A5_PART):
        for name, small, large in (
            ("tokens, from 8,192", (1, 8192, 0), (1, 81920, 0)),
            ("sequences, from 64", (64, 1, 2000), (640, 1, 2000)),
        ):
            lists = ([_serving(part, *small)] * 20, [_serving(part, *large)] * 2)
            sides = [partial(_microseconds, cases) for cases in lists]
            once, tenfold = alternate(sides, 10 * rounds)
            at_most(f"{part}: {name}", ratio(tenfold, once), 10, f"{median(tenfold):.0f} us")


def searches(rounds: int) -> None:
    heading("The searches: the slowest accepted vector over the median")
    for name, most in _SEARCHES.items():
        times = [
            *map(min, alternate([partial(_microseconds, [c]) for c in accepted(name)], rounds))
        ]
        slowest, usual = max(times), median(times)
        at_most(name, slowest / usual, most, f"{slowest:.0f} us against {usual:.0f} us")
