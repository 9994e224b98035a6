"""SmoothL1LossV2: what depends on sigma is worked out on the host."""

from typing import NamedTuple

from tiling_core.declare.call import Call
from tiling_core.engines.reduce.problem import Axes, Extras
from tiling_core.engines.smooth_l1 import read_sigma
from tiling_core.model.arith import f32
from tiling_core.ops.reduce._table import declare
from tiling_core.wire.scalars import FLOAT
from tiling_core.wire.structs import Member

_TAIL = (
    Member(FLOAT, "Sigma", "the error at which the loss turns absolute", "problem.own.sigma"),
    Member(FLOAT, "MultiplyValue", "1 / sigma, or 0 below 1e-6", "problem.own.inverse"),
    Member(FLOAT, "AddsValue", "-sigma / 2, added to an absolute error", "problem.own.offset"),
)


class _Scalars(NamedTuple):
    sigma: float
    inverse: float
    offset: float


def _choose(call: Call, _: Axes) -> tuple[str, Extras]:
    sigma, inverse = read_sigma(call, too_small=0.0)
    return "", Extras(own=_Scalars(sigma, inverse, f32(-0.5 * sigma)))


OPERATOR = declare(__file__, choose=_choose, tail=_TAIL)
