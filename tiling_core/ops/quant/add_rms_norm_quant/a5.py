"""AddRmsNormQuant on Ascend950, whose kernels sum a row pairwise in registers."""

from functools import partial
from itertools import product
from typing import NamedTuple

from tiling_core.declare.operator import Tiler
from tiling_core.declare.template import Declined, Launch, Readback, Shares, Template
from tiling_core.engines.rows import (
    Deal,
    Fit,
    deal_rows,
    dealt_shares,
    describe_deal,
    describe_fit,
    describe_misfit,
    describe_passes,
    fit_rows,
    fold_point,
    in_passes,
    padded_length,
    paired_pieces,
)
from tiling_core.model.arith import ceil_div, floor_power_of_two, round_up
from tiling_core.model.hardware import (
    BLOCK_BYTES,
    BLOCK_FLOATS,
    FLOAT_BYTES,
    REGISTER_FLOATS,
    WORKSPACE_BYTES,
)
from tiling_core.model.hazards import Hazard
from tiling_core.model.platforms import A5, Platform
from tiling_core.model.wording import counted, listed
from tiling_core.ops.quant._dtypes import FLOAT8S, HALVES
from tiling_core.ops.quant.add_rms_norm_quant.problem import Options, Problem, check
from tiling_core.ops.quant.add_rms_norm_quant.wire import A5_STRUCT, dtype_row
from tiling_core.wire.keys import PlainKey
from tiling_core.wire.wires import Wire

RESULTS = ("int8", *FLOAT8S)

_EMPTY_PASS = Hazard("empty_pass", "A pass through the UB takes no rows, so no work gets done.")

_ONE_ROW, _PIECES, _MANY_ROWS = 0, 1, 2
_KINDS = {_ONE_ROW: "a row at a time", _PIECES: "a row in pieces", _MANY_ROWS: "rows together"}
_MANY_ROWS_RESERVED_BYTES, _ONE_ROW_RESERVED_BYTES, _PIECES_RESERVED_BYTES = 256, 32, 3360
_SUMMED_BYTES = 512


def _key(kind: int, uses: Options) -> int:
    pairs = 40 * uses.zero_points1 + 20 * uses.scales2 + 10 * uses.zero_points2
    return 1000 + 100 * uses.beta + pairs + kind


_KEYS = PlainKey(
    {
        _key(kind, uses): f"{words}, with {listed(uses.names(), 'and') or 'no optional input'}"
        for uses in map(Options._make, product((False, True), repeat=len(Options._fields)))
        for kind, words in _KINDS.items()
    }
)


class _Tile(NamedTuple):
    """`length` elements of a row: `padded` to whole blocks, and `summed` as the sum pads them."""

    length: int
    padded: int
    summed: int


class _Plan(NamedTuple):
    """`fit` is for rows that go through the UB together, and `tile_bytes` for the other kinds."""

    kind: int
    deal: Deal
    tile: _Tile
    rows_per_pass: int
    fold: int
    paired: int = 1
    fit: Fit | None = None
    tile_bytes: int = 0


def _tile(problem: Problem, length: int) -> _Tile:
    size = problem.element_bytes
    return _Tile(length, padded_length(length, size), padded_length(length, size, _SUMMED_BYTES))


def _result_bytes(problem: Problem, length: int) -> int:
    results = 2 if problem.uses.scales2 or problem.uses.zero_points2 else 1
    return results * round_up(length, BLOCK_BYTES)


