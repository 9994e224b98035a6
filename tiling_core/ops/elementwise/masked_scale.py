"""MaskedScale: inference is stricter about the mask than the tiler is."""

from tiling_core.declare.call import Call
from tiling_core.declare.records import Record
from tiling_core.engines.broadcast.problem import broadcast_shape
from tiling_core.engines.elementwise.shapes import LOOSE_HAZARDS, Agreed, pair_loosely
from tiling_core.engines.records import differs
from tiling_core.model.errors import refusal
from tiling_core.ops.elementwise._table import declare


def _shapes(record: Record, call: Call) -> Agreed:
    x, mask = call.inputs["x"], call.inputs["mask"]
    agree = x.shape == mask.shape or x.elements == mask.elements == 1
    if given := call.given_output:
        pair_loosely(record, call, given)
    elif not agree:
        raise refusal(differs(call, mask, x))
    return given or x, [broadcast_shape([x, mask])] if agree else None


OPERATOR = declare(__file__, shapes=_shapes, hazards=LOOSE_HAZARDS)
