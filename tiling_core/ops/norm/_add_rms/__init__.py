"""AddRmsNorm and InplaceAddRmsNorm, which tile alike and only name their outputs otherwise."""

from functools import partial

from tiling_core.declare.examples import A2_PART, A5_PART, Request, request, tensor
from tiling_core.declare.operator import Operator, Tiler
from tiling_core.declare.signature import Port, Row, Signature
from tiling_core.model.hazards import NO_PREBUILT_KERNEL
from tiling_core.model.platforms import A2, A3, A5, ASCEND_310P, KIRIN
from tiling_core.ops.norm import GROUP
from tiling_core.ops.norm._add_rms import memory, register
from tiling_core.ops.norm._add_rms.rules import Variant, check
from tiling_core.ops.norm._dtypes import FLOATS, WITHOUT_BFLOAT16
from tiling_core.ops.norm._rms.problem import EPSILON, GAMMA, RSTD


def _rows(dtypes: tuple[str, ...]) -> list[Row]:
    return [Row((dtype, dtype, dtype, dtype, "float32", dtype)) for dtype in dtypes]


def _example(part: str, tokens: int, hidden: int) -> Request:
    x = tensor("bfloat16", tokens, hidden)
    return request(part, {"x1": x, "x2": x, "gamma": tensor("bfloat16", hidden)})


def declare(name: str, summary: str, variant: Variant) -> Operator:
    rules = partial(check, variant)
    memory_tiler = Tiler(
        rows=dict.fromkeys((A2, A3), _rows(FLOATS))
        | dict.fromkeys((ASCEND_310P, *KIRIN), _rows(WITHOUT_BFLOAT16)),
        check=rules,
        templates=memory.TEMPLATES,
        wires=memory.WIRES,
        hazards=[NO_PREBUILT_KERNEL],
    )
    register_tiler = Tiler(
        rows={A5: _rows(FLOATS)}, check=rules, templates=register.TEMPLATES, wires=register.WIRES
    )
    return Operator(
        name=name,
        summary=summary,
        group=GROUP,
        notes=(
            "Before Ascend950, an `rstd` that is given with no elements is not wanted, nor then an "
            f"`{variant.total}` with none. `gamma` must then be `[1, last axis of x1]`."
        ),
        signature=Signature(
            inputs=[
                Port("x1", "the values, of 1 to 8 axes"),
                Port("x2", "what is added to x1, in its shape"),
                GAMMA,
            ],
            outputs=[
                Port(variant.result, "the normalised sum"),
                RSTD,
                Port(variant.total, "the sum of the inputs x1 and x2"),
            ],
            attrs=[EPSILON],
        ),
        tilers=[memory_tiler, register_tiler],
        examples={
            "Qwen3-30B-A3B, 2048 tokens": _example(A2_PART, 2048, 2048),
            "DeepSeek-V3, a decode step of 32 tokens": _example(A2_PART, 32, 7168),
            "DeepSeek-V3, 4096 tokens on Ascend950": _example(A5_PART, 4096, 7168),
        },
    )
