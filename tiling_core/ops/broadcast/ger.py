"""Ger: two vectors are broadcast against each other."""

from tiling_core.declare.call import Call
from tiling_core.ops.broadcast._operands import Operands, outer_product
from tiling_core.ops.broadcast._table import declare


def _operands(call: Call) -> Operands:
    return outer_product(call, call.inputs["x1"], call.inputs["x2"])


OPERATOR = declare(__file__, operands=_operands)
