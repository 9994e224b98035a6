"""BroadcastTo: a tensor repeated up to a shape."""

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

_DTYPES = (*tiler.DTYPES, "int16", "uint32", "hifloat8", "float8_e5m2", "float8_e4m3fn")


def _check(call: Call) -> tuple[Problem, Inferred]:
    check_scope(call)
    x, shape = call.inputs["x"], problem.inferred_shape(call, keeping=(-1,))
    inferred = {"y": (shape, x.dtype)}
    if y := call.given_output:
        return problem.repeat_to(x, problem.given_shape(x, y), f"{y.pointer}/shape"), inferred
    return problem.repeat_to(x, shape, problem.SHAPE_POINTER), inferred


OPERATOR = Operator(
    name="BroadcastTo",
    summary="Repeat a tensor up to a shape.",
    group=GROUP,
    notes=(
        f"The output has at most {MAX_AXES} axes and is not empty. Where `y` is given, "
        "the tiling follows its shape, and not the value of `shape`."
    ),
    signature=Signature(
        inputs=[
            tiler.X,
            Port("shape", "the shape of y; -1 keeps that dimension of x", reads_value=True),
        ],
        outputs=[tiler.Y],
    ),
    tilers=[tiler.repeating_tiler(_DTYPES, _check)],
    closed=CLOSED,
    deduce=[output_shape("shape")],
    examples={
        "Llama 3 8B: each KV head repeated for its four query heads": request(
            A5_PART,
            {
                "x": tensor("bfloat16", 1, 8, 1, 2048, 128),
                "shape": constant("int64", [1, 8, 4, 2048, 128]),
            },
        ),
        "Llama 3 8B: one row of weights for every token": request(
            A5_PART, {"x": tensor("float32", 4096), "shape": constant("int64", [2048, 4096])}
        ),
    },
)
