"""LeakyReluGrad: the slope is the kernel's scalar."""

from tiling_core.declare.call import Call
from tiling_core.engines.broadcast.problem import Broadcast
from tiling_core.ops.broadcast._table import declare


def _scalars(call: Call, _: Broadcast) -> list[float]:
    return [call.attrs["negative_slope"]]


OPERATOR = declare(__file__, scalars=_scalars)
