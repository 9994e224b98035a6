"""FlashAttn's rules, by subject. Each checker adds its faults to the call."""

from collections.abc import Mapping

from tiling_core.declare.call import Call
from tiling_core.engines.named_axes import Expected, Layout, Relation, Sizes, compare
from tiling_core.model.arith import unsigned
from tiling_core.model.errors import Fault
from tiling_core.model.hazards import VALUE_WRAPPED
from tiling_core.model.tensors import Tensor, show_shape
from tiling_core.model.wording import listed
from tiling_core.ops.attention._flash.attrs import (
    HEAD_SIZES,
    MASK_SIDE,
    NO_MASK,
    PAGED_LAYOUTS,
    WINDOW,
    check_at_least,
    nearest_divisors,
)
from tiling_core.ops.attention.flash_attn.parse import Parsed, check_not_empty

_BLOCK_TABLE = Layout("block table", ("B", "pages"))
_BELOW_2_32 = Expected(2**32, "", Relation.LESS)
_Q_LIMITS = dict.fromkeys(("N", "S", "T"), _BELOW_2_32)
_K_LIMITS = {"N": _BELOW_2_32, "T": _BELOW_2_32, "Bn": Expected(2**31, "", Relation.LESS)}
_HEAD_SIZE_AXES = ("D", "D0", "D1")
_NZ_BLOCK = 16
_MASK_SHAPE = (MASK_SIDE, MASK_SIDE)
_PAGE_SIZES = range(16, 1025, 16)


def _reject_presence(call: Call, name: str, because: str, shape: str, dtype: str = "int32") -> None:
    """Refuse an input that is given and not wanted, or the other way round."""
    if (pointer := f"/inputs/{name}") in call.unread:
        return
    if name in call.inputs:
        message = f"{name} is given, but must be left out {because}"
    else:
        tensor = f'{{"shape": {shape}, "dtype": "{dtype}"}}'
        message = f'{name} is needed {because}; add "{name}": {tensor}'
    call.faults.append(Fault(pointer, message))


def _reject(call: Call, sizes: Sizes, faults: Mapping[str, Fault]) -> None:
    for axis, fault in faults.items():
        call.faults.append(fault)
        for part in _HEAD_SIZE_AXES if axis in _HEAD_SIZE_AXES else (axis,):
            sizes.pop(part, None)


def check_q(call: Call, parsed: Parsed) -> None:
    q, layout = parsed.q, parsed.layout_q
    if "D" in q and q["D"] not in HEAD_SIZES:
        message = f"q: the head size D is {q['D']}, but must be {listed(HEAD_SIZES)}"
        _reject(call, q, {"D": Fault("/inputs/q/shape", message, HEAD_SIZES)})
    if q and layout and max(call.inputs["q"].shape) >> 32:
        _reject(call, q, compare(call.inputs["q"], layout, _Q_LIMITS))


def check_k(call: Call, parsed: Parsed) -> None:
    q, k, layout = parsed.q, parsed.k, parsed.layout_kv
    if not (k and layout):
        return
    tensor = call.inputs["k"]
    expected = {**_K_LIMITS} if max(tensor.shape) >> 31 else {}
    for axis in ("B", "D"):
        if axis in q and axis in k and k[axis] != q[axis]:
            expected[axis] = Expected(q[axis], "q")
    if "D0" in k and k["D0"] != _NZ_BLOCK:
        expected.pop("D", None)
        expected["D0"] = Expected(_NZ_BLOCK)
    if expected:
        _reject(call, k, compare(tensor, layout, expected))
    if q.get("N", 0) % k.get("N", 1):
        message = f"k has {k['N']} heads, which does not divide the {q['N']} heads of q"
        close = listed(nearest_divisors(q["N"], k["N"]))
        _reject(call, k, {"N": Fault("/inputs/k/shape", f"{message} (try {close})")})
    if "Bs" in k and k["Bs"] not in _PAGE_SIZES:
        page = min(_PAGE_SIZES, key=lambda size: abs(size - k["Bs"]))
        message = f"k: the page size Bs is {k['Bs']}, but must be a multiple of 16 from 16 to 1024"
        _reject(call, k, {"Bs": Fault("/inputs/k/shape", f"{message} (try {page})")})


def check_v(call: Call, parsed: Parsed) -> None:
    k, v = call.inputs.get("k"), call.inputs.get("v")
    if v is None or (k and v.shape == k.shape):
        return
    if k and parsed.layout_kv is None and 0 not in k.shape:
        message = f"v is {show_shape(v.shape)}, but must be shaped like k, {show_shape(k.shape)}"
        call.faults.append(Fault("/inputs/v/shape", message))
    else:
        _check_like(call, v, parsed.layout_kv, parsed.k, "k")


def _check_like(
    call: Call, tensor: Tensor, layout: Layout | None, sizes: Sizes, source: str
) -> None:
    """Compare a tensor with the sound axes of the one that it must match."""
    if layout and tensor.shape == tuple(map(sizes.get, layout.axes)):
        return
    if layout and (sound := {a: Expected(sizes[a], source) for a in layout.axes if a in sizes}):
        faults = [*compare(tensor, layout, sound).values()]
        call.faults += faults
        if faults:
            return
    check_not_empty(call, tensor)


