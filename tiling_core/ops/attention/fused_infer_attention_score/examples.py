"""Calls as vllm-ascend makes them, and how to get from those to one's own."""

from collections.abc import Sequence
from itertools import accumulate

from tiling_core.declare.examples import A2_PART, A5_PART, Request, constant, request, tensor

NOTES = """\
To get from an example to your own call, take `Nq` query heads, `Nkv` KV heads, the head size `D`,
and for each of `B` sequences its new tokens `q` and all its tokens `kv`, the new ones included.

| | Prefill | Chunked prefill, paged decode | MLA decode |
|---|---|---|---|
| `input_layout` | `TND` | `TND` | `BNSD_NBSD` |
| `query` | `[sum of q, Nq, D]` | `[sum of q, Nq, D]` | `[B, Nq, 1, 512]` |
| `key`, `value` | `[sum of kv, Nkv, D]` | `[pages, Bs, Nkv * D]` | `[pages, 1, Bs, 512]` |
| `actual_seq_lengths` | running totals of `q` | running totals of `q` | left out |
| `actual_seq_lengths_kv` | running totals of `kv` | **plain** `kv` | plain `kv` |
| `block_table` | left out | `[B, pages of the longest or more]` | the same |
| mask | `[2048, 2048]`, `sparse_mode` 3 | the same | none |

Set `num_heads` to `Nq`, `num_key_value_heads` to `Nkv`, `scale` to `1 / sqrt(D)`, and `block_size`
to `Bs`, the tokens in a page. Running totals have no leading 0. MLA's rope tensors have the shapes
of `query` and `key`, with heads of 64.

- `inner_precise` defaults to 1, but torch_npu passes 0, and on A2 and A3 it steers the route.
- Length tensors with a `shape` and no `value` ask what a graph capture asks: the workspace size.
- Quantisation, position bias, padding, shared prefixes and lists of caches are not covered; nor,
  on A2 and A3, are empty tensors and the few calls that go to the older tilers.
- A schedule has at most 2^18 rows of query lines, counting one KV head of each sequence.
"""

_DTYPE = "bfloat16"
_PAGE, _PAGES, _TABLE_COLUMNS = 128, 2048, 256
_HEADS, _KV_HEADS, _HEAD_SIZE = 32, 8, 128


def _qwen(part: str, queries: Sequence[int], cached: Sequence[int] = ()) -> Request:
    """Without `cached`, which has each sequence's whole length, there is no paging."""
    totals = constant("int64", [*accumulate(queries)])
    inputs = {
        "query": tensor(_DTYPE, sum(queries), _HEADS, _HEAD_SIZE),
        "key": tensor(_DTYPE, sum(queries), _KV_HEADS, _HEAD_SIZE),
        "value": tensor(_DTYPE, sum(queries), _KV_HEADS, _HEAD_SIZE),
        "atten_mask": tensor("int8", 2048, 2048),
        "actual_seq_lengths": totals,
        "actual_seq_lengths_kv": constant("int64", [*(cached or accumulate(queries))]),
    }
    if cached:
        inputs["key"] = tensor(_DTYPE, _PAGES, _PAGE, _KV_HEADS * _HEAD_SIZE)
        inputs["value"] = tensor(_DTYPE, _PAGES, _PAGE, _KV_HEADS * _HEAD_SIZE)
        inputs["block_table"] = tensor("int32", len(cached), _TABLE_COLUMNS)
    return request(
        part,
        inputs,
        num_heads=_HEADS,
        num_key_value_heads=_KV_HEADS,
        input_layout="TND",
        scale=_HEAD_SIZE**-0.5,
        sparse_mode=3,
        inner_precise=0,
        **({"block_size": _PAGE} if cached else {}),
    )


def _deepseek(part: str, cached: Sequence[int]) -> Request:
    batch, heads = len(cached), 128
    inputs = {
        "query": tensor(_DTYPE, batch, heads, 1, 512),
        "key": tensor(_DTYPE, _PAGES, 1, _PAGE, 512),
        "value": tensor(_DTYPE, _PAGES, 1, _PAGE, 512),
        "query_rope": tensor(_DTYPE, batch, heads, 1, 64),
        "key_rope": tensor(_DTYPE, _PAGES, 1, _PAGE, 64),
        "actual_seq_lengths_kv": constant("int64", [*cached]),
        "block_table": tensor("int32", batch, _TABLE_COLUMNS),
    }
    return request(
        part,
        inputs,
        num_heads=heads,
        num_key_value_heads=1,
        input_layout="BNSD_NBSD",
        scale=192**-0.5,
        inner_precise=0,
        block_size=_PAGE,
    )


def _calls(part: str) -> dict[str, Request]:
    return {
        "Qwen3-8B prefill": _qwen(part, [1000, 300]),
        "Qwen3-8B chunked prefill": _qwen(part, [1, 1, 510], cached=[1800, 640, 2558]),
        "Qwen3-8B paged decode": _qwen(part, [1, 1, 1, 1], cached=[3500, 900, 2500, 130]),
        "DeepSeek-V3 MLA decode": _deepseek(part, cached=[4096, 900, 2500, 130]),
    }


EXAMPLES = {
    f"{title} on {part}": call
    for part in (A2_PART, A5_PART)
    for title, call in _calls(part).items()
}
