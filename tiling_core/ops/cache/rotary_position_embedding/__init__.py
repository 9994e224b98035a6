"""RotaryPositionEmbedding, with one tiler for each generation of vector unit."""

from tiling_core.declare.examples import A2_PART, A5_PART, Request, request, tensor
from tiling_core.declare.operator import Operator
from tiling_core.declare.signature import Attr, Port, Signature
from tiling_core.model.platforms import ASCEND_310P, KIRIN
from tiling_core.model.tensors import Shape
from tiling_core.ops.cache import GROUP
from tiling_core.ops.cache.rotary_position_embedding import a2, a5

_NOTES = """\
This is `torch_npu.npu_rotary_mul`. `x` has rank 3 or 4 and ends in the head size. Its other axes \
may be in any order: the tiler tells them apart by where `cos` has a 1.

A2 and A3 rotate by halves in every mode but 1, and `rotate` is not covered there. In mode 1 CANN \
keeps the struct between calls, so the `ubCalc` members that a key does not use may hold an \
earlier call's figures. The answer is that of a first call, where they are 0."""


def _example(part: str, x: Shape, cos: Shape, **attrs: int) -> Request:
    angles = tensor("bfloat16", *cos)
    return request(part, {"x": tensor("bfloat16", *x), "cos": angles, "sin": angles}, **attrs)


OPERATOR = Operator(
    name="RotaryPositionEmbedding",
    summary="Rotate pairs of each head's channels by given cosines and sines.",
    group=GROUP,
    notes=_NOTES,
    signature=Signature(
        inputs=[
            Port("x", "the heads to rotate"),
            Port("cos", "a cosine for each channel, broadcast to x"),
            Port("sin", "the sines, shaped like cos"),
            Port("rotate", "a matrix that pairs the channels", required=False),
        ],
        outputs=[Port("y", "x, rotated")],
        attrs=[
            Attr(
                "mode",
                "int",
                "which channels pair up: 0 half, 1 interleave, 2 quarter, 3 interleave then half",
                default=0,
                choices=(0, 1, 2, 3),
            )
        ],
    ),
    tilers=[a2.TILER, a5.TILER],
    unbuilt=[ASCEND_310P, *KIRIN],
    examples={
        "Qwen3-0.6B in training, as recorded on an Ascend910B4": _example(
            "Ascend910B4", (4096, 1, 16, 128), (4096, 1, 1, 128)
        ),
        "DeepSeek-V3, the interleaved query heads of 512 tokens": _example(
            A2_PART, (512, 16, 1, 64), (512, 1, 1, 64), mode=1
        ),
        "Qwen3-8B, the query heads of 2048 tokens on Ascend950": _example(
            A5_PART, (1, 2048, 32, 128), (1, 2048, 1, 128)
        ),
    },
)
