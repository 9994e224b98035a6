"""The Add operators before Ascend950: five kernels, by a row's length and a core's rows."""

from tiling_core.declare.template import Declined
from tiling_core.engines.rows import (
    Fit,
    deal_rows,
    describe_misfit,
    fit_rows,
    in_even_passes,
    in_passes,
)
from tiling_core.model.hardware import BLOCK_BYTES
from tiling_core.model.platforms import ASCEND_310P, Platform
from tiling_core.ops.norm._add_rms.rules import ALL_OUTPUTS, RESULT_ONLY, WITHOUT_RSTD
from tiling_core.ops.norm._rms import wire
from tiling_core.ops.norm._rms.plan import (
    RSTD_BATCH,
    SHORT_ROW,
    Kernel,
    Plan,
    describe_many_rows,
    describe_pieces,
    describe_single_rows,
    repeats_of,
)
from tiling_core.ops.norm._rms.problem import Problem, usable_ub
from tiling_core.wire.keys import PlainKey
from tiling_core.wire.scalars import FLOAT, UINT32
from tiling_core.wire.structs import Member, Struct

_SINGLE_ROWS, _PIECES, _MANY_ROWS, _ONE_ROW, _SEVERAL_ROWS = range(5)
_MODES = {
    _SINGLE_ROWS: "a row at a time",
    _PIECES: "a row in pieces",
    _MANY_ROWS: "many short rows a pass",
    _ONE_ROW: "one row a core",
    _SEVERAL_ROWS: "several long rows a pass",
}
_DTYPE_KEYS = {"float16": 10, "float32": 20, "bfloat16": 30}
_FORMS = {ALL_OUTPUTS: "", WITHOUT_RSTD: ", without rstd", RESULT_ONLY: ", without rstd or the sum"}

# By the bytes of an element: lengths, and the bytes of UB for an element of a short row.
_LONGEST_TILE = {2: 12288, 4: 10240}
_LONGEST_PIECE = {2: 12096, 4: 9696}
_SHORT_ELEMENT_COST = {2: 18, 4: 24}
_SHORT_ROW_OVERHEAD = 260
_LONG_ELEMENT_COST, _LONG_ROW_OVERHEAD, _RESERVED_FOR_LONG_ROWS = 16, 64, 256
_NOT_ON_310P = Declined(f"the family {ASCEND_310P} does not have it")


def _repeat_members(suffix: str, per_repeat: int, source: str) -> list[Member]:
    meanings = {
        "mul_loop": (f"whole repeats of {per_repeat} in a short row", "whole"),
        "mul_tail": ("elements after those repeats", "rest"),
        "dst_rep_stride": (f"32-byte blocks in a short row of {suffix}", "blocks"),
    }
    return [
        Member(UINT32, f"{name}_{suffix}", meaning, f"{source}.{field}")
        for name, (meaning, field) in meanings.items()
    ]


_KERNEL = Kernel(
    PlainKey(
        {
            form + dtype_key + mode: f"{dtype}, {way}{outputs}"
            for form, outputs in _FORMS.items()
            for dtype, dtype_key in _DTYPE_KEYS.items()
            for mode, way in _MODES.items()
        }
    ),
    Struct(
        "AddRMSNormTilingData",
        Member(UINT32, "num_row", *wire.ROWS),
        Member(UINT32, "num_col", *wire.LENGTH),
        Member(UINT32, "block_factor", *wire.PER_CORE),
        Member(UINT32, "row_factor", *wire.ROWS_PER_PASS),
        Member(UINT32, "ub_factor", *wire.TILE),
        wire.EPSILON,
        Member(FLOAT, "avg_factor", *wire.MEAN_FACTOR),
        Member(UINT32, "num_col_align", *wire.PADDED),
        *wire.pass_members(UINT32),
        *_repeat_members("fp32", 64, "plan.float_repeats"),
        *_repeat_members("fp16", 128, "plan.half_repeats"),
        Member(UINT32, "is_performance", *wire.SMALL_BATCH),
    ),
    wire.SHARES,
)


