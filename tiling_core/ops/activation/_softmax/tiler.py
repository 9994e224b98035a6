"""What the two operators declare alike."""

from collections.abc import Callable

from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.operator import Tiler
from tiling_core.declare.signature import Attr, Row
from tiling_core.model.platforms import A5
from tiling_core.ops.activation._softmax import columns, rows, wire
from tiling_core.ops.activation._softmax.problem import Problem

AXES = Attr("axes", "list_int", "one axis, or none for the last", [-1])
NOTES = (
    "The input has at most 8 axes and is not empty. No softmax is shared among cores, so one "
    "token's softmax over the vocabulary runs on one core."
)
_ROWS = [Row((dtype, dtype)) for dtype in ("float32", "float16", "bfloat16")]


def tiler(check: Callable[[Call], tuple[Problem, Inferred]], *more_rows: Row) -> Tiler[Problem]:
    return Tiler(
        rows={A5: [*_ROWS, *more_rows]},
        check=check,
        templates=[*rows.TEMPLATES, *columns.TEMPLATES],
        wires=wire.KERNELS.wires,
    )
