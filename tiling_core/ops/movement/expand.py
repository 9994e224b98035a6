"""Expand: BroadcastTo as ONNX has it, where a 1 in the shape also keeps a dimension."""

from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.examples import A5_PART, constant, request, tensor
from tiling_core.declare.operator import Operator
from tiling_core.declare.recorded import output_shape
from tiling_core.declare.signature import Port, Signature
from tiling_core.engines.movement import CLOSED, check_scope
from tiling_core.ops.movement import GROUP
from tiling_core.ops.movement._axes import MAX_AXES
from tiling_core.ops.movement._broadcast_to import problem, tiler
from tiling_core.ops.movement._broadcast_to.problem import Problem


def _check(call: Call) -> tuple[Problem, Inferred]:
    check_scope(call)
    x, shape = call.inputs["x"], problem.inferred_shape(call, keeping=(-1, 1))
    return problem.repeat_to(x, shape, problem.SHAPE_POINTER), {"y": (shape, x.dtype)}


OPERATOR = Operator(
    name="Expand",
    summary="Repeat a tensor up to a shape in which 1 keeps a dimension.",
    group=GROUP,
    notes=(
        f"The output has at most {MAX_AXES} axes and is not empty. The tiling follows "
        "`shape`, even where `y` is given."
    ),
    signature=Signature(
        inputs=[
            tiler.X,
            Port("shape", "the shape of y; 1 or -1 keeps that dimension of x", reads_value=True),
        ],
        outputs=[tiler.Y],
    ),
    tilers=[tiler.repeating_tiler(tiler.DTYPES, _check)],
    closed=CLOSED,
    deduce=[output_shape("shape")],
    examples={
        "BERT base: a padding mask for every query": request(
            A5_PART,
            {"x": tensor("float16", 32, 1, 1, 512), "shape": constant("int64", [1, 1, 512, 1])},
        )
    },
)
