"""TensorMove: a copy of a tensor."""

from typing import NamedTuple

from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.examples import A5_PART, request, tensor
from tiling_core.declare.operator import Operator, Tiler
from tiling_core.declare.signature import Port, Row, Signature
from tiling_core.declare.template import Launch, Readback, Shares, Template
from tiling_core.engines.movement import CLOSED, check_same_shape, check_scope
from tiling_core.engines.rows import Passes, in_passes
from tiling_core.engines.shapes import check_not_empty
from tiling_core.engines.split import Split, split_across_cores
from tiling_core.model.arith import KIB, ceil_div, round_up, runs
from tiling_core.model.dtypes import BYTES
from tiling_core.model.hardware import BLOCK_BYTES, LEAST_WORKSPACE_BYTES
from tiling_core.model.platforms import A5, Platform
from tiling_core.model.wording import counted
from tiling_core.ops.movement import GROUP
from tiling_core.wire.keys import PlainKey
from tiling_core.wire.scalars import INT64
from tiling_core.wire.structs import Member, Struct
from tiling_core.wire.wires import Wire

_LEAST_PASS_BYTES = 2 * KIB
_DTYPES = (
    "bfloat16", "float16", "float32", "uint8", "int8", "uint16", "int16", "uint32", "int32",
    "uint64", "int64", "bool", "float64", "hifloat8", "float8_e5m2", "float8_e4m3fn", "complex32",
    "complex64",
)  # fmt: skip

_KEY = PlainKey({size: f"a copy of {size}-byte elements" for size in (1, 2, 4, 8)})
_STRUCT = Struct(
    "TensorMoveTilingData",
    Member(INT64, "totalCoreNum", "vector cores of the platform", "platform.aiv_cores"),
    Member(INT64, "usedCoreNum", "cores launched", "plan.split.cores"),
    Member(INT64, "blockFactor", "passes on each core but the last", "plan.split.per_core"),
    Member(INT64, "tailBlockFactor", "passes on the last core", "plan.split.last"),
    Member(INT64, "ubFactor", "elements in a pass through UB", "plan.passes.each"),
    Member(INT64, "tailBlockTailUbFactor", "elements in the very last pass", "plan.passes.last"),
    Member(INT64, "tilingKey", "the tiling key", "problem.element_bytes"),
)


class _Problem(NamedTuple):
    elements: int
    element_bytes: int


class _Plan(NamedTuple):
    """`split` divides the passes. They are `spread` where full buffers would leave cores idle."""

    buffer: int
    spread: bool
    passes: Passes
    split: Split


def _check(call: Call) -> tuple[_Problem, Inferred]:
    check_scope(call)
    x = call.inputs["x"]
    check_same_shape(call.given_output, x)
    check_not_empty([x])
    return _Problem(x.elements, BYTES[x.dtype]), {"y": (x.shape, x.dtype)}


def _plan(problem: _Problem, platform: Platform) -> _Plan:
    elements, size, cores = problem.elements, problem.element_bytes, platform.aiv_cores
    buffer = platform.ub_bytes // 2 // size
    per_pass, spread = min(elements, buffer), ceil_div(elements, buffer) < cores
    if spread:
        # Where the cores cannot share evenly, one is kept for what the others leave.
        share = elements // (cores - 1 if elements % cores else cores)
        per_pass = max(round_up(share, BLOCK_BYTES // size), _LEAST_PASS_BYTES // size)
    passes = in_passes(elements, per_pass)
    return _Plan(buffer, spread, passes, split_across_cores(passes.number, cores))


def _launch(problem: _Problem, plan: _Plan) -> Launch:
    return Launch(
        key=_KEY.pack(problem.element_bytes),
        block_dim=plan.split.cores,
        workspaces=[LEAST_WORKSPACE_BYTES],
        struct=_STRUCT,
    )


def _steps(problem: _Problem, plan: _Plan) -> list[str]:
    passes, split = plan.passes, plan.split
    if plan.spread:
        sizing = (
            "Passes of that size would leave cores idle, so a pass is about one core's share, but "
            f"at least {_LEAST_PASS_BYTES // KIB} KiB: {passes.each} elements"
        )
    else:
        sizing = f"Every core gets work without shortening a pass, so one is {passes.each} elements"
    return [
        f"x has {counted(problem.elements, 'element')}, and half of the UB holds {plan.buffer}. "
        f"The key is the bytes of one: {problem.element_bytes}.",
        f"{sizing}. The number of passes is {passes.number}, and the last has {passes.last}.",
        f"A core takes {split.per_core} of the passes and the last core {split.last}, so block dim "
        f"is {split.cores}.",
    ]


def _shares(problem: _Problem, tiling: Readback) -> Shares:
    members = tiling.decoded
    per_pass = members["ubFactor"]
    last = (members["tailBlockFactor"] - 1) * per_pass + members["tailBlockTailUbFactor"]
    each = runs(members["usedCoreNum"], members["blockFactor"] * per_pass, last)
    return Shares(each, problem.elements)


_TILER = Tiler(
    rows={A5: [Row((dtype, dtype)) for dtype in _DTYPES]},
    check=_check,
    templates=[Template(name="copy", plan=_plan, launch=_launch, steps=_steps, shares=_shares)],
    wires=[Wire(_KEY, [_STRUCT])],
)

OPERATOR = Operator(
    name="TensorMove",
    summary="Copy a tensor.",
    group=GROUP,
    notes="An empty `x` is not covered.",
    signature=Signature(
        inputs=[Port("x", "the tensor to copy")],
        outputs=[Port("y", "the copy, of exactly the same shape")],
    ),
    tilers=[_TILER],
    closed=CLOSED,
    examples={
        "Llama 3 8B: the hidden states of a prompt": request(
            A5_PART, {"x": tensor("bfloat16", 4096, 4096)}
        ),
        "Llama 3 8B: the query heads of one token": request(
            A5_PART, {"x": tensor("bfloat16", 1, 32, 1, 128)}
        ),
    },
)
