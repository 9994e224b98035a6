"""SoftmaxV2: a softmax along one axis."""

from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.examples import A5_PART, request, tensor
from tiling_core.declare.operator import Operator
from tiling_core.declare.signature import Attr, Port, Row, Signature
from tiling_core.engines.movement import CLOSED, check_scope
from tiling_core.model.errors import refuse
from tiling_core.model.wording import quote
from tiling_core.ops.activation import GROUP
from tiling_core.ops.activation._softmax.problem import Problem, read_problem
from tiling_core.ops.activation._softmax.tiler import AXES, NOTES, tiler


def _check(call: Call) -> tuple[Problem, Inferred]:
    check_scope(call)
    x, widens = call.inputs["x"], call.attrs["half_to_float"]
    if widens and x.dtype != "float16":
        message = f"half_to_float is true, which needs a float16 x, but x is {x.dtype}"
        raise refuse("/attrs/half_to_float", message)
    dtype = "float32" if widens else x.dtype
    if (given := call.given_output) and given.dtype != dtype:
        message = (
            f"y is {given.dtype}, but must be {dtype} while half_to_float is {quote(widens)}; "
            "change one of them"
        )
        raise refuse(f"{given.pointer}/dtype", message, [dtype])
    return read_problem(call, x, dtype), {"y": (x.shape, dtype)}


OPERATOR = Operator(
    name="SoftmaxV2",
    summary="Take the softmax along one axis.",
    group=GROUP,
    notes=NOTES,
    signature=Signature(
        inputs=[Port("x", "the scores")],
        outputs=[Port("y", "the probabilities, of the same shape")],
        attrs=[AXES, Attr("half_to_float", "bool", "give a float32 y for a float16 x", False)],
    ),
    tilers=[tiler(_check, Row(("float16", "float32")))],
    closed=CLOSED,
    examples={
        "Llama 3 8B: eager attention over 2048 tokens": request(
            A5_PART, {"x": tensor("float32", 1, 32, 2048, 2048)}
        ),
        "Llama 3 8B: 16 tokens over the vocabulary": request(
            A5_PART, {"x": tensor("float32", 16, 128256)}
        ),
    },
)
