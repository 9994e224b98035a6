"""What the smooth L1 loss and its gradient share."""

from tiling_core.declare.call import Call
from tiling_core.model.arith import f32
from tiling_core.model.errors import refuse

_LEAST_SIGMA = f32(1e-6)


def read_sigma(call: Call, too_small: float) -> tuple[float, float]:
    """Give sigma and 1 / sigma; for a sigma that is nearly 0, `too_small` takes that place."""
    sigma = call.attrs["sigma"]
    if sigma < 0:
        raise refuse("/attrs/sigma", f"sigma is {sigma:g}, but must be 0 or more")
    return sigma, too_small if sigma < _LEAST_SIGMA else f32(1 / sigma)
