"""Reading the layout, the ranks and the heads, on which every other rule rests."""

from tiling_core.declare.call import Call
from tiling_core.engines.named_axes import LAYOUTS, Layout, Sizes, wrong_rank
from tiling_core.model.errors import Fault
from tiling_core.model.tensors import Tensor, show_shape
from tiling_core.model.wording import listed, quote
from tiling_core.ops.attention._flash.attrs import is_given, nearest_divisors
from tiling_core.ops.attention.fused_infer_attention_score.problem import (
    JOINED_SIZES,
    LATENT_SIZE,
    Frame,
    Heads,
    InputLayout,
)

PLAIN = ("BSH", "BSND", "BNSD", "TND")
TRANSPOSING = ("NTD", "NTD_TND", "BNSD_BSND", "BSND_BNSD", "BSH_BNSD")
HEAD_MAJOR = ("TND_NTD", "BNSD_NBSD", "BSND_NBSD", "BSH_NBSD")
CACHES_BY_RANK = {3: LAYOUTS["PA_BBH"], 4: LAYOUTS["PA_BNBD"], 5: LAYOUTS["PA_NZ"]}
# No rule that waits for a readable request looks at these.
_ASIDES = frozenset(
    {"/attrs/", "/attrs/scale", "/outputs/", "/outputs/attention_out", "/outputs/softmax_lse"}
)


def _parsed(name: str) -> InputLayout:
    query, _, output = name.partition("_")
    return InputLayout(name, LAYOUTS[query], LAYOUTS[output or query], packed="T" in query)


_INPUT_LAYOUTS = {name: _parsed(name) for name in (*PLAIN, *TRANSPOSING, *HEAD_MAJOR)}


def is_readable(call: Call) -> bool:
    return call.unread <= _ASIDES


def read_layout(call: Call) -> InputLayout | None:
    name = call.attrs.get("input_layout")
    if name is not None and name not in _INPUT_LAYOUTS:
        hint = "; case matters" if name.upper() in _INPUT_LAYOUTS else ""
        message = f"input_layout is {quote(name)}, but must be {listed(_INPUT_LAYOUTS)}{hint}"
        call.faults.append(Fault("/attrs/input_layout", message, [*_INPUT_LAYOUTS]))
    return _INPUT_LAYOUTS.get(name or "")


def read_frame(call: Call, layout: InputLayout | None, any_key_rank: bool = False) -> Frame | None:
    inputs = call.inputs
    if not (layout and "query" in inputs and "key" in inputs and "value" in inputs):
        return None
    query, key, value = inputs["query"], inputs["key"], inputs["value"]
    table, paged = inputs.get("block_table"), is_given(call, "block_table")
    cache = CACHES_BY_RANK.get(len(key.shape)) if paged else layout.query
    rank, faults = len(cache.axes) if cache else 0, []
    if len(query.shape) != len(layout.query.axes):
        faults.append(_query_rank_fault(query, layout))
    if cache is None:
        faults.append(_cache_rank_fault(key))
    elif len(key.shape) != rank and not any_key_rank:
        faults.append(_unpaged_rank_fault(key, layout))
    if cache and len(value.shape) != rank:
        faults.append(wrong_rank(value, cache) if paged else _unpaged_rank_fault(value, layout))
    if cache is None or faults:
        call.faults += faults
        return None
    axes = layout.query.read(query.shape)
    key_axes = cache.read(key.shape) if len(key.shape) == rank else {}
    page = call.attrs.get("block_size", 0) if paged else 0
    return Frame(layout, cache, axes, key_axes, query, key, value, table, paged, page)


def _query_rank_fault(query: Tensor, layout: InputLayout) -> Fault:
    fitting = [name for name in PLAIN if len(LAYOUTS[name].axes) == len(query.shape)]
    way_out = f"; a query of this rank suits {listed(fitting)}" if fitting else ""
    return wrong_rank(query, layout.query, f" under input_layout {layout.name}{way_out}")


def _unpaged_rank_fault(tensor: Tensor, layout: InputLayout) -> Fault:
    way_out = "; if it is a paged cache, add block_table" if len(tensor.shape) > 2 else ""
    return wrong_rank(tensor, layout.query, f" under input_layout {layout.name}{way_out}")


def _cache_rank_fault(key: Tensor) -> Fault:
    message = (
        f"{key.name} is {show_shape(key.shape)}, but with block_table it is a paged cache: "
        f"{listed(CACHES_BY_RANK.values())}, with Bn pages of Bs tokens"
    )
    return Fault(f"{key.pointer}/shape", message)


def read_heads(call: Call, frame: Frame | None) -> Heads | None:
    """Give the heads, if their counts are positive and the query's H is a multiple of its own."""
    query_heads, kv_heads = call.attrs.get("num_heads"), call.attrs.get("num_key_value_heads")
    if query_heads is not None and query_heads <= 0:
        message = f"num_heads is {query_heads}, but must be 1 or more"
        call.faults.append(Fault("/attrs/num_heads", message))
    if kv_heads is not None and kv_heads < 0:
        message = f"num_key_value_heads is {kv_heads}, but must be 0 (as many as num_heads) or more"
        call.faults.append(Fault("/attrs/num_key_value_heads", message))
    if not frame or query_heads is None or kv_heads is None or query_heads <= 0 or kv_heads < 0:
        return None
    if fault := width_fault(frame.query, frame.layout.query, query_heads, "num_heads"):
        call.faults.append(fault)
        return None
    kv_heads = kv_heads or query_heads
    size = _head_size(frame.axes, query_heads)
    is_like_key = frame.value.shape == frame.key.shape
    value_axes = frame.key_axes if is_like_key else frame.cache.read(frame.value.shape)
    value_size = _head_size(value_axes, kv_heads)
    rope = "query_rope" in call.inputs or "key_rope" in call.inputs
    latent, joined = rope and size == LATENT_SIZE, not rope and (size, value_size) == JOINED_SIZES
    group = query_heads // kv_heads
    return Heads(query_heads, kv_heads, group, size, value_size, rope, latent, joined)


def _head_size(axes: Sizes, heads: int) -> int:
    return axes["H"] // heads if "H" in axes else axes["D"]


def width_fault(tensor: Tensor, layout: Layout, heads: int, attr: str) -> Fault | None:
    if layout.axes[-1] != "H" or tensor.shape[-1] % heads == 0:
        return None
    message = (
        f"{tensor.name} is {show_shape(tensor.shape)}, read as {layout}, but H holds all heads, "
        f"so it must be a multiple of {heads} ({attr})"
    )
    return Fault(f"{tensor.pointer}/shape", message)


def check_grouping(call: Call, heads: Heads) -> bool:
    """Say whether the query heads fall into whole groups."""
    if heads.query % heads.kv == 0:
        return True
    near = nearest_divisors(heads.query, heads.kv)
    message = (
        f"num_key_value_heads is {heads.kv}, but must divide num_heads, which is {heads.query}; "
        f"{listed(near)} would"
    )
    call.faults.append(Fault("/attrs/num_key_value_heads", message, near))
    return False
