"""SigmoidCrossEntropyWithLogitsGradV2: a mean is over the elements of predict."""

from tiling_core.declare.call import Call
from tiling_core.engines.broadcast.problem import Broadcast
from tiling_core.ops.broadcast._means import rounded_mean_factor
from tiling_core.ops.broadcast._table import declare


def _scalars(call: Call, _: Broadcast) -> list[float]:
    return rounded_mean_factor(call, call.inputs["predict"].elements)


OPERATOR = declare(__file__, scalars=_scalars)
