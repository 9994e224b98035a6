"""KlDivTargetLossGrad: the kernel's scalar undoes the mean."""

from tiling_core.ops.broadcast._means import kl_div_factor
from tiling_core.ops.broadcast._table import declare

OPERATOR = declare(__file__, scalars=kl_div_factor)
