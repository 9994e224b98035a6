"""The reduction engine, for contiguous tensors on architecture 3510."""

import math

from tiling_core.declare.operator import Template, Work
from tiling_core.engines.common import ARCHS
from tiling_core.engines.reduce import steps, tiler, wire
from tiling_core.engines.reduce.problem import Reduction


def _work(problem: Reduction) -> Work:
    elements = math.prod(problem.shape)
    return Work(elements) if elements else Work(problem.outputs, "output elements")


TEMPLATE: Template[Reduction, tiler.Plan] = Template(
    name="reduction",
    archs=ARCHS,
    when="on architecture 3510",
    plan=tiler.plan,
    launch=wire.launch,
    steps=steps.steps,
    work=_work,
    shares=wire.shares,
)
