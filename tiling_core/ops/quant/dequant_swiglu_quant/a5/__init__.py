"""DequantSwigluQuant on Ascend950."""

from tiling_core.declare.operator import Tiler
from tiling_core.model.hazards import ATTR_IGNORED
from tiling_core.model.platforms import A5
from tiling_core.ops.quant.dequant_swiglu_quant.a5 import earlier_axis, last_axis
from tiling_core.ops.quant.dequant_swiglu_quant.a5.rules import RESULTS, check
from tiling_core.ops.quant.dequant_swiglu_quant.problem import MIXES, dtype_row

_ROWS = [
    dtype_row(x, bias, group_index, result)
    for group_index in ("int64", "int32")
    for x, bias in MIXES
    for result in RESULTS
]

TILER = Tiler(
    rows={A5: _ROWS},
    check=check,
    templates=[earlier_axis.TEMPLATE, *last_axis.TEMPLATES],
    wires=[last_axis.WIRE, earlier_axis.WIRE],
    hazards=[ATTR_IGNORED],
)
