"""SwiGlu: the gate of a feed-forward block, from the two halves of one projection."""

from typing import NamedTuple

from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.examples import A2_PART, A5_PART, request, tensor
from tiling_core.declare.operator import Operator, Tiler
from tiling_core.declare.recorded import any_axis
from tiling_core.declare.rules import shape_fault, try_inference
from tiling_core.declare.signature import Port, Signature
from tiling_core.declare.template import Declined, Launch, Template
from tiling_core.engines.swi_glu import SWI_GLU_STRUCT, SwiGluData
from tiling_core.model.dtypes import BYTES
from tiling_core.model.errors import refuse
from tiling_core.model.platforms import A2, A3, A5, ASCEND_310P, KIRIN, Platform
from tiling_core.ops.activation import GROUP
from tiling_core.ops.activation._swi_glu import tiles
from tiling_core.ops.activation._swi_glu.plane import (
    DIM,
    ODD_AXIS,
    Plane,
    check_scope,
    dtype_rows,
    halved_shape,
    odd_axis,
    read_dim,
    read_plane,
)
from tiling_core.ops.activation._swi_glu.search import Cost
from tiling_core.wire.keys import PlainKey
from tiling_core.wire.wires import Wire

_COSTS = {2: Cost(buffered=6, scratch=8), 4: Cost(buffered=12, scratch=4)}
_EMPTY_KEY = 100
_EMPTY_KEYS = PlainKey({_EMPTY_KEY: "an empty x, for which the kernel does nothing"})


class _EmptyPlan(NamedTuple):
    cores: int
    data: SwiGluData = SwiGluData._make(None for _ in SwiGluData._fields)


def _infer(call: Call) -> Inferred:
    x, axis = call.inputs["x"], read_dim(call)
    if (shape := halved_shape(x, axis)) is None:
        raise odd_axis(x, axis)
    return {"y": (shape, x.dtype)}


def _check(call: Call) -> tuple[Plane, Inferred | None]:
    check_scope(call)
    x, inferred = call.inputs["x"], try_inference(call, lambda: _infer(call))
    if call.platform.family == A5 and x.elements == 0:
        if (y := call.given_output) and y.elements:
            raise refuse(*shape_fault(y, "be empty, as x is"))
        return Plane(x.dtype, BYTES[x.dtype], rows=0, columns=0), inferred
    plane = read_plane(call, read_dim(call))
    tiles.check_has_rows(call, plane, _COSTS)
    return plane, inferred


def _plan_empty(plane: Plane, platform: Platform) -> _EmptyPlan | Declined:
    return Declined("x has elements") if plane.columns else _EmptyPlan(platform.aiv_cores)


def _launch_empty(_: Plane, plan: _EmptyPlan) -> Launch:
    key = _EMPTY_KEYS.pack(_EMPTY_KEY)
    return Launch(key=key, block_dim=plan.cores, workspaces=[], struct=SWI_GLU_STRUCT)


def _steps_empty(_: Plane, plan: _EmptyPlan) -> list[str]:
    return [
        f"There is no work to divide. Block dim is {plan.cores} all the same, the key is "
        f"{_EMPTY_KEY}, there is no workspace, and no member of the struct is written."
    ]


_TILES = tiles.tiles_template(_COSTS)
_EMPTY = Template(
    name="empty", when="to an empty x", plan=_plan_empty, launch=_launch_empty, steps=_steps_empty
)
_ALL_ROWS = dtype_rows(2, with_bfloat16=True)
_BEFORE_950 = Tiler(
    rows=dict.fromkeys((A2, A3), _ALL_ROWS)
    | dict.fromkeys((ASCEND_310P, *KIRIN), dtype_rows(2, with_bfloat16=False)),
    check=_check,
    templates=[_TILES],
    wires=[tiles.WIRE],
    hazards=[ODD_AXIS],
)
_ON_950 = Tiler(
    rows={A5: _ALL_ROWS},
    check=_check,
    templates=[_EMPTY, _TILES],
    wires=[tiles.WIRE, Wire(_EMPTY_KEYS, [SWI_GLU_STRUCT])],
    hazards=[ODD_AXIS],
)

OPERATOR = Operator(
    name="SwiGlu",
    summary="Halve x along an axis into a and b, and give silu(a) * b.",
    group=GROUP,
    signature=Signature(
        inputs=[Port("x", "both halves, side by side on axis dim")],
        outputs=[Port("y", "the result, in the shape of one half")],
        attrs=[DIM],
    ),
    tilers=[_BEFORE_950, _ON_950],
    deduce=[any_axis("dim")],
    examples={
        "Qwen3-30B-A3B, the experts of 512 tokens": request(
            A2_PART, {"x": tensor("bfloat16", 4096, 1536)}
        ),
        "DeepSeek-V3, a dense layer of 128 tokens on Ascend950": request(
            A5_PART, {"x": tensor("bfloat16", 128, 36864)}
        ),
    },
)
