"""MseLossGrad: the kernel's scalar is the 2 of the square, over the count for a mean."""

from tiling_core.declare.call import Call
from tiling_core.engines.broadcast.problem import Broadcast
from tiling_core.ops.broadcast._means import mean_factor
from tiling_core.ops.broadcast._table import declare


def _scalars(call: Call, _: Broadcast) -> list[float]:
    return [mean_factor(call, "predict", numerator=2.0)]


OPERATOR = declare(__file__, scalars=_scalars)
