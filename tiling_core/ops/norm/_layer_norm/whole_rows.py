"""Ascend950's templates that load whole rows: no reduction, and two kinds of two-pass."""

from typing import NamedTuple

from tiling_core.declare.template import Declined, Readback, Shares
from tiling_core.engines.rows import (
    Deal,
    Passes,
    deal_rows,
    deal_runs,
    describe_deal,
    describe_passes,
    in_passes,
    most_that_fit,
    remainder_shares,
)
from tiling_core.model.arith import (
    KIB,
    ceil_div,
    round_down,
    round_up,
)
from tiling_core.model.hardware import BLOCK_FLOATS
from tiling_core.model.platforms import Platform
from tiling_core.model.wording import counted
from tiling_core.ops.norm._layer_norm.library import SEPARATE_TILING, PairwiseSum, scratch_bytes
from tiling_core.ops.norm._layer_norm.problem import (
    LENGTH,
    PADDED,
    ROWS,
    Problem,
    absence_members,
    epsilon_member,
    keys_by_mix,
)
from tiling_core.ops.norm._layer_norm.way import Way
from tiling_core.wire.scalars import INT8, INT32, INT64
from tiling_core.wire.structs import Member, Struct

_TWO_PASS_KEY, _FAST_KEY, _NO_REDUCTION_KEY = 300, 500, 600

_LEAST_BYTES_PER_CORE = 32 * KIB
_LINE_BYTES = 512
_RESERVED_WITHOUT_REDUCTION, _RESERVED_FOR_FAST = 64, 1024
# The fast kernel takes no longer row, nor as many rows that are as long as the other two figures.
_LONGEST_FAST_ROW, _MANY_ROWS, _LONG_ROW = 16384, 4096, 8192

_PER_CORE = Member(INT64, "aBlockFactor", "rows on each core but the last", "plan.deal.per_core")
_ROWS_PER_PASS = ("rows that a pass can hold", "plan.run.each")
_SPAN = ("the length of a row, rounded up to a power of two", "plan.sum.span")
_PASSES = (
    Member(INT32, "formerBlockUbLoops", "passes on each core but the last", "plan.run.number"),
    Member(INT32, "tailBlockUbLoops", "passes on the last core", "plan.last_run.number"),
)


class _Plan(NamedTuple):
    key: int
    cores: int
    deal: Deal
    ub_bytes: int
    run: Passes
    last_run: Passes
    sum: PairwiseSum


def _plan(problem: Problem, platform: Platform, base_key: int, deal: Deal, fit: int) -> _Plan:
    return _Plan(
        key=problem.key_from(base_key),
        cores=deal.cores,
        deal=deal,
        ub_bytes=platform.ub_bytes,
        run=in_passes(deal.per_core, fit),
        last_run=in_passes(deal.last, fit),
        sum=PairwiseSum(problem.x.length),
    )


