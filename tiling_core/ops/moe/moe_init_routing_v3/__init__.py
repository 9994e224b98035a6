"""MoeInitRoutingV3: tokens are sorted by expert, counted and copied, in stages of one kernel."""

import math
from collections.abc import Iterator

from tiling_core.declare.examples import A2_PART, A3_PART, A5_PART, Request, request, tensor
from tiling_core.declare.operator import Operator
from tiling_core.declare.recorded import Assumed, Candidate, Recorded
from tiling_core.declare.signature import Attr, Port, Signature
from tiling_core.ops.moe import GROUP
from tiling_core.ops.moe.moe_init_routing_v3 import a2, a5
from tiling_core.ops.moe.moe_init_routing_v3.problem import (
    COUNTS,
    EXPERT_AND_COUNT,
    QUANTISED_DTYPES,
)

_SIGNATURE = Signature(
    inputs=[
        Port("x", "the tokens, [tokens, hidden]"),
        Port("expert_idx", "each token's experts, [tokens, k]"),
        Port("scale", "copied along with x, or used to quantise it", required=False),
        Port("offset", "added in static quantisation, [1]", required=False),
    ],
    outputs=[
        Port("expanded_x", "a row of x for each pair of a token and an expert, by expert"),
        Port("expanded_row_idx", "the map between pairs and those rows"),
        Port("expert_tokens_count_or_cumsum", "how many rows each expert gets"),
        Port("expanded_scale", "the scales of expanded_x"),
    ],
    attrs=[
        Attr("active_num", "int", "the most rows to write; -1 for all", -1),
        Attr("expert_capacity", "int", "rows for each expert under drop_pad_mode 1", -1),
        Attr("expert_num", "int", "experts in the model; must be given", -1),
        Attr("drop_pad_mode", "int", "1 to pad each expert to a capacity (not covered)", 0, (0, 1)),
        Attr(
            "expert_tokens_num_type",
            "int",
            "count as running sums (0), counts (1) or pairs of expert and count (2)",
            0,
            (0, 1, 2),
        ),
        Attr("expert_tokens_num_flag", "bool", "whether the counts are written", False),
        Attr(
            "quant_mode",
            "int",
            "-1 copies; 0 static and 1 dynamic int8; on Ascend950, 2, 3 and 9 quantise to MX",
            -1,
        ),
        Attr("active_expert_range", "list_int", "this rank's experts, [first, end)", []),
        Attr("row_idx_type", "int", "expanded_row_idx gathers (0) or scatters (1)", 0, (0, 1)),
    ],
)
_NOTES = """\
This is the kernel behind `torch_npu.npu_moe_init_routing_v2`. Its work is counted in pairs of a \
token and one of its experts, and the shares are those of its last stage, which copies the rows. \
Only the device knows which pairs fall outside `active_expert_range` and are skipped.

On Ascend950, CANN leaves the members that a mode does not use as they were in its buffer. They \
are 0 here, as in a first call; a dump from a long-running process may hold earlier figures.

Not covered: `drop_pad_mode` 1, and `quant_mode` 6, 7, 8, 11, 12 and 13."""


def _example(part: str, tokens: int, hidden: int, experts: int, **attrs: object) -> Request:
    return request(
        part,
        {"x": tensor("bfloat16", tokens, hidden), "expert_idx": tensor("int32", tokens, 8)},
        active_num=8 * tokens,
        expert_num=experts,
        expert_tokens_num_type=1,
        expert_tokens_num_flag=True,
        **attrs,
    )


def _experts(recorded: Recorded) -> Iterator[Candidate]:
    """The counts are those of this rank's experts, which may be a part of the model's."""
    for counts in recorded.outputs.get("expert_tokens_count_or_cumsum", ()):
        if counts.shape:
            experts, is_paired = counts.shape[0], len(counts.shape) == 2
            yield {
                "expert_num": Assumed(experts),
                "active_expert_range": Assumed([0, experts]),
                "expert_tokens_num_flag": Assumed(True),
                "expert_tokens_num_type": EXPERT_AND_COUNT if is_paired else Assumed(COUNTS),
                "active_num": Assumed(math.prod(recorded.output.shape[:-1])),
            }


def _quant_modes(recorded: Recorded) -> list[Candidate]:
    made = recorded.output.dtype
    if made == recorded.inputs["x"][0].dtype:
        return [{"quant_mode": -1}]
    return [{"quant_mode": mode} for mode, dtype in QUANTISED_DTYPES.items() if dtype == made]


OPERATOR = Operator(
    name="MoeInitRoutingV3",
    summary="Sort tokens by expert, and copy each token's row for its experts, quantised if asked.",
    group=GROUP,
    notes=_NOTES,
    signature=_SIGNATURE,
    tilers=[a2.TILER, a5.TILER],
    deduce=[_experts, _quant_modes],
    examples={
        "Qwen3-30B-A3B, a decode step of 16 tokens on A2": _example(
            A2_PART, 16, 2048, 128, active_expert_range=[0, 128]
        ),
        "DeepSeek-V3, a prefill to int8 on an A3 rank with 16 experts": _example(
            A3_PART, 2048, 7168, 256, quant_mode=1, active_expert_range=[32, 48]
        ),
        "DeepSeek-V3, a prefill to MXFP8 on an Ascend950 rank with 32 experts": _example(
            A5_PART, 2048, 7168, 256, quant_mode=3, active_expert_range=[0, 32]
        ),
    },
)
