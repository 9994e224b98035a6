"""BatchMatMulV3's key on Ascend950."""

from tiling_core.ops.matmul._a5 import wire
from tiling_core.ops.matmul._a5.plan import DIRECT
from tiling_core.ops.matmul._product.buffers import STREAMED
from tiling_core.ops.matmul._product.problem import Product
from tiling_core.wire.keys import Key, PackedKey, Param

BY_BLOCKS, WHOLE_MATRICES, OUTER_PRODUCT, MERGED, BROADCAST = 0, 1, 2, 3, 5
WHOLE_K, STREAM_K = 0, 1

KEY = PackedKey(
    Param("BATCH_API_LEVEL", 4, (0, 1, 2), wire.API_MEANING),
    *wire.transpose_params("BATCH_"),
    Param(
        "BATCH_ITER_MODEL",
        4,
        range(6),
        "how the batch is walked: 0 block by block, 1 in whole matrices, 2 as outer products, "
        "3 merged, 5 block by block with broadcasting",
    ),
    Param("BMODEL", 4, (0, 1, 2), "how K is taken: 0 whole, 1 stream-K, 2 empty"),
    Param("BATCH_FULL_LOAD", 4, (0, 1, 2, 3), wire.RESIDENCY_MEANING),
    Param("BATCH_L0C2OUT_MODEL", 4, (0, 1, 2), wire.WAY_OUT_MEANING),
)


def key_for(
    product: Product,
    api: int,
    walk: int,
    *,
    model: int = WHOLE_K,
    residency: int = STREAMED,
    way_out: int = DIRECT,
) -> Key:
    transposes = int(product.x1_transposed), int(product.x2_transposed)
    return KEY.pack(api, *transposes, walk, model, residency, way_out)
