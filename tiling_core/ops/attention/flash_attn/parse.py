"""Reading FlashAttn's quantities, each from its one source.

A quantity whose source is at fault is absent, and the rules that need it are passed over, so that
no fault is reported that only follows from another.
"""

from dataclasses import dataclass

from tiling_core.declare.call import Call
from tiling_core.engines.named_axes import LAYOUTS, Layout, Sizes, rank_fault
from tiling_core.model.errors import Fault
from tiling_core.model.tensors import Tensor, show_shape
from tiling_core.model.wording import listed
from tiling_core.ops.attention._flash.attrs import PAGED_LAYOUTS

_MAX_BATCH = 65535


@dataclass(slots=True)
class Parsed:
    """`q` and `k` hold those tensors' sound axes: a rule that finds one at fault removes it."""

    layout_q: Layout | None
    layout_kv: Layout | None
    layout_out: Layout | None
    q: Sizes
    k: Sizes
    batch: int | None
    batch_source: str


def parse(call: Call) -> Parsed:
    layout_q, layout_kv, layout_out = _layouts(call)
    q, k = _axes(call, "q", layout_q, "layout_q"), _axes(call, "k", layout_kv, "layout_kv")
    source = "cu_seqlens_q" if layout_q and layout_q.name == "TND" else "q"
    return Parsed(layout_q, layout_kv, layout_out, q, k, _batch(call, q, source), source)


def _layouts(call: Call) -> tuple[Layout | None, Layout | None, Layout | None]:
    attrs = call.attrs
    q, kv, out = attrs.get("layout_q", ""), attrs.get("layout_kv", ""), attrs.get("layout_out", "")
    if q and kv and kv != q and kv not in PAGED_LAYOUTS:
        kv = _unfit_layout(call, "layout_kv", (q, *PAGED_LAYOUTS))
    if q and out and out != q and (q, out) != ("BNSD", "BSND"):
        out = _unfit_layout(call, "layout_out", (q, "BSND") if q == "BNSD" else (q,))
    return LAYOUTS.get(q), LAYOUTS.get(kv), LAYOUTS.get(out)


def _unfit_layout(call: Call, name: str, allowed: tuple[str, ...]) -> str:
    value = call.attrs[name]
    message = (
        f"{name} is {value}{' (the default)' * (value == 'BSND')}, but with layout_q "
        f"{call.attrs['layout_q']} it must be {listed(allowed)}"
    )
    call.faults.append(Fault(f"/attrs/{name}", message, allowed))
    return ""


def check_not_empty(call: Call, tensor: Tensor) -> None:
    if 0 in tensor.shape:
        message = f"{tensor.name} {show_shape(tensor.shape)} is empty, but no dimension may be 0"
        call.faults.append(Fault(f"{tensor.pointer}/shape", message))


def _axes(call: Call, name: str, layout: Layout | None, chosen_by: str) -> Sizes:
    tensor = call.inputs.get(name)
    if tensor is None:
        return {}
    shape = tensor.shape
    if is_empty := 0 in shape:
        check_not_empty(call, tensor)
    if layout is None:
        return {}
    if fault := rank_fault(tensor, layout, chosen_by):
        call.faults.append(fault)
        return {}
    sizes = layout.read(shape)
    return {axis: n for axis, n in sizes.items() if n} if is_empty else sizes


def _batch(call: Call, q: Sizes, source: str) -> int | None:
    if source == "q":
        batch = q.get("B")
    else:
        tensor = call.inputs.get(source)
        batch = tensor.shape[0] - 1 if tensor and len(tensor.shape) == 1 else None
    if batch is None or 1 <= batch <= _MAX_BATCH:
        return batch
    how = "B" if source == "q" else "the batch, its length less 1,"
    message = f"{source}: {how} is {batch}, but must be from 1 to {_MAX_BATCH}"
    call.faults.append(Fault(f"/inputs/{source}/shape", message))
    q.pop("B", None)
    return None
