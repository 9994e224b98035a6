"""MatMulV3's key on Ascend950."""

from tiling_core.ops.matmul._a5 import wire
from tiling_core.ops.matmul._a5.plan import DIRECT
from tiling_core.ops.matmul._product.buffers import STREAMED
from tiling_core.ops.matmul._product.problem import Product
from tiling_core.wire.keys import Key, PackedKey, Param

GENERAL, STREAM_K, VECTOR_DOT, VECTOR_BLOCKS = 0, 1, 3, 4

KEY = PackedKey(
    Param("API_LEVEL", 4, (0, 1, 2), wire.API_MEANING),
    *wire.transpose_params(),
    Param("BATCH_MODEL", 4, (0, 1), "how a batch is walked; 0 here"),
    Param(
        "MODEL",
        4,
        (0, 1, 2, 3, 4),
        "the template: 0 general, 1 stream-K, 2 empty K, 3 vector dot, 4 vector blocks",
    ),
    Param("FULL_LOAD", 4, (0, 1, 2, 3), wire.RESIDENCY_MEANING),
    Param("L0C2OUT_MODEL", 4, (0, 1, 2), wire.WAY_OUT_MEANING),
)


def key_for(
    product: Product, api: int, model: int, residency: int = STREAMED, way_out: int = DIRECT
) -> Key:
    transposes = int(product.x1_transposed), int(product.x2_transposed)
    return KEY.pack(api, *transposes, 0, model, residency, way_out)
