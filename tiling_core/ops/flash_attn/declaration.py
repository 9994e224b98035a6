"""FlashAttn's declaration: parse, check, then tile by architecture."""

from tiling_core.declare.operator import Call, Inferred, Operator, Template, Work
from tiling_core.model.errors import refusal
from tiling_core.model.hazards import BLOCK_DIM_ZERO
from tiling_core.model.tensors import Shape
from tiling_core.ops.flash_attn import examples, explain, tiler, wire
from tiling_core.ops.flash_attn.parse import parse
from tiling_core.ops.flash_attn.rules import CHECKERS
from tiling_core.ops.flash_attn.signature import SIGNATURE
from tiling_core.ops.flash_attn.tiler import Attention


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


OPERATOR = Operator(
    name="FlashAttn",
    summary="Fused attention, with grouped heads, variable lengths and a paged KV cache.",
    tag="Attention",
    notes=examples.ATTENTION_NOTES,
    signature=SIGNATURE,
    examples=examples.ATTENTION,
    hazards=[BLOCK_DIM_ZERO],
    check=_check,
    checks_past_faults=True,
    templates=[
        Template(
            name="FlashAttn",
            archs={3510},
            when="on architecture 3510",
            plan=tiler.plan,
            launch=wire.launch,
            steps=explain.steps,
            work=lambda _: Work(0, "blocks", "cube"),
            shares=lambda _problem, _tiling: [],
            grid=explain.grid,
        )
    ],
    key=wire.KEY,
    structs=[wire.STRUCT],
)
