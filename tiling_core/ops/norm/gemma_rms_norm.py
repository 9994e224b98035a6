"""GemmaRmsNorm: RmsNorm that scales by 1 + gamma."""

from tiling_core.declare.examples import A2_PART, request, tensor
from tiling_core.declare.operator import Operator, Tiler
from tiling_core.declare.signature import Row
from tiling_core.declare.template import Declined
from tiling_core.engines.rows import deal_rows
from tiling_core.model.platforms import A2, A3, KIRIN, Platform
from tiling_core.ops.norm import GROUP
from tiling_core.ops.norm._dtypes import FLOATS, WITHOUT_BFLOAT16
from tiling_core.ops.norm._rms.plan import (
    RSTD_BATCH,
    Kernel,
    Plan,
    describe_pieces,
    describe_single_rows,
    even_piece,
)
from tiling_core.ops.norm._rms.problem import SIGNATURE, Problem, check
from tiling_core.ops.norm._rms.wire import SHARES, STRUCT
from tiling_core.wire.keys import PlainKey

_SINGLE_ROWS, _PIECES = 0, 1
_KEYS = PlainKey({_SINGLE_ROWS: "a row at a time", _PIECES: "a row in pieces"})
_KERNEL = Kernel(_KEYS, STRUCT, SHARES)
# By the bytes of an element.
_LONGEST_TILE = {2: 10240, 4: 8192}


def _plan(problem: Problem, platform: Platform, key: int, tile: int) -> Plan:
    return Plan(
        key=key,
        deal=deal_rows(problem.x.rows, platform.aiv_cores),
        rows_per_pass=RSTD_BATCH,
        tile=tile,
        padded=problem.x.padded,
        mean_factor=problem.x.mean_factor,
        adds_one=True,
    )


def _single_rows(problem: Problem, platform: Platform) -> Plan | Declined:
    padded, longest = problem.x.padded, _LONGEST_TILE[problem.x.element_bytes]
    if padded > longest:
        return Declined(f"a padded row has {padded} elements, and a tile at most {longest}")
    return _plan(problem, platform, _SINGLE_ROWS, longest)


def _pieces(problem: Problem, platform: Platform) -> Plan:
    piece = even_piece(problem.x.length, _LONGEST_TILE[problem.x.element_bytes])
    return _plan(problem, platform, _PIECES, piece)


def _rows(dtypes: tuple[str, ...]) -> list[Row]:
    return [Row((dtype, dtype, dtype, "float32")) for dtype in dtypes]


_TILER = Tiler(
    rows=dict.fromkeys((A2, A3), _rows(FLOATS)) | dict.fromkeys(KIRIN, _rows(WITHOUT_BFLOAT16)),
    check=check,
    templates=[
        _KERNEL.template(
            "single-row", "where a row fits one tile", _single_rows, describe_single_rows
        ),
        _KERNEL.template("split-row", "to longer rows", _pieces, describe_pieces),
    ],
    wires=[_KERNEL.wire],
)

OPERATOR = Operator(
    name="GemmaRmsNorm",
    summary="Divide each row by its root mean square, and scale it by 1 + gamma.",
    group=GROUP,
    notes=(
        "A negative `epsilon` is refused. CANN logs it and stores the `epsilon` of its previous "
        "call, so a dump from a running process may hold that."
    ),
    signature=SIGNATURE,
    tilers=[_TILER],
    examples={
        "Gemma 2 9B, 2048 tokens": request(
            A2_PART, {"x": tensor("bfloat16", 2048, 3584), "gamma": tensor("bfloat16", 3584)}
        ),
    },
)
