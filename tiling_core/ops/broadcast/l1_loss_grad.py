"""L1LossGrad: a scalar gradient has a kernel of its own."""

from tiling_core.declare.call import Call
from tiling_core.engines.broadcast.problem import Broadcast
from tiling_core.model.arith import f32
from tiling_core.ops.broadcast._table import Choice, declare


def _choose(call: Call) -> Choice:
    """Quirk: one element is not enough; [1, 1] counts as a tensor."""
    if call.inputs["grads"].shape in ((), (1,)):
        return Choice("scalar", reason="grads is [] or [1], so the kernel reads it once.")
    return Choice("tensor")


def _scalars(call: Call, _: Broadcast) -> list[float]:
    """Quirk: the factor is rounded after each dimension."""
    factor = 1.0
    if call.attrs["reduction"] == "mean":
        for length in call.inputs["label"].shape:
            factor = f32(factor / f32(length))
    return [factor]


OPERATOR = declare(__file__, choose=_choose, scalars=_scalars)
