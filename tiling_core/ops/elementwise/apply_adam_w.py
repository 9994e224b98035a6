"""ApplyAdamW: maximize becomes a factor."""

from tiling_core.ops.elementwise._adam_w import USES_ABSENT_INPUT, check_amsgrad, direction
from tiling_core.ops.elementwise._table import declare

OPERATOR = declare(
    __file__, choose=check_amsgrad, tail=[direction("maximizeFactor")], hazards=[USES_ABSENT_INPUT]
)
