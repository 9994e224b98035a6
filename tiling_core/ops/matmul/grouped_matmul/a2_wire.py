"""The key and the struct on A2 and A3."""

from tiling_core.model.dtypes import CODES
from tiling_core.ops.matmul.grouped_matmul import members
from tiling_core.wire.keys import PackedKey, Param, flag, number
from tiling_core.wire.scalars import FLOAT, INT8, INT64, UINT8, UINT32, UINT64, Scalar
from tiling_core.wire.structs import Member, Struct


def _dtype(name: str, tensor: str, *more: str) -> Param:
    codes = {CODES[dtype]: dtype for dtype in ("float32", "float16", "bfloat16", "int8", *more)}
    legend = ", ".join(f"{code} {dtype}" for code, dtype in sorted(codes.items()))
    return number(name, 8, f"the dtype of {tensor}: {legend}", codes)


KEY = PackedKey(
    _dtype("D_T_A", "x", "int4"),
    _dtype("D_T_B", "weight", "int4"),
    _dtype("D_T_Y", "y", "int32"),
    flag("TRANS_A", "1 if x is stored [K, M]"),
    flag("TRANS_B", "1 if a weight is stored [N, K]"),
    Param("GROUP_LIST_TYPE", 2, (0, 1, 2), "0 for running totals, 1 for counts, 2 for pairs"),
    flag("IS_STATIC_TILING_API", "1 for the kernel with a block of 128 x 256 compiled in"),
    Param("A8W4_KERNEL_TEMPLATE", 4, range(6), "the kernel for 4-bit weights; 0 here"),
    Param("A16W8_KERNEL_TEMPLATE", 2, range(4), "the kernel for int8 weights of a float x; 0 here"),
    Param("AIV_AIC_RATIO", 2, (0, 1, 2), "vector cores started with each cube core"),
    flag("IS_ENABLE_FIXED_AXIS", "1 for the kernel that is tuned to four groups of two shapes"),
)


def _unused(kind: Scalar, name: str, count: int = 0) -> Member:
    return Member(kind, name, "for quantised weights; 0 here", dims=(count,) if count else ())


_BASE = Struct(
    "GMMBaseParams",
    members.GROUPS,
    members.CORES,
    members.ACTIVATION,
    Member(UINT32, "ubBaseK", "rows that a vector core rescales at a time", "plan.passes.rows"),
    Member(UINT32, "ubBaseN", "columns that it rescales at a time", "plan.passes.columns"),
    Member(UINT32, "ubCalSize", "elements that it has room to rescale", "plan.passes.elements"),
    Member(UINT32, "ubRestBytes", "bytes of UB left for temporaries", "plan.passes.spare_bytes"),
    members.ONE_WEIGHT,
    members.ONE_X,
    members.ONE_Y,
    members.GROUP_TYPE,
    Member(UINT32, "singleN", "columns of a task; 0 for those of the base block", "plan.task_n"),
    Member(UINT32, "quantParam", "1 if each row of x has a scale", "problem.scales_rows"),
    members.LIST_TYPE,
    Member(UINT32, "m", "rows of all of x", lambda figures: sum(figures.problem.lengths.m)),
    members.HAS_BIAS,
    _unused(UINT64, "workspaceSize"),
    _unused(UINT64, "totalInGroup"),
    Member(UINT64, "k", "the largest K", "problem.product.k"),
    Member(UINT64, "n", "the largest N", "problem.product.n"),
    Member(UINT64, "vBaseM", "ubBaseK, or 0 for a transposed weight", "plan.passes.plain_rows"),
    _unused(UINT64, "parallNum"),
    _unused(UINT64, "quantGroupNum"),
    Member(
        UINT64,
        "isPreTiling",
        "1 if the kernel chooses its tasks' sizes itself, 2 for a shape that is tuned by hand",
        "plan.retiling",
    ),
    _unused(UINT32, "withOffset"),
    Member(UINT32, "isOutputDisableL2Cache", "1 if y is written past L2", "plan.y_bypasses_l2"),
    _unused(UINT64, "isA4W4Optimize"),
    _unused(INT64, "isSingleTensor"),
    _unused(UINT64, "isA8W4MSDPreNZ"),
    zeroed=True,
)

_FOUR_BIT = Struct(
    "A8W4HPTiling",
    _unused(UINT32, "group_num"),
    _unused(INT8, "group_type"),
    _unused(UINT32, "required_core_num"),
    *(_unused(FLOAT, name) for name in ("format_in", "format_out")),
    *(_unused(UINT32, name) for name in ("numAic", "numAiv")),
    *(_unused(UINT64, name) for name in ("szUb", "szL0A", "szL0C")),
    *(_unused(UINT8, name) for name in ("pattern", "kernel_index")),
    _unused(UINT32, "splitTimes"),
    _unused(INT8, "output_type"),
    *(_unused(UINT32, name, 2) for name in ("ori_in0_shape", "ori_in1_shape", "ori_out_shape")),
    _unused(UINT32, "single_core_tiling", 3),
    _unused(UINT32, "single_core_base_tiling", 2),
    _unused(UINT32, "splitRecord", 3),
    _unused(UINT64, "workspaceOffset"),
    zeroed=True,
)

STRUCT = Struct(
    "GMMTilingData",
    Member(_BASE, "gmmBaseParams", "what holds for all groups"),
    members.LENGTHS,
    members.CUBE,
    Member(_FOUR_BIT, "hpTilingData", "for 4-bit weights; 0 here"),
)
