"""Cast: each element converted to another dtype."""

from tiling_core.declare.examples import A5_PART, request, tensor
from tiling_core.declare.operator import Operator
from tiling_core.declare.recorded import output_dtype
from tiling_core.declare.signature import Attr, Port, Signature
from tiling_core.engines.movement import CLOSED
from tiling_core.model.dtypes import CODES
from tiling_core.model.wording import listed
from tiling_core.ops.movement import GROUP
from tiling_core.ops.movement.cast.kernels import ROWS
from tiling_core.ops.movement.cast.tiler import TILER

_TARGETS = sorted({row.dtypes[-1] for row in ROWS}, key=CODES.__getitem__)

OPERATOR = Operator(
    name="Cast",
    summary="Convert a tensor to another dtype.",
    group=GROUP,
    notes=(
        "`dst_type` is CANN's code for a dtype: "
        f"{listed(f'{CODES[dtype]} ({dtype})' for dtype in _TARGETS)}. No kernel casts a dtype to "
        "itself."
    ),
    signature=Signature(
        inputs=[Port("x", "the tensor to convert")],
        outputs=[Port("y", "the same shape, in the dtype that dst_type names")],
        attrs=[Attr("dst_type", "int", "the code of y's dtype: 0 float32, 1 float16, 27 bfloat16")],
    ),
    tilers=[TILER],
    closed=CLOSED,
    deduce=[output_dtype("dst_type")],
    examples={
        "Llama 3 8B: activations to float32 before a norm": request(
            A5_PART, {"x": tensor("bfloat16", 4096, 4096)}, dst_type=CODES["float32"]
        ),
        "Qwen2.5 7B: one token's logits to bfloat16": request(
            A5_PART, {"x": tensor("float32", 1, 152064)}, dst_type=CODES["bfloat16"]
        ),
    },
)
