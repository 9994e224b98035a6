"""Before Ascend950: two kernels for common rows of plain DynamicQuant, and a general one."""

from typing import Any, NamedTuple

from tiling_core.declare.template import Declined, Launch, Readback, Shares, Template
from tiling_core.engines.rows import (
    NO_PASSES,
    Deal,
    Fit,
    Passes,
    Spread,
    deal_rows,
    describe_deal,
    describe_fit,
    describe_misfit,
    describe_passes,
    describe_spread,
    fit_rows,
    in_passes,
    leading_shares,
    padded_length,
    spread_rows,
)
from tiling_core.model.arith import round_down
from tiling_core.model.hardware import WORKSPACE_BYTES
from tiling_core.model.platforms import Platform
from tiling_core.model.wording import counted, listed
from tiling_core.ops.quant._dynamic.problem import RESERVED_UB_BYTES, Problem
from tiling_core.ops.quant._dynamic.wire import A2_STRUCT, RowData, row_shares, spread_data
from tiling_core.wire.keys import PlainKey
from tiling_core.wire.wires import Wire

_SINGLE_KEYS = {"bfloat16": 0, "float16": 1}
_DOUBLE_KEYS = {"bfloat16": 2, "float16": 3}
_PIECES_KEY, _EXPERTS_KEY, _EXPERT_PIECES_KEY, _MULTI_ROW_KEY, _BUNDLES_KEY = 6, 7, 8, 10, 100
_GENERAL_MEANINGS = {
    **{key: f"whole rows of {dtype}, with single buffers" for dtype, key in _SINGLE_KEYS.items()},
    **{key: f"whole rows of {dtype}, with double buffers" for dtype, key in _DOUBLE_KEYS.items()},
    _PIECES_KEY: "a row in pieces",
    _EXPERTS_KEY: "whole rows, smoothed by expert",
    _EXPERT_PIECES_KEY: "a row in pieces, smoothed by expert",
}
_KEYS = PlainKey(
    _GENERAL_MEANINGS
    | {_MULTI_ROW_KEY: "several rows in a pass", _BUNDLES_KEY: "a few rows, in bundles"}
)

_BUNDLE_ELEMENTS = 16384
_BUNDLED_LENGTHS = (4096, 5120, 10240)
_LEAST_BUNDLED_ROWS, _MOST_BUNDLED_ROWS = 4, 384

_MULTI_ROW_RESERVED_BYTES, _MULTI_ROW_MOST_ELEMENTS, _MULTI_ROW_GRANULE = 4416, 16320, 64
_MULTI_ROW_LEAST_LENGTH, _MULTI_ROW_LENGTH_MULTIPLE = 128, 8

# Bytes of UB for an element, and what smoothing or a second buffer adds to that.
_ELEMENT_COST, _SMOOTH_COST, _MULTI_ROW_SMOOTH_COST, _SECOND_BUFFER_COST = 11, 6, 4, 2
_PIECE_ELEMENT_COST, _PIECE_GRANULE = 19, 128
_INDEX_BYTES = 4


class _Bundles(NamedTuple):
    key: int
    data: RowData
    deal: Deal


class _MultiRow(NamedTuple):
    key: int
    data: RowData
    spread: Spread
    capacity: int
    per_pass: int


class _General(NamedTuple):
    key: int
    data: RowData
    spread: Spread
    fit: Fit
    pieces: Passes


def _bundles(problem: Problem, platform: Platform) -> _Bundles | Declined:
    if problem.has_group_index:
        return Declined("group_index is given")
    if problem.result != "int8":
        return Declined(f"y is {problem.result}, not int8")
    if problem.length not in _BUNDLED_LENGTHS:
        return Declined(f"a row's length is {problem.length}, not {listed(_BUNDLED_LENGTHS)}")
    if not _LEAST_BUNDLED_ROWS <= problem.rows <= _MOST_BUNDLED_ROWS:
        limits = f"{_LEAST_BUNDLED_ROWS} to {_MOST_BUNDLED_ROWS}"
        return Declined(f"x has {counted(problem.rows, 'row')}, not {limits}")
    bundle = _BUNDLE_ELEMENTS // problem.length
    deal = deal_rows(problem.rows, platform.aiv_cores, bundle)
    data = RowData(
        cores=deal.cores,
        leading_cores=deal.cores - 1,
        length=problem.length,
        leading_rows=deal.per_core,
        other_rows=deal.last,
        leading_pass=bundle,
        other_pass=bundle,
    )
    return _Bundles(_BUNDLES_KEY, data, deal)


