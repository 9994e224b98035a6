"""LinSpace: evenly spaced values, with one template for each generation of vector unit."""

from tiling_core.declare.operator import Operator
from tiling_core.declare.signature import Port, Row, Signature
from tiling_core.model.hazards import BLOCK_DIM_ZERO, TILE_EXCEEDS_UB, VALUE_CHANGED
from tiling_core.ops.lin_space import memory, register
from tiling_core.ops.lin_space.problem import DTYPES, KEY, REGISTER_KEY, Problem, check
from tiling_core.request.form import Request


def _example(platform: str) -> Request:
    inputs = {
        "start": {"dtype": "float32", "value": 0},
        "stop": {"dtype": "float32", "value": 1},
        "num": {"dtype": "int32", "value": 10000},
    }
    return {"platform": platform, "inputs": inputs}


def _declare() -> Operator[Problem]:
    rows = [Row((dtype,) * 3) for dtype in DTYPES]
    older_rows = [row for row in rows if row.dtypes[0] not in ("int16", "bfloat16")]
    return Operator(
        name="LinSpace",
        summary="num evenly spaced values from start to stop.",
        tag="Generators",
        signature=Signature(
            inputs=[
                Port("start", "the first value", reads_value=True),
                Port("stop", "the last value", reads_value=True),
                Port("num", "how many values", dtypes=("int32", "int64"), reads_value=True),
            ],
            outputs=[Port("output", "the values, of shape [num]")],
            rows={
                **dict.fromkeys(("Ascend310P", "Ascend910", "Kirin9030", "KirinX90"), older_rows),
                **dict.fromkeys(("Ascend910B", "Ascend910_93", "Ascend950"), rows),
            },
        ),
        examples={
            "Memory-based template": _example("Ascend910B1"),
            "Register-based template": _example("Ascend950PR_9589"),
        },
        hazards=(BLOCK_DIM_ZERO, VALUE_CHANGED, TILE_EXCEEDS_UB),
        check=check,
        templates=[memory.template(), register.template()],
        key=KEY,
        structs=[memory.STRUCT, register.STRUCT],
        structs_for_key=lambda key, _: [register.STRUCT if key == REGISTER_KEY else memory.STRUCT],
    )


OPERATORS = {"LinSpace": _declare}
