"""What is outside the unquantised calls that are covered, on either architecture."""

from collections.abc import Callable, Iterable, Sequence

from tiling_core.declare.call import Call
from tiling_core.declare.scope import unbuilt
from tiling_core.engines.attention.blocks import Blocks
from tiling_core.engines.attention.rows import MAX_ROWS
from tiling_core.model.errors import TilingError, refusal, refuse
from tiling_core.model.tensors import Tensor, show_shape
from tiling_core.model.wording import listed
from tiling_core.ops.attention.fused_infer_attention_score.problem import Frame
from tiling_core.ops.attention.fused_infer_attention_score.signature import (
    HALVES,
    KV_LENGTHS,
    QUERY_LENGTHS,
    SIGNATURE,
)

NARROWED_ATTRS = ("num_heads", "num_key_value_heads", "sparse_mode", "inner_precise", "block_size")
TREE_MASK = 9
_MAX_BLOCKS = 2**32 - 1

_COVERED_INPUTS = frozenset({
    "query", "key", "value", "atten_mask", QUERY_LENGTHS, KV_LENGTHS, "block_table", "query_rope",
    "key_rope", "learnable_sink",
})  # fmt: skip


def other_feature(call: Call) -> TilingError | None:
    """Name what makes the call quantised, biased, padded, prefixed or a list of caches."""
    query, key = call.inputs.get("query"), call.inputs.get("key")
    output = call.outputs and call.outputs.get("attention_out")
    for tensor in (query, key, output):
        if tensor and tensor.dtype not in HALVES:
            what = f"{tensor.name} is {tensor.dtype}, which makes this a quantised call"
            return unbuilt(f"{tensor.pointer}/dtype", what)
    if not _COVERED_INPUTS.issuperset(call.inputs):
        names = [name for name in call.inputs if name not in _COVERED_INPUTS]
        port, pointer = SIGNATURE.input_ports[names[0]]
        meaning = port.meaning.removesuffix(" (not covered)")
        return unbuilt(
            pointer, f"the call has {listed([f'{names[0]} ({meaning})', *names[1:]], 'and')}"
        )
    for name, tensors in call.lists.items():
        if len(tensors) > 1:
            return unbuilt(
                f"/inputs/{name}", f"{name} is a list of {len(tensors)} tensors, not one"
            )
    return None


def check_within(call: Call, check_bounds: Callable[[Call], None]) -> None:
    """Run a check of the scope; a request that is faulty anyway is refused for its faults."""
    try:
        check_bounds(call)
    except TilingError as outside:
        raise refusal(*call.faults) if call.faults else outside from None


def check_sizes(tensors: Iterable[Tensor], most: int) -> None:
    """Beyond `most`, upstream's 32-bit arithmetic starts to wrap."""
    for tensor in tensors:
        for length in tensor.shape:
            if length > most:
                what = f"{tensor.name} is {show_shape(tensor.shape)}, with a dimension above {most}"
                raise unbuilt(f"{tensor.pointer}/shape", what)
        if tensor.value and tensor.dtype == "int64" and max(map(abs, tensor.value)) > most:
            what = f"{tensor.name} holds {max(tensor.value, key=abs)}, which is beyond ±{most}"
            raise unbuilt(f"{tensor.pointer}/value", what)


def check_attrs(call: Call, names: Iterable[str], least: int, most: int) -> None:
    for name in names:
        if not least <= call.attrs.get(name, 0) <= most:
            what = f"{name} is {call.attrs[name]}, outside {least} to {most}"
            raise unbuilt(f"/attrs/{name}", what)


def check_one_mode(query_list: Tensor | None, kv_list: Tensor | None) -> None:
    if query_list and kv_list and (query_list.value is None) != (kv_list.value is None):
        bare, full = (query_list, kv_list) if query_list.value is None else (kv_list, query_list)
        what = (
            f'{full.name} has a "value" and {bare.name} has none (give both, or neither for graph '
            "mode)"
        )
        raise unbuilt(f"{bare.pointer}/value", what)


def check_limit(source: Tensor, count: int, what: str, most: int) -> None:
    if count > most:
        message = (
            f"{source.name} {show_shape(source.shape)} with these attributes and lengths makes "
            f"{count} {what}, but this service's limit for one schedule is {most}"
        )
        raise refuse(f"{source.pointer}/shape", message, code="not_covered")


def check_rows(frame: Frame, lengths: Sequence[int], stacked: int, height: int) -> None:
    """Refuse too many rows before any is made; `stacked` heads share each."""
    if sum(lengths) * stacked // height + len(lengths) <= MAX_ROWS:
        return
    rows = sum([(length * stacked + height - 1) // height for length in lengths])
    check_limit(frame.query, rows, f"rows of {height} query lines", MAX_ROWS)


def check_blocks(frame: Frame, blocks: Blocks) -> None:
    check_limit(frame.query, blocks.total_blocks, "live blocks", _MAX_BLOCKS)