def _bundles_steps(problem: Problem, plan: _Bundles) -> list[str]:
    bundle = counted(_BUNDLE_ELEMENTS // problem.length, "row")
    return [
        problem.describe(),
        f"A pass takes up to {_BUNDLE_ELEMENTS} elements, so rows go in bundles of {bundle}.",
        describe_deal(plan.deal),
    ]


def _multi_row(problem: Problem, platform: Platform) -> _MultiRow | Declined:
    if problem.has_group_index:
        return Declined("group_index is given")
    cost = _ELEMENT_COST + _MULTI_ROW_SMOOTH_COST * problem.has_smooth
    room = platform.ub_bytes - _MULTI_ROW_RESERVED_BYTES
    capacity = min(_MULTI_ROW_MOST_ELEMENTS, round_down(room // cost, _MULTI_ROW_GRANULE))
    length = problem.length
    if length % _MULTI_ROW_LENGTH_MULTIPLE or not _MULTI_ROW_LEAST_LENGTH <= length <= capacity:
        return Declined(
            f"a row's length is {length}, not a multiple of {_MULTI_ROW_LENGTH_MULTIPLE} from "
            f"{_MULTI_ROW_LEAST_LENGTH} to {capacity}"
        )
    per_pass = min(capacity // length, problem.rows)
    cores = min(platform.aiv_cores, problem.rows // per_pass) if per_pass else 1
    spread = spread_rows(problem.rows, cores)
    data = RowData(
        cores=cores,
        leading_cores=spread.longer,
        length=length,
        leading_rows=spread.least + 1,
        leading_pass=per_pass,
        other_pass=per_pass,
        ub_bytes=platform.ub_bytes,
    )
    return _MultiRow(_MULTI_ROW_KEY, data, spread, capacity, per_pass)


def _multi_row_steps(problem: Problem, plan: _MultiRow) -> list[str]:
    return [
        problem.describe(),
        f"The UB holds {plan.capacity} elements with their working buffers, so a pass takes "
        f"{counted(plan.per_pass, 'row')}, and no more cores are used than get a full pass.",
        describe_spread(plan.spread),
    ]


def _multi_row_shares(problem: Problem, tiling: Readback) -> Shares:
    data = tiling.decoded
    most = data["rowPerHeadCore"]
    return leading_shares(problem.rows, data["coreNum"], data["headCoreNum"], most, most - 1)


def _general(problem: Problem, platform: Platform) -> _General:
    room = platform.ub_bytes - RESERVED_UB_BYTES
    padded_experts = padded_length(problem.experts, _INDEX_BYTES)
    cost = _ELEMENT_COST + _SMOOTH_COST * problem.has_smooth
    fit = fit_rows(room, cost * problem.padded + _INDEX_BYTES * padded_experts)
    pieces = NO_PASSES
    if fit.rows == 0:
        key = _EXPERT_PIECES_KEY if problem.experts else _PIECES_KEY
        pieces = in_passes(problem.length, round_down(room // _PIECE_ELEMENT_COST, _PIECE_GRANULE))
    elif problem.experts:
        key = _EXPERTS_KEY
    elif (cost + _SECOND_BUFFER_COST) * problem.padded < room:
        key = _DOUBLE_KEYS[problem.dtype]
    else:
        key = _SINGLE_KEYS[problem.dtype]
    spread = spread_rows(problem.rows, max(1, min(platform.aiv_cores, problem.rows)))
    data = spread_data(problem, spread, fit.rows, pieces)._replace(
        padded_experts=padded_experts or None, ub_bytes=platform.ub_bytes
    )
    return _General(key, data, spread, fit, pieces)


def _general_steps(problem: Problem, plan: _General) -> list[str]:
    if plan.fit.rows:
        passes = in_passes(plan.spread.most, plan.data.leading_pass or 0)
        in_ub = [describe_fit(*plan.fit), describe_passes(passes)]
    else:
        in_ub = [
            f"No whole row fits: {describe_misfit(plan.fit)}.",
            describe_passes(plan.pieces, "A row", "element"),
        ]
    key = f"The key is {plan.key}: {_KEYS.meanings[plan.key]}."
    return [problem.describe(), describe_spread(plan.spread), *in_ub, key]


def _launch(_: Problem, plan: _Bundles | _MultiRow | _General) -> Launch:
    return Launch(
        key=_KEYS.pack(plan.key),
        block_dim=plan.data.cores,
        workspaces=[WORKSPACE_BYTES],
        struct=A2_STRUCT,
    )


_GENERAL = Template(
    name="general",
    when="to any rows",
    plan=_general,
    launch=_launch,
    steps=_general_steps,
    shares=row_shares,
)
TEMPLATES: list[Template[Problem, Any]] = [
    Template(
        name="bundled-rows",
        when="to a few rows of a favoured length that become int8",
        plan=_bundles,
        launch=_launch,
        steps=_bundles_steps,
        shares=row_shares,
    ),
    Template(
        name="multi-row",
        when="to aligned rows that fit the UB, without experts",
        plan=_multi_row,
        launch=_launch,
        steps=_multi_row_steps,
        shares=_multi_row_shares,
    ),
    _GENERAL,
]
WIRES = [Wire(_KEYS, [A2_STRUCT])]
# DynamicQuantV2 has only the general kernel.
V2_TEMPLATES = [_GENERAL]
V2_WIRES = [Wire(PlainKey(_GENERAL_MEANINGS), [A2_STRUCT])]
