"""RmsNormGrad: dx is found row by row, and dgamma is a sum over all rows."""

from tiling_core.declare.examples import A2_PART, A5_PART, Request, request, tensor
from tiling_core.declare.operator import Operator, Tiler
from tiling_core.declare.signature import Port, Row, Signature
from tiling_core.model.platforms import A2, A3, A5, ASCEND_310P, ASCEND_910
from tiling_core.ops.norm import GROUP
from tiling_core.ops.norm._dtypes import MIXES, WITHOUT_BFLOAT16
from tiling_core.ops.norm.rms_norm_grad import many_rows, memory, no_rows, strips
from tiling_core.ops.norm.rms_norm_grad.problem import check


def _row(x: str, gamma: str) -> Row:
    return Row((x, x, "float32", gamma, x, "float32"))


def _example(part: str, tokens: int, hidden: int) -> Request:
    x, gamma = tensor("bfloat16", tokens, hidden), tensor("bfloat16", hidden)
    return request(part, {"dy": x, "x": x, "rstd": tensor("float32", tokens, 1), "gamma": gamma})


_ROWS = [_row(x, gamma) for x, gamma in MIXES]
_BEFORE_950 = Tiler(
    rows={A2: _ROWS, A3: _ROWS, ASCEND_310P: [_row(x, x) for x in WITHOUT_BFLOAT16]},
    check=check,
    templates=memory.TEMPLATES,
    wires=[memory.WIRE],
)
_ON_950 = Tiler(
    rows={A5: _ROWS},
    check=check,
    templates=[no_rows.TEMPLATE, many_rows.TEMPLATE, strips.TEMPLATE],
    wires=[no_rows.WIRE, many_rows.WIRE, strips.WIRE],
)

OPERATOR = Operator(
    name="RmsNormGrad",
    summary="The gradients of RmsNorm with respect to x and gamma.",
    group=GROUP,
    notes=(
        "Before Ascend950, `deterministic` changes the struct and the workspace. The cores' shares "
        "are rows of `dx`; on Ascend950 `dgamma` is dealt apart, so a core with no rows may still "
        "work."
    ),
    signature=Signature(
        inputs=[
            Port("dy", "the gradient of RmsNorm's result, in the shape of x"),
            Port("x", "RmsNorm's input, of 1 to 8 axes"),
            Port("rstd", "RmsNorm's second output: one value for each row"),
            Port("gamma", "RmsNorm's scale; its shape is the trailing axes that are normalised"),
        ],
        outputs=[Port("dx", "the gradient of x"), Port("dgamma", "the gradient of gamma")],
    ),
    tilers=[_BEFORE_950, _ON_950],
    unbuilt=[ASCEND_910],
    examples={
        "Qwen3-30B-A3B, 4096 tokens": _example(A2_PART, 4096, 2048),
        "DeepSeek-V3, 4096 tokens, deterministic": {
            **_example(A2_PART, 4096, 7168),
            "deterministic": True,
        },
        "DeepSeek-V3, 4096 tokens on Ascend950": _example(A5_PART, 4096, 7168),
    },
)
