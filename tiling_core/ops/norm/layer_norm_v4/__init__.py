"""LayerNormV4: layer normalisation of some trailing axes, with optional parameters."""

from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.examples import A2_PART, A5_PART, Request, constant, request, tensor
from tiling_core.declare.operator import Operator
from tiling_core.declare.rules import shape_fault
from tiling_core.declare.scope import unbuilt
from tiling_core.declare.signature import Port, Row, Signature
from tiling_core.model.errors import refuse
from tiling_core.model.platforms import A2, A3, A5, ASCEND_310P, KIRIN
from tiling_core.model.tensors import show_shape
from tiling_core.model.wording import counted
from tiling_core.ops.norm import GROUP
from tiling_core.ops.norm._dtypes import MIXES
from tiling_core.ops.norm._layer_norm.problem import EPSILON, Problem, make_problem
from tiling_core.ops.norm._layer_norm.way import tiler_of
from tiling_core.ops.norm._layer_norm.welford import welford
from tiling_core.ops.norm._layer_norm.whole_rows import fast_two_pass, two_pass
from tiling_core.ops.norm._shapes import as_matrix, statistic_shape
from tiling_core.ops.norm.layer_norm_v4.general import GENERAL
from tiling_core.ops.norm.layer_norm_v4.merged import MERGED
from tiling_core.ops.norm.layer_norm_v4.single_read import SINGLE_READ
from tiling_core.ops.norm.layer_norm_v4.transposed import TRANSPOSED

_NAME = "LayerNormV4"


def _check(call: Call) -> tuple[Problem, Inferred]:
    x, normalized = call.inputs["x"], call.inputs["normalized_shape"]
    row_axes = normalized.elements
    matrix = as_matrix(call, x, row_axes)
    if 0 in x.shape:
        what = f"x {show_shape(x.shape)} is empty, which upstream does not test for"
        raise unbuilt(f"{x.pointer}/shape", what)
    if len(normalized.shape) > 1:
        raise refuse(*shape_fault(normalized, "have at most one axis: it lists lengths"))
    if row_axes > len(x.shape):
        rule = f"list at most {counted(len(x.shape), 'length')}, as x is {show_shape(x.shape)}"
        raise refuse(*shape_fault(normalized, rule))
    statistic = (statistic_shape(x, row_axes), "float32")
    inferred = {"y": (x.shape, x.dtype), "mean": statistic, "rstd": statistic}
    return make_problem(call, matrix), inferred


def _rows(*index_dtypes: str) -> list[Row]:
    return [
        Row((x, index, parameters, parameters, x, "float32", "float32"))
        for index in index_dtypes
        for x, parameters in MIXES
    ]


def _example(part: str, dtype: str, rows: int, length: int) -> Request:
    inputs = {"x": tensor(dtype, rows, length), "normalized_shape": constant("int32", [length])}
    return request(part, inputs | dict.fromkeys(("gamma", "beta"), tensor(dtype, length)))


_KIRIN_ROWS = [row for row in _rows("int32") if "bfloat16" not in row.dtypes]
_BEFORE_950 = tiler_of(
    dict.fromkeys((A2, A3), _rows("int32")) | dict.fromkeys(KIRIN, _KIRIN_ROWS),
    _check,
    [TRANSPOSED, SINGLE_READ, MERGED, GENERAL],
)
_ON_950 = tiler_of(
    {A5: _rows("int32", "int64")}, _check, [fast_two_pass(_NAME), two_pass(_NAME), welford(_NAME)]
)

OPERATOR = Operator(
    name=_NAME,
    summary="Normalise the trailing axes to mean 0 and variance 1, then scale and shift them.",
    group=GROUP,
    notes=(
        "Only the length of `normalized_shape` is read, so its `value` may be left out. In the "
        "structs of Atlas A2 and A3, `row` is mostly the length of a row and `col` the number of "
        "rows."
    ),
    signature=Signature(
        inputs=[
            Port("x", "the values"),
            Port("normalized_shape", "the lengths of the trailing axes that are normalised"),
            Port("gamma", "the scale, in the shape of those axes", required=False),
            Port("beta", "the shift, in the shape of those axes", required=False),
        ],
        outputs=[
            Port("y", "the result, in the shape of x"),
            Port("mean", "the mean of each row"),
            Port("rstd", "1 / sqrt(variance + epsilon) of each row"),
        ],
        attrs=[EPSILON],
    ),
    tilers=[_BEFORE_950, _ON_950],
    unbuilt=[ASCEND_310P],
    examples={
        "Qwen3-VL-30B-A3B, 1024 image patches": _example(A2_PART, "bfloat16", 1024, 1152),
        "DeepSeek-V3.2, the indexer's keys on Ascend950": _example(A5_PART, "float32", 4096, 128),
    },
)
