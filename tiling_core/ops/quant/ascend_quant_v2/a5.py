"""Ascend950: double buffers, with conversions done in registers."""

from tiling_core.declare.operator import Tiler
from tiling_core.declare.signature import Row
from tiling_core.declare.template import Launch, Template
from tiling_core.model.hardware import WORKSPACE_BYTES
from tiling_core.model.platforms import A5, Platform
from tiling_core.ops.quant._dtypes import FLOAT8S, HALVES, INTEGERS
from tiling_core.ops.quant.ascend_quant_v2.plan import Kernel, Plan, make_plan, shares, steps
from tiling_core.ops.quant.ascend_quant_v2.problem import Problem, check
from tiling_core.ops.quant.ascend_quant_v2.wire import A5_STRUCT
from tiling_core.wire.keys import PackedKey, Param, flag
from tiling_core.wire.wires import Wire

RESULTS = (*INTEGERS, *FLOAT8S)

_LINE_BYTES, _BUFFERS = 128, 2
_MODES = ("tensor", "channel", "head")
_KEYS = PackedKey(
    Param("perMode", 2, range(3), "a scale per tensor (0), channel (1) or head (2)"),
    flag("zeroPointsDtype", "1 with offset"),
    Param("roundMode", 3, range(1, 7), "the struct's roundMode, plus 1"),
    flag("squareMode", "1 to multiply by the scale twice"),
)


def _plan(problem: Problem, platform: Platform) -> Plan:
    size = problem.element_bytes
    element_cost, column_cost = _BUFFERS * (size + 1), _BUFFERS * size * problem.parameters
    kernel = Kernel(
        line=_LINE_BYTES // size,
        one_row_cost=element_cost + column_cost,
        element_cost=element_cost,
        column_cost=column_cost,
        flat=problem.mode == "tensor",
    )
    return make_plan(problem, platform, kernel)


def _launch(problem: Problem, plan: Plan) -> Launch:
    key = _KEYS.pack(
        _MODES.index(problem.mode),
        int(problem.has_offset),
        problem.rounding + 1,
        int(problem.scales_twice),
    )
    return Launch(key=key, block_dim=plan.launched, workspaces=[WORKSPACE_BYTES], struct=A5_STRUCT)


TILER = Tiler(
    rows={A5: [Row((x, x, x, y), y) for y in RESULTS for x in (*HALVES, "float32")]},
    check=check,
    templates=[Template(name="register", plan=_plan, launch=_launch, steps=steps, shares=shares)],
    wires=[Wire(_KEYS, [A5_STRUCT])],
)
