"""The kernel for all other rows, which divides the work and the UB for itself."""

from typing import NamedTuple

from tiling_core.declare.template import Readback, Shares
from tiling_core.engines.rows import describe_spread, spread_rows, spread_shares
from tiling_core.model.platforms import Platform
from tiling_core.ops.norm._dtypes import DIGITS
from tiling_core.ops.norm._layer_norm.problem import (
    COEFFICIENT,
    LENGTH,
    ROWS,
    Problem,
    absence_members,
    epsilon_member,
)
from tiling_core.ops.norm._layer_norm.way import Way
from tiling_core.wire.keys import PlainKey
from tiling_core.wire.scalars import INT64, UINT32
from tiling_core.wire.structs import Member, Struct

_KEYS = {dtype: 700 + digit for dtype, digit in DIGITS.items()}
_STRUCT = Struct(
    "LayerNormV4CommonTilingData",
    Member(INT64, "numBlocks", "cores launched", "plan.cores"),
    Member(UINT32, "colSize", *LENGTH),
    Member(UINT32, "rowSize", *ROWS),
    epsilon_member("eps"),
    Member(UINT32, "space", "bytes of UB", "plan.ub_bytes"),
    COEFFICIENT,
    *absence_members(UINT32),
)


class _Plan(NamedTuple):
    key: int
    cores: int
    ub_bytes: int


def _plan(problem: Problem, platform: Platform) -> _Plan:
    cores = min(problem.x.rows, platform.aiv_cores)
    return _Plan(_KEYS[problem.parameter_dtype], cores, platform.ub_bytes)


def _describe(problem: Problem, plan: _Plan) -> list[str]:
    return [
        describe_spread(spread_rows(problem.x.rows, plan.cores)),
        f"The kernel is told that the UB has {plan.ub_bytes} bytes, and sizes its own tiles.",
    ]


def _shares(problem: Problem, tiling: Readback) -> Shares:
    return spread_shares(problem.x.rows, tiling.decoded["numBlocks"], tiling.decoded["rowSize"])


GENERAL = Way(
    name="general",
    when="to any rows",
    keys=PlainKey(
        {key: f"the general kernel, with {dtype} parameters" for dtype, key in _KEYS.items()}
    ),
    struct=_STRUCT,
    plan=_plan,
    describe=_describe,
    shares=_shares,
)
