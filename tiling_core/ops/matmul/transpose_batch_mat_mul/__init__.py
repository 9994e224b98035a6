"""TransposeBatchMatMul: a product for each head, without the transposes around it."""

from tiling_core.declare.examples import A2_PART, A3_PART, A5_PART, Request, request, tensor
from tiling_core.declare.operator import Operator
from tiling_core.declare.recorded import Candidate, Recorded, one_of
from tiling_core.declare.signature import Attr, Port, Signature
from tiling_core.model.platforms import KIRIN
from tiling_core.ops.matmul import GROUP
from tiling_core.ops.matmul._product.rules import ENABLE_HF32
from tiling_core.ops.matmul.transpose_batch_mat_mul import a2, a5
from tiling_core.ops.matmul.transpose_batch_mat_mul.problem import IN_ORDER, ROWS_FIRST, TRANSPOSED

_NOTES = """\
All three permutations must be given, and `perm_y` is always `[1, 0, 2]`:

| Tensor | Stored as | Permutation |
|---|---|---|
| `x1` | `[B, M, K]` | `[0, 1, 2]` |
| `x1` | `[M, B, K]`: tokens, then heads | `[1, 0, 2]` |
| `x2` | `[B, K, N]` | `[0, 1, 2]` |
| `x2` | `[B, N, K]` | `[0, 2, 1]` |

For a weight cast to NZ, keep its logical shape and add `"format": "FRACTAL_NZ"`; on A2 and A3 that
needs `x1` as `[M, B, K]` and `x2` as `[B, K, N]`. There, `x2` as `[B, N, K]` works only with `x1`
as `[M, B, K]` and no bias, scale, HF32 or split. Otherwise the answer warns or, for 16-bit tensors
with M up to 128, is `not_covered`, as CANN then calls closed code.
"""

_VALUES = {"x1": tensor("bfloat16", 128, 32, 512), "x2": tensor("bfloat16", 128, 512, 128)}
_QUERY = {"x1": tensor("bfloat16", 32, 128, 128), "x2": tensor("bfloat16", 128, 512, 128)}
_NZ_QUERY = _QUERY | {"x2": tensor("bfloat16", 128, 128, 512) | {"format": "FRACTAL_NZ"}}


def _example(part: str, inputs: Request, x1: list[int], x2: list[int] = IN_ORDER) -> Request:
    return request(part, inputs, perm_x1=x1, perm_x2=x2, perm_y=ROWS_FIRST)


def _splits(recorded: Recorded) -> list[Candidate]:
    return [{"batch_split_factor": pieces} for pieces in sorted({1, *recorded.output.shape[:1]})]


OPERATOR = Operator(
    name="TransposeBatchMatMul",
    summary="B matrix products, stored with the batch inside the rows as y[M, B, N].",
    group=GROUP,
    notes=_NOTES,
    signature=Signature(
        inputs=[
            Port("x1", "[B, M, K] or [M, B, K], by perm_x1"),
            Port("x2", "[B, K, N] or [B, N, K], by perm_x2; ND or FRACTAL_NZ"),
            Port("bias", "[N]; on A2 and A3 only", required=False),
            Port("scale", "[B x N], which quantizes float16 products to int8", required=False),
        ],
        outputs=[
            Port("y", "[M, B, N]; [M, 1, B x N] with a scale; [f, M, B x N / f] if split in f")
        ],
        attrs=[
            Attr("perm_x1", "list_int", "[0, 1, 2] or [1, 0, 2]; it must be given", []),
            Attr("perm_x2", "list_int", "[0, 1, 2] or [0, 2, 1]; it must be given", []),
            Attr("perm_y", "list_int", "[1, 0, 2]; it must be given", []),
            ENABLE_HF32,
            Attr("batch_split_factor", "int", "pieces that y's batch is cut into; divides B", 1),
        ],
        other_formats="no_kernel",
    ),
    tilers=[a2.TILER, a5.TILER],
    unbuilt=KIRIN,
    deduce=[
        one_of("perm_x1", ROWS_FIRST, IN_ORDER),
        one_of("perm_x2", IN_ORDER, TRANSPOSED),
        one_of("perm_y", ROWS_FIRST),
        _splits,
    ],
    examples={
        "DeepSeek-V3's value projection on A2: B 128, M 32, N 128, K 512": _example(
            A2_PART, _VALUES, IN_ORDER
        ),
        "Its absorbed query on A3, with tokens first and a transposed weight": _example(
            A3_PART, _QUERY, ROWS_FIRST, TRANSPOSED
        ),
        "Its absorbed query on A2, with an NZ weight": _example(A2_PART, _NZ_QUERY, ROWS_FIRST),
        "Its value projection on Ascend950": _example(A5_PART, _VALUES, IN_ORDER),
        "Its absorbed query on Ascend950, with an NZ weight": _example(
            A5_PART, _NZ_QUERY, ROWS_FIRST
        ),
    },
)
