"""Round: the number of places and the dtype choose the kernel."""

import math
from typing import NamedTuple

from tiling_core.declare.call import Call
from tiling_core.model.arith import (
    f32,
)
from tiling_core.ops.elementwise._table import Chosen, declare
from tiling_core.wire.scalars import FLOAT, INT32
from tiling_core.wire.structs import Member

# By decimal place from the tens up: the bounds that the kernel compares an int32 with.
_BOUNDS = (
    2147483645, -2147483600, 2147483499, -2147480000, 2147450000, -2147000000, 2145000000,
    -2100000000,
)  # fmt: skip
_TAIL = (
    Member(FLOAT, "decimals", "10 to the number of places, for floats", "problem.own.float_scale"),
    Member(INT32, "power", "10 to the number of places, for int32", "problem.own.integer_scale"),
    Member(
        INT32,
        "num",
        "the bound past which an int32 result overflows, or the constant result",
        "problem.own.bound",
    ),
)


class _Scalars(NamedTuple):
    float_scale: float | None = None
    integer_scale: int | None = None
    bound: int | None = None


def _choose(call: Call) -> Chosen:
    places = call.attrs["decimals"]
    return _for_integers(places) if call.inputs["x"].dtype == "int32" else _for_floats(places)


def _for_floats(places: int) -> Chosen:
    if places == 0:
        return "whole", _Scalars(float_scale=0)
    if abs(places) > 38:
        return "overflow", _Scalars(float_scale=math.inf)
    return "positive" if places > 0 else "negative", _Scalars(float_scale=f32(10 ** abs(places)))


def _for_integers(places: int) -> Chosen:
    if places >= 0:
        return "copy", _Scalars()
    if places >= -8:
        scalars = _Scalars(integer_scale=10**-places, bound=_BOUNDS[-places - 1])
        return "odd" if places % 2 else "even", scalars
    if places == -9:
        return "nine", _Scalars()
    return "constant", _Scalars(bound=-(2**31) if places < -308 else 0)


OPERATOR = declare(__file__, choose=_choose, tail=_TAIL)
