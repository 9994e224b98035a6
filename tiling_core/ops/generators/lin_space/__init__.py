"""LinSpace: evenly spaced values, with one tiler for each generation of vector unit."""

from tiling_core.declare.examples import A5_PART, constant, request
from tiling_core.declare.operator import Operator
from tiling_core.declare.recorded import assume, computed
from tiling_core.declare.signature import Port, Signature
from tiling_core.ops.generators import GROUP
from tiling_core.ops.generators.lin_space import memory, register

_INPUTS = {
    "start": constant("float32", 0),
    "stop": constant("float32", 1),
    "num": constant("int32", 10000),
}

OPERATOR = Operator(
    name="LinSpace",
    summary="num evenly spaced values from start to stop.",
    group=GROUP,
    signature=Signature(
        inputs=[
            Port("start", "the first value", reads_value=True),
            Port("stop", "the last value", reads_value=True),
            Port("num", "how many values", dtypes=("int32", "int64"), reads_value=True),
        ],
        outputs=[Port("output", "the values, of shape [num]")],
    ),
    tilers=[memory.TILER, register.TILER],
    deduce=[
        assume("start", 0),
        assume("stop", 1),
        computed("num", lambda recorded: recorded.output.elements),
    ],
    examples={
        "Memory-based template": request("Ascend910B1", _INPUTS),
        "Register-based template": request(A5_PART, _INPUTS),
    },
)