def _plan(
    problem: Problem, platform: Platform, mode: int, tile: int, fit: Fit | None = None
) -> Plan:
    x, rows_per_pass = problem.x, fit.rows if fit else RSTD_BATCH
    deal = deal_rows(x.rows, platform.aiv_cores)
    return Plan(
        key=problem.form_key + _DTYPE_KEYS[x.dtype] + mode,
        deal=deal,
        rows_per_pass=rows_per_pass,
        tile=tile,
        padded=x.padded,
        mean_factor=x.mean_factor,
        fit=fit,
        run=in_passes(deal.per_core, rows_per_pass),
        last_run=in_passes(deal.last, rows_per_pass),
    )


def _pieces(problem: Problem, platform: Platform) -> Plan | Declined:
    length, size = problem.x.length, problem.x.element_bytes
    if length <= _LONGEST_TILE[size]:
        return Declined(f"a row of {length} fits a tile of {_LONGEST_TILE[size]}")
    piece = in_even_passes(length, _LONGEST_PIECE[size], BLOCK_BYTES // size).each
    return _plan(problem, platform, _PIECES, piece)


def _one_row(problem: Problem, platform: Platform) -> Plan | Declined:
    if platform.family == ASCEND_310P:
        return _NOT_ON_310P
    if problem.x.rows > platform.aiv_cores:
        return Declined("there are more rows than cores")
    return _plan(problem, platform, _ONE_ROW, _LONGEST_TILE[problem.x.element_bytes])


def _many_rows(problem: Problem, platform: Platform) -> Plan | Declined:
    x = problem.x
    if platform.family == ASCEND_310P:
        return _NOT_ON_310P
    if x.padded > SHORT_ROW:
        return Declined(f"a padded row has {x.padded} elements, above {SHORT_ROW}")
    row_bytes = _SHORT_ELEMENT_COST[x.element_bytes] * x.padded + _SHORT_ROW_OVERHEAD
    fit = fit_rows(usable_ub(platform), row_bytes)
    return _plan(problem, platform, _MANY_ROWS, fit.rows * x.padded, fit)._replace(
        float_repeats=repeats_of(x.padded, 4),
        half_repeats=repeats_of(x.padded, 2),
        is_small_batch=problem.is_small_batch,
    )


def _several_rows(problem: Problem, platform: Platform) -> Plan | Declined:
    x = problem.x
    if x.dtype != "float16":
        return Declined(f"{x.name} is {x.dtype}, not float16")
    if x.length != x.padded:
        return Declined(f"a row of {x.length} does not fill whole {BLOCK_BYTES}-byte blocks")
    room = usable_ub(platform) - _RESERVED_FOR_LONG_ROWS - x.padded * problem.gamma_bytes
    fit = fit_rows(room, _LONG_ELEMENT_COST * x.padded + _LONG_ROW_OVERHEAD)
    if fit.rows == 0:
        return Declined(describe_misfit(fit))
    return _plan(problem, platform, _SEVERAL_ROWS, fit.rows * x.padded, fit)


def _single_rows(problem: Problem, platform: Platform) -> Plan:
    return _plan(problem, platform, _SINGLE_ROWS, _LONGEST_TILE[problem.x.element_bytes])


TEMPLATES = [
    _KERNEL.template("split-row", "to rows longer than a tile", _pieces, describe_pieces),
    _KERNEL.template("row-per-core", "to no more rows than cores", _one_row, describe_single_rows),
    _KERNEL.template("merged-row", "to short rows", _many_rows, describe_many_rows),
    _KERNEL.template("multi-row", "to aligned float16 rows", _several_rows, describe_many_rows),
    _KERNEL.template("single-row", "to any other rows", _single_rows, describe_single_rows),
]
WIRES = [_KERNEL.wire]
