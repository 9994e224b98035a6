"""Reading the two lists of lengths, which are running totals in some calls and plain in others."""

from collections.abc import Sequence
from itertools import accumulate

from tiling_core.declare.call import Call
from tiling_core.model.arith import round_up
from tiling_core.model.errors import Fault
from tiling_core.model.tensors import Tensor, show_shape
from tiling_core.model.wording import counted, quote
from tiling_core.ops.attention._flash.attrs import differences, is_given
from tiling_core.ops.attention.fused_infer_attention_score.problem import (
    Frame,
    InputLayout,
    Lengths,
)
from tiling_core.ops.attention.fused_infer_attention_score.signature import (
    KV_LENGTHS,
    QUERY_LENGTHS,
)

MAX_SEQUENCES = 65536


def require_query_lengths(call: Call, layout: InputLayout | None) -> None:
    if layout and layout.packed and not is_given(call, QUERY_LENGTHS):
        _report_missing(call, QUERY_LENGTHS, f"input_layout {layout.name}", are_totals=True)


def require_kv_lengths(call: Call, layout: InputLayout | None) -> None:
    if is_given(call, KV_LENGTHS):
        return
    if is_given(call, "block_table"):
        _report_missing(call, KV_LENGTHS, "a paged cache (block_table)", are_totals=False)
    elif layout and layout.packed:
        _report_missing(call, KV_LENGTHS, f"input_layout {layout.name}", are_totals=True)


def _report_missing(call: Call, name: str, needed_by: str, are_totals: bool) -> None:
    kind, sample = ("running totals", [300, 500]) if are_totals else ("plain lengths", [300, 200])
    message = (
        f"{needed_by} needs {name}, as {kind}: for sequences of 300 and 200 tokens, "
        f'{{"dtype": "int64", "value": {sample}}}'
    )
    call.faults.append(Fault(f"/inputs/{name}", message))


def are_known(first: Tensor | None, second: Tensor | None = None) -> bool:
    """In graph mode a length tensor has a shape and no value."""
    return not ((first and first.value is None) or (second and second.value is None))


def read_lengths(
    call: Call, frame: Frame, query_list: Tensor | None, is_lenient: bool = False
) -> Lengths | None:
    """Give the lengths, or None where a fault hides them.

    A tiler that `is_lenient` takes any number of sequences, and spare KV lengths in a packed call.
    """
    kv_list, packed = call.inputs.get(KV_LENGTHS), frame.layout.packed
    if packed and not query_list:
        return None
    known = are_known(query_list, kv_list)
    query_entries = query_list.elements if query_list else 0
    kv_entries = kv_list.elements if kv_list else 0
    batch = (query_entries if known else 1) if packed else frame.axes["B"]
    if batch == 0 or (batch > MAX_SEQUENCES and not is_lenient):
        source = query_list if packed and query_list else frame.query
        message = f"{source.name} gives {batch} sequences, but there must be 1 to {MAX_SEQUENCES}"
        call.faults.append(Fault(f"{source.pointer}/shape", message))
        return None
    if not known:
        return _stand_ins(frame, batch, query_entries, kv_entries)
    queries = _query_lengths(call, frame, query_list, batch)
    keys = _kv_lengths(call, frame, kv_list, batch, is_lenient)
    if queries is None or keys is None:
        return None
    if frame.paged:
        kv_extent = round_up(max(keys), max(frame.page, 1))
    else:
        kv_extent = max(keys) if packed else frame.key_axes["S"]
    # Quirk: a packed call's KV lengths are taken for running totals even when they are not.
    steps = differences(keys) if packed and frame.paged else keys
    query_extent = max(queries) if packed else frame.axes["S"]
    return Lengths(batch, queries, keys, query_extent, kv_extent, steps, query_entries, kv_entries)


def _stand_ins(frame: Frame, batch: int, query_entries: int, kv_entries: int) -> Lengths:
    """A packed batch counts as one long sequence, and every sequence as full."""
    query_extent = frame.axes["T" if frame.layout.packed else "S"]
    if frame.table:
        kv_extent = frame.page * frame.table.shape[-1] if frame.table.shape else 0
    else:
        # Quirk: the first dimension of an NTD key is its heads, not its tokens.
        kv_extent = frame.key.shape[0] if frame.layout.packed else frame.key_axes["S"]
    queries, keys = [query_extent] * batch, [kv_extent] * batch
    return Lengths(
        batch, queries, keys, query_extent, kv_extent, keys, query_entries, kv_entries, known=False
    )


