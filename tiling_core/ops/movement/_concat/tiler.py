"""The templates in order, and the parts of a signature that the operators have in common."""

from collections.abc import Callable, Sequence

from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.operator import Tiler
from tiling_core.declare.signature import Attr, Port, Row
from tiling_core.declare.template import Declined, Template
from tiling_core.engines.movement import MAX_TENSORS, check_scope
from tiling_core.model.platforms import A5, Platform
from tiling_core.model.tensors import Tensor
from tiling_core.ops.movement._concat import plain_copy, threads, through_ub, wire
from tiling_core.ops.movement._concat.problem import Problem, check_has_axes, describe, join
from tiling_core.ops.movement._concat.wire import Tiles

DTYPES = (
    "bfloat16", "float16", "float32", "uint8", "int8", "uint16", "int16", "uint32", "int32",
    "uint64", "int64", "bool", "float64", "complex64",
)  # fmt: skip
JOINED_DTYPES = (*DTYPES, "float8_e4m3fn", "float8_e5m2", "hifloat8", "float8_e8m0")

AXIS_MEANING = "the axis to join on; a negative one counts from the end"
X = Port("x", "the tensors to join, which agree on every other axis", many=True)
AXIS = Port("concat_dim", AXIS_MEANING, reads_value=True)
Y = Port("y", "the tensors, one after another along the axis")
COUNT = Attr("N", "int", "the length of the list; the tiler does not read it", 1)
NOTES = (
    f"`x` is a list of 1 to {MAX_TENSORS} contiguous tensors of one dtype. An empty output gets "
    "block dim 0, with a warning."
)


_NOT_EMPTY = Declined("the output has elements")


def _plan_empty(problem: Problem, _: Platform) -> Tiles | Declined:
    if problem.elements:
        return _NOT_EMPTY
    return Tiles(
        key=wire.EMPTY_KEY,
        cores=0,
        element_bytes=problem.element_bytes,
        widths=problem.widths,
        unit=problem.unit,
    )


_EMPTY = Template[Problem, Tiles](
    name="empty",
    when="where the output has no elements",
    plan=_plan_empty,
    launch=lambda _, tiles: wire.launch(tiles),
    steps=lambda problem, _: [describe(problem), "There is nothing to copy, so block dim is 0."],
)
TILED_TEMPLATES = (_EMPTY, plain_copy.TEMPLATE, through_ub.TEMPLATE)


def joining_tiler(
    rows: Sequence[Row], read_axis: Callable[[Call, str, Tensor], int]
) -> Tiler[Problem]:
    """`read_axis` reads `concat_dim`, which may be an input or an attribute."""

    def check(call: Call) -> tuple[Problem, Inferred]:
        check_scope(call)
        tensors = call.lists["x"]
        check_has_axes(tensors[0])
        return join(tensors, read_axis(call, "concat_dim", tensors[0]))

    return Tiler(
        rows={A5: rows},
        check=check,
        templates=[threads.TEMPLATE, *TILED_TEMPLATES],
        wires=[*wire.JOIN_WIRES, threads.WIRE],
    )
