"""DiagFlat: the elements of `x` along one diagonal of a square matrix."""

from typing import NamedTuple

from tiling_core.declare.call import Call, Inferred
from tiling_core.declare.examples import request, tensor
from tiling_core.declare.operator import Operator, Tiler
from tiling_core.declare.recorded import Candidate, Recorded
from tiling_core.declare.signature import Attr, Port, Row, Signature
from tiling_core.declare.template import Launch, Readback, Shares, Template
from tiling_core.engines.split import Split, describe_split, split_across_cores
from tiling_core.model.arith import INT64_MAX, KIB, runs
from tiling_core.model.dtypes import BYTES
from tiling_core.model.errors import refuse
from tiling_core.model.hardware import WORKSPACE_BYTES
from tiling_core.model.hazards import NO_PREBUILT_KERNEL, TILE_EXCEEDS_UB
from tiling_core.model.platforms import A2, A3, A5, ASCEND_310P, ASCEND_910, KIRIN, Platform
from tiling_core.model.wording import counted, quote
from tiling_core.ops.generators import GROUP
from tiling_core.wire.keys import PlainKey
from tiling_core.wire.scalars import INT64
from tiling_core.wire.structs import Member, Struct
from tiling_core.wire.wires import Wire

# The side of the helper matrix with which the kernel writes the diagonal.
_SIDE = 64
# Quirk: upstream takes the size of the dtype enum, 4, where it means the size of an element.
_MATRIX_BYTES = _SIDE * _SIDE * 4
_SYNC_BYTES_PER_CORE = 32

_KEY = PlainKey(
    {
        101: "scalar copy on one core",
        102: "scalar copy on one core, for 16-byte elements",
        103: "helper matrix on several cores",
        104: "helper matrix on several cores, for 16-byte elements",
    }
)

_DIAG_V2 = "DiagV2 shares this struct; 0 here"
_DIAG_V2_MEMBERS = (
    "xWidth", "xHeight", "gmOffset", "numOut", "realCoreNum", "numPerCore", "tailNum",
)  # fmt: skip
_STRUCT = Struct(
    "DiagV2TilingData",
    *(Member(INT64, name, _DIAG_V2, 0) for name in _DIAG_V2_MEMBERS),
    Member(INT64, "tilingKey", "the tiling key", "plan.key"),
    Member(INT64, "matrixRowLength", _DIAG_V2, 0),
    Member(INT64, "inputNum", "elements of x", "problem.elements"),
    Member(INT64, "totalCoreNum", "cores launched", "plan.cores"),
    Member(INT64, "usedCoreNum", "cores that get elements of x", "plan.split.cores"),
    Member(
        INT64, "normalCoreHandleNum", "elements on each core but the last", "plan.split.per_core"
    ),
    Member(
        INT64,
        "lastCoreHandleNum",
        "elements on the last core; 0 for the scalar copy",
        "plan.split.last",
    ),
    Member(INT64, "ubInputSize", "bytes of UB for the input", "plan.input_bytes"),
    Member(INT64, "ubOutputSize", "bytes of UB for the output", _MATRIX_BYTES),
    Member(INT64, "diagonal", "the attribute", "problem.diagonal"),
    Member(INT64, "workspaceSize", "bytes of the workspace", "plan.workspace"),
)


class _Problem(NamedTuple):
    elements: int
    element_bytes: int
    diagonal: int


class _Plan(NamedTuple):
    cores: int
    split: Split
    key: int
    input_bytes: int
    workspace: int


def _check(call: Call) -> tuple[_Problem, Inferred]:
    x, diagonal = call.inputs["x"], call.attrs["diagonal"]
    elements = x.elements
    side = elements + abs(diagonal)
    if side > INT64_MAX:
        raise refuse(
            "/inputs/x/shape" if elements >= abs(diagonal) else "/attrs/diagonal",
            f"x has {quote(elements)} elements and diagonal is {diagonal}, but the side of the "
            "output, elements + |diagonal|, must be below 2^63",
        )
    return _Problem(elements, BYTES[x.dtype], diagonal), {"y": ((side, side), x.dtype)}


