"""The shapes that follow from the query, the heads and the lengths."""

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


def _shape(layout: Layout, axes: Sizes, heads: int, size: int) -> Shape:
    """Give a shape with these heads, taking the other axes from `axes`."""
    sizes = axes.copy()
    sizes["N"], sizes["D"], sizes["H"] = heads, size, heads * size
    if "D0" in sizes:
        sizes["D1"], sizes["D0"] = size // NZ_WIDTH, NZ_WIDTH
    return layout.shape(sizes)


def _mismatch(tensor: Tensor, layout: Layout, shape: Shape, why: str) -> Fault:
    pairs = zip(layout.axes, tensor.shape, shape, strict=False)
    wrong = [axis for axis, given, wanted in pairs if given != wanted]
    where = f" ({listed(wrong, 'and')} of {layout})" if len(tensor.shape) == len(shape) else ""
    return shape_fault(tensor, f"be {show_shape(shape)}{where}: {why}")


def query_heads_faults(frame: Frame, heads: Heads) -> list[Fault]:
    if (found := frame.axes.get("N", heads.query)) == heads.query:
        return []
    message = (
        f"num_heads is {heads.query}, but query {show_shape(frame.query.shape)}, read as "
        f"{frame.layout.query}, has {counted(found, 'head')}"
    )
    return [Fault("/attrs/num_heads", message, [found])]


def cache_faults(frame: Frame, heads: Heads, value_size: int, known: bool) -> list[Fault]:
    """Hold key and value to the heads and to each other; a fault that they share is told once."""
    cache, key, value, axes = frame.cache, frame.key, frame.value, frame.key_axes
    if "D0" in axes and heads.size % NZ_WIDTH:
        rule = f"have rank 3 or 4: the query's head size {heads.size} is no multiple of {NZ_WIDTH}"
        return [shape_fault(key, rule)]
    if "B" in axes:
        axes = {**axes, "B": frame.axes["B"]}
    # In graph mode a paged cache's own count of heads goes unchecked.
    count = heads.kv if known or not frame.paged else axes.get("N", heads.kv)
    key_shape = _shape(cache, axes, count, heads.size)
    value_shape = key_shape if value_size == heads.size else _shape(cache, axes, count, value_size)
    if key.shape == key_shape and value.shape == value_shape:
        return []
    counted_heads = f"{counted(heads.kv, 'KV head')} (num_key_value_heads, or num_heads for 0)"
    faults, is_shared = [], key.shape == value.shape != key_shape
    if key.shape != key_shape:
        why = f"it holds {counted_heads} of the query's size {heads.size}"
        if "B" in axes:
            why += f", for the query's {counted(axes['B'], 'sequence')}"
        if "D0" in axes:
            why += f", as D1 pieces of {NZ_WIDTH}"
        if is_shared:
            why += "; so must value"
        faults.append(_mismatch(key, cache, key_shape, why))
    if value.shape != value_shape and not is_shared:
        why = f"it is laid out as key is, with {counted_heads} of size {value_size}"
        faults.append(_mismatch(value, cache, value_shape, why))
    return faults


def check_pages(call: Call, frame: Frame) -> None:
    if frame.paged and (tokens := frame.key_axes["Bs"]) != frame.page:
        message = (
            f"block_size is {frame.page}, but the pages of {frame.key.name} "
            f"{show_shape(frame.key.shape)}, read as {frame.cache}, hold {counted(tokens, 'token')}"
        )
        call.faults.append(Fault("/attrs/block_size", message, [tokens]))


def check_tensors(call: Call, frame: Frame, heads: Heads, value_size: int, known: bool) -> None:
    """Hold query, key and value to the attributes."""
    call.faults += query_heads_faults(frame, heads)
    call.faults += cache_faults(frame, heads, value_size, known)
    if not (known and frame.paged):
        return
    check_pages(call, frame)
    if frame.key_axes.get("H", 0) > _MAX_CACHE_WIDTH:
        rule = f"have an H of at most {_MAX_CACHE_WIDTH}; a cache of [Bn, N, Bs, D] has no limit"
        call.faults.append(shape_fault(frame.key, rule))


def table_faults(call: Call, frame: Frame, lengths: Lengths, spare_rows: bool) -> list[Fault]:
    table, faults = frame.table, []
    if not table or len(table.shape) != 2:
        return []
    rows, columns = table.shape
    batch = lengths.query_entries if frame.layout.packed else lengths.batch
    if rows < batch or (rows > batch and not spare_rows):
        lead = leading_zero(call, QUERY_LENGTHS) if rows + 1 == batch else ""
        rule = f"have {counted(batch, 'row')}, one for each sequence{lead}"
        faults.append(shape_fault(table, rule))
    if frame.page > 0 and (room := columns * frame.page) < lengths.kv_extent:
        longest = max(lengths.keys)
        rule = (
            f"have at least {counted(ceil_div(longest, frame.page), 'column')}, for the {longest} "
            f"tokens of the longest sequence in pages of {frame.page}"
        )
        faults.append(shape_fault(table, rule + like_totals(lengths.keys, room)))
    return faults


def check_rope(call: Call, frame: Frame, heads: Heads, any_d0: bool = False) -> None:
    """Each rope tensor has the shape of its partner, but for the head size."""
    sides = (
        ("query", frame.layout.query, frame.axes, heads.query),
        ("key", frame.cache, frame.key_axes, heads.kv),
    )
    for name, layout, axes, count in sides:
        if not (rope := call.inputs.get(f"{name}_rope")):
            continue
        shape = _shape(layout, axes, axes.get("N", count), ROPE_SIZE)
        if any_d0 and "D0" in axes and len(rope.shape) == len(layout.axes):
            own = layout.read(rope.shape)
            if own["D"] == ROPE_SIZE:
                shape = layout.shape({**axes, "D1": own["D1"], "D0": own["D0"]})
        if rope.shape != shape:
            why = f"the shape of {name}, with heads of {ROPE_SIZE}"
            call.faults.append(_mismatch(rope, layout, shape, why))


def infer_outputs(call: Call, frame: Frame, heads: Heads) -> Outputs:
    size = heads.value_size if heads.size and heads.value_size else heads.size
    axes, count = frame.axes, frame.axes.get("N", heads.query)
    outputs = {"attention_out": (_shape(frame.layout.output, axes, count, size), frame.query.dtype)}
    if call.attrs["softmax_lse_flag"]:
        lse = (axes["T"], count, 1) if frame.layout.packed else (axes["B"], count, axes["S"], 1)
        outputs["softmax_lse"] = (lse, "float32")
    elif call.outputs is None:
        outputs["softmax_lse"] = ((0,), "float32")
    return outputs


def output_faults(call: Call, frame: Frame, inferred: Outputs) -> list[Fault]:
    """A shape that was inferred from a faulty one says nothing about a given output."""
    if not call.outputs or any(fault.pointer.startswith(_SOURCES) for fault in call.faults):
        return []
    faults = []
    for name, given in call.outputs.items():
        if name in inferred and given.shape != (shape := inferred[name][0]):
            why = f"as follows from query, value and input_layout {frame.layout.name}"
            rule = f"be {show_shape(shape)}, {why}; or leave outputs out"
            faults.append(shape_fault(given, rule))
    return faults
