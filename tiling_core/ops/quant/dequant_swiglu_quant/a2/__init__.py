"""DequantSwigluQuant before Ascend950."""

from tiling_core.declare.operator import Tiler
from tiling_core.model.hazards import ATTR_IGNORED, INPUT_IGNORED
from tiling_core.model.platforms import A2, A3, KIRIN
from tiling_core.ops.quant.dequant_swiglu_quant.a2 import grouped, plain
from tiling_core.ops.quant.dequant_swiglu_quant.a2.rules import check
from tiling_core.ops.quant.dequant_swiglu_quant.problem import MIXES, dtype_row

_ROWS = [dtype_row(x, bias) for x, bias in MIXES]
_KIRIN_ROWS = [row for row in _ROWS if "bfloat16" not in row.dtypes]

TILER = Tiler(
    rows=dict.fromkeys((A2, A3), _ROWS) | dict.fromkeys(KIRIN, _KIRIN_ROWS),
    check=check,
    templates=[plain.TEMPLATE, grouped.TEMPLATE],
    wires=[plain.WIRE, grouped.WIRE],
    hazards=[ATTR_IGNORED, INPUT_IGNORED],
)
