"""Slice: a box out of a tensor."""

from tiling_core.declare.examples import A5_PART, Request, constant, request, tensor
from tiling_core.declare.operator import Operator, Tiler
from tiling_core.declare.recorded import Assumed, Candidate, Recorded, output_shape
from tiling_core.declare.signature import Port, Row, Signature
from tiling_core.engines.movement import CLOSED, INDEX_DTYPES
from tiling_core.model.platforms import A5
from tiling_core.ops.movement import GROUP
from tiling_core.ops.movement._axes import DTYPES
from tiling_core.ops.movement.slice import rules, templates, wire

_DTYPES = (*DTYPES, "float8_e8m0", "float4_e2m1", "float4_e1m2")

_TILER = Tiler(
    rows={A5: [Row((dtype, index, index, dtype)) for index in INDEX_DTYPES for dtype in _DTYPES]},
    check=rules.check,
    templates=templates.TEMPLATES,
    wires=wire.KERNELS.wires,
)


def _example(shape: list[int], offsets: list[int], size: list[int]) -> Request:
    lists = {"offsets": constant("int64", offsets), "size": constant("int64", size)}
    return request(A5_PART, {"x": tensor("bfloat16", *shape), **lists})


def _from_the_start(recorded: Recorded) -> list[Candidate]:
    return [{"offsets": Assumed([0] * len(recorded.shape("x")))}]


OPERATOR = Operator(
    name="Slice",
    summary="Copy a box out of a tensor.",
    group=GROUP,
    notes=(
        "`offsets` may come without a `value`, as when only the device knows it; that gives "
        "another tiling, as no axes are fused. At most 8 axes may remain after fusing. For the "
        "4-bit floats, the last dimension, offset and size are even, and shares count bytes."
    ),
    signature=Signature(
        inputs=[
            Port("x", "the tensor to copy from"),
            Port("offsets", "the first index on each axis", reads_value=True),
            Port("size", "the length on each axis; -1 for all the rest", reads_value=True),
        ],
        outputs=[Port("y", "the box")],
    ),
    tilers=[_TILER],
    closed=CLOSED,
    deduce=[output_shape("size"), _from_the_start],
    examples={
        "DeepSeek-V3: the latent keys and values of a fused projection": _example(
            [4096, 2112], offsets=[0, 1536], size=[-1, 512]
        ),
        "DeepSeek-V3: the rotary part of each query head, for 16 tokens": _example(
            [16, 128, 192], offsets=[0, 0, 128], size=[16, 128, 64]
        ),
    },
)
