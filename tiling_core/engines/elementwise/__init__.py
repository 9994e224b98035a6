"""The elementwise engine: a tensor as one flat run of elements, on architecture 3510."""

from tiling_core.declare.template import Template
from tiling_core.engines.common import ON_3510
from tiling_core.engines.elementwise import tiler, wire

TEMPLATE: Template[tiler.Elementwise, tiler.Plan] = Template(
    name="elementwise",
    when=ON_3510,
    plan=tiler.plan,
    launch=wire.launch,
    steps=tiler.steps,
    shares=wire.shares,
)
