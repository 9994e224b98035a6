"""ApplyAdamWV2: the elementwise engine on Ascend950, and a tiler of its own on A2 and A3."""

from pathlib import Path

from tiling_core.declare.call import Call
from tiling_core.declare.records import Record, read_record
from tiling_core.engines.elementwise.shapes import LOOSE_HAZARDS, Agreed, pair_loosely
from tiling_core.engines.records import present_inputs
from tiling_core.ops.elementwise import GROUP
from tiling_core.ops.elementwise._adam_w import USES_ABSENT_INPUT, check_amsgrad, direction
from tiling_core.ops.elementwise._table import ElementwiseRecord, tiler_of
from tiling_core.ops.elementwise.apply_adam_w_v2 import a2


def _shapes(record: Record, call: Call) -> Agreed:
    """There is no output, so the first input that is not a single element takes its place."""
    inputs = present_inputs(record, call)
    tiled = next((tensor for tensor in inputs if tensor.elements != 1), inputs[0])
    pair_loosely(record, call, tiled)
    return tiled, []


_RECORD = read_record(ElementwiseRecord, Path(__file__).with_name("record.json"))
_ON_ENGINE = tiler_of(
    _RECORD,
    shapes=_shapes,
    choose=check_amsgrad,
    tail=[direction("gt")],
    hazards=[*LOOSE_HAZARDS, USES_ABSENT_INPUT],
)
OPERATOR = _RECORD.operator(GROUP, a2.tiler_for(_RECORD), _ON_ENGINE)
