"""AddRmsNormQuant before Ascend950: a row goes through the UB whole or in pieces."""

from functools import partial
from typing import NamedTuple

from tiling_core.declare.operator import Tiler
from tiling_core.declare.template import Declined, Launch, Readback, Shares, Template
from tiling_core.engines.rows import (
    Deal,
    deal_rows,
    describe_deal,
    describe_passes,
    in_even_passes,
    in_passes,
    remainder_shares,
)
from tiling_core.model.arith import round_down
from tiling_core.model.hardware import WORKSPACE_BYTES
from tiling_core.model.hazards import INPUT_IGNORED, SHAPE_MISMATCH
from tiling_core.model.platforms import A2, A3, ASCEND_310P, KIRIN, Platform
from tiling_core.ops.quant.add_rms_norm_quant.problem import Problem, check
from tiling_core.ops.quant.add_rms_norm_quant.wire import A2_STRUCT, dtype_row
from tiling_core.wire.keys import PlainKey
from tiling_core.wire.wires import Wire

_WHOLE_KEY, _PIECES_KEY, _SINGLE_KEY = 0, 1, 3
_KEYS = PlainKey(
    {_WHOLE_KEY: "whole rows", _PIECES_KEY: "a row in pieces", _SINGLE_KEY: "one row on each core"}
)
_OWN_WORKSPACE_BYTES = 256

# Without scales2 and beta, tiles have fixed lengths, whatever the UB.
_PLAIN_SINGLE, _PLAIN_WHOLE, _PLAIN_MOST_PIECE, _PLAIN_PIECE_GRANULE = 12224, 8192, 7680, 16
# Otherwise they follow from the bytes that are reserved, and from those that an element costs.
_RESERVED_BYTES, _WHOLE_RESERVED_BYTES, _PIECE_RESERVED_BYTES = 1024, 256, 2560
_ROW_COST, _PIECE_COST, _TILE_GRANULE = 20, 22, 32
_INPUT_COSTS = {"scales1": 4, "beta": 2, "zero_points1": 4, "scales2": 6, "zero_points2": 4}
_SINGLE_ROW_INPUT_COSTS = {"scales2": 4, "zero_points2": 4}


class _Lengths(NamedTuple):
    """The tile of each kernel, in elements."""

    single: int
    whole: int
    piece: int


class _Plan(NamedTuple):
    key: int
    deal: Deal
    tile: int


def _is_plain(problem: Problem) -> bool:
    return not (problem.uses.scales2 or problem.uses.beta)


def _tile_lengths(problem: Problem, platform: Platform) -> _Lengths:
    # Quirk: upstream's costs outlive a call, and later plain calls use them. This is a first.
    if _is_plain(problem):
        pieces = in_even_passes(problem.length, _PLAIN_MOST_PIECE, _PLAIN_PIECE_GRANULE)
        return _Lengths(_PLAIN_SINGLE, _PLAIN_WHOLE, pieces.each)
    used, room = problem.uses.names(), platform.ub_bytes - _RESERVED_BYTES
    second_pair = sum(_SINGLE_ROW_INPUT_COSTS.get(name, 0) for name in used)
    parameters = sum(_INPUT_COSTS[name] for name in ("scales1", *used))
    return _Lengths(
        single=_tile(room, _ROW_COST + second_pair),
        whole=_tile(room - _WHOLE_RESERVED_BYTES, _ROW_COST + parameters),
        piece=_tile(room - _PIECE_RESERVED_BYTES, _PIECE_COST + parameters),
    )


def _tile(room: int, element_cost: int) -> int:
    return round_down(room // element_cost, _TILE_GRANULE)


def _unless_too_long(problem: Problem, plan: _Plan) -> _Plan | Declined:
    if problem.length > plan.tile:
        return Declined(f"a row has {problem.length} elements, and its tile holds {plan.tile}")
    return plan


def _single_row(problem: Problem, platform: Platform) -> _Plan | Declined:
    deal = deal_rows(problem.rows, platform.aiv_cores)
    if platform.family == ASCEND_310P:
        return Declined(f"{ASCEND_310P} lacks that kernel")
    if deal.per_core > 1:
        return Declined(f"a core gets {deal.per_core} rows")
    tile = _tile_lengths(problem, platform).single
    return _unless_too_long(problem, _Plan(_SINGLE_KEY, deal, tile))


def _whole_rows(problem: Problem, platform: Platform) -> _Plan | Declined:
    deal, tile = deal_rows(problem.rows, platform.aiv_cores), _tile_lengths(problem, platform).whole
    return _unless_too_long(problem, _Plan(_WHOLE_KEY, deal, tile))


def _pieces(problem: Problem, platform: Platform) -> _Plan:
    deal = deal_rows(problem.rows, platform.aiv_cores)
    return _Plan(_PIECES_KEY, deal, _tile_lengths(problem, platform).piece)


def _launch(_: Problem, plan: _Plan) -> Launch:
    return Launch(
        key=_KEYS.pack(plan.key),
        block_dim=plan.deal.cores,
        workspaces=[WORKSPACE_BYTES + _OWN_WORKSPACE_BYTES],
        struct=A2_STRUCT,
    )


def _steps(problem: Problem, plan: _Plan) -> list[str]:
    if not _is_plain(problem):
        why = "that is what the UB holds with these inputs and the working buffers"
    elif plan.key == _PIECES_KEY:
        why = f"a row is cut evenly into pieces of at most {_PLAIN_MOST_PIECE}"
    else:
        why = "without scales2 and beta, that does not depend on the UB's size"
    return [
        problem.describe(),
        describe_deal(plan.deal),
        f"A tile has {plan.tile} elements: {why}.",
        describe_passes(in_passes(problem.length, plan.tile), "A row", "element"),
    ]


def _shares(problem: Problem, tiling: Readback) -> Shares:
    data = tiling.decoded
    return remainder_shares(problem.rows, tiling.block_dim, data["blockFactor"], data["numRow"])


_template = partial(Template, launch=_launch, steps=_steps, shares=_shares)
_FLOAT16_ROWS = [dtype_row("float16", "float32", "int32", "int8")]
_ROWS = [
    *_FLOAT16_ROWS,
    dtype_row("bfloat16", "bfloat16", "bfloat16", "int8"),
    dtype_row("bfloat16", "float32", "int32", "int8"),
]

TILER = Tiler(
    rows=dict.fromkeys((A2, A3), _ROWS) | dict.fromkeys((ASCEND_310P, *KIRIN), _FLOAT16_ROWS),
    check=check,
    templates=[
        _template(
            name="single-row",
            when="where each core gets one row, which fits a tile",
            plan=_single_row,
        ),
        _template(name="whole-row", when="where a row fits a tile", plan=_whole_rows),
        _template(name="split-row", when="to longer rows", plan=_pieces),
    ],
    wires=[Wire(_KEYS, [A2_STRUCT])],
    hazards=[SHAPE_MISMATCH, INPUT_IGNORED],
)