def _plan(problem: _Problem, platform: Platform) -> _Plan:
    cores, is_wide = platform.aiv_cores, problem.element_bytes == 16
    if problem.elements <= _SIDE:
        split, key = Split(1, problem.elements, 0), 101 + is_wide
    else:
        split, key = split_across_cores(problem.elements, cores, _SIDE), 103 + is_wide
    workspace = WORKSPACE_BYTES + _SYNC_BYTES_PER_CORE * cores
    return _Plan(cores, split, key, platform.ub_bytes - 2 * _MATRIX_BYTES, workspace)


def _launch(_: _Problem, plan: _Plan) -> Launch:
    warnings = []
    if plan.input_bytes <= 0:
        message = (
            f"the tiler reserves {2 * _MATRIX_BYTES // KIB} KiB of a UB of "
            f"{plan.input_bytes + 2 * _MATRIX_BYTES} bytes, which leaves ubInputSize "
            f"{plan.input_bytes}"
        )
        warnings.append(TILE_EXCEEDS_UB.warning(message))
    return Launch(
        key=_KEY.pack(plan.key),
        block_dim=plan.cores,
        workspaces=[plan.workspace],
        struct=_STRUCT,
        warnings=warnings,
        schedule_mode=1,
    )


def _steps(problem: _Problem, plan: _Plan) -> list[str]:
    cores, size = plan.cores, f"x has {counted(problem.elements, 'element')}"
    if problem.elements <= _SIDE:
        division = [f"{size}, no more than {_SIDE}, so one core copies them one by one."]
    else:
        division = [
            f"{size}, more than {_SIDE}, so cores write them through a {_SIDE} x {_SIDE} helper "
            "matrix.",
            describe_split(plan.split, problem.elements, cores, _SIDE),
        ]
    return [
        *division,
        f"An element has {counted(problem.element_bytes, 'byte')}, so the key is {plan.key}: "
        f"{_KEY.meanings[plan.key]}.",
        f"Block dim is {cores} whatever the number of cores with work, and they are scheduled "
        f"together. The workspace is 16 MiB plus {_SYNC_BYTES_PER_CORE} bytes a core.",
    ]


def _shares(problem: _Problem, tiling: Readback) -> Shares:
    members = tiling.decoded
    each = members["normalCoreHandleNum"]
    last = members["lastCoreHandleNum"] or each
    return Shares(runs(members["usedCoreNum"], each, last), problem.elements)


def _rows(*more: str) -> list[Row]:
    floats = ("float16", "float32", "float64")
    integers = ("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64")
    shipped = [Row((dtype, dtype)) for dtype in floats + integers + more]
    return [*shipped, Row(("complex128", "complex128"), prebuilt=False)]


_TILER = Tiler(
    rows={
        **dict.fromkeys(KIRIN, _rows()),
        **dict.fromkeys((ASCEND_310P, ASCEND_910), _rows("complex64")),
        **dict.fromkeys((A2, A3, A5), _rows("complex64", "bfloat16")),
    },
    check=_check,
    templates=[Template(name="DiagFlat", plan=_plan, launch=_launch, steps=_steps, shares=_shares)],
    wires=[Wire(_KEY, [_STRUCT])],
    hazards=[NO_PREBUILT_KERNEL, TILE_EXCEEDS_UB],
)


def _diagonals(recorded: Recorded) -> list[Candidate]:
    offset = max(recorded.output.shape, default=0) - recorded.inputs["x"][0].elements
    return [{"diagonal": offset}, {"diagonal": -offset}]


OPERATOR = Operator(
    name="DiagFlat",
    summary="Write the flattened input along a diagonal of a square matrix.",
    group=GROUP,
    signature=Signature(
        inputs=[Port("x", "the elements of the diagonal, in any shape")],
        outputs=[Port("y", "a square matrix, of side elements + |diagonal|")],
        attrs=[Attr("diagonal", "int", "0 for the main diagonal, above 0 for those above", 0)],
    ),
    tilers=[_TILER],
    deduce=[_diagonals],
    examples={
        "300 elements, above the main diagonal": request(
            "Ascend910B1", {"x": tensor("float16", 100, 3)}, diagonal=2
        ),
        "A device with cores held back": request(
            {"name": "Ascend910B1", "aiv_cores": 8}, {"x": tensor("float32", 4096)}
        ),
    },
)
