"""The elementwise engine: a tensor as one flat run of elements, on architecture 3510."""

from tiling_core.declare.operator import Template, Work
from tiling_core.engines.common import ARCHS
from tiling_core.engines.elementwise import tiler, wire

TEMPLATE: Template[tiler.Elementwise, tiler.Plan] = Template(
    name="elementwise",
    archs=ARCHS,
    when="on architecture 3510",
    plan=tiler.plan,
    launch=wire.launch,
    steps=tiler.steps,
    work=lambda problem: Work(problem.elements, f"{problem.unit}s"),
    shares=wire.shares,
)
