"""The broadcast engine: an output computed element by element from stretched operands.

It covers contiguous tensors on architecture 3510.
"""

from tiling_core.declare.template import Template
from tiling_core.engines.broadcast import schedules, steps, wire
from tiling_core.engines.broadcast.problem import Broadcast
from tiling_core.engines.common import ON_3510
from tiling_core.model.hazards import READS_PAST_INPUT, TILE_EXCEEDS_UB

HAZARDS = (READS_PAST_INPUT, TILE_EXCEEDS_UB)

TEMPLATE: Template[Broadcast, schedules.Plan] = Template(
    name="broadcast",
    when=ON_3510,
    plan=schedules.plan,
    launch=wire.launch,
    steps=steps.steps,
    shares=wire.shares,
)
