"""FlashAttn: softmax(scale * Q K^T + mask) V."""

from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.operator import Operator, Tiler
from tiling_core.declare.signature import Row
from tiling_core.declare.template import Template
from tiling_core.engines.common import ON_3510
from tiling_core.model.errors import refusal
from tiling_core.model.hazards import BLOCK_DIM_ZERO
from tiling_core.model.platforms import A5
from tiling_core.model.tensors import Shape
from tiling_core.ops.attention import GROUP
from tiling_core.ops.attention._flash import examples
from tiling_core.ops.attention.flash_attn import explain, tiler, wire
from tiling_core.ops.attention.flash_attn.parse import parse
from tiling_core.ops.attention.flash_attn.rules import CHECKERS
from tiling_core.ops.attention.flash_attn.signature import SIGNATURE
from tiling_core.ops.attention.flash_attn.tiler import Attention
from tiling_core.wire.wires import Wire


def _check(call: Call) -> tuple[Attention, Inferred]:
    parsed = parse(call)
    for checker in CHECKERS:
        checker(call, parsed)
    q, k, batch, layout_out = parsed.q, parsed.k, parsed.batch, parsed.layout_out
    if call.faults or not (q and k and batch and layout_out):
        raise refusal(*call.faults)
    length, page_size = q.get("S") or q["T"], k.get("Bs", 0)
    pages = call.inputs["block_table"].shape[1] if page_size else 0
    keys = pages * page_size or k.get("S") or k["T"]
    lse: Shape = (0,)
    if call.attrs["return_softmax_lse"]:
        lse = (length, q["N"]) if "T" in q else (batch, q["N"], length)
    problem = Attention(
        batch, q["N"], k["N"], q["D"], length, keys, page_size, pages, call.inputs, call.attrs
    )
    out = (layout_out.shape(q), call.inputs["q"].dtype)
    return problem, {"attn_out": out, "softmax_lse": (lse, "float32")}


_TEMPLATE = Template(
    name="FlashAttn",
    when=ON_3510,
    cores="cube",
    plan=tiler.plan,
    launch=wire.launch,
    steps=explain.steps,
    grid=explain.grid,
)
_TILER = Tiler(
    rows={A5: [Row((dtype,) * 4) for dtype in ("float16", "bfloat16")]},
    check=_check,
    checks_past_faults=True,
    templates=[_TEMPLATE],
    wires=[Wire(wire.KEY, [wire.STRUCT])],
    hazards=[BLOCK_DIM_ZERO],
)

OPERATOR = Operator(
    name="FlashAttn",
    summary="Fused attention, with grouped heads, variable lengths and a paged KV cache.",
    group=GROUP,
    notes=examples.ATTENTION_NOTES,
    signature=SIGNATURE,
    examples=examples.ATTENTION,
    tilers=[_TILER],
)
