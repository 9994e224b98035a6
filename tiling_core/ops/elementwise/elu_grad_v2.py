"""EluGradV2: the two factors of the negative side are multiplied on the host."""

from typing import NamedTuple

from tiling_core.declare.call import Call
from tiling_core.model.arith import f32
from tiling_core.model.errors import refuse
from tiling_core.ops.elementwise._elu import grads_match
from tiling_core.ops.elementwise._table import Chosen, declare
from tiling_core.wire.scalars import FLOAT, UINT32
from tiling_core.wire.structs import Member

_TAIL = (
    Member(FLOAT, "negcoef", "alpha * scale, for the negative side", "problem.own.negative"),
    Member(FLOAT, "scale", "the factor of the positive side", "problem.own.positive"),
    Member(FLOAT, "inputScale", "the factor of x inside the exponential", "problem.own.inner"),
    Member(UINT32, "alignHolder", "padding, never written"),
)


class _Factors(NamedTuple):
    negative: float
    positive: float
    inner: float


def _choose(call: Call) -> Chosen:
    alpha, scale = call.attrs["alpha"], call.attrs["scale"]
    if call.attrs["is_result"] and alpha < 0:
        message = (
            f"alpha is {alpha:g}, but with is_result it must be 0 or more, or the result does not "
            "show the input's sign; pass Elu's input instead"
        )
        raise refuse("/attrs/alpha", message)
    return "", _Factors(f32(alpha * scale), scale, call.attrs["input_scale"])


OPERATOR = declare(__file__, shapes=grads_match, choose=_choose, tail=_TAIL)
