"""The operators of CANN, whether or not this service tiles them."""

import json
from functools import cache
from importlib.resources import files

CANN_VERSION = "9.1.0"

_OTHER_CLOSED = (
    "Conv2D", "Conv2DBackpropFilter", "Conv2DBackpropFilterD", "Conv2DBackpropInput",
    "Conv2DBackpropInputD", "Gather", "GatherV3", "LpNormReduceV2", "LpNormUpdateV2",
    "MaxPoolGradWithArgmaxV1", "MaxPoolWithArgmaxV1", "ReduceSumD", "SplitD", "SplitVD",
    "StridedSliceD", "TopKD",
)  # fmt: skip
_V2_MATMUL = (
    "On Ascend950, MatMulV3 is launched instead; on A2 and A3, closed code picks between MatMulV2 "
    "and MatMulV3"
)
_V2_BATCH_MATMUL = (
    "On Ascend950, BatchMatMulV3 is launched instead, or MatMulV3 where one x2 serves the whole "
    "batch; on A2 and A3, closed code picks between BatchMatMulV2 and BatchMatMulV3"
)
# Operators that runs on real parts launch and that have no open tiler, with what a user can do.
CLOSED_OPERATORS = {
    **dict.fromkeys(("MatMul", "MatMulV2"), _V2_MATMUL),
    **dict.fromkeys(("BatchMatMul", "BatchMatMulV2"), _V2_BATCH_MATMUL),
    **dict.fromkeys(_OTHER_CLOSED, ""),
}


@cache
def open_operators() -> dict[str, list[str]]:
    """Give each operator of CANN's open source, with the families on which it has a kernel."""
    catalog: dict[str, list[str]] = json.loads(
        files("tiling_core.model").joinpath("catalog.json").read_bytes()
    )
    return catalog


def fold_name(name: str) -> str:
    """Give what `LinSpace`, `lin_space` and `linspace` have in common."""
    return name.replace("_", "").lower()


def cann_operator(spelling: str) -> str | None:
    """Give the name of the CANN operator that is spelled so, open or closed."""
    return _names_by_spelling().get(fold_name(spelling))


@cache
def _names_by_spelling() -> dict[str, str]:
    return {fold_name(name): name for name in (*CLOSED_OPERATORS, *open_operators())}
