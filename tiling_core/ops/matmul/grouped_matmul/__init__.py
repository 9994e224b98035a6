"""GroupedMatmul: one matrix product for each expert of a mixture-of-experts layer."""

from tiling_core.declare.examples import A2_PART, A3_PART, A5_PART, constant, request, tensor
from tiling_core.declare.operator import Operator, Tiler
from tiling_core.declare.recorded import Candidate, Recorded, flag
from tiling_core.engines.cube.hazards import BUFFER_OVERFLOW
from tiling_core.model.platforms import A5, ASCEND_310P, KIRIN
from tiling_core.ops.matmul import GROUP
from tiling_core.ops.matmul.grouped_matmul import a2, a5_float, a5_int8
from tiling_core.ops.matmul.grouped_matmul.problem import (
    BY_DEPTH,
    BY_ROWS,
    SPARSE_COUNTS,
    UNGROUPED,
)
from tiling_core.ops.matmul.grouped_matmul.rules import check
from tiling_core.ops.matmul.grouped_matmul.signature import ROWS, SIGNATURE

_A5_TILER = Tiler(
    rows={A5: ROWS[A5]},
    check=check,
    templates=[a5_float.TEMPLATE, a5_int8.TEMPLATE],
    wires=[a5_float.WIRE, a5_int8.WIRE],
    hazards=[BUFFER_OVERFLOW],
)

_NOTES = """\
| Form | `group_type` | `split_item` | `x` | `weight` | `y` |
|---|---|---|---|---|---|
| experts, stacked | 0 | 2, 3 | `[M, K]` | `[E, K, N]` | `[M, N]` |
| experts, listed | 0 | 2, 3 | `[M, K]` | E of `[K, N]` | `[M, N]` |
| pairs, one y | 0 | 2, 3 | E of `[Mi, Ki]` | E of `[Ki, N]` | `[sum of Mi, N]` |
| pairs | -1 | 0, 1 | E of `[Mi, Ki]` | E of `[Ki, Ni]` | E of `[Mi, Ni]` |
| a weight's gradient | 2 | 2, 3 | `[K, M]`, with `transpose_x` | `[K, N]` | `[E, M, N]` |

- `x` and `weight` are both float16, bfloat16, float32 or int8. Other pairs are not covered.
- `transpose_weight` swaps the last two dimensions of each weight. One in fractals keeps its shape,
  and takes `"format": "FRACTAL_NZ"`. An optional input of shape `[0]` is absent.
- `group_list` stays on the device, and the tiling does not depend on its content. Give it a `value`
  and `/explain` shows each core's work. That is close, not exact: kernels take a group's tasks in
  another order.
- On Ascend950, keys 0 and 1 exist for floats and for int8, so the data's length tells the struct.
"""

_BY_COUNTS = {"split_item": 3, "group_type": 0, "group_list_type": 1}
_QWEN3_GATE_UP = {
    "x": [tensor("bfloat16", 768, 2048)],
    "weight": [tensor("bfloat16", 16, 2048, 1536)],
    "group_list": tensor("int64", 16),
}
_DEEPSEEK_DOWN = {
    "x": [tensor("int8", 1024, 2048)],
    "weight": [tensor("int8", 8, 2048, 7168) | {"format": "FRACTAL_NZ"}],
    "scale": [tensor("bfloat16", 8, 7168)],
    "group_list": constant("int64", [310, 42, 0, 188, 96, 7, 251, 130]),
    "per_token_scale": tensor("float32", 1024),
}


def _forms(recorded: Recorded) -> list[Candidate]:
    """Each split_item stands for its twin as well, which tiles alike."""
    by_rows = {"group_type": BY_ROWS, "split_item": 3, "transpose_x": False}
    if "group_list" not in recorded.inputs:
        return [by_rows, {"group_type": UNGROUPED, "split_item": 0, "transpose_x": False}]
    if len(recorded.shape("group_list")) == 2:
        return [by_rows | {"group_list_type": SPARSE_COUNTS}]
    if len(recorded.output.shape) > len(recorded.shape("x")):
        return [{"group_type": BY_DEPTH, "split_item": 3, "transpose_x": True}]
    return [by_rows]


OPERATOR = Operator(
    name="GroupedMatmul",
    summary="Multiply each group of rows by its own weight, as the experts of an MoE layer do.",
    group=GROUP,
    notes=_NOTES,
    signature=SIGNATURE,
    tilers=[a2.TILER, _A5_TILER],
    unbuilt=(ASCEND_310P, *KIRIN),
    deduce=[_forms, flag("transpose_weight")],
    examples={
        "Qwen3-30B-A3B's gate and up projections, for 16 experts": request(
            A3_PART, _QWEN3_GATE_UP, **_BY_COUNTS
        ),
        "DeepSeek-V3's down projection in W8A8, with each expert's rows": request(
            A2_PART, _DEEPSEEK_DOWN, **_BY_COUNTS, dtype=1
        ),
        "Qwen3-30B-A3B's gate and up projections on Ascend950": request(
            A5_PART, _QWEN3_GATE_UP, **_BY_COUNTS
        ),
        "DeepSeek-V3's down projection in W8A8 on Ascend950": request(
            A5_PART, _DEEPSEEK_DOWN, **_BY_COUNTS, dtype=1
        ),
    },
)
