"""SplitV: a tensor cut into parts of given lengths."""

from collections.abc import Iterator, Sequence

from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.examples import A5_PART, constant, request, tensor
from tiling_core.declare.operator import Operator, Tiler
from tiling_core.declare.recorded import Assumed, Candidate, Recorded, output_count
from tiling_core.declare.signature import Attr, Port, Row, Signature
from tiling_core.engines.movement import CLOSED, INDEX_DTYPES, axis_from_input, integers_from_input
from tiling_core.engines.shapes import shown
from tiling_core.model.errors import Fault, refusal, refuse
from tiling_core.model.platforms import A5
from tiling_core.model.tensors import Tensor
from tiling_core.model.wording import counted, quote
from tiling_core.ops.movement import GROUP
from tiling_core.ops.movement._split import bands, equal_parts, problem, threads, wire
from tiling_core.ops.movement._split.problem import NO_OUTPUT, Problem, Sizes

_THE_REST = -1
_SIZES_POINTER = "/inputs/size_splits/value"


def _check(call: Call) -> tuple[Problem, Inferred]:
    x = problem.checked_input(call)
    axis, given = axis_from_input(call, "split_dim", x), integers_from_input(call, "size_splits")
    if (count := problem.read_count(call, "num_split")) != len(given):
        message = (
            f"num_split is {count} and size_splits has {counted(len(given), 'length')}, but there "
            "must be one length for each output"
        )
        raise refusal(Fault("/attrs/num_split", message), Fault(_SIZES_POINTER, message))
    lengths = _resolved(given, x, axis)
    problem.check_outputs(call, "num_split")
    sizes = _sizes(given, lengths, call.inputs["size_splits"].dtype)
    before, after = x.shape[:axis], x.shape[axis + 1 :]
    outputs = [((*before, length, *after), x.dtype) for length in lengths]
    return problem.cut_into(x, axis, lengths, sizes), {"y": outputs}


def _resolved(given: Sequence[int], x: Tensor, axis: int) -> list[int]:
    """Give the outputs' lengths, with what is left of the axis in place of a -1."""
    if (least := min(given)) < _THE_REST:
        message = (
            f"item {given.index(least)} of size_splits is {least}, but must be a length of 0 or "
            "more, or -1 for what is left"
        )
        raise refuse(_SIZES_POINTER, message)
    if (open_ended := given.count(_THE_REST)) > 1:
        message = f"size_splits {quote(given)} has -1 in {open_ended} places, but one is the most"
        raise refuse(_SIZES_POINTER, message)
    named = sum(given) + open_ended
    rest = x.shape[axis] - named
    if rest < 0 or (rest and not open_ended):
        rule = "at most that beside a -1" if open_ended else "just that, or one must be -1"
        raise refuse(
            _SIZES_POINTER,
            f"the lengths in size_splits {quote(given)} add up to {named}, but axis {axis} of "
            f"{shown(x)} has {x.shape[axis]}; they must add up to {rule}",
        )
    return [rest if length == _THE_REST else length for length in given]


def _sizes(given: Sequence[int], lengths: Sequence[int], dtype: str) -> Sizes:
    rest_index = given.index(_THE_REST) if _THE_REST in given else NO_OUTPUT
    rest_length = 0 if rest_index == NO_OUTPUT else lengths[rest_index]
    last_filled = next(index for index in reversed(range(len(lengths))) if lengths[index])
    return Sizes(
        rest_index=rest_index,
        rest_length=rest_length,
        filled_index=rest_index if rest_length else last_filled,
        are_int32=dtype == "int32",
    )


_ROWS = [
    Row((dtype, sizes, axis, dtype))
    for dtype in problem.DTYPES
    for sizes in INDEX_DTYPES
    for axis in INDEX_DTYPES
]
_TILER = Tiler(
    rows={A5: _ROWS},
    check=_check,
    templates=[threads.TEMPLATE, equal_parts.TEMPLATE, bands.ONE_OUTPUT, bands.GRID],
    wires=[wire.WIRE, threads.WIRE],
)


def _last_axis_into(x: object, *lengths: int) -> dict[str, object]:
    sizes, axis = constant("int64", [*lengths]), constant("int32", -1)
    return {"x": x, "size_splits": sizes, "split_dim": axis}


def _cuts(recorded: Recorded) -> Iterator[Candidate]:
    """A length of -1 gives the same parts, but is stored otherwise."""
    shapes = [part.shape for part in recorded.outputs["y"]]
    for axis in reversed(range(min(map(len, shapes)))):
        yield {"split_dim": axis, "size_splits": Assumed([shape[axis] for shape in shapes])}


OPERATOR = Operator(
    name="SplitV",
    summary="Cut a tensor along an axis into parts of given lengths.",
    group=GROUP,
    notes=f"`num_split` must be given, as its default of 0 is refused. {problem.NOTES}",
    signature=Signature(
        inputs=[
            problem.X,
            Port(
                "size_splits",
                "each output's length on the axis; one may be -1, for what is left",
                reads_value=True,
            ),
            problem.AXIS,
        ],
        outputs=[Port("y", "the parts, in order", many=True)],
        attrs=[Attr("num_split", "int", "the number of outputs, as in size_splits", 0)],
    ),
    tilers=[_TILER],
    closed=CLOSED,
    deduce=[_cuts, output_count("num_split")],
    examples={
        "DeepSeek-V3: the fused projection into query, latent and rotary parts": request(
            A5_PART, _last_axis_into(tensor("bfloat16", 4096, 2112), 1536, 512, 64), num_split=3
        ),
        "Llama 3 8B: one token's fused projection into query, key and value": request(
            A5_PART, _last_axis_into(tensor("bfloat16", 1, 6144), -1, 1024, 1024), num_split=3
        ),
    },
)
