"""LogSoftmaxV2: the logarithm of a softmax along one axis."""

from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.examples import A5_PART, request, tensor
from tiling_core.declare.operator import Operator
from tiling_core.declare.signature import Port, Signature
from tiling_core.engines.movement import CLOSED, check_scope
from tiling_core.ops.activation import GROUP
from tiling_core.ops.activation._softmax.problem import Problem, read_problem
from tiling_core.ops.activation._softmax.tiler import AXES, NOTES, tiler


def _check(call: Call) -> tuple[Problem, Inferred]:
    check_scope(call)
    logits = call.inputs["logits"]
    return read_problem(call, logits, logits.dtype), {"logsoftmax": (logits.shape, logits.dtype)}


OPERATOR = Operator(
    name="LogSoftmaxV2",
    summary="Take the logarithm of the softmax along one axis.",
    group=GROUP,
    notes=NOTES,
    signature=Signature(
        inputs=[Port("logits", "the scores")],
        outputs=[Port("logsoftmax", "the log-probabilities, of the same shape")],
        attrs=[AXES],
    ),
    tilers=[tiler(_check)],
    closed=CLOSED,
    examples={
        "Llama 3 8B: the log-probabilities of 4096 tokens": request(
            A5_PART, {"logits": tensor("float32", 4096, 128256)}
        )
    },
)
