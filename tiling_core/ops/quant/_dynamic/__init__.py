"""DynamicQuant and DynamicQuantV2, which find their scales from x."""

from collections.abc import Sequence

from tiling_core.declare.examples import A2_PART, A5_PART, Request, request, tensor
from tiling_core.declare.signature import Port, Row
from tiling_core.model.platforms import A2, A3, ASCEND_310P, ASCEND_910, KIRIN
from tiling_core.ops.quant._dtypes import FLOAT8S, HALVES, INTEGERS, dst_type

_RESULTS = (*INTEGERS, *FLOAT8S)

INPUTS = [
    Port("x", "the values, of two axes or more; the last is a row"),
    Port("smooth_scales", "what x is multiplied by first; a row for each expert", required=False),
    Port("group_index", "the row of x at which each expert's rows end", required=False),
]
OUTPUTS = [Port("y", "the quantised values"), Port("scale", "the scales that were found")]
DST_TYPE = dst_type(_RESULTS)
UNBUILT = (ASCEND_310P, ASCEND_910)
STATE_NOTE = (
    "CANN keeps one tiler for each thread, and members that a kernel does not need stay as the "
    "thread's last call set them. This service gives the bytes of a first call, with zeros there, "
    "so a dump from a long-running process may differ in those members; `/decode` passes over them."
)


def _rows(dtypes: Sequence[str], results: Sequence[str], statistics: int) -> list[Row]:
    return [
        Row((dtype, dtype, "int32", result, *["float32"] * statistics), result)
        for result in results
        for dtype in dtypes
    ]


def a2_rows(statistics: int) -> dict[str, list[Row]]:
    """`statistics` counts the float32 outputs that follow y."""
    rows = dict.fromkeys((A2, A3), _rows(HALVES, INTEGERS, statistics))
    return rows | dict.fromkeys(KIRIN, _rows(["float16"], ["int8"], statistics))


def a5_rows(statistics: int) -> list[Row]:
    return _rows(HALVES, _RESULTS, statistics)


EXAMPLES: dict[str, Request] = {
    "DeepSeek-V3, 4096 tokens": request(A2_PART, {"x": tensor("bfloat16", 4096, 7168)}),
    "Qwen3-30B-A3B, 256 tokens routed to 8 of 128 experts": request(
        A2_PART,
        {
            "x": tensor("bfloat16", 2048, 2048),
            "smooth_scales": tensor("bfloat16", 128, 2048),
            "group_index": tensor("int32", 128),
        },
    ),
    "DeepSeek-V3, 4096 tokens to float8 on Ascend950": request(
        A5_PART, {"x": tensor("bfloat16", 4096, 7168)}, dst_type=36
    ),
}
