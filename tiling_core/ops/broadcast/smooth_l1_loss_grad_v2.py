"""SmoothL1LossGradV2: what depends on sigma is worked out on the host."""

import math

from tiling_core.declare.call import Call
from tiling_core.engines.broadcast.problem import Broadcast
from tiling_core.engines.smooth_l1 import read_sigma
from tiling_core.ops.broadcast._means import mean_factor
from tiling_core.ops.broadcast._table import declare


def _scalars(call: Call, _: Broadcast) -> list[float]:
    sigma, inverse = read_sigma(call, too_small=math.nan)
    return [sigma, -sigma, inverse, mean_factor(call, "predict")]


OPERATOR = declare(__file__, scalars=_scalars)
