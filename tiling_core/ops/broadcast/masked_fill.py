"""MaskedFill: the value is a single element, and takes no part in inference."""

from tiling_core.declare.call import Call
from tiling_core.declare.rules import check_single_element
from tiling_core.ops.broadcast._operands import Operands, stretched
from tiling_core.ops.broadcast._table import declare


def _operands(call: Call) -> Operands:
    check_single_element(call.inputs["value"])
    return stretched(call, ("x", "mask", "value"), inferring=("x", "mask"))


OPERATOR = declare(__file__, operands=_operands)
