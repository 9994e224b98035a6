"""The factor by which the gradient of a loss undoes its mean.

Upstream's operators differ in where they round, which shows from 2^24 elements on.
"""

from tiling_core.declare.call import Call
from tiling_core.engines.broadcast.problem import Broadcast
from tiling_core.model.arith import f32


def mean_factor(call: Call, name: str, numerator: float = 1.0) -> float:
    """Divide by an input's element count in binary64, and round once."""
    if call.attrs["reduction"] != "mean":
        return numerator
    return f32(numerator / call.inputs[name].elements)


def rounded_mean_factor(call: Call, count: int) -> list[float]:
    """Round the count to binary32 first. Without a mean there is no scalar."""
    return [f32(1 / f32(count))] if call.attrs["reduction"] == "mean" else []


def kl_div_factor(call: Call, _: Broadcast) -> list[float]:
    if call.attrs["reduction"] == "batchmean":
        batch = (call.inputs["input"].shape or (1,))[0]
        return [f32(1.0 / batch)]
    return [mean_factor(call, "input")]
