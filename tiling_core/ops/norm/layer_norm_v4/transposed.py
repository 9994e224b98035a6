"""Short, unaligned rows are transposed in the UB, so that one instruction spans many of them."""

from typing import NamedTuple

from tiling_core.declare.template import Declined, Readback, Shares
from tiling_core.engines.rows import (
    Deal,
    Passes,
    deal_rows,
    dealt_shares,
    describe_deal,
    describe_passes,
    in_passes,
    most_that_fit,
    padded_length,
)
from tiling_core.model.arith import ceil_div, floor_power_of_two, round_up
from tiling_core.model.hardware import BLOCK_BYTES
from tiling_core.model.platforms import Platform
from tiling_core.model.wording import counted
from tiling_core.ops.norm._layer_norm.problem import (
    COEFFICIENT,
    LENGTH,
    ROWS,
    Problem,
    absence_members,
    epsilon_member,
    keys_by_mix,
)
from tiling_core.ops.norm._layer_norm.way import Way
from tiling_core.wire.scalars import UINT32, UINT64
from tiling_core.wire.structs import Member, Struct

_KEY = 200
_LONGEST_ROW = 64
_RESERVED = 1024
# The hardware transposes squares of this side, so rows go in bands of as many.
_SIDE = 16
# Bytes of UB for a row and its elements; and once transposed, for a band, an element and a sum.
_ROW_COST, _ELEMENT_COST = 4, 16
_BAND_COST, _BAND_ELEMENT_COST, _BAND_SUM_COST = 64, 256, 128

_STRUCT = Struct(
    "LayerNormV4TilingDataTranspose",
    Member(UINT64, "col", *ROWS),
    Member(UINT64, "row", *LENGTH),
    Member(UINT64, "numBlocks", "cores launched", "plan.cores"),
    Member(UINT64, "blockFormer", "rows on each core but the last", "plan.deal.per_core"),
    Member(UINT64, "blockTail", "rows on the last core", "plan.deal.last"),
    Member(UINT64, "ubFormer", "rows in a pass", "plan.run.each"),
    Member(UINT64, "ubLoopOfFormerBlock", "passes on each core but the last", "plan.run.number"),
    Member(UINT64, "ubLoopOfTailBlock", "passes on the last core", "plan.last_run.number"),
    Member(UINT64, "ubTailOfFormerBlock", "rows in a core's last pass", "plan.run.last"),
    Member(UINT64, "ubTailOfTailBlock", "rows in the last core's", "plan.last_run.last"),
    Member(UINT64, "bFormer", f"bands of {_SIDE} rows in a pass", "plan.bands"),
    Member(UINT64, "dichotomizeAddDiffSize", "a row's excess over a power of two", "plan.excess"),
    epsilon_member("eps"),
    COEFFICIENT,
    *absence_members(UINT32),
)


class _Plan(NamedTuple):
    key: int
    cores: int
    deal: Deal
    room: int
    bands: int
    run: Passes
    last_run: Passes
    excess: int


def _plan(problem: Problem, platform: Platform) -> _Plan | Declined:
    length = problem.x.length
    if length > _LONGEST_ROW:
        return Declined(f"a row has {length} elements, above {_LONGEST_ROW}")
    if length == problem.x.padded:
        return Declined(f"a row of {length} fills whole {BLOCK_BYTES}-byte blocks")
    deal = deal_rows(problem.x.rows, platform.aiv_cores)
    room = platform.ub_bytes - _RESERVED - 8 * padded_length(length, problem.parameter_bytes)

    def cost(rows: int) -> int:
        bands = ceil_div(rows, _SIDE)
        elements, sums = round_up(bands * length, _SIDE), round_up(bands, _SIDE)
        return _BAND_COST * bands + _BAND_ELEMENT_COST * elements + _BAND_SUM_COST * sums

    most = min(deal.per_core, room // (_ELEMENT_COST * length + _ROW_COST))
    fit = most_that_fit(cost, room, most)
    return _Plan(
        key=problem.key_from(_KEY),
        cores=deal.cores,
        deal=deal,
        room=room,
        bands=ceil_div(fit, _SIDE),
        run=in_passes(deal.per_core, fit),
        last_run=in_passes(deal.last, fit),
        excess=length - floor_power_of_two(length),
    )


def _describe(_: Problem, plan: _Plan) -> list[str]:
    return [
        describe_deal(plan.deal),
        f"In the {plan.room} bytes of UB that the parameters leave, a pass transposes "
        f"{counted(plan.run.each, 'row')}, as {counted(plan.bands, 'band')} of {_SIDE}.",
        describe_passes(plan.run),
    ]


def _shares(problem: Problem, tiling: Readback) -> Shares:
    members = tiling.decoded
    return dealt_shares(
        problem.x.rows, members["numBlocks"], members["blockFormer"], members["blockTail"]
    )


TRANSPOSED = Way(
    name="transposed",
    when=f"to rows of up to {_LONGEST_ROW} elements that do not fill whole blocks",
    keys=keys_by_mix(_KEY, "transposed rows"),
    struct=_STRUCT,
    plan=_plan,
    describe=_describe,
    shares=_shares,
)
