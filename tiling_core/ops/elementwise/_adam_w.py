"""What the two AdamW steps share on Ascend950."""

from tiling_core.declare.call import Call
from tiling_core.declare.template import Figures
from tiling_core.model.hazards import Hazard
from tiling_core.ops.elementwise._table import Chosen
from tiling_core.wire.scalars import FLOAT
from tiling_core.wire.structs import Member

USES_ABSENT_INPUT = Hazard(
    "uses_absent_input", "The chosen kernel uses an optional input that the request leaves out."
)


def direction(name: str) -> Member:
    def sign(figures: Figures) -> float:
        return -1.0 if figures.problem.own["maximize"] else 1.0

    return Member(FLOAT, name, "the factor of the gradient: -1 with maximize, else 1", sign)


def check_amsgrad(call: Call) -> Chosen:
    """Quirk: this tiler does not ask for the tensor that amsgrad needs."""
    if call.attrs["amsgrad"] and "max_grad_norm" not in call.inputs:
        message = "amsgrad is true, so the kernel uses max_grad_norm, which is absent; add it"
        call.warnings.append(USES_ABSENT_INPUT.warning(message))
    return "", call.attrs
