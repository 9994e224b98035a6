"""RmsNorm before Ascend950: many short rows a pass, one row at a time, or a row in pieces."""

from tiling_core.declare.operator import Tiler
from tiling_core.declare.signature import Row
from tiling_core.declare.template import Declined
from tiling_core.engines.rows import Deal, Fit, deal_rows, fit_rows, in_passes
from tiling_core.model.arith import round_down
from tiling_core.model.platforms import A2, A3, ASCEND_310P, KIRIN, Platform
from tiling_core.ops.norm._dtypes import MIXES, WITHOUT_BFLOAT16
from tiling_core.ops.norm._rms.plan import (
    RSTD_BATCH,
    SHORT_ROW,
    Kernel,
    Plan,
    describe_many_rows,
    describe_pieces,
    describe_single_rows,
    even_piece,
    repeats_of,
)
from tiling_core.ops.norm._rms.problem import Problem, check, usable_ub
from tiling_core.ops.norm._rms.wire import SHARES, STRUCT
from tiling_core.wire.keys import PlainKey

_SINGLE_ROWS, _PIECES, _MANY_ROWS, _SHARED_BUFFER = range(4)
_KERNEL = Kernel(
    PlainKey(
        {
            _SINGLE_ROWS: "a row at a time",
            _PIECES: "a row in pieces",
            _MANY_ROWS: "many rows a pass",
            _SHARED_BUFFER: "a row at a time, with one buffer for x and y",
        }
    ),
    STRUCT,
    SHARES,
)

# The longest tile, by the bytes of an element, where gamma has the dtype of x.
_LONGEST_TILE = {2: 12288, 4: 10240}
# Bytes of UB for an element with its working buffers, and where x and y share one.
_ELEMENT_COST, _SHARED_ELEMENT_COST = 16, 14
# Bytes of UB for a short row's sums; the `MIXED` figures are for a float32 gamma with a 16-bit x.
_ROW_OVERHEAD, _MIXED_ROW_OVERHEAD = 260, 288
_MIXED_RESERVED, _MIXED_RESERVED_FOR_PIECES, _MIXED_PIECE_GRANULE = 512, 2560, 16

# Ascend310P merges only rows of this length, in multiples of these counts.
_310P_LENGTH, _310P_ROWS, _310P_RUN = 128, 16, 8
_310P_RESERVED = 8192


def _is_mixed(problem: Problem) -> bool:
    return problem.gamma_bytes != problem.x.element_bytes


def _plan(problem: Problem, key: int, deal: Deal, tile: int, fit: Fit | None = None) -> Plan:
    x, rows_per_pass = problem.x, fit.rows if fit else RSTD_BATCH
    return Plan(
        key=key,
        deal=deal,
        rows_per_pass=rows_per_pass,
        tile=tile,
        padded=x.padded,
        mean_factor=x.mean_factor,
        fit=fit,
        run=in_passes(deal.per_core, rows_per_pass),
        last_run=in_passes(deal.last, rows_per_pass),
        float_repeats=repeats_of(x.padded, 4),
        is_small_batch=problem.is_small_batch,
        uses_nddma=True,
    )


def _many_rows(problem: Problem, platform: Platform) -> Plan | Declined:
    x = problem.x
    if platform.family == ASCEND_310P:
        return _many_rows_on_310p(problem, platform)
    if platform.family not in (A2, A3):
        return Declined(f"the family {platform.family} does not have it")
    if x.padded > SHORT_ROW:
        return Declined(f"a padded row has {x.padded} elements, above {SHORT_ROW}")
    overhead = _MIXED_ROW_OVERHEAD if _is_mixed(problem) else _ROW_OVERHEAD
    fit = fit_rows(usable_ub(platform), _ELEMENT_COST * x.padded + overhead)
    deal = deal_rows(x.rows, platform.aiv_cores)
    return _plan(problem, _MANY_ROWS, deal, fit.rows * x.padded, fit)


def _many_rows_on_310p(problem: Problem, platform: Platform) -> Plan | Declined:
    x = problem.x
    if x.dtype != "float16" or x.length != _310P_LENGTH or x.rows % _310P_ROWS:
        return Declined(
            f"{ASCEND_310P} has it only for a multiple of {_310P_ROWS} rows of {_310P_LENGTH} "
            "float16"
        )
    fit = fit_rows(usable_ub(platform) - _310P_RESERVED, _ELEMENT_COST * x.padded + _ROW_OVERHEAD)
    fit = fit._replace(rows=round_down(fit.rows, _310P_RUN))
    deal = deal_rows(x.rows, platform.aiv_cores, _310P_RUN)
    return _plan(problem, _MANY_ROWS, deal, fit.rows * x.padded, fit)._replace(is_small_batch=True)


def _single_rows(problem: Problem, platform: Platform) -> Plan | Declined:
    x = problem.x
    key, tile = _SINGLE_ROWS, _LONGEST_TILE[x.element_bytes]
    longest = tile
    if _is_mixed(problem):
        room = usable_ub(platform) - _MIXED_RESERVED
        tile, longest = x.padded, (room - 1) // _SHARED_ELEMENT_COST
        if _ELEMENT_COST * x.padded >= room:
            key = _SHARED_BUFFER
    if x.padded > longest:
        return Declined(f"a padded row has {x.padded} elements, and a tile at most {longest}")
    return _plan(problem, key, deal_rows(x.rows, platform.aiv_cores), tile)


def _pieces(problem: Problem, platform: Platform) -> Plan:
    x = problem.x
    if _is_mixed(problem):
        room = usable_ub(platform) - _MIXED_RESERVED_FOR_PIECES
        piece = round_down(room // _ELEMENT_COST, _MIXED_PIECE_GRANULE)
    else:
        piece = even_piece(x.length, _LONGEST_TILE[x.element_bytes])
    return _plan(problem, _PIECES, deal_rows(x.rows, platform.aiv_cores), piece)


MIXED_ROWS = [Row((x, gamma, x, "float32")) for x, gamma in MIXES]
_PLAIN_ROWS = [Row((x, x, x, "float32")) for x in WITHOUT_BFLOAT16]
TILER = Tiler(
    rows=dict.fromkeys((A2, A3), MIXED_ROWS) | dict.fromkeys((ASCEND_310P, *KIRIN), _PLAIN_ROWS),
    check=check,
    templates=[
        _KERNEL.template("merged-row", "to short rows", _many_rows, describe_many_rows),
        _KERNEL.template(
            "single-row", "where a row fits one tile", _single_rows, describe_single_rows
        ),
        _KERNEL.template("split-row", "to longer rows", _pieces, describe_pieces),
    ],
    wires=[_KERNEL.wire],
)
