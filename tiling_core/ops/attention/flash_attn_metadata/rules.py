"""FlashAttnMetadata's signature and rules."""

from collections.abc import Sequence
from dataclasses import dataclass

from tiling_core.declare.call import Call
from tiling_core.declare.signature import Attr, Port, Signature
from tiling_core.model.errors import Fault, refusal
from tiling_core.model.platforms import A5
from tiling_core.model.tensors import show_shape
from tiling_core.model.wording import counted, listed
from tiling_core.ops.attention._flash.attrs import (
    HEAD_SIZES,
    SHARED_ATTRS,
    check_at_least,
    differences,
    is_given,
    nearest_divisors,
)

MAX_HEAD_COUNT = 2**31 - 1

_DTYPES = ("int32", "int16", "int64", "uint16", "uint32", "uint64")
SIGNATURE = Signature(
    inputs=[
        Port(name, meaning, required=False, dtypes=_DTYPES, reads_value=True)
        for name, meaning in {
            "cu_seqlens_q": "[B + 1] running totals of the query lengths, from 0; for TND",
            "cu_seqlens_kv": "[B + 1] running totals of the KV lengths, from 0; for TND",
            "seqused_q": "[B] query lengths, which override cu_seqlens_q",
            "seqused_kv": "[B] KV lengths, which override cu_seqlens_kv",
        }.items()
    ],
    outputs=[Port("metadata", "the schedule: 16 + 1728 words a section", dtypes=("int32",))],
    attrs=[
        Attr("num_heads_q", "int", "query heads"),
        Attr("num_heads_kv", "int", "KV heads"),
        Attr("head_dim", "int", "the head size", choices=HEAD_SIZES),
        Attr("batch_size", "int", "sequences; -1 takes it from the query's lengths", -1),
        *SHARED_ATTRS,
    ],
)


@dataclass(slots=True)
class Lengths:
    """One side's length list, and the input that it comes from."""

    source: str
    values: Sequence[int]


def check_rules(call: Call) -> tuple[Lengths | None, Lengths | None]:
    """Give the query's and the keys' length lists, where a tensor holds them."""
    _check_numbers(call)
    if call.attrs.get("batch_size") == -1:
        _drop_empty_tensors(call)
    q, kv = _check_side(call, "q"), _check_side(call, "kv")
    if call.attrs.get("batch_size") == -1:
        _check_implied_batch(call, q, kv)
    if (given := call.given_output) and len(given.shape) != 1:
        message = f"metadata is {show_shape(given.shape)}, but must have rank 1"
        call.faults.append(Fault("/outputs/metadata/shape", message))
    if call.faults:
        raise refusal(*call.faults)
    return q, kv


def _reject_attr(call: Call, name: str, rule: str, code: str = "invalid_request") -> None:
    message = f"{name} is {call.attrs.pop(name)}, but {rule}"
    call.faults.append(Fault(f"/attrs/{name}", message, code=code))


def _check_numbers(call: Call) -> None:
    platform, attrs = call.platform, call.attrs
    if platform.family == A5 and platform.aiv_cores < platform.aic_cores:
        message = (
            f"there are {platform.aiv_cores} vector cores for {platform.aic_cores} cube cores, but "
            "each cube core needs at least one; lower aic_cores too"
        )
        call.faults.append(Fault("/platform", message))
    for name in ("num_heads_q", "num_heads_kv"):
        if attrs.get(name, 1) < 1:
            _reject_attr(call, name, "must be 1 or more")
        elif attrs.get(name, 1) > MAX_HEAD_COUNT:
            _reject_attr(call, name, f"this service takes {MAX_HEAD_COUNT} at most", "not_covered")
    for name in ("batch_size", "max_seqlen_q", "max_seqlen_kv"):
        if attrs.get(name, 1) < 1 and attrs[name] != -1:
            _reject_attr(call, name, "must be 1 or more, or -1 where it is not known")
    for name in ("win_left", "win_right"):
        check_at_least(call, name, -1, "unlimited")
    query_heads, kv_heads = attrs.get("num_heads_q", 0), attrs.get("num_heads_kv", 1)
    if attrs.get("batch_size", -1) > 0 and query_heads % kv_heads:
        close = listed(nearest_divisors(query_heads, kv_heads))
        _reject_attr(
            call, "num_heads_kv", f"must divide the {query_heads} query heads (try {close})"
        )


