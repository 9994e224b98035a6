"""LayerNormV3: layer normalisation from a given axis on."""

from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.examples import A5_PART, request, tensor
from tiling_core.declare.operator import Operator
from tiling_core.declare.recorded import Candidate, Recorded
from tiling_core.declare.rules import empty_faults, read_axis, shape_fault
from tiling_core.declare.scope import unbuilt
from tiling_core.declare.signature import Attr, Port, Row, Signature
from tiling_core.model.errors import Fault, refusal
from tiling_core.model.platforms import A2, A3, A5
from tiling_core.model.tensors import Shape, Tensor, show_shape
from tiling_core.ops.norm import GROUP
from tiling_core.ops.norm._dtypes import MIXES
from tiling_core.ops.norm._layer_norm.problem import EPSILON, Problem, make_problem
from tiling_core.ops.norm._layer_norm.way import tiler_of
from tiling_core.ops.norm._layer_norm.welford import welford
from tiling_core.ops.norm._layer_norm.whole_rows import fast_two_pass, no_reduction, two_pass
from tiling_core.ops.norm._shapes import as_matrix, statistic_shape

_NAME = "LayerNormV3"


def _check(call: Call) -> tuple[Problem, Inferred]:
    x, gamma = call.inputs["x"], call.inputs["gamma"]
    if not x.shape:
        raise unbuilt(f"{x.pointer}/shape", "x is a scalar")
    rank, of = len(x.shape), f"x {show_shape(x.shape)}"
    axis = read_axis(call.attrs["begin_norm_axis"], rank, "/attrs/begin_norm_axis", of)
    matrix = as_matrix(call, x, rank - axis)
    statistic = (statistic_shape(x, rank - axis), gamma.dtype)
    inferred = {"y": (x.shape, x.dtype), "mean": statistic, "rstd": statistic}
    faults = empty_faults(call, [x]) + _parameter_faults(call, axis)
    faults += (
        shape_fault(output, f"be {show_shape(inferred[name][0])} for begin_norm_axis {axis}")
        for name, output in (call.outputs or {}).items()
        if _shape_read(output) != inferred[name][0]
    )
    if faults:
        raise refusal(*faults)
    return make_problem(call, matrix), inferred


def _shape_read(tensor: Tensor) -> Shape:
    return tensor.shape or (1,)


def _parameter_faults(call: Call, axis: int) -> list[Fault]:
    x, gamma, beta = call.inputs["x"], call.inputs["gamma"], call.inputs["beta"]
    faults, from_end = [], axis - len(x.shape)
    if (given := call.attrs["begin_params_axis"]) not in (axis, from_end):
        message = (
            f"begin_params_axis is {given}, but must name the axis of begin_norm_axis: {axis} or "
            f"{from_end}"
        )
        faults.append(Fault("/attrs/begin_params_axis", message, (axis, from_end)))
    # Quirk: upstream compares only the axes that gamma has, so the first few are enough.
    row, shape = x.shape[axis:], _shape_read(gamma)
    if shape != row[: len(shape)]:
        rule = f"be {show_shape(row)}, the axes of x from begin_norm_axis, {axis}, on"
        faults.append(shape_fault(gamma, rule))
    if _shape_read(beta) != shape:
        faults.append(shape_fault(beta, f"have the shape of gamma, {show_shape(shape)}"))
    return faults


def _first_normalised_axis(recorded: Recorded) -> list[Candidate]:
    axis = len(recorded.shape("x")) - len(recorded.shape("gamma"))
    return [{"begin_norm_axis": axis, "begin_params_axis": axis}]


OPERATOR = Operator(
    name=_NAME,
    summary="Normalise x from an axis on to mean 0 and variance 1, then scale and shift it.",
    group=GROUP,
    notes=(
        "Atlas A2 and A3 parts launch it too, but that kernel and its tiler are closed. "
        "LayerNormV4 is covered there."
    ),
    signature=Signature(
        inputs=[
            Port("x", "the values"),
            Port("gamma", "the scale, in the shape of the normalised axes"),
            Port("beta", "the shift, in the shape of gamma"),
        ],
        outputs=[
            Port("y", "the result, in the shape of x"),
            Port("mean", "the mean of each row"),
            Port("rstd", "1 / sqrt(variance + epsilon) of each row"),
        ],
        attrs=[
            Attr("begin_norm_axis", "int", "the first normalised axis; -1 for the last", 0),
            Attr("begin_params_axis", "int", "the first axis of gamma, which is the same", 0),
            EPSILON,
        ],
    ),
    tilers=[
        tiler_of(
            {A5: [Row((x, other, other, x, other, other)) for x, other in MIXES]},
            _check,
            [way(_NAME) for way in (no_reduction, fast_two_pass, two_pass, welford)],
        )
    ],
    closed=[A2, A3],
    deduce=[_first_normalised_axis],
    examples={
        "DeepSeek-V3.2, the indexer's keys of 4096 tokens": request(
            A5_PART,
            {
                "x": tensor("float32", 4096, 128),
                "gamma": tensor("float32", 128),
                "beta": tensor("float32", 128),
            },
            begin_norm_axis=-1,
            begin_params_axis=-1,
        ),
    },
)
