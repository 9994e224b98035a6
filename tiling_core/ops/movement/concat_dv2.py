"""ConcatDV2: many tensors joined on their first axis, which lays them end to end."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.examples import A2_PART, request, tensor
from tiling_core.declare.operator import Operator, Tiler
from tiling_core.declare.recorded import any_axis
from tiling_core.declare.rules import shape_fault
from tiling_core.declare.signature import Attr, Port, Row, Signature
from tiling_core.declare.template import Launch, Readback, Shares, Template
from tiling_core.engines.movement import MAX_TENSORS, axis_from_attr, check_scope
from tiling_core.engines.split import Split, describe_split, split_across_cores
from tiling_core.model.arith import ceil_div, runs
from tiling_core.model.dtypes import BYTES
from tiling_core.model.errors import refuse
from tiling_core.model.hardware import BLOCK_BYTES
from tiling_core.model.platforms import A2, A3, Platform
from tiling_core.model.wording import counted
from tiling_core.ops.movement import GROUP
from tiling_core.ops.movement._concat.ends import Ends, ends_of_runs
from tiling_core.ops.movement._concat.problem import check_has_axes, joined_shape
from tiling_core.wire.keys import PlainKey
from tiling_core.wire.scalars import INT64, UINT32
from tiling_core.wire.structs import Member, Struct
from tiling_core.wire.wires import Wire

_MOST_CORES = 48
_DTYPES = (
    "float16", "float32", "int32", "int64", "int16", "int8", "uint8", "bool", "bfloat16", "float64",
    "complex64",
)  # fmt: skip

_KEY = PlainKey({0: "each core copies one run of the output"})
_STRUCT = Struct(
    "ConcatDV2TilingData",
    Member(UINT32, "elePerLoop", "elements in a pass through UB", "plan.per_pass"),
    Member(INT64, "elePercore", "elements on each core but the last", "plan.split.per_core"),
    Member(INT64, "ubLoop", "passes on each of those cores", "plan.passes"),
    Member(INT64, "eleTailCore", "elements on the last core", "plan.split.last"),
    Member(INT64, "ubLoopTail", "passes on the last core", "plan.last_passes"),
    Member(INT64, "sameDimSize", "elements after the first axis", "problem.inner"),
    Member(
        INT64,
        "endTensorIdx",
        "the tensor in which each core's run ends",
        "plan.ends.tensors",
        (_MOST_CORES,),
    ),
    Member(
        INT64,
        "endTensorOffset",
        "that tensor's elements before the end",
        "plan.ends.offsets",
        (_MOST_CORES,),
    ),
)


class _Problem(NamedTuple):
    sizes: Sequence[int]
    inner: int
    element_bytes: int


class _Plan(NamedTuple):
    platform: Platform
    split: Split
    per_pass: int
    ends: Ends

    @property
    def passes(self) -> int:
        return ceil_div(self.split.per_core, self.per_pass)

    @property
    def last_passes(self) -> int:
        return ceil_div(self.split.last, self.per_pass)


def _check(call: Call) -> tuple[_Problem, Inferred]:
    check_scope(call, _MOST_CORES)
    tensors, first = call.lists["x"], call.inputs["x"]
    check_has_axes(first)
    if axis_from_attr(call, "concat_dim", first) != 0:
        firsts = (0, -len(first.shape))
        message = (
            f"concat_dim is {call.attrs['concat_dim']}, but ConcatDV2 joins only on the first "
            f"axis, {firsts[0]} or {firsts[1]}; ConcatD is launched for the others"
        )
        raise refuse("/attrs/concat_dim", message, firsts)
    shape = joined_shape(tensors, 0)
    if 0 in first.shape:
        raise refuse(*shape_fault(first, "have elements, as the first of the list; leave it out"))
    inner = math.prod(shape[1:])
    sizes = [each.shape[0] * inner for each in tensors]
    return _Problem(sizes, inner, BYTES[first.dtype]), {"y": (shape, first.dtype)}


def _plan(problem: _Problem, platform: Platform) -> _Plan:
    sizes, block = problem.sizes, BLOCK_BYTES // problem.element_bytes
    split = split_across_cores(sum(sizes), platform.aiv_cores, block)
    tensors, offsets = ends_of_runs(sizes, split.per_core)
    # The last core ends in the last tensor, even where that one is empty.
    ends = Ends([*tensors[:-1], len(sizes) - 1], [*offsets[:-1], sizes[-1]])
    return _Plan(platform, split, platform.ub_bytes // problem.element_bytes, ends)


def _launch(_: _Problem, plan: _Plan) -> Launch:
    workspace = plan.platform.system_workspace_bytes
    return Launch(
        key=_KEY.pack(0), block_dim=plan.split.cores, workspaces=[workspace], struct=_STRUCT
    )


def _steps(problem: _Problem, plan: _Plan) -> list[str]:
    elements, block = sum(problem.sizes), BLOCK_BYTES // problem.element_bytes
    return [
        f"Joined on the first axis, y is {counted(len(problem.sizes), 'tensor')} end to end: "
        f"{counted(elements, 'element')} of {counted(problem.element_bytes, 'byte')}.",
        describe_split(plan.split, elements, plan.platform.aiv_cores, block),
        f"A pass fills the whole UB with {plan.per_pass} elements, so a core makes up to "
        f"{plan.passes}. A table tells it in which tensor its run ends, and where.",
    ]


def _shares(problem: _Problem, tiling: Readback) -> Shares:
    members = tiling.decoded
    each = runs(tiling.block_dim or 0, members["elePercore"], members["eleTailCore"])
    return Shares(each, sum(problem.sizes))


_TILER = Tiler(
    rows=dict.fromkeys((A2, A3), tuple(Row((dtype, dtype)) for dtype in _DTYPES)),
    check=_check,
    templates=[
        Template(name="end to end", plan=_plan, launch=_launch, steps=_steps, shares=_shares)
    ],
    wires=[Wire(_KEY, [_STRUCT])],
)

OPERATOR = Operator(
    name="ConcatDV2",
    summary="Join many tensors along their first axis.",
    group=GROUP,
    notes=(
        f"`aclnnCat` launches this for 33 to {MAX_TENSORS} tensors that are joined on their first "
        f"axis, each with a last axis of a multiple of {BLOCK_BYTES} bytes. The tiler itself takes "
        "shorter lists and any last axis."
    ),
    signature=Signature(
        inputs=[Port("x", "the tensors to join, which agree after the first axis", many=True)],
        outputs=[Port("y", "the tensors, end to end")],
        attrs=[Attr("concat_dim", "int", "the first axis: 0, or minus the rank")],
    ),
    tilers=[_TILER],
    deduce=[any_axis("concat_dim")],
    examples={
        "Qwen2.5 7B: the hidden states of 36 prompts in one batch": request(
            A2_PART,
            {"x": [tensor("bfloat16", 96 + 8 * prompt, 3584) for prompt in range(36)]},
            concat_dim=0,
        )
    },
)
