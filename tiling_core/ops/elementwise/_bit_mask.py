"""What ReluV2 and its gradient share: a mask of one bit for each element."""

from tiling_core.declare.call import Call
from tiling_core.declare.records import Record
from tiling_core.declare.rules import shape_fault
from tiling_core.engines.elementwise.shapes import RULES, Agreed
from tiling_core.model.errors import refusal

_BITS_IN_A_BYTE = 8


def in_whole_bytes(record: Record, call: Call) -> Agreed:
    first, shapes = RULES["same"](record, call)
    if not first.shape or first.shape[-1] % _BITS_IN_A_BYTE:
        rule = "have a last dimension that is a multiple of 8, so that mask's rows are whole bytes"
        raise refusal(shape_fault(first, rule))
    return first, shapes
