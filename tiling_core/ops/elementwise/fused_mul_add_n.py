"""FusedMulAddN: two tensors of one shape, and a factor."""

from tiling_core.declare.call import Call
from tiling_core.declare.rules import check_single_element
from tiling_core.model.tensors import Tensor
from tiling_core.ops.elementwise._shapes import Agreed, check_one_shape
from tiling_core.ops.elementwise._table import declare


def _shapes(call: Call, inputs: list[Tensor]) -> Agreed:
    check_one_shape(call, inputs[:2], scalar_is_vector=False)
    check_single_element(inputs[2])
    return inputs[0], inputs[0].shape


OPERATOR = declare(__file__, shapes=_shapes)
