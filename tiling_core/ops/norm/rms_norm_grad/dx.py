"""How Ascend950 deals the rows of dx, whichever way it sums dgamma."""

from typing import NamedTuple

from tiling_core.declare.template import Readback, Shares
from tiling_core.engines.rows import Deal, deal_rows, describe_deal, remainder_shares
from tiling_core.model.arith import ceil_power_of_two
from tiling_core.model.platforms import Platform
from tiling_core.ops.norm.rms_norm_grad.problem import Problem
from tiling_core.wire.scalars import INT64
from tiling_core.wire.structs import Member, Struct

_LONGEST_WHOLE_ROW = 6144
_FOLDED_KEY = 10
# What the rows of dx add to the key.
DX_KEYS = {0: "whole rows of dx", _FOLDED_KEY: "rows of dx in pieces"}

DX_MEMBER = Member(
    Struct(
        "RmsNormGradRegbaseDxTilingData",
        Member(INT64, "rows", "rows", "problem.x.rows"),
        Member(INT64, "cols", "elements in a row", "problem.x.length"),
        Member(INT64, "blockFactorDx", "rows on each core but the last", "plan.dx.deal.per_core"),
        Member(INT64, "bodyPart", "the element at which a long row is folded", "plan.dx.fold"),
        Member(INT64, "usedCoreNumDx", "cores that get rows", "plan.dx.deal.cores"),
    ),
    "dxTilingData",
    "how dx is divided",
)


class Dx(NamedTuple):
    """`fold` is 0 where rows are loaded whole."""

    deal: Deal
    fold: int
    key: int


def plan_dx(problem: Problem, platform: Platform) -> Dx:
    deal, length = deal_rows(problem.x.rows, platform.aiv_cores), problem.x.length
    if length <= _LONGEST_WHOLE_ROW:
        return Dx(deal, fold=0, key=0)
    return Dx(deal, fold=ceil_power_of_two(length // 2), key=_FOLDED_KEY)


def describe_dx(problem: Problem, dx: Dx) -> list[str]:
    steps = [problem.x.describe(), describe_deal(dx.deal)]
    if dx.fold:
        steps.append(
            f"A row is longer than {_LONGEST_WHOLE_ROW}, so for dx it is read in pieces and folded "
            f"at element {dx.fold}."
        )
    return steps


def dx_shares(problem: Problem, tiling: Readback) -> Shares:
    members = tiling.decoded["dxTilingData"]
    return remainder_shares(
        problem.x.rows, members["usedCoreNumDx"], members["blockFactorDx"], members["rows"]
    )
