"""QuantBatchMatmulV3: the linear layer of W8A8 serving."""

from pathlib import Path

from tiling_core.declare.examples import A5_PART, request, tensor
from tiling_core.declare.operator import Operator, Tiler
from tiling_core.declare.recorded import flag, output_dtype
from tiling_core.declare.signature import Attr, Port, Signature, read_rows
from tiling_core.declare.template import Declined, Launch
from tiling_core.engines.cube.hazards import BUFFER_OVERFLOW
from tiling_core.model.hardware import WORKSPACE_BYTES
from tiling_core.model.platforms import A2, A3, Platform
from tiling_core.ops.matmul import GROUP
from tiling_core.ops.matmul._product.account import Account
from tiling_core.ops.matmul._product.buffers import loaded_bytes, overflow_warnings
from tiling_core.ops.matmul._product.rules import UNBUILT_FAMILIES
from tiling_core.ops.matmul.quant_batch_matmul_v3 import explain, wire
from tiling_core.ops.matmul.quant_batch_matmul_v3.plan import Plan, make_plan
from tiling_core.ops.matmul.quant_batch_matmul_v3.problem import Problem
from tiling_core.ops.matmul.quant_batch_matmul_v3.rules import check


def _plan_on_cube(problem: Problem, _: Platform) -> Plan | Declined:
    if problem.uses_vectors:
        return Declined(
            "scale is not packed, and a cube core cannot apply floats for each row or column, or "
            "add a floating bias after them"
        )
    return make_plan(problem)


def _launch(problem: Problem, plan: Plan) -> Launch:
    product, bias_mode = problem.product, 0
    kernel, api, struct = wire.CUBE_KERNEL, wire.TENSOR_API, wire.CUBE_STRUCT
    if problem.uses_vectors:
        kernel, api, struct = wire.VECTOR_KERNEL, wire.HIGH_LEVEL_API, wire.VECTOR_STRUCT
    transposes = int(product.x1_transposed), int(product.x2_transposed)
    return Launch(
        key=wire.KEY.pack(*transposes, bias_mode, kernel + plan.keeps_x1, api),
        block_dim=plan.cores,
        workspaces=[WORKSPACE_BYTES],
        struct=struct,
        warnings=overflow_warnings(
            product, plan.block, loaded_bytes(product, plan.block, plan.loads)
        ),
    )


_ACCOUNT = Account(explain.steps, explain.shares, explain.grid)

_TILER = Tiler(
    rows=read_rows(Path(__file__).with_name("rows.json")),
    check=check,
    templates=[
        _ACCOUNT.template(
            "Cube", "to a packed or a single scale, and to a y of int32", _plan_on_cube, _launch
        ),
        _ACCOUNT.template(
            "Vector", "to all other scales", lambda problem, _: make_plan(problem), _launch
        ),
    ],
    wires=[wire.WIRE],
    hazards=[BUFFER_OVERFLOW],
)

_SIGNATURE = Signature(
    inputs=[
        Port("x1", "the activations: [..., M, K], or [..., K, M] with transpose_x1"),
        Port("x2", "the weight: [..., K, N], or [..., N, K] with transpose_x2"),
        Port("scale", "[1] for all of x2, or [N]; uint64 and int64 hold a packed float"),
        Port("offset", "added to a y of int8: [1] or [N]", required=False),
        Port("bias", "[N], or [B, 1, N] for a y of three dimensions", required=False),
        Port("pertoken_scale", "[M] or, for 8-bit floats, [1] for all of x1", required=False),
    ],
    outputs=[Port("y", "the scaled product: [..., M, N]")],
    attrs=[
        Attr(
            "dtype",
            "int",
            "y's dtype, unless y is given: 0 float32, 1 float16, 3 int32, 27 bfloat16, else int8",
        ),
        Attr("transpose_x1", "bool", "x1 is stored [K, M]", False),
        Attr("transpose_x2", "bool", "x2 is stored [N, K], as a Linear weight is", False),
        Attr("group_size", "int", "the size of a block with its own scale; only 0 is covered", 0),
    ],
)

_NOTES = """\
- Ascend950 and Ascend350 only. On A2 and A3 every shape is first looked up in closed lists, and
  many then go to a closed tiler. There, GroupedMatmul with one group is an open W8A8 product.
- Inputs are int8 or 8-bit floats. 4-bit inputs, MX formats and per-block scales are not covered.
- For M, N and K, give `x1` as `[M, K]`, `x2` as `[K, N]`, `scale` as `[N]` and `pertoken_scale` as
  `[M]`. A weight stored `[N, K]` takes `transpose_x2`. One in fractals keeps its shape, and takes
  `"format": "FRACTAL_NZ"`.
"""

OPERATOR = Operator(
    name="QuantBatchMatmulV3",
    summary="Multiply 8-bit matrices, and scale the sums by tensor, by column or by row.",
    group=GROUP,
    notes=_NOTES,
    signature=_SIGNATURE,
    tilers=[_TILER],
    closed=(A2, A3),
    open_nearby=(
        "On this part, GroupedMatmul with one group is an open int8 product: give x as [M, K], "
        "weight as [1, K, N], scale as [1, N] and group_list as [1], with group_type 0 and "
        "split_item 3"
    ),
    unbuilt=UNBUILT_FAMILIES,
    deduce=[output_dtype("dtype"), flag("transpose_x1"), flag("transpose_x2")],
    examples={
        "DeepSeek-V3's dense gate projection in decode, with a FRACTAL_NZ weight": request(
            A5_PART,
            {
                "x1": tensor("int8", 8, 7168),
                "x2": tensor("int8", 7168, 18432) | {"format": "FRACTAL_NZ"},
                "scale": tensor("bfloat16", 18432),
                "pertoken_scale": tensor("float32", 8),
            },
            dtype=27,
        ),
        "DeepSeek-V3's shared expert in prefill, with a packed scale and a bias": request(
            A5_PART,
            {
                "x1": tensor("int8", 4096, 7168),
                "x2": tensor("int8", 7168, 2048),
                "scale": tensor("int64", 2048),
                "bias": tensor("int32", 2048),
            },
            dtype=1,
        ),
        "Llama-3-8B's down projection in float8, with a transposed weight": request(
            A5_PART,
            {
                "x1": tensor("float8_e4m3fn", 2304, 14336),
                "x2": tensor("float8_e4m3fn", 4096, 14336),
                "scale": tensor("float32", 4096),
                "pertoken_scale": tensor("float32", 2304),
            },
            dtype=27,
            transpose_x2=True,
        ),
    },
)
