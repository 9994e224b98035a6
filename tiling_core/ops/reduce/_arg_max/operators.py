"""The two signatures: the axis as an input and the place alone, or as an attribute with values."""

from collections.abc import Callable

from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.examples import Request
from tiling_core.declare.operator import Operator, Tiler
from tiling_core.declare.recorded import any_axis, flag, output_dtype
from tiling_core.declare.signature import Attr, Port, Row, Signature
from tiling_core.engines.movement import (
    CLOSED,
    INDEX_DTYPES,
    axis_from_attr,
    axis_from_input,
    check_scope,
)
from tiling_core.model.dtypes import CODES
from tiling_core.model.hazards import OUTPUT_DIFFERS
from tiling_core.model.platforms import A5
from tiling_core.ops.reduce import GROUP
from tiling_core.ops.reduce._arg_max import templates, wire
from tiling_core.ops.reduce._arg_max.problem import Problem, read_problem

_DTYPES = ("float16", "bfloat16", "float32", "int64", "int32")
_INDEX_BY_CODE = {CODES[dtype]: dtype for dtype in INDEX_DTYPES}
_X = Port("x", "the tensor to search")
_AXIS_MEANING = "the axis to search along; a negative one counts from the end"
_NOTES = (
    "Where outputs are given, the tiling follows their index dtype. An empty `x` is not covered."
)


def _index_attr(name: str) -> Attr:
    meaning = "the dtype of the places, by its code: 3 for int32, 9 for int64"
    return Attr(name, "int", meaning, CODES["int32"], choices=(*_INDEX_BY_CODE,))


def _tiled_index(call: Call, output: str, attr: str) -> str:
    """Give the index dtype that is tiled for: a given output's, whatever the attribute says."""
    named = _INDEX_BY_CODE[call.attrs[attr]]
    given = call.outputs[output].dtype if call.outputs else named
    if given != named:
        message = f"{output} is given as {given}, which the tiling follows, but {attr} says {named}"
        call.warnings.append(OUTPUT_DIFFERS.warning(message))
    return given


def _check_place(call: Call) -> tuple[Problem, Inferred]:
    check_scope(call)
    x = call.inputs["x"]
    axis = axis_from_input(call, "dimension", x) if len(x.shape) > 1 else 0
    index = _tiled_index(call, "y", "dtype")
    return read_problem(call, axis, index), {"y": (x.shape[:axis] + x.shape[axis + 1 :], index)}


def _check_with_value(call: Call) -> tuple[Problem, Inferred]:
    check_scope(call)
    x = call.inputs["x"]
    axis = axis_from_attr(call, "dimension", x, len(x.shape) or 1)
    kept = (1,) if call.attrs["keep_dims"] and x.shape else ()
    shape = x.shape[:axis] + kept + x.shape[axis + 1 :]
    index = _tiled_index(call, "indice", "indice_dtype")
    return read_problem(call, axis, index), {"indice": (shape, index), "values": (shape, x.dtype)}


def _tiler(rows: list[Row], check: Callable[[Call], tuple[Problem, Inferred]]) -> Tiler[Problem]:
    return Tiler(rows={A5: rows}, check=check, templates=templates.TEMPLATES, wires=[wire.WIRE])


def place_of(extreme: str, name: str, examples: dict[str, Request]) -> Operator:
    """Declare the operator that finds where the `extreme`, "largest" or "smallest", is."""
    rows = [
        Row((dtype, axis, index))
        for index in INDEX_DTYPES
        for dtype in _DTYPES
        for axis in INDEX_DTYPES
    ]
    return Operator(
        name=name,
        summary=f"Find the place of the {extreme} element along an axis.",
        group=GROUP,
        notes=f"For an `x` of rank 0 or 1, `dimension` is not read. {_NOTES}",
        signature=Signature(
            inputs=[_X, Port("dimension", _AXIS_MEANING, reads_value=True)],
            outputs=[Port("y", "the places, in the shape of x without the axis")],
            attrs=[_index_attr("dtype")],
        ),
        tilers=[_tiler(rows, _check_place)],
        closed=CLOSED,
        deduce=[any_axis("dimension"), output_dtype("dtype")],
        examples=examples,
    )


def place_and_value_of(extreme: str, name: str, examples: dict[str, Request]) -> Operator:
    """Declare the operator that also gives the `extreme` itself."""
    rows = [Row((dtype, index, dtype)) for index in INDEX_DTYPES for dtype in _DTYPES]
    return Operator(
        name=name,
        summary=f"Find the {extreme} element along an axis, and its place.",
        group=GROUP,
        notes=_NOTES,
        signature=Signature(
            inputs=[_X],
            outputs=[Port("indice", "the places"), Port("values", "the elements there")],
            attrs=[
                Attr("dimension", "int", _AXIS_MEANING),
                Attr("keep_dims", "bool", "keep the axis, with length 1", False),
                _index_attr("indice_dtype"),
            ],
        ),
        tilers=[_tiler(rows, _check_with_value)],
        closed=CLOSED,
        deduce=[any_axis("dimension"), flag("keep_dims"), output_dtype("indice_dtype")],
        examples=examples,
    )