def _query_lengths(
    call: Call, frame: Frame, given: Tensor | None, batch: int
) -> Sequence[int] | None:
    if given is None:
        return [frame.axes["S"]] * batch
    if frame.layout.packed:
        return _from_totals(call, given, batch, frame.query, frame.axes["T"])
    lengths = _for_each(call, given, batch)
    return lengths and _plain(call, given, lengths, frame.query, frame.axes["S"])


def _kv_lengths(
    call: Call, frame: Frame, given: Tensor | None, batch: int, is_lenient: bool
) -> Sequence[int] | None:
    packed, key = frame.layout.packed, frame.key
    if given is None:
        return None if packed or frame.paged else [frame.key_axes["S"]] * batch
    values = given.value or ()
    if not packed:
        lengths = _for_each(call, given, batch)
    elif len(values) == batch or (is_lenient and len(values) > batch):
        lengths = values[:batch]
    else:
        _refuse(call, given, f"it must have {_as_many_as_queries(call, batch)}")
        return None
    if packed and not frame.paged:
        return _from_totals(call, given, batch, key, frame.key_axes["T"])
    return lengths and _plain(call, given, lengths, key, frame.key_axes.get("S"))


def _as_many_as_queries(call: Call, batch: int) -> str:
    rule = f"{counted(batch, 'length')}, as {QUERY_LENGTHS} has"
    return rule + (leading_zero(call, QUERY_LENGTHS) or leading_zero(call, KV_LENGTHS))


def leading_zero(call: Call, name: str) -> str:
    """Give a clause for a list that starts as other libraries' cu_seqlens do."""
    tensor = call.inputs.get(name)
    if not (tensor and tensor.value and tensor.value[0] == 0):
        return ""
    return f". {name} starts with 0, which counts as a sequence: leave out the 0 of a cu_seqlens"


def _for_each(call: Call, given: Tensor, batch: int) -> Sequence[int] | None:
    values = given.value or ()
    if len(values) == 1:
        return [values[0]] * batch
    if len(values) >= batch:
        return values[:batch]
    _refuse(call, given, f"it must have one length for all, or one for each of the query's {batch}")
    return None


def _from_totals(
    call: Call, given: Tensor, batch: int, owner: Tensor, tokens: int
) -> Sequence[int] | None:
    totals = given.value or ()
    lengths = differences(totals[:batch])
    if min(lengths) >= 0 and totals[-1] == tokens:
        return lengths
    rule = (
        "here it holds running totals, which never fall below 0 or go down, and end at the "
        f"{tokens} tokens of {owner.name} {show_shape(owner.shape)}"
    )
    if min(totals) >= 0 and sum(totals) == tokens:
        rule += f". These look like plain lengths; their totals are {quote([*accumulate(totals)])}"
    elif min(lengths) < 0:
        index = next(index for index, length in enumerate(lengths) if length < 0)
        rule += f"; item {index} falls to {totals[index]}"
    else:
        rule += f"; the last is {totals[-1]}"
    _refuse(call, given, rule)
    return None


def _plain(
    call: Call, given: Tensor, lengths: Sequence[int], owner: Tensor, most: int | None
) -> Sequence[int] | None:
    if min(lengths) < 0:
        _refuse(call, given, f"no length may be negative, as {min(lengths)} is")
    elif most is not None and max(lengths) > most:
        rule = f"{max(lengths)} is more than the {most} tokens of {owner.name}"
        _refuse(call, given, f"{rule} {show_shape(owner.shape)}{like_totals(lengths, most)}")
    else:
        return lengths
    return None


def like_totals(lengths: Sequence[int], most: int) -> str:
    """Give a sentence for plain lengths that would fit if they were read as running totals."""
    steps = differences(lengths)
    if min(steps) < 0 or max(steps) > most:
        return ""
    return f". These look like running totals, but here the lengths are plain: {quote(steps)}"


def _refuse(call: Call, given: Tensor, rule: str) -> None:
    message = f"{given.name} is {quote(given.value)}, but {rule}"
    call.faults.append(Fault(f"{given.pointer}/value", message))
