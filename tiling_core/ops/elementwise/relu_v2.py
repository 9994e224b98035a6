"""ReluV2: the rows of the mask are whole bytes."""

from tiling_core.ops.elementwise._bit_mask import in_whole_bytes
from tiling_core.ops.elementwise._table import declare

OPERATOR = declare(__file__, shapes=in_whole_bytes)
