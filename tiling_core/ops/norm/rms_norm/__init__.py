"""RmsNorm, with one tiler for each generation of vector unit."""

from tiling_core.declare.examples import A2_PART, A5_PART, Request, request, tensor
from tiling_core.declare.operator import Operator
from tiling_core.model.platforms import ASCEND_910
from tiling_core.ops.norm import GROUP
from tiling_core.ops.norm._rms.problem import SIGNATURE
from tiling_core.ops.norm.rms_norm import memory, register


def _example(part: str, *shape: int) -> Request:
    return request(part, {"x": tensor("bfloat16", *shape), "gamma": tensor("bfloat16", shape[-1])})


OPERATOR = Operator(
    name="RmsNorm",
    summary="Divide each row by its root mean square, and scale it by gamma.",
    group=GROUP,
    notes="A row is the trailing axes of `x` that `gamma` spans.",
    signature=SIGNATURE,
    tilers=[memory.TILER, register.TILER],
    unbuilt=[ASCEND_910],
    examples={
        "A launch recorded on an Ascend910B4": _example("Ascend910B4", 4096, 1, 1024),
        "Qwen3-30B-A3B, the query heads of 16 tokens": _example(A2_PART, 16, 32, 128),
        "DeepSeek-V3, 4096 tokens on Ascend950": _example(A5_PART, 4096, 7168),
    },
)
