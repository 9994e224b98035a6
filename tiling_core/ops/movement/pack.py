"""Pack: tensors of one shape, stacked along a new axis."""

from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.examples import A5_PART, request, tensor
from tiling_core.declare.operator import Operator, Tiler
from tiling_core.declare.recorded import any_axis, input_count
from tiling_core.declare.rules import read_axis
from tiling_core.declare.signature import Attr, Port, Row, Signature
from tiling_core.engines.movement import CLOSED, check_scope
from tiling_core.model.platforms import A5
from tiling_core.ops.movement import GROUP
from tiling_core.ops.movement._concat import tiler
from tiling_core.ops.movement._concat.problem import Problem, stack
from tiling_core.ops.movement._concat.wire import STACK_WIRES


def _check(call: Call) -> tuple[Problem, Inferred]:
    check_scope(call)
    tensors = call.lists["x"]
    rank = len(tensors[0].shape) + 1
    return stack(tensors, read_axis(call.attrs["axis"], rank, "/attrs/axis", f"y, of rank {rank}"))


_TILER = Tiler(
    rows={A5: [Row((dtype, dtype)) for dtype in (*tiler.DTYPES, "complex32")]},
    check=_check,
    templates=tiler.TILED_TEMPLATES,
    wires=STACK_WIRES,
)

OPERATOR = Operator(
    name="Pack",
    summary="Stack tensors of one shape along a new axis.",
    group=GROUP,
    notes=f"This is `torch.stack`. {tiler.NOTES}",
    signature=Signature(
        inputs=[Port("x", "the tensors to stack, all of one shape", many=True)],
        outputs=[Port("y", "their shape, with a new axis as long as the list")],
        attrs=[Attr("axis", "int", "where the new axis stands among those of y", 0), tiler.COUNT],
    ),
    tilers=[_TILER],
    closed=CLOSED,
    deduce=[any_axis("axis", added=1), input_count("N")],
    examples={
        "Llama 3 8B: keys and values in one tensor": request(
            A5_PART, {"x": [tensor("bfloat16", 4096, 8, 128)] * 2}
        ),
        "GPT-J: the interleaved pairs of a rotation": request(
            A5_PART, {"x": [tensor("float16", 1, 2048, 16, 32)] * 2}, axis=-1
        ),
    },
)
