"""Unpack: a tensor cut into its slices along an axis, which they then lack."""

from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.examples import A5_PART, request, tensor
from tiling_core.declare.operator import Operator, Tiler
from tiling_core.declare.recorded import any_axis, output_count
from tiling_core.declare.signature import Attr, Port, Row, Signature
from tiling_core.engines.movement import CLOSED, axis_from_attr
from tiling_core.engines.shapes import shown
from tiling_core.model.errors import refuse
from tiling_core.model.platforms import A5
from tiling_core.ops.movement import GROUP
from tiling_core.ops.movement._split import equal_parts, problem, wire
from tiling_core.ops.movement._split.problem import Problem


def _check(call: Call) -> tuple[Problem, Inferred]:
    x = problem.checked_input(call)
    axis, count = axis_from_attr(call, "axis", x), problem.read_count(call, "num")
    if count != (length := x.shape[axis]):
        message = f"num is {count}, but must be {length}, the length of axis {axis} of {shown(x)}"
        raise refuse("/attrs/num", message, [length])
    problem.check_outputs(call, "num")
    shape = x.shape[:axis] + x.shape[axis + 1 :]
    return problem.cut_equally(x, axis, count), {"y": [(shape, x.dtype)] * count}


_TILER = Tiler(
    rows={A5: [Row((dtype, dtype)) for dtype in (*problem.DTYPES, "complex32")]},
    check=_check,
    templates=[equal_parts.TEMPLATE],
    wires=[wire.EQUAL_PARTS_WIRE],
)

OPERATOR = Operator(
    name="Unpack",
    summary="Cut a tensor into its slices along an axis.",
    group=GROUP,
    notes=f"This is `torch.unbind`. {problem.NOTES}",
    signature=Signature(
        inputs=[problem.X],
        outputs=[Port("y", "the slices, in order and without the axis", many=True)],
        attrs=[
            Attr("num", "int", "the number of outputs, which is the length of the axis"),
            Attr("axis", "int", problem.AXIS_MEANING, 0),
        ],
    ),
    tilers=[_TILER],
    closed=CLOSED,
    deduce=[any_axis("axis"), output_count("num")],
    examples={
        "ViT-B/16: query, key and value out of one projection": request(
            A5_PART, {"x": tensor("float16", 64, 197, 3, 12, 64)}, num=3, axis=2
        )
    },
)
