"""EluGrad: grads may not be the one tensor of another shape."""

from tiling_core.ops.elementwise._elu import grads_match
from tiling_core.ops.elementwise._table import declare

OPERATOR = declare(__file__, shapes=grads_match)
