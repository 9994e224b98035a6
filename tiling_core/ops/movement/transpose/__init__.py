"""Transpose: a tensor with its axes in another order."""

from tiling_core.declare.examples import A5_PART, Request, constant, request, tensor
from tiling_core.declare.operator import Operator, Tiler
from tiling_core.declare.recorded import permutation
from tiling_core.declare.signature import Port, Row, Signature
from tiling_core.engines.movement import CLOSED, INDEX_DTYPES
from tiling_core.model.platforms import A5
from tiling_core.ops.movement import GROUP
from tiling_core.ops.movement._axes import DTYPES
from tiling_core.ops.movement.transpose import (
    dma,
    flat,
    gather,
    gather_wire,
    one_side,
    problem,
    wire,
)

_TILER = Tiler(
    rows={A5: [Row((dtype, index, dtype)) for index in INDEX_DTYPES for dtype in DTYPES]},
    check=problem.check,
    templates=[
        gather.TEMPLATE,
        flat.COPY,
        flat.THREADS,
        one_side.ROWS,
        one_side.MANY_AXES,
        dma.TEMPLATE,
    ],
    wires=[wire.WIRE, *gather_wire.KERNELS.wires],
)


def _example(shape: list[int], perm: list[int]) -> Request:
    return request(A5_PART, {"x": tensor("bfloat16", *shape), "perm": constant("int64", perm)})


OPERATOR = Operator(
    name="Transpose",
    summary="Permute the axes of a tensor.",
    group=GROUP,
    notes=(
        "`x` has 1 to 8 axes and is not empty. With key 10001, block dim can exceed the number of "
        "cores; the blocks then run in turns."
    ),
    signature=Signature(
        inputs=[
            Port("x", "the tensor to permute"),
            Port("perm", "for each axis of y, the axis of x", reads_value=True),
        ],
        outputs=[Port("y", "the result, of exactly the permuted shape")],
    ),
    tilers=[_TILER],
    closed=CLOSED,
    deduce=[permutation("perm")],
    examples={
        "Llama 3 8B: tokens and heads swapped": _example([1, 4096, 32, 128], [0, 2, 1, 3]),
        "Llama 3 8B: the weight of the up projection": _example([14336, 4096], [1, 0]),
    },
)