def _drop_empty_tensors(call: Call) -> None:
    for tensor in [tensor for tensor in call.inputs.values() if 0 in tensor.shape]:
        del call.inputs[tensor.name]
        call.faults[:] = [f for f in call.faults if f.pointer != f"{tensor.pointer}/dtype"]


def _check_side(call: Call, side: str) -> Lengths | None:
    totals, used, longest = f"cu_seqlens_{side}", f"seqused_{side}", f"max_seqlen_{side}"
    layout = call.attrs.get(f"layout_{side}")
    if layout == "TND" and not is_given(call, totals):
        sample = f'"{totals}": {{"dtype": "int32", "value": [0, 1000, 1200]}}'
        message = f"{totals} is needed with layout_{side} TND; add running totals, as in {sample}"
        call.faults.append(Fault(f"/inputs/{totals}", message))
    elif layout not in ("TND", None) and totals in call.inputs:
        message = f"{totals} goes with layout_{side} TND, not {layout}; there, use {used}"
        call.faults.append(Fault(f"/inputs/{totals}", message))
        return None
    elif layout not in ("TND", None) and not is_given(call, used) and call.attrs.get(longest) == -1:
        sample = f'"{used}": {{"dtype": "int32", "value": [1000, 200]}}'
        message = f"nothing gives the {side} lengths; set {longest} for all, or add {sample}"
        call.faults.append(Fault(f"/inputs/{used}", message))
        call.unread.add(f"/inputs/{used}")
    running, each = _values(call, totals, 1), _values(call, used, 0)
    if each is not None:
        lengths = Lengths(used, each)
    elif running is not None and not is_given(call, used):
        # Quirk: the first total is taken to be 0, whatever it is.
        lengths = Lengths(totals, differences(running[1:]))
    else:
        return None
    if lengths.values and (least := min(lengths.values)) < 0:
        rule = "a length is never negative" if each else "running totals never fall"
        message = (
            f"{lengths.source} gives sequence {lengths.values.index(least)} the length {least}"
        )
        call.faults.append(Fault(f"/inputs/{lengths.source}/value", f"{message}, but {rule}"))
    return lengths


def _values(call: Call, name: str, extra: int) -> Sequence[int] | None:
    tensor, batch = call.inputs.get(name), call.attrs.get("batch_size", -1)
    if tensor is None or tensor.dtype not in _DTYPES:
        return None
    if len(tensor.shape) != 1 or (batch > 0 and tensor.shape[0] != batch + extra):
        wanted = f"be [{batch + extra}] with batch_size {batch}" if batch > 0 else "have rank 1"
        message = f"{name} has the shape {show_shape(tensor.shape)}, but must {wanted}"
        call.faults.append(Fault(f"{tensor.pointer}/shape", message))
    elif tensor.value is None:
        message = f'the scheduler reads the content of {name}, so add "value" to this tensor'
        call.faults.append(Fault(f"{tensor.pointer}/value", message))
    else:
        return tensor.value
    return None


def _check_implied_batch(call: Call, q: Lengths | None, kv: Lengths | None) -> None:
    has_tensor = is_given(call, "seqused_q") or is_given(call, "cu_seqlens_q")
    if not has_tensor and call.attrs.get("layout_q") not in ("TND", None):
        message = "batch_size is -1, but no seqused_q gives the batch; set the one or add the other"
        call.faults.append(Fault("/attrs/batch_size", message))
    if q and kv and 1 < len(kv.values) < len(q.values):
        message = (
            f"{kv.source} gives {counted(len(kv.values), 'length')}, but {q.source} gives "
            f"{len(q.values)}; there must be one for each sequence, or one for all"
        )
        call.faults.append(Fault(f"/inputs/{kv.source}/shape", message))
