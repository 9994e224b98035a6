"""StridedSlice: a tensor indexed with ranges and steps."""

from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.examples import A5_PART, Request, constant, request, tensor
from tiling_core.declare.operator import Operator, Tiler
from tiling_core.declare.scope import unbuilt
from tiling_core.declare.signature import Attr, Port, Row, Signature
from tiling_core.engines.movement import CLOSED, INDEX_DTYPES, check_inferred, check_scope
from tiling_core.model.dtypes import BYTES
from tiling_core.model.platforms import A5
from tiling_core.model.tensors import show_shape
from tiling_core.ops.movement import GROUP
from tiling_core.ops.movement._axes import DTYPES
from tiling_core.ops.movement._slice.box import Box, box_of
from tiling_core.ops.movement.strided_slice import fusing, index, templates, wire


def _check(call: Call) -> tuple[Box, Inferred]:
    check_scope(call)
    x = call.inputs["x"]
    ranges, shape = index.read_index(call)
    if 0 in shape:
        pointer = "/inputs/x/shape" if 0 in x.shape else "/inputs/end/value"
        raise unbuilt(pointer, f"y would be {show_shape(shape)}, which is empty")
    box = box_of(x, fusing.fused(ranges), BYTES[x.dtype])
    if len(shape) > len(x.shape):
        check_inferred(shape, "/attrs/new_axis_mask")
    return box, {"y": (shape, x.dtype)}


_ROWS = [
    Row((dtype, bound, bound, bound, dtype))
    for bound in INDEX_DTYPES
    for dtype in (*DTYPES, "complex32", "complex64")
]
_TILER = Tiler(
    rows={A5: _ROWS}, check=_check, templates=templates.TEMPLATES, wires=wire.KERNELS.wires
)


def _example(shape: list[int], masks: dict[str, int], **lists: list[int]) -> Request:
    bounds = {name: constant("int64", entries) for name, entries in lists.items()}
    return request(A5_PART, {"x": tensor("bfloat16", *shape), **bounds}, **masks)


OPERATOR = Operator(
    name="StridedSlice",
    summary="Index a tensor with ranges and steps, as NumPy does.",
    group=GROUP,
    notes=(
        "Bit `i` of a mask speaks of entry `i` of the three lists. At most 8 axes may remain after "
        "whole ones are fused. An empty `y`, and `begin` or `end` without a `value`, are not "
        "covered."
    ),
    signature=Signature(
        inputs=[
            Port("x", "the tensor to index"),
            Port("begin", "each entry's first index", reads_value=True),
            Port("end", "the index before which each entry stops", reads_value=True),
            Port("strides", "each entry's step; a negative one runs backward", reads_value=True),
        ],
        outputs=[Port("y", "the elements taken")],
        attrs=[
            Attr("begin_mask", "int", "entries that start at the axis's edge, not at begin", 0),
            Attr("end_mask", "int", "entries that run to the axis's edge, not to end", 0),
            Attr("ellipsis_mask", "int", "the entry that stands for all axes left over", 0),
            Attr("new_axis_mask", "int", "entries that add an axis of length 1", 0),
            Attr("shrink_axis_mask", "int", "entries that take one index and drop the axis", 0),
        ],
    ),
    tilers=[_TILER],
    closed=CLOSED,
    examples={
        "GPT-J 6B: x[..., ::2] for rotary embedding": _example(
            [2048, 16, 64],
            {"ellipsis_mask": 1, "begin_mask": 2, "end_mask": 2},
            begin=[0, 0],
            end=[0, 0],
            strides=[1, 2],
        ),
        "Llama 3 8B: x[:, -1], the last token of each prompt": _example(
            [8, 2048, 4096],
            {"begin_mask": 1, "end_mask": 1, "shrink_axis_mask": 2},
            begin=[0, -1],
            end=[0, 0],
            strides=[1, 1],
        ),
    },
)
