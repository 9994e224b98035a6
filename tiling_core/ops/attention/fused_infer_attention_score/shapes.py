"""The shapes that follow from the query, the heads and the lengths."""

from collections.abc import Iterator, Mapping

from tiling_core.declare.call import Call
from tiling_core.declare.rules import shape_fault
from tiling_core.engines.named_axes import Layout, Sizes
from tiling_core.model.arith import ceil_div
from tiling_core.model.errors import Fault
from tiling_core.model.tensors import Shape, Tensor, show_shape
from tiling_core.model.wording import counted, listed
from tiling_core.ops.attention.fused_infer_attention_score.lengths import leading_zero, like_totals
from tiling_core.ops.attention.fused_infer_attention_score.problem import (
    ROPE_SIZE,
    Frame,
    Heads,
    Lengths,
)
from tiling_core.ops.attention.fused_infer_attention_score.signature import QUERY_LENGTHS

Outputs = dict[str, tuple[Shape, str]]

NZ_WIDTH = 16
_MAX_CACHE_WIDTH = 65535
_SOURCES = ("/inputs/query/shape", "/inputs/value", "/attrs/num_")


def _with_heads(axes: Mapping[str, int], heads: int, size: int) -> Sizes:
    return {
        **axes,
        "N": heads,
        "D": size,
        "H": heads * size,
        "D1": size // NZ_WIDTH,
        "D0": NZ_WIDTH,
    }


def _mismatch(tensor: Tensor, layout: Layout, shape: Shape, why: str) -> Fault:
    pairs = zip(layout.axes, tensor.shape, shape, strict=False)
    wrong = [axis for axis, given, wanted in pairs if given != wanted]
    where = f" ({listed(wrong, 'and')} of {layout})" if len(tensor.shape) == len(shape) else ""
    return shape_fault(tensor, f"be {show_shape(shape)}{where}: {why}")


def query_heads_faults(frame: Frame, heads: Heads) -> Iterator[Fault]:
    if (found := frame.axes.get("N", heads.query)) != heads.query:
        message = (
            f"num_heads is {heads.query}, but query {show_shape(frame.query.shape)}, read as "
            f"{frame.layout.query}, has {counted(found, 'head')}"
        )
        yield Fault("/attrs/num_heads", message, [found])


def _cache_axes(frame: Frame, heads: Heads, size: int, known: bool) -> Sizes:
    """In graph mode a paged cache's own count of heads goes unchecked."""
    own = frame.key_axes
    axes = _with_heads(own, heads.kv if known or not frame.paged else own.get("N", heads.kv), size)
    axes["B"] = frame.axes.get("B", 0)
    return axes


def cache_faults(frame: Frame, heads: Heads, value_size: int, known: bool) -> Iterator[Fault]:
    """Hold key and value to the heads and to each other; a fault that they share is told once."""
    cache, key, value = frame.cache, frame.key, frame.value
    if "D0" in cache.axes and heads.size % NZ_WIDTH:
        rule = f"have rank 3 or 4: the query's head size {heads.size} is no multiple of {NZ_WIDTH}"
        yield shape_fault(key, rule)
        return
    key_shape = cache.shape(_cache_axes(frame, heads, heads.size, known))
    if value_size == heads.size:
        value_shape = key_shape
    else:
        value_shape = cache.shape(_cache_axes(frame, heads, value_size, known))
    if key.shape == key_shape and value.shape == value_shape:
        return
    counted_heads = f"{counted(heads.kv, 'KV head')} (num_key_value_heads, or num_heads for 0)"
    is_shared = key.shape == value.shape != key_shape
    if key.shape != key_shape:
        why = f"it holds {counted_heads} of the query's size {heads.size}"
        if "B" in cache.axes:
            why += f", for the query's {counted(frame.axes['B'], 'sequence')}"
        if "D0" in cache.axes:
            why += f", as D1 pieces of {NZ_WIDTH}"
        yield _mismatch(key, cache, key_shape, f"{why}; so must value" if is_shared else why)
    if value.shape != value_shape and not is_shared:
        why = f"it is laid out as key is, with {counted_heads} of size {value_size}"
        yield _mismatch(value, cache, value_shape, why)


