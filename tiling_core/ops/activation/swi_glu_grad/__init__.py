"""SwiGluGrad: SwiGlu's tiles before Ascend950, and a grid of cores there."""

from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.examples import A2_PART, A5_PART, Request, request, tensor
from tiling_core.declare.operator import Operator, Tiler
from tiling_core.declare.recorded import Candidate, Recorded
from tiling_core.declare.rules import empty_faults, shape_fault
from tiling_core.declare.scope import check_core_limits
from tiling_core.declare.signature import Port, Signature
from tiling_core.model.errors import Fault, refusal
from tiling_core.model.hazards import SHAPE_MISMATCH
from tiling_core.model.platforms import A2, A3, A5, ASCEND_310P
from tiling_core.model.tensors import show_shape
from tiling_core.ops.activation import GROUP
from tiling_core.ops.activation._swi_glu import tiles
from tiling_core.ops.activation._swi_glu.plane import (
    DIM,
    ODD_AXIS,
    Plane,
    check_scope,
    dtype_rows,
    halved_shape,
    read_dim,
    read_plane,
)
from tiling_core.ops.activation._swi_glu.search import Cost
from tiling_core.ops.activation.swi_glu_grad import core_grid

_COSTS = {2: Cost(buffered=10, scratch=20), 4: Cost(buffered=20, scratch=8)}


def _gradient_faults(call: Call, axis: int) -> list[Fault]:
    x, gradient = call.inputs["x"], call.inputs["y_grad"]
    half = halved_shape(x, axis)
    if gradient.shape == half:
        return []
    way_out = f"which is {show_shape(half)}" if half else "and that axis is odd"
    return [shape_fault(gradient, f"be x {show_shape(x.shape)} halved on axis {axis}, {way_out}")]


def _inferred(call: Call) -> Inferred:
    x = call.inputs["x"]
    return {"x_grad": (x.shape, x.dtype)}


def _check_for_tiles(call: Call) -> tuple[Plane, Inferred]:
    check_scope(call)
    axis = read_dim(call)
    plane = read_plane(call, axis)
    tiles.check_has_rows(call, plane, _COSTS)
    for fault in _gradient_faults(call, axis):
        message = f"{fault.message}; upstream tiles x alone, so the kernel misreads y_grad"
        call.warnings.append(SHAPE_MISMATCH.warning(message))
    return plane, _inferred(call)


def _check_for_grid(call: Call) -> tuple[Plane, Inferred]:
    check_scope(call)
    check_core_limits(call.platform, vectors=core_grid.MOST_CORES)
    axis = read_dim(call)
    if faults := empty_faults(call, [call.inputs["x"]]):
        raise refusal(*faults, *_gradient_faults(call, axis))
    plane = read_plane(call, axis)
    if faults := _gradient_faults(call, axis):
        raise refusal(*faults)
    return plane, _inferred(call)


def _example(part: str, tokens: int, width: int) -> Request:
    gradient, x = tensor("bfloat16", tokens, width), tensor("bfloat16", tokens, 2 * width)
    return request(part, {"y_grad": gradient, "x": x})


_ALL_ROWS = dtype_rows(3, with_bfloat16=True)
_BEFORE_950 = Tiler(
    rows={A2: _ALL_ROWS, A3: _ALL_ROWS, ASCEND_310P: dtype_rows(3, with_bfloat16=False)},
    check=_check_for_tiles,
    templates=[tiles.tiles_template(_COSTS)],
    wires=[tiles.WIRE],
    hazards=[ODD_AXIS, SHAPE_MISMATCH],
)
_ON_950 = Tiler(
    rows={A5: _ALL_ROWS},
    check=_check_for_grid,
    templates=[core_grid.TEMPLATE],
    wires=[core_grid.WIRE],
)


def _halved_axes(recorded: Recorded) -> list[Candidate]:
    lengths = zip(recorded.shape("y_grad"), recorded.shape("x"), strict=False)
    return [{"dim": axis} for axis, (half, whole) in enumerate(lengths) if half != whole]


OPERATOR = Operator(
    name="SwiGluGrad",
    summary="The gradient of SwiGlu with respect to x.",
    group=GROUP,
    signature=Signature(
        inputs=[
            Port("y_grad", "the gradient of SwiGlu's result, in the shape of half of x"),
            Port("x", "SwiGlu's input"),
        ],
        outputs=[Port("x_grad", "the gradient of x, in its shape")],
        attrs=[DIM],
    ),
    tilers=[_BEFORE_950, _ON_950],
    deduce=[_halved_axes],
    examples={
        "Qwen3-30B-A3B, the experts of 512 tokens": _example(A2_PART, 4096, 768),
        "DeepSeek-V3, the shared expert of 4096 tokens on Ascend950": _example(A5_PART, 4096, 2048),
    },
)
