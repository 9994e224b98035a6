"""Addr: y = beta * x1 + alpha * outer(x2, x3), on the broadcast engine."""

from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.examples import A5_PART, Request, constant, request, tensor
from tiling_core.declare.operator import Operator, Tiler
from tiling_core.declare.rules import empty_faults
from tiling_core.declare.signature import Port, Row, Signature
from tiling_core.engines import broadcast as engine
from tiling_core.engines.broadcast.problem import (
    Broadcast,
    Graph,
    Variant,
    check_operands,
    pack_scalars,
)
from tiling_core.engines.broadcast.wire import key_with, structs_of
from tiling_core.model.dtypes import BYTES
from tiling_core.model.errors import refusal, refuse
from tiling_core.model.hazards import VALUE_CHANGED
from tiling_core.model.platforms import A5
from tiling_core.model.tensors import show_shape
from tiling_core.ops.broadcast import GROUP
from tiling_core.ops.broadcast._operands import outer_product, rank_faults, widen
from tiling_core.wire.keys import flag
from tiling_core.wire.wires import Wire

# Quirk: the kernel has a graph for a zero alpha too, but the tiler never picks it.
_KEY = key_with(
    flag("betaZeroOrNot", "0 where beta is zero, so that x1 is not read"),
    flag("alphaZeroOrNot", "always 1"),
)
_REASONS = (
    "beta is zero, so the kernel leaves x1 out: it has 2 inputs, and alpha as its scalar.",
    "beta is not zero, so the kernel has 3 inputs, and beta and alpha as its scalars.",
)


def _row(dtype: str) -> Row:
    """A row's facts are its two variants: without x1, and with it."""
    size = BYTES[dtype]
    without_x1, with_x1 = ((7, 9), (10, 13)) if size == 4 else ((9, 10), (11, 14))
    graphs = (
        Graph(2, (1, 0) if size == 1 else (0, 1), size, 4, *without_x1, scalars=1),
        Graph(3, (0, 2, 1), size, 4, *with_x1, scalars=2),
    )
    return Row(
        (dtype,) * 6, [Variant(graph, _KEY.pack, (beta, 1)) for beta, graph in enumerate(graphs)]
    )


def _factor(call: Call, name: str) -> float:
    """Read the first element; an empty tensor stands for 1."""
    factor = call.inputs[name]
    if 0 in factor.shape:
        return 1.0 if "float" in factor.dtype else 1
    return widen(call, name, call.content(name)[0])


def _check(call: Call) -> tuple[Broadcast, Inferred]:
    x1 = call.inputs["x1"]
    if not 1 <= len(x1.shape) <= 2 and (faults := rank_faults(call, x1, 2)):
        raise refusal(*faults)
    vectors, shape = outer_product(call, call.inputs["x2"], call.inputs["x3"])
    n, m = shape
    rows, columns = (1, 1, *x1.shape)[-2:]
    if rows not in (1, n) or columns not in (1, m):
        if faults := empty_faults(call, [x1]):
            raise refusal(*faults)
        raise refuse(
            "/inputs/x1/shape",
            f"x1 {show_shape(x1.shape)} does not stretch to [{n}, {m}], the outer product of x2 "
            f"and x3, on axis {-1 if columns not in (1, m) else -2} (counted from the end); it "
            f"must be [{n}, {m}], [{n}, 1], [1, {m}], [1, 1], [{m}] or [1], even when beta is 0",
        )
    beta, alpha = _factor(call, "beta"), _factor(call, "alpha")
    uses_x1 = beta != 0
    operands = [x1, *vectors] if uses_x1 else vectors
    scalars = pack_scalars(beta, alpha) if uses_x1 else pack_scalars(alpha)
    variant = call.rows[0].facts[uses_x1]
    problem = check_operands(call, variant, operands, shape, scalars, _REASONS[uses_x1])
    return problem, {"y": (shape, x1.dtype)}


def _example(beta: float) -> Request:
    inputs = {
        "x1": tensor("float16", 300, 500),
        "x2": tensor("float16", 300),
        "x3": tensor("float16", 500),
        "beta": constant("float16", beta),
        "alpha": constant("float16", 3),
    }
    return request(A5_PART, inputs)


_ROWS = [_row(dtype) for dtype in ("float32", "float16", "bfloat16", "int8", "uint8", "bool")]
_GRAPHS = [variant.graph for variant in _ROWS[0].facts]
_WIRE = Wire(
    _KEY,
    structs_of(_GRAPHS),
    structs_for_key=lambda key: structs_of([_GRAPHS[key["betaZeroOrNot"]]], key["schMode"]),
)

OPERATOR = Operator(
    name="Addr",
    summary="beta * x1 + alpha * the outer product of x2 and x3.",
    group=GROUP,
    signature=Signature(
        inputs=[
            Port("x1", "the addend, which stretches to [n, m]"),
            Port("x2", "a vector of length n"),
            Port("x3", "a vector of length m"),
            Port("beta", "the factor of x1; empty stands for 1", reads_value=True),
            Port("alpha", "the factor of the product; empty stands for 1", reads_value=True),
        ],
        outputs=[Port("y", "the result, of shape [n, m]")],
    ),
    tilers=[
        Tiler(
            rows={A5: _ROWS},
            check=_check,
            templates=[engine.TEMPLATE],
            wires=[_WIRE],
            hazards=[*engine.HAZARDS, VALUE_CHANGED],
        )
    ],
    examples={"With x1": _example(2), "With beta 0, which leaves x1 out": _example(0)},
)
