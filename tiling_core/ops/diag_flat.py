"""DiagFlat: the elements of `x` along one diagonal of a square matrix."""

from typing import NamedTuple

from tiling_core.declare.operator import Call, Inferred, Launch, Operator, Readback, Template, Work
from tiling_core.declare.signature import Attr, Port, Row, Signature
from tiling_core.engines.split import Split, describe_split, split_across_cores
from tiling_core.model.arith import INT64_MAX, KIB, MIB, runs
from tiling_core.model.dtypes import BYTES
from tiling_core.model.errors import refuse
from tiling_core.model.hazards import NO_PREBUILT_KERNEL, TILE_EXCEEDS_UB
from tiling_core.model.platforms import Platform
from tiling_core.model.wording import counted, quote
from tiling_core.wire.keys import PlainKey
from tiling_core.wire.structs import INT64, Member, Struct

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
_DIAG_V2_ZEROS = dict.fromkeys((*_DIAG_V2_MEMBERS, "matrixRowLength"), 0)
_STRUCT = Struct(
    "DiagV2TilingData",
    *(Member(INT64, name, _DIAG_V2) for name in _DIAG_V2_MEMBERS),
    Member(INT64, "tilingKey", "the tiling key"),
    Member(INT64, "matrixRowLength", _DIAG_V2),
    Member(INT64, "inputNum", "elements of x"),
    Member(INT64, "totalCoreNum", "cores launched"),
    Member(INT64, "usedCoreNum", "cores that get elements of x"),
    Member(INT64, "normalCoreHandleNum", "elements on each core but the last"),
    Member(INT64, "lastCoreHandleNum", "elements on the last core; 0 for the scalar copy"),
    Member(INT64, "ubInputSize", "bytes of UB for the input"),
    Member(INT64, "ubOutputSize", "bytes of UB for the output"),
    Member(INT64, "diagonal", "the attribute"),
    Member(INT64, "workspaceSize", "bytes of the workspace"),
)


class _Problem(NamedTuple):
    elements: int
    element_bytes: int
    diagonal: int


class _Plan(NamedTuple):
    platform: Platform
    scalar_copy: bool
    split: Split
    key: int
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
    scalar_copy = problem.elements <= _SIDE
    if scalar_copy:
        split = Split(1, problem.elements, 0)
    else:
        split = split_across_cores(problem.elements, platform.aiv_cores, _SIDE)
    key = (101 if scalar_copy else 103) + (problem.element_bytes == 16)
    workspace = 16 * MIB + _SYNC_BYTES_PER_CORE * platform.aiv_cores
    return _Plan(platform, scalar_copy, split, key, workspace)


def _launch(problem: _Problem, plan: _Plan) -> Launch:
    platform, _, split, key, workspace = plan
    input_bytes = platform.ub_bytes - 2 * _MATRIX_BYTES
    members = {
        **_DIAG_V2_ZEROS,
        "tilingKey": key,
        "inputNum": problem.elements,
        "totalCoreNum": platform.aiv_cores,
        "usedCoreNum": split.cores,
        "normalCoreHandleNum": split.per_core,
        "lastCoreHandleNum": split.last,
        "ubInputSize": input_bytes,
        "ubOutputSize": _MATRIX_BYTES,
        "diagonal": problem.diagonal,
        "workspaceSize": workspace,
    }
    warnings = []
    if input_bytes <= 0:
        message = (
            f"the tiler reserves {2 * _MATRIX_BYTES // KIB} KiB of a UB of {platform.ub_bytes} "
            f"bytes, which leaves ubInputSize {input_bytes}"
        )
        warnings.append(TILE_EXCEEDS_UB.warning(message))
    return Launch(_KEY.pack(key), platform.aiv_cores, [workspace], _STRUCT, members, warnings, 1)


def _steps(problem: _Problem, plan: _Plan) -> list[str]:
    cores, size = plan.platform.aiv_cores, f"x has {counted(problem.elements, 'element')}"
    if plan.scalar_copy:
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


def _shares(_: _Problem, tiling: Readback) -> list[int]:
    members = tiling.decoded
    each = members["normalCoreHandleNum"]
    return runs(members["usedCoreNum"], each, members["lastCoreHandleNum"] or each)


def _rows(*more: str) -> list[Row]:
    floats = ("float16", "float32", "float64")
    integers = ("int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64")
    shipped = [Row((dtype, dtype)) for dtype in floats + integers + more]
    return [*shipped, Row(("complex128", "complex128"), prebuilt=False)]


def _declare() -> Operator[_Problem]:
    return Operator(
        name="DiagFlat",
        summary="Write the flattened input along a diagonal of a square matrix.",
        tag="Generators",
        signature=Signature(
            inputs=[Port("x", "the elements of the diagonal, in any shape")],
            outputs=[Port("y", "a square matrix, of side elements + |diagonal|")],
            attrs=[Attr("diagonal", "int", "0 for the main diagonal, above 0 for those above", 0)],
            rows={
                **dict.fromkeys(("Kirin9030", "KirinX90"), _rows()),
                **dict.fromkeys(("Ascend310P", "Ascend910"), _rows("complex64")),
                **dict.fromkeys(
                    ("Ascend910B", "Ascend910_93", "Ascend950"), _rows("complex64", "bfloat16")
                ),
            },
        ),
        examples={
            "300 elements, above the main diagonal": {
                "platform": "Ascend910B1",
                "inputs": {"x": {"shape": [100, 3], "dtype": "float16"}},
                "attrs": {"diagonal": 2},
            },
            "A device with cores held back": {
                "platform": {"name": "Ascend910B1", "aiv_cores": 8},
                "inputs": {"x": {"shape": [4096], "dtype": "float32"}},
            },
        },
        hazards=(NO_PREBUILT_KERNEL, TILE_EXCEEDS_UB),
        check=_check,
        templates=[
            Template(
                name="DiagFlat",
                plan=_plan,
                launch=_launch,
                steps=_steps,
                work=lambda problem: Work(problem.elements),
                shares=_shares,
            )
        ],
        key=_KEY,
        structs=[_STRUCT],
    )


OPERATORS = {"DiagFlat": _declare}
