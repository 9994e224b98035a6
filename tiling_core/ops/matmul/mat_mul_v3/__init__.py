"""MatMulV3: one matrix product, with unrelated tilers for A2 and A3 and for Ascend950."""

from tiling_core.declare.examples import A2_PART, A3_PART, A5_PART, request, tensor
from tiling_core.declare.operator import Operator
from tiling_core.declare.recorded import flag
from tiling_core.declare.signature import Attr, Port, Signature
from tiling_core.ops.matmul import GROUP
from tiling_core.ops.matmul._product.rules import OFFSET_W, OFFSET_X, UNBUILT_FAMILIES
from tiling_core.ops.matmul.mat_mul_v3 import a2, a5

_NOTES = """\
Copy an example, and put your M, N, K and dtype into the shapes:

| Your case | `x1` | `x2` | Add |
|---|---|---|---|
| `x @ w` | `[M, K]` | `[K, N]` | nothing |
| a `Linear` layer, `x @ w.T` | `[M, K]` | `[N, K]` | `"transpose_x2": true` |
| a weight's gradient, `x.T @ dy` | `[K, M]` | `[K, N]` | `"transpose_x1": true` |
| a weight cast to NZ | as above | as above, not 4-D | `"format": "FRACTAL_NZ"` in `x2` |

`y` is `[M, N]` in the dtype of `x1`. For a float32 `y` from 16-bit inputs, give it in `outputs`.

On A2 and A3, CANN tiles one case with closed code, and it is `not_covered`: M up to 128, 16-bit
tensors, no bias, and an ND `x2` that alone is transposed (unless K is so ragged that an input is
converted to NZ first). That is a `Linear` at decode. The same layer with a `FRACTAL_NZ` weight is
open, and so is everything on Ascend950.

A profile from A2 or A3 often shows MatMulV2 instead. That is another operator, with no open tiler,
and closed code picks between the two; Ascend950 always launches MatMulV3.
"""

_PREFILL = {"x1": tensor("bfloat16", 4096, 4096), "x2": tensor("bfloat16", 12288, 4096)}
_DECODE = _PREFILL | {"x1": tensor("bfloat16", 16, 4096)}
_NZ_DECODE = _DECODE | {"x2": _DECODE["x2"] | {"format": "FRACTAL_NZ"}}
_UNTRANSPOSED = {
    "x1": tensor("float16", 1024, 768),
    "x2": tensor("float16", 768, 3072),
    "bias": tensor("float16", 3072),
}

OPERATOR = Operator(
    name="MatMulV3",
    summary="The matrix product y[M, N] = x1[M, K] x2[K, N] + bias[N].",
    group=GROUP,
    notes=_NOTES,
    signature=Signature(
        inputs=[
            Port("x1", "[M, K], or [K, M] with transpose_x1"),
            Port("x2", "[K, N], or [N, K] with transpose_x2; ND or FRACTAL_NZ"),
            Port("bias", "[N], added to each row", required=False),
            OFFSET_W,
        ],
        outputs=[Port("y", "[M, N]")],
        attrs=[
            Attr("transpose_x1", "bool", "x1 is stored as [K, M]", False),
            Attr("transpose_x2", "bool", "x2 is stored as [N, K], as a Linear weight is", False),
            OFFSET_X,
            Attr(
                "opImplMode",
                "int",
                "64 multiplies float32 as HF32, and 4 sums it in groups; others change nothing",
                1,
            ),
        ],
        other_formats="no_kernel",
    ),
    tilers=[a2.TILER, a5.TILER],
    unbuilt=UNBUILT_FAMILIES,
    deduce=[flag("transpose_x1"), flag("transpose_x2")],
    examples={
        "Qwen3-8B's up projection at prefill on A2: M 4096, N 12288, K 4096": request(
            A2_PART, _PREFILL, transpose_x2=True
        ),
        "The same at decode on A2, with an NZ weight: M 16": request(
            A2_PART, _NZ_DECODE, transpose_x2=True
        ),
        "GPT-2's MLP on A3, with a [K, N] weight and a bias: M 1024, N 3072, K 768": request(
            A3_PART, _UNTRANSPOSED
        ),
        "Qwen3-8B's up projection at prefill on Ascend950: M 4096, N 12288, K 4096": request(
            A5_PART, _PREFILL, transpose_x2=True
        ),
        "The same at decode on Ascend950, with an NZ weight: M 16": request(
            A5_PART, _NZ_DECODE, transpose_x2=True
        ),
        "GPT-2's MLP on Ascend950, with a [K, N] weight and a bias": request(
            A5_PART, _UNTRANSPOSED
        ),
    },
)
