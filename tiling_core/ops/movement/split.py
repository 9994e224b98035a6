"""Split: a tensor cut into equal parts."""

from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.examples import A5_PART, constant, request, tensor
from tiling_core.declare.operator import Operator, Tiler
from tiling_core.declare.recorded import any_axis, output_count
from tiling_core.declare.signature import Attr, Port, Row, Signature
from tiling_core.engines.movement import CLOSED, INDEX_DTYPES, axis_from_input
from tiling_core.engines.shapes import shown
from tiling_core.model.errors import refuse
from tiling_core.model.platforms import A5
from tiling_core.ops.movement import GROUP
from tiling_core.ops.movement._split import equal_parts, problem, wire
from tiling_core.ops.movement._split.problem import Problem


def _check(call: Call) -> tuple[Problem, Inferred]:
    x = problem.checked_input(call)
    axis, count = axis_from_input(call, "split_dim", x), problem.read_count(call, "num_split")
    length, rest = divmod(x.shape[axis], count)
    if rest:
        message = (
            f"num_split is {count}, but must divide the {x.shape[axis]} of axis {axis} of "
            f"{shown(x)}; SplitV cuts unequal parts"
        )
        raise refuse("/attrs/num_split", message)
    problem.check_outputs(call, "num_split")
    shape = (*x.shape[:axis], length, *x.shape[axis + 1 :])
    return problem.cut_equally(x, axis, count), {"y": [(shape, x.dtype)] * count}


_TILER = Tiler(
    rows={A5: [Row((axis, dtype, dtype)) for axis in INDEX_DTYPES for dtype in problem.DTYPES]},
    check=_check,
    templates=[equal_parts.TEMPLATE],
    wires=[wire.EQUAL_PARTS_WIRE],
)

OPERATOR = Operator(
    name="Split",
    summary="Cut a tensor along an axis into equal parts.",
    group=GROUP,
    notes=problem.NOTES,
    signature=Signature(
        inputs=[problem.AXIS, problem.X],
        outputs=[Port("y", "the parts, in order", many=True)],
        attrs=[Attr("num_split", "int", "the number of outputs, which divides the axis")],
    ),
    tilers=[_TILER],
    closed=CLOSED,
    deduce=[any_axis("split_dim"), output_count("num_split")],
    examples={
        "Llama 3 8B: the gate and up halves of a fused projection": request(
            A5_PART,
            {"split_dim": constant("int32", -1), "x": tensor("bfloat16", 4096, 28672)},
            num_split=2,
        )
    },
)
