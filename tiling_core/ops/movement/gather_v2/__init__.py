"""GatherV2: an embedding lookup, or index_select."""

from tiling_core.declare.examples import A5_PART, Request, constant, request, tensor
from tiling_core.declare.operator import Operator, Tiler
from tiling_core.declare.recorded import Recorded, any_axis, computed
from tiling_core.declare.signature import Attr, Port, Row, Signature
from tiling_core.engines.movement import CLOSED, INDEX_DTYPES
from tiling_core.model.platforms import A5
from tiling_core.ops.movement import GROUP
from tiling_core.ops.movement.gather_v2 import direct, problem, tables_in_ub, wire, words_in_ub

_DTYPES = (
    "bfloat16", "float16", "float32", "uint8", "int8", "uint16", "int16", "uint32", "int32",
    "uint64", "int64", "bool", "complex64", "complex32", "float64", "float8_e5m2", "float8_e8m0",
    "float8_e4m3fn",
)  # fmt: skip
_ROWS = [
    Row((dtype, index, axis, dtype))
    for index in INDEX_DTYPES
    for axis in INDEX_DTYPES
    for dtype in _DTYPES
]

_TILER = Tiler(
    rows={A5: _ROWS},
    check=problem.check,
    templates=[
        direct.ZEROS,
        direct.ONE_TABLE_ROWS,
        words_in_ub.TEMPLATE,
        tables_in_ub.TEMPLATE,
        direct.ROWS,
        direct.THREADS,
    ],
    wires=wire.KERNELS.wires,
)


def _embedding(*tokens: int) -> Request:
    table, axis = tensor("bfloat16", 128256, 4096), constant("int64", 0)
    return request(A5_PART, {"x": table, "indices": tensor("int64", *tokens), "axis": axis})


def _shared_axes(recorded: Recorded) -> int:
    unshared = len(recorded.shape("x")) - 1 + len(recorded.shape("indices"))
    return max(unshared - len(recorded.output.shape), 0)


OPERATOR = Operator(
    name="GatherV2",
    summary="Take the entries that indices names along an axis.",
    group=GROUP,
    notes="The content of `indices` is not read. An empty `y` is not covered.",
    signature=Signature(
        inputs=[
            Port("x", "the tensor to take from"),
            Port("indices", "the places to take along the axis"),
            Port("axis", "the axis of x; a negative one counts from the end", reads_value=True),
        ],
        outputs=[Port("y", "x, with the axis replaced by the axes of indices past the batch")],
        attrs=[
            Attr("batch_dims", "int", "the leading axes that x and indices share", 0),
            Attr("negative_index_support", "bool", "negative indexes count from the end", False),
        ],
    ),
    tilers=[_TILER],
    closed=CLOSED,
    deduce=[any_axis("axis"), computed("batch_dims", _shared_axes)],
    examples={
        "Llama 3 8B: the embeddings of a prompt": _embedding(1, 4096),
        "Llama 3 8B: the embeddings of one decoding step": _embedding(8, 1),
    },
)
