"""A kernel tuned for two lengths of bfloat16 rows. Its cores are dealt whole passes."""

from typing import NamedTuple

from tiling_core.declare.template import Declined, Readback, Shares
from tiling_core.engines.rows import (
    Passes,
    Spread,
    describe_spread,
    in_passes,
    leading_shares,
    spread_rows,
)
from tiling_core.model.platforms import Platform
from tiling_core.model.wording import counted, listed
from tiling_core.ops.norm._layer_norm.problem import (
    COEFFICIENT,
    LENGTH,
    PADDED,
    ROWS,
    Problem,
    absence_members,
    epsilon_member,
)
from tiling_core.ops.norm._layer_norm.way import Way
from tiling_core.wire.keys import PlainKey
from tiling_core.wire.scalars import UINT32
from tiling_core.wire.structs import Member, Struct

_KEY = 122
_LENGTHS = (1024, 4096)
_MOST_ROWS = 32
_RESERVED, _ELEMENT_COST = 256, 8

_STRUCT = Struct(
    "LayerNormV4TilingDataSingleRead",
    Member(UINT32, "numBlocks", "cores launched", "plan.cores"),
    Member(UINT32, "colSize", *ROWS),
    Member(UINT32, "rowSize", *LENGTH),
    epsilon_member("eps"),
    COEFFICIENT,
    Member(UINT32, "rowAlign", *PADDED),
    Member(UINT32, "nRow", "rows in a pass", "plan.passes.each"),
    Member(UINT32, "tailNRow", "rows that fill no pass, for the last core", "plan.passes.rest"),
    Member(UINT32, "loopCount", "passes that every core takes", "plan.spread.least"),
    Member(UINT32, "tailLoop", "first cores that take one more", "plan.spread.longer"),
    Member(UINT32, "tileLength", "elements in a pass, with padding", "plan.tile"),
    Member(UINT32, "blockLength", "elements in a pass", "plan.tile"),
    *absence_members(UINT32),
)


class _Plan(NamedTuple):
    """All rows are cut into `passes`, and the full ones are `spread` over the cores."""

    key: int
    cores: int
    passes: Passes
    spread: Spread
    tile: int


def _plan(problem: Problem, platform: Platform) -> _Plan | Declined:
    x = problem.x
    if x.length not in _LENGTHS:
        return Declined(f"a row has {x.length} elements, not {listed(_LENGTHS)}")
    if not x.dtype == problem.parameter_dtype == "bfloat16":
        return Declined("x and the parameters are not both bfloat16")
    fit = min(_MOST_ROWS, (platform.ub_bytes - _RESERVED) // (_ELEMENT_COST * x.length))
    passes = in_passes(x.rows, fit if x.rows > platform.aiv_cores else 1)
    cores = min(x.rows, platform.aiv_cores)
    return _Plan(_KEY, cores, passes, spread_rows(passes.whole, cores), passes.each * x.length)


def _describe(problem: Problem, plan: _Plan) -> list[str]:
    passes = plan.passes
    if problem.x.rows == plan.cores:
        return ["There are no more rows than cores, so each row has its own core."]
    steps = [
        f"At {_ELEMENT_COST} bytes of UB for an element, and {_MOST_ROWS} rows at most, a pass "
        f"takes {counted(passes.each, 'row')}. Cores are dealt whole tiles of that many.",
        describe_spread(plan.spread, "tile"),
    ]
    if passes.rest:
        steps.append(f"The last core also takes the remaining {counted(passes.rest, 'row')}.")
    return steps


def _shares(problem: Problem, tiling: Readback) -> Shares:
    members = tiling.decoded
    usual = members["nRow"] * members["loopCount"]
    shares = leading_shares(
        problem.x.rows, members["numBlocks"], members["tailLoop"], usual + members["nRow"], usual
    )
    *others, last = shares.each
    return shares._replace(each=[*others, last + members["tailNRow"]])


SINGLE_READ = Way(
    name="single-read",
    when=f"to bfloat16 rows of {listed(_LENGTHS)} with bfloat16 parameters",
    keys=PlainKey({_KEY: "a single read, for bfloat16 with bfloat16 parameters"}),
    struct=_STRUCT,
    plan=_plan,
    describe=_describe,
    shares=_shares,
)