def _tile_bytes(problem: Problem, length: int) -> int:
    """Give the UB that `length` elements of one row need, with their parameters."""
    uses, tile, size = problem.uses, _tile(problem, length), problem.element_bytes
    partial_sums = round_up(tile.summed // (2 * REGISTER_FLOATS), BLOCK_FLOATS)
    # Quirk: zero points are counted at the size of a scale.
    quantisers = 1 + uses.scales2 + uses.zero_points1 + uses.zero_points2
    return (
        3 * size * tile.summed
        + FLOAT_BYTES * partial_sums
        + (1 + uses.beta) * size * tile.padded
        + quantisers * round_up(length * problem.scale_bytes, BLOCK_BYTES)
        + _result_bytes(problem, length)
    )


def _many_rows(problem: Problem, platform: Platform) -> _Plan | Declined:
    uses, tile, size = problem.uses, _tile(problem, problem.length), problem.element_bytes
    fold = fold_point(tile.padded)
    column_bytes = (
        size * (1 + uses.beta)
        + problem.scale_bytes * (1 + uses.scales2)
        + problem.zero_point_bytes * (uses.zero_points1 + uses.zero_points2)
    )
    room = platform.ub_bytes - _MANY_ROWS_RESERVED_BYTES - tile.padded * column_bytes
    partial_sums = round_up(ceil_div(fold, REGISTER_FLOATS), BLOCK_BYTES)
    # x1, x2, the sum and the results have two buffers each, and the sum a float32 copy.
    values = tile.padded * (6 * size + FLOAT_BYTES) + 2 * _result_bytes(problem, problem.length)
    fit = fit_rows(room, values + FLOAT_BYTES * (1 + partial_sums))
    if fit.rows == 0:
        return Declined(describe_misfit(fit))
    deal = deal_rows(problem.rows, platform.aiv_cores)
    return _Plan(_MANY_ROWS, deal, tile, min(deal.per_core, fit.rows), fold, fit=fit)


def _one_row(problem: Problem, platform: Platform) -> _Plan | Declined:
    room = platform.ub_bytes - _ONE_ROW_RESERVED_BYTES
    tile, tile_bytes = _tile(problem, problem.length), _tile_bytes(problem, problem.length)
    if tile_bytes > room:
        return Declined(f"with single buffers a row takes {tile_bytes} of the UB's {room} bytes")
    deal = deal_rows(problem.rows, platform.aiv_cores)
    # What is left holds a float32 for each row of a pass.
    rows = min(deal.per_core, (room - tile_bytes) // FLOAT_BYTES)
    return _Plan(_ONE_ROW, deal, tile, rows, floor_power_of_two(tile.summed), tile_bytes=tile_bytes)


def _pieces(problem: Problem, platform: Platform) -> _Plan:
    room = platform.ub_bytes - _PIECES_RESERVED_BYTES
    piece = floor_power_of_two(room // (3 * problem.element_bytes))
    while (tile_bytes := _tile_bytes(problem, piece)) > room:
        piece //= 2
    return _Plan(
        _PIECES,
        deal_rows(problem.rows, platform.aiv_cores),
        _tile(problem, piece),
        rows_per_pass=1,
        fold=piece,
        paired=paired_pieces(problem.length, piece),
        tile_bytes=tile_bytes,
    )


def _launch(problem: Problem, plan: _Plan) -> Launch:
    warnings = []
    if plan.rows_per_pass == 0:
        message = f"a row of {problem.length} elements fills the UB to the byte, so baseM is 0"
        warnings.append(_EMPTY_PASS.warning(message))
    return Launch(
        key=_KEYS.pack(_key(plan.kind, problem.uses)),
        block_dim=plan.deal.cores,
        workspaces=[WORKSPACE_BYTES],
        struct=A5_STRUCT,
        warnings=warnings,
    )


def _steps(problem: Problem, plan: _Plan) -> list[str]:
    if plan.fit:
        passes = in_passes(plan.deal.per_core, plan.rows_per_pass)
        in_ub = [describe_fit(*plan.fit), describe_passes(passes)]
    elif plan.kind == _ONE_ROW:
        in_ub = [
            f"With single buffers a row takes {plan.tile_bytes} bytes of the UB, and the rest "
            f"holds the statistics of a batch of {counted(plan.rows_per_pass, 'row')}."
        ]
    else:
        in_ub = [
            f"A piece is {plan.tile.length} elements, in {plan.tile_bytes} bytes: the largest "
            "power of two that fits the UB.",
            describe_passes(in_passes(problem.length, plan.tile.length), "A row", "element"),
        ]
    key = _key(plan.kind, problem.uses)
    named = f"The key is {key}: {_KEYS.meanings[key]}."
    return [problem.describe(), describe_deal(plan.deal), *in_ub, named]


def _shares(problem: Problem, tiling: Readback) -> Shares:
    data = tiling.decoded
    return dealt_shares(problem.rows, tiling.block_dim or 0, data["mPerCore"], data["mLastCore"])


_template = partial(Template, launch=_launch, steps=_steps, shares=_shares)
# The dtypes of x1, of the scales and of the zero points.
_MIXES = [
    *((x, "float32", zero_point) for zero_point in ("int32", "float32") for x in HALVES),
    *((x, x, x) for x in (*HALVES, "float32")),
]

TILER = Tiler(
    rows={A5: [dtype_row(*mix, result) for result in RESULTS for mix in _MIXES]},
    check=check,
    templates=[
        _template(
            name="many-rows", when="where a row fits the UB with double buffers", plan=_many_rows
        ),
        _template(
            name="whole-row", when="where a row fits the UB with single buffers", plan=_one_row
        ),
        _template(name="split-row", when="to longer rows", plan=_pieces),
    ],
    wires=[Wire(_KEYS, [A5_STRUCT])],
    hazards=[_EMPTY_PASS],
)
