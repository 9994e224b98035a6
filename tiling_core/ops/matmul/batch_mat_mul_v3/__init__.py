"""BatchMatMulV3: matrix products over batch axes that broadcast."""

from tiling_core.declare.examples import A2_PART, A3_PART, A5_PART, request, tensor
from tiling_core.declare.operator import Operator
from tiling_core.declare.recorded import flag
from tiling_core.declare.signature import Attr, Port, Signature
from tiling_core.ops.matmul import GROUP
from tiling_core.ops.matmul._product.rules import ENABLE_HF32, OFFSET_W, OFFSET_X, UNBUILT_FAMILIES
from tiling_core.ops.matmul.batch_mat_mul_v3 import a2, a5

_NOTES = """\
Up to four batch axes come first, and broadcast as in `torch.matmul`. For `x2` stored as
`[..., N, K]` set `adj_x2`; for a weight cast to NZ, keep its logical shape and add
`"format": "FRACTAL_NZ"`. `y` has the dtype of `x1`; for a float32 `y` from 16-bit inputs, give it
in `outputs`. If one `x2` serves the whole batch and `x1` is not transposed, the batch joins the
rows, and M in the tiling is the batch times M.

On A2 and A3, CANN tiles one case with closed code, and it is `not_covered`: that M up to 128,
16-bit tensors, no bias, and an ND `x2` that alone is transposed (unless K is so ragged that an
input is converted to NZ first). Attention scores at decode are such a case. A `FRACTAL_NZ` or
untransposed `x2` is open, and so is Ascend950. BatchMatMulV2 is another, closed operator.
"""

_SCORES = {"x1": tensor("bfloat16", 32, 1024, 128), "x2": tensor("bfloat16", 32, 1024, 128)}
_ABSORBED = {"x1": tensor("bfloat16", 128, 16, 128), "x2": tensor("bfloat16", 128, 128, 512)}
_NZ_ABSORBED = _ABSORBED | {"x2": _ABSORBED["x2"] | {"format": "FRACTAL_NZ"}}

OPERATOR = Operator(
    name="BatchMatMulV3",
    summary="The matrix products y[..., M, N] = x1[..., M, K] x2[..., K, N] + bias.",
    group=GROUP,
    notes=_NOTES,
    signature=Signature(
        inputs=[
            Port("x1", "[..., M, K], or [..., K, M] with adj_x1"),
            Port("x2", "[..., K, N], or [..., N, K] with adj_x2; ND or FRACTAL_NZ"),
            Port("bias", "[N], or [..., 1, N] for one on each matrix", required=False),
            OFFSET_W,
        ],
        outputs=[Port("y", "[..., M, N]")],
        attrs=[
            Attr("adj_x1", "bool", "x1 is stored as [..., K, M]", False),
            Attr("adj_x2", "bool", "x2 is stored as [..., N, K]", False),
            OFFSET_X,
            ENABLE_HF32,
        ],
        other_formats="no_kernel",
    ),
    tilers=[a2.TILER, a5.TILER],
    unbuilt=UNBUILT_FAMILIES,
    deduce=[flag("adj_x1"), flag("adj_x2")],
    examples={
        "Llama-2-7B's attention scores on A2: 32 heads, M and N 1024, K 128": request(
            A2_PART, _SCORES, adj_x2=True
        ),
        "DeepSeek-V3's absorbed query on A3, with an NZ weight: M 16, N 512, K 128": request(
            A3_PART, _NZ_ABSORBED
        ),
        "Llama-2-7B's attention scores on Ascend950": request(A5_PART, _SCORES, adj_x2=True),
        "DeepSeek-V3's absorbed query on Ascend950": request(A5_PART, _ABSORBED),
        "The same, with an NZ weight": request(A5_PART, _NZ_ABSORBED),
    },
)