def check_lengths(call: Call, parsed: Parsed) -> None:
    _check_totals(call, parsed, "cu_seqlens_q", "layout_q", parsed.layout_q)
    _check_totals(call, parsed, "cu_seqlens_kv", "layout_kv", parsed.layout_kv)
    for name in ("seqused_q", "seqused_kv"):
        if name in call.inputs:
            _check_length_tensor(call, parsed, name, 0)
    check_at_least(call, "max_seqlen_q", -1, "unknown")
    check_at_least(call, "max_seqlen_kv", -1, "unknown")


def _check_totals(call: Call, parsed: Parsed, name: str, attr: str, layout: Layout | None) -> None:
    if layout is None:
        return
    if (name in call.inputs) != (layout.name == "TND"):
        shape = f"[{parsed.batch + 1}]" if parsed.batch else "[B + 1]"
        _reject_presence(call, name, f"with {attr} {layout.name}", shape)
    elif name in call.inputs:
        _check_length_tensor(call, parsed, name, 1)


def _check_length_tensor(call: Call, parsed: Parsed, name: str, extra: int) -> None:
    shape, batch = call.inputs[name].shape, parsed.batch
    if len(shape) == 1 and (batch is None or shape[0] == batch + extra):
        return
    if len(shape) == 1 and batch and unsigned(shape[0], 32) == batch + extra:
        message = f"{name} has {shape[0]} elements, which upstream counts as {batch + extra}"
        call.warnings.append(VALUE_WRAPPED.warning(message))
        return
    wanted = "[B + 1]" if extra else "[B]"
    if batch:
        wanted += f", which is [{batch + extra}]: {parsed.batch_source} gives a batch of {batch}"
    message = f"{name} has the shape {show_shape(shape)}, but must be {wanted}"
    call.faults.append(Fault(f"/inputs/{name}/shape", message))


def check_paging(call: Call, parsed: Parsed) -> None:
    layout, batch, table = parsed.layout_kv, parsed.batch, call.inputs.get("block_table")
    paged = layout is not None and layout.name in PAGED_LAYOUTS
    if layout and paged != (table is not None):
        shape = f"[{batch or 'B'}, pages]"
        _reject_presence(call, "block_table", f"with layout_kv {layout.name}", shape)
    elif table and (len(table.shape) != 2 or table.shape[0] != batch or table.shape[1] < 1):
        expected = {"B": Expected(batch, parsed.batch_source)} if batch else {}
        expected["pages"] = Expected(1, "", Relation.GREATER_EQUAL)
        call.faults += compare(table, _BLOCK_TABLE, expected).values()
    if layout and paged and "seqused_kv" not in call.inputs:
        shape = f"[{batch or 'B'}]"
        _reject_presence(call, "seqused_kv", f"with layout_kv {layout.name}", shape)


def check_mask(call: Call, _: Parsed) -> None:
    mode, mask = call.attrs.get("mask_mode"), call.inputs.get("attn_mask")
    if mode is not None and (mode == NO_MASK) != (mask is None):
        _reject_presence(
            call, "attn_mask", f"with mask_mode {mode}", show_shape(_MASK_SHAPE), "int8"
        )
    elif mask and mask.shape != _MASK_SHAPE:
        message = (
            f"attn_mask is {show_shape(mask.shape)}, but must be {[*_MASK_SHAPE]} whatever the "
            "sequence lengths: the kernel cuts every block's mask out of that one triangle"
        )
        call.faults.append(Fault("/inputs/attn_mask/shape", message))
    for name in ("win_left", "win_right"):
        reach = call.attrs.get(name, -1)
        if reach != -1 and mode not in (WINDOW, None):
            message = f"{name} is {reach}, but must be -1 with mask_mode {mode}; a window is mode 4"
            call.faults.append(Fault(f"/attrs/{name}", message, (-1,)))
        elif reach < -1:
            check_at_least(call, name, -1, "unlimited")


def check_extras(call: Call, _: Parsed) -> None:
    if "sinks" in call.inputs:
        call.faults[:] = [f for f in call.faults if not f.pointer.startswith("/inputs/sinks/")]
        message = "sinks is given, but this release of CANN does not support it; leave it out"
        call.faults.append(Fault("/inputs/sinks", message))
    metadata = call.inputs.get("metadata")
    if metadata and (len(metadata.shape) != 1 or metadata.shape[0] == 0):
        message = f"metadata is {show_shape(metadata.shape)}, but must be [n] with n at least 1"
        call.faults.append(Fault("/inputs/metadata/shape", message))


def check_outputs(call: Call, parsed: Parsed) -> None:
    if call.outputs is None:
        return
    if out := call.outputs.get("attn_out"):
        q = call.inputs.get("q")
        # An output that repeats a zero of q only follows from it.
        if not (q and 0 in q.shape and sorted(out.shape) == sorted(q.shape)):
            _check_like(call, out, parsed.layout_out, parsed.q, "q")
    lse = "/outputs/softmax_lse"
    wanted = call.attrs.get("return_softmax_lse") and lse not in call.unread
    if wanted and "softmax_lse" not in call.outputs:
        message = "return_softmax_lse is 1, so the given outputs must include softmax_lse (float32)"
        call.faults.append(Fault(lse, f"{message}; or leave outputs out"))


CHECKERS = (
    check_q,
    check_k,
    check_v,
    check_lengths,
    check_paging,
    check_mask,
    check_extras,
    check_outputs,
)
