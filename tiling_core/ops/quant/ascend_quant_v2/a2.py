"""Before Ascend950: single buffers, and a float32 copy of each 16-bit tensor."""

from tiling_core.declare.operator import Tiler
from tiling_core.declare.signature import Row
from tiling_core.declare.template import Launch, Template
from tiling_core.engines.kernel_table import PartialKey
from tiling_core.model.hardware import FLOAT_BYTES, WORKSPACE_BYTES
from tiling_core.model.platforms import A2, A3, KIRIN, Platform
from tiling_core.ops.quant._dtypes import HALVES, INTEGERS
from tiling_core.ops.quant.ascend_quant_v2.plan import Kernel, Plan, make_plan, shares, steps
from tiling_core.ops.quant.ascend_quant_v2.problem import ROW_INSIDE_BYTE, Problem, check
from tiling_core.ops.quant.ascend_quant_v2.wire import A2_STRUCT
from tiling_core.wire.wires import Wire

_LINE_BYTES = 512
_KEY_BY_MODE = {"channel": 0, "tensor": 1, "head": 2}
_KEYS = PartialKey(
    {key: f"a scale per {mode}" for mode, key in _KEY_BY_MODE.items()}, uncovered={3: "FRACTAL_NZ"}
)


def _plan(problem: Problem, platform: Platform) -> Plan:
    size = problem.element_bytes
    copy = FLOAT_BYTES if size < FLOAT_BYTES else 0
    kernel = Kernel(
        line=_LINE_BYTES // size,
        one_row_cost=(size + copy) * (problem.parameters + 1) + 1,
        element_cost=size + 1,
        column_cost=(size + copy) * problem.parameters + copy,
        shares_rows=True,
    )
    return make_plan(problem, platform, kernel)


def _launch(problem: Problem, plan: Plan) -> Launch:
    key = _KEYS.pack(_KEY_BY_MODE[problem.mode])
    return Launch(key=key, block_dim=plan.launched, workspaces=[WORKSPACE_BYTES], struct=A2_STRUCT)


_ROWS = [Row((x, x, x, y), y) for y in INTEGERS for x in (*HALVES, "float32")]
_KIRIN_ROWS = [Row((x, x, x, "int8"), "int8") for x in ("float16", "float32")]

TILER = Tiler(
    rows=dict.fromkeys((A2, A3), _ROWS) | dict.fromkeys(KIRIN, _KIRIN_ROWS),
    check=check,
    templates=[Template(name="memory", plan=_plan, launch=_launch, steps=steps, shares=shares)],
    wires=[Wire(_KEYS, [A2_STRUCT])],
    hazards=[ROW_INSIDE_BYTE],
)
