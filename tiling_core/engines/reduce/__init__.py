"""The reduction engine, for contiguous tensors on architecture 3510."""

from tiling_core.declare.template import Template
from tiling_core.engines.common import ON_3510
from tiling_core.engines.reduce import steps, tiler, wire
from tiling_core.engines.reduce.problem import Reduction

TEMPLATE: Template[Reduction, tiler.Plan] = Template(
    name="reduction",
    when=ON_3510,
    plan=tiler.plan,
    launch=wire.launch,
    steps=steps.steps,
    shares=wire.shares,
)