def page_faults(frame: Frame) -> Iterator[Fault]:
    if frame.paged and (tokens := frame.key_axes["Bs"]) != frame.page:
        message = (
            f"block_size is {frame.page}, but the pages of {frame.key.name} "
            f"{show_shape(frame.key.shape)}, read as {frame.cache}, hold {counted(tokens, 'token')}"
        )
        yield Fault("/attrs/block_size", message, [tokens])


def cache_width_faults(frame: Frame) -> Iterator[Fault]:
    if frame.cache.name == "PA_BBH" and frame.key.shape[-1] > _MAX_CACHE_WIDTH:
        rule = f"have an H of at most {_MAX_CACHE_WIDTH}; a cache of [Bn, N, Bs, D] has no limit"
        yield shape_fault(frame.key, rule)


def table_faults(call: Call, frame: Frame, lengths: Lengths, spare_rows: bool) -> Iterator[Fault]:
    table = frame.table
    if not table or len(table.shape) != 2:
        return
    rows, columns = table.shape
    batch = lengths.query_entries if frame.layout.packed else lengths.batch
    if rows < batch or (rows > batch and not spare_rows):
        lead = leading_zero(call, QUERY_LENGTHS) if rows + 1 == batch else ""
        yield shape_fault(table, f"have {counted(batch, 'row')}, one for each sequence{lead}")
    longest = max(lengths.keys)
    if frame.page > 0 and columns < (pages := ceil_div(longest, frame.page)):
        yield shape_fault(
            table,
            f"have at least {counted(pages, 'column')}, for the {longest} tokens of the longest "
            f"sequence in pages of {frame.page}{like_totals(lengths.keys, columns * frame.page)}",
        )


def rope_faults(call: Call, frame: Frame, heads: Heads, any_d0: bool = False) -> Iterator[Fault]:
    """Each rope tensor has the shape of its partner, but for the head size."""
    sides = (
        ("query", frame.layout.query, frame.axes, heads.query),
        ("key", frame.cache, frame.key_axes, heads.kv),
    )
    for name, layout, axes, count in sides:
        if not (rope := call.inputs.get(f"{name}_rope")):
            continue
        wanted = _with_heads(axes, axes.get("N", count), ROPE_SIZE)
        if any_d0 and "D0" in axes and len(rope.shape) == len(layout.axes):
            own = layout.read(rope.shape)
            if own["D"] == ROPE_SIZE:
                wanted.update(D1=own["D1"], D0=own["D0"])
        if rope.shape != (shape := layout.shape(wanted)):
            yield _mismatch(rope, layout, shape, f"the shape of {name}, with heads of {ROPE_SIZE}")


def infer_outputs(call: Call, frame: Frame, heads: Heads) -> Outputs:
    size = heads.value_size if heads.size and heads.value_size else heads.size
    axes = _with_heads(frame.axes, frame.axes.get("N", heads.query), size)
    outputs = {"attention_out": (frame.layout.output.shape(axes), frame.query.dtype)}
    if call.attrs["softmax_lse_flag"]:
        lse_axes = ("T", "N") if frame.layout.packed else ("B", "N", "S")
        outputs["softmax_lse"] = ((*(axes[axis] for axis in lse_axes), 1), "float32")
    elif call.outputs is None:
        outputs["softmax_lse"] = ((0,), "float32")
    return outputs


def output_faults(call: Call, frame: Frame, inferred: Outputs) -> Iterator[Fault]:
    """A shape that was inferred from a faulty one says nothing about a given output."""
    if not call.outputs or any(fault.pointer.startswith(_SOURCES) for fault in call.faults):
        return
    for name, given in call.outputs.items():
        if name in inferred and given.shape != (shape := inferred[name][0]):
            why = f"as follows from query, value and input_layout {frame.layout.name}"
            yield shape_fault(given, f"be {show_shape(shape)}, {why}; or leave outputs out")
