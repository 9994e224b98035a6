"""Where every core has several rows, a pass takes as many as the UB holds."""

from typing import NamedTuple

from tiling_core.declare.template import Declined, Readback, Shares
from tiling_core.engines.rows import (
    NO_PASSES,
    Fit,
    Passes,
    Spread,
    describe_fit,
    describe_passes,
    describe_spread,
    fit_rows,
    in_capped_passes,
    leading_shares,
    spread_rows,
)
from tiling_core.model.arith import round_down
from tiling_core.model.errors import TilingError, refuse
from tiling_core.model.platforms import Platform
from tiling_core.ops.norm._dtypes import DIGITS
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

_LONG_KEY, _SHORT_KEY, _SINGLE_KEY = 600, 1600, 2600
_SHORT_ROW = 1280
_FEW_ROWS = 2
_RESERVED, _ELEMENT_COST = 2048, 8
# Rows this short go through the UB in multiples of so many.
_TINY_ROW, _TINY_ROWS_GRANULE = 32, 64

_KEYS = PlainKey(
    {
        base + digit: f"merged rows of {length}, with {dtype} parameters"
        for base, length in (
            (_LONG_KEY, f"more than {_SHORT_ROW} elements"),
            (_SHORT_KEY, f"up to {_SHORT_ROW} elements"),
            (_SINGLE_KEY, "one element"),
        )
        for dtype, digit in DIGITS.items()
    }
)
_STRUCT = Struct(
    "LayerNormV4MergeNTilingData",
    Member(UINT32, "numBlocks", "cores launched", "plan.cores"),
    Member(UINT32, "colSize", *ROWS),
    Member(UINT32, "rowSize", *LENGTH),
    epsilon_member("eps"),
    COEFFICIENT,
    Member(UINT32, "rowAlign", *PADDED),
    Member(UINT32, "nRow", "rows in a pass on the first cores", "plan.run.each"),
    Member(UINT32, "ableNRow", "rows that a pass can hold", "plan.fit.rows"),
    Member(UINT32, "loopCount", "full passes on the first cores", "plan.run.whole"),
    Member(UINT32, "formerNum", "first cores, which have most rows", "plan.spread.fullest"),
    Member(UINT32, "formerRemainNum", "rows after their full passes", "plan.run.rest"),
    Member(UINT32, "tailNRow", "rows in a pass on the other cores", "plan.other_run.each"),
    Member(UINT32, "tailLoop", "full passes on the other cores", "plan.other_run.whole"),
    Member(UINT32, "tailNum", "other cores, which have one row fewer", "plan.other_cores"),
    Member(UINT32, "tailRemainNum", "rows after their full passes", "plan.other_run.rest"),
    Member(UINT32, "tileLength", "elements in a pass on the first cores", "plan.tile"),
    Member(UINT32, "blockLength", "elements that a pass can hold", "plan.capacity"),
    *absence_members(UINT32),
    align=8,
)


class _Plan(NamedTuple):
    key: int
    cores: int
    spread: Spread
    fit: Fit
    run: Passes
    other_cores: int
    other_run: Passes
    tile: int
    capacity: int


def _plan(problem: Problem, platform: Platform) -> _Plan | Declined:
    x, room = problem.x, platform.ub_bytes - _RESERVED
    spread = spread_rows(x.rows, platform.aiv_cores)
    if spread.most <= _FEW_ROWS:
        return Declined(f"no core would have more than {_FEW_ROWS} rows")
    if x.length >= room // _ELEMENT_COST:
        return Declined(f"a row has {x.length} elements, not fewer than {room // _ELEMENT_COST}")
    fit = fit_rows(room, _ELEMENT_COST * (x.padded + 1))
    if fit.rows == 0:
        raise _just_too_long(problem, fit)
    if x.padded <= _TINY_ROW:
        fit = fit._replace(rows=round_down(fit.rows, _TINY_ROWS_GRANULE))
    base = _SINGLE_KEY if x.length == 1 else _SHORT_KEY if x.length <= _SHORT_ROW else _LONG_KEY
    run = in_capped_passes(spread.most, fit.rows)
    return _Plan(
        key=base + DIGITS[problem.parameter_dtype],
        cores=spread.cores,
        spread=spread,
        fit=fit,
        run=run,
        other_cores=spread.cores - spread.fullest,
        other_run=in_capped_passes(spread.least, fit.rows) if spread.longer else NO_PASSES,
        tile=run.each * x.padded,
        capacity=fit.rows * x.padded,
    )


def _just_too_long(problem: Problem, fit: Fit) -> TilingError:
    """Quirk: upstream admits a row by its bare length, and sizes it by its padded one."""
    return refuse(
        "/inputs/x/shape",
        f"a row of x has {problem.x.length} elements, so upstream merges rows; but with padding "
        f"it takes {fit.row_bytes} of {fit.room} bytes, and upstream divides by zero. Rows of "
        f"{fit.room // _ELEMENT_COST} or more are tiled, and so are up to {_FEW_ROWS} rows a core",
    )


def _describe(_: Problem, plan: _Plan) -> list[str]:
    return [
        describe_spread(plan.spread),
        describe_fit(*plan.fit),
        describe_passes(plan.run),
    ]


def _shares(problem: Problem, tiling: Readback) -> Shares:
    members = tiling.decoded
    return leading_shares(
        problem.x.rows,
        cores=members["numBlocks"],
        leading=members["formerNum"],
        each_leading=members["nRow"] * members["loopCount"] + members["formerRemainNum"],
        each_other=members["tailNRow"] * members["tailLoop"] + members["tailRemainNum"],
    )


MERGED = Way(
    name="merged-row",
    when=f"where a core has more than {_FEW_ROWS} rows and the UB holds one",
    keys=_KEYS,
    struct=_STRUCT,
    plan=_plan,
    describe=_describe,
    shares=_shares,
)