def _no_reduction(problem: Problem, platform: Platform) -> _Plan | Declined:
    x = problem.x
    if x.length != 1:
        return Declined(f"a row has {x.length} elements")
    line = _LINE_BYTES // x.element_bytes
    cores = min(platform.aiv_cores, ceil_div(x.rows * x.element_bytes, _LEAST_BYTES_PER_CORE))
    deal = deal_runs(x.rows, platform.aiv_cores, round_up(ceil_div(x.rows, cores), line))
    row_bytes = 4 * x.element_bytes + 4 * problem.parameter_bytes + 4
    fit = round_down((platform.ub_bytes - _RESERVED_WITHOUT_REDUCTION) // row_bytes, line)
    return _plan(problem, platform, _NO_REDUCTION_KEY, deal, fit)


def _fast(problem: Problem, platform: Platform) -> _Plan | Declined:
    x = problem.x
    if x.padded > _LONGEST_FAST_ROW:
        return Declined(f"a padded row has {x.padded} elements, above {_LONGEST_FAST_ROW}")
    if x.rows >= _MANY_ROWS and x.padded >= _LONG_ROW:
        return Declined(f"there are {_MANY_ROWS} rows or more, of {_LONG_ROW} elements or more")
    room = platform.ub_bytes - _RESERVED_FOR_FAST
    row_bytes = x.padded * (4 * x.element_bytes + 2 * problem.parameter_bytes + 4)

    def cost(rows: int) -> int:
        return rows * row_bytes + 4 * round_up(rows, BLOCK_FLOATS)

    if not (fit := most_that_fit(cost, room, room // row_bytes)):
        return Declined(f"one row takes {cost(1)} bytes, and the UB has {room} for rows")
    return _plan(problem, platform, _FAST_KEY, deal_rows(x.rows, platform.aiv_cores), fit)


def _two_pass(problem: Problem, platform: Platform) -> _Plan | Declined:
    x, room = problem.x, platform.ub_bytes
    parameter_bytes = problem.parameters * x.padded * problem.parameter_bytes
    row_bytes = 4 * x.padded * x.element_bytes

    def cost(rows: int) -> int:
        statistics = 16 * round_up(rows, BLOCK_FLOATS)
        return rows * row_bytes + statistics + parameter_bytes + scratch_bytes(x.length, rows)

    if not (fit := most_that_fit(cost, room, min(x.rows, room // row_bytes))):
        return Declined(f"one row takes {cost(1)} bytes, and the UB has {room}")
    return _plan(problem, platform, _TWO_PASS_KEY, deal_rows(x.rows, platform.aiv_cores), fit)


def _describe(_: Problem, plan: _Plan) -> list[str]:
    return [
        describe_deal(plan.deal),
        f"With their working buffers, a pass can take {counted(plan.run.each, 'row')} in the "
        f"{plan.ub_bytes} bytes of UB.",
        describe_passes(in_passes(min(plan.deal.per_core, plan.deal.rows), plan.run.each)),
    ]


def _describe_no_reduction(problem: Problem, plan: _Plan) -> list[str]:
    least = f"A core should get about {_LEAST_BYTES_PER_CORE // KIB} KiB or more"
    return [f"{least}, in whole lines of {_LINE_BYTES} bytes.", *_describe(problem, plan)]


def _shares(problem: Problem, tiling: Readback) -> Shares:
    members = tiling.decoded
    return remainder_shares(problem.x.rows, tiling.block_dim, members["aBlockFactor"], members["a"])


def no_reduction(op: str) -> Way[_Plan]:
    return Way(
        name="no-reduction",
        when="to rows of one element",
        keys=keys_by_mix(_NO_REDUCTION_KEY, "rows of one element"),
        struct=Struct(
            f"{op}TilingDataRegBaseNoReduce",
            Member(INT64, "a", *ROWS),
            _PER_CORE,
            Member(INT32, "aUbFactor", *_ROWS_PER_PASS),
            Member(INT32, "aUbFactorAlignB32", "unused", 0),
            *_PASSES,
            epsilon_member("epsilon"),
            *absence_members(INT8),
        ),
        plan=_no_reduction,
        describe=_describe_no_reduction,
        shares=_shares,
    )


def fast_two_pass(op: str) -> Way[_Plan]:
    return Way(
        name="fast two-pass",
        when=f"to rows of up to {_LONGEST_FAST_ROW} elements, unless they are both many and long",
        keys=keys_by_mix(_FAST_KEY, "the fast two-pass kernel"),
        struct=Struct(
            f"{op}TilingDataRegBaseTwoPassPerf",
            Member(INT64, "a", *ROWS),
            _PER_CORE,
            Member(INT32, "aUbFactor", *_ROWS_PER_PASS),
            Member(
                INT32,
                "aUbFactorAlignB32",
                f"those rows, rounded up to {BLOCK_FLOATS}",
                lambda figures: round_up(figures.plan.run.each, BLOCK_FLOATS),
            ),
            Member(INT32, "r", *LENGTH),
            Member(INT32, "rAlign", *PADDED),
            *_PASSES,
            Member(INT32, "powerOfTwoForR", *_SPAN),
            epsilon_member("epsilon"),
            *absence_members(INT8),
        ),
        plan=_fast,
        describe=_describe,
        shares=_shares,
    )


def two_pass(op: str) -> Way[_Plan]:
    return Way(
        name="two-pass",
        when="where a row fits the UB",
        keys=keys_by_mix(_TWO_PASS_KEY, "the two-pass kernel"),
        struct=Struct(
            f"{op}TilingDataRegBaseTwoPass",
            Member(INT64, "r", *LENGTH),
            Member(INT64, "rAlign", *PADDED),
            Member(INT64, "a", *ROWS),
            Member(INT64, "aFactor", *_ROWS_PER_PASS),
            _PER_CORE,
            Member(INT64, "blockNum", "cores launched", "plan.cores"),
            Member(INT64, "binaryAddQuotient", "where a row is folded to sum it", "plan.sum.fold"),
            Member(INT64, "binaryAddK", "halvings of the partial sums", "plan.sum.halvings"),
            Member(
                INT64, "binaryAddLastNum", "partial sums that then remain", "plan.sum.remaining"
            ),
            Member(INT64, "powerOfTwoForR", *_SPAN),
            Member(
                INT64,
                "tmpBufferSize",
                "bytes of scratch for the library's LayerNorm",
                lambda figures: scratch_bytes(figures.problem.x.length, figures.plan.run.each),
            ),
            *absence_members(INT64),
            epsilon_member("epsilon"),
            Member(SEPARATE_TILING, "layerNormTiling", "the library's own", "plan.sum", align=8),
        ),
        plan=_two_pass,
        describe=_describe,
        shares=_shares,
    )
