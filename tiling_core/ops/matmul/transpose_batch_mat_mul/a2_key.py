"""TransposeBatchMatMul's key on A2 and A3."""

from tiling_core.wire.keys import PackedKey, Param

X1_IN_ORDER, X1_ROWS_FIRST = 0, 2

KEY = PackedKey(
    Param("BATCH_SPLIT", 2, (0, 1), "1 if y's batch is cut into pieces"),
    Param("PP_MAT_MUL_EINSUM_MODE", 2, (0, 1), "1 for the einsum template"),
    Param("PERM_X1", 4, (0, 1, 2), "0 if x1 is [B, M, K], 2 if it is [M, B, K]"),
    Param("PERM_X2", 4, (0, 1), "1 if the einsum template reads x2 as [B, N, K]"),
)
